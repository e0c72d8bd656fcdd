"""Each source against the same contract. NVFlare's admin API and Kubernetes meet it beside their servers."""

import re
import runpy
import zipfile

import pytest

from tests.cluster import answering
from tests.contract import check_source
from tests.https_server import Server, write_certificate
from tests.support import EXAMPLES, RUNS, append, line
from trainwatch_widgets import Folder, Job, TrainwatchError

LOG = "".join(line(f"step {number}: größe", number) for number in range(200)).encode()


def test_a_folder():
    workspace = RUNS / "2.9.0-prod-ok/workspace"
    (entry,) = (workspace / "jobs-storage").iterdir()
    with zipfile.ZipFile(entry / "workspace") as archive:
        logs = {
            "server": archive.read("log.txt"),
            "site-1": (workspace / "site-1" / entry.name / "log.txt").read_bytes(),
        }
    check_source(Folder(workspace), entry.name, logs)


def test_azure_ml(azure):
    check_source(azure.source(), azure.job("server", "Completed").write(LOG).id, {"server": LOG})


def test_the_source_in_the_manual(tmp_path):
    page = (EXAMPLES.parent / "docs/write-a-source.md").read_text(encoding="utf-8")
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], written := {})
    append(tmp_path / "7/oslo.out", LOG)
    append(tmp_path / "7/exit-code", "0\n")
    check_source(written["Batch"](tmp_path), "7", {"oslo": LOG})


def test_the_source_among_the_examples(tmp_path, monkeypatch):
    job = {"id": "7", "state": "done", "created": "2026-03-01T12:00:00Z", "tasks": [{"name": "server"}]}
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", certificate := write_certificate(tmp_path / "loopback.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server(certificate, answering(job, LOG)).running() as server:
        source = runpy.run_path(EXAMPLES / "own_source.py")["Cluster"](server.url, "token")
        check_source(source, "7", {"server": LOG})
        job["state"] = "running"
        with Job("7", source=source) as opened:
            assert opened.abort() == "Asked Cluster to stop 1 job."
    assert [request.method for request in server.asked("stop")] == ["POST"]


def test_a_token_with_a_line_break_is_refused_and_not_quoted():
    source = runpy.run_path(EXAMPLES / "own_source.py")["Cluster"]("https://127.0.0.1:9", "hunter2\n")
    with pytest.raises(TrainwatchError, match=r"^The token lacks a part, or has white space in one\.$"):
        source._open("7").report(fresh=True)
