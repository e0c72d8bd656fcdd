"""A real provisioned NVFlare system on loopback, followed from submission to the server's zip."""

import contextlib
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest

from tests.support import eventually, free_port
from trainwatch_widgets import Folder

PROJECT = """
api_version: 3
name: trial
participants:
  - {name: localhost, type: server, org: hub, fed_learn_port: %d}
  - {name: site-1, type: client, org: a}
  - {name: site-2, type: client, org: b}
  - {name: site-3, type: client, org: c}
  - {name: admin@example.com, type: admin, org: hub, role: project_admin}
builders:
  - path: nvflare.lighter.impl.workspace.WorkspaceBuilder
  - path: nvflare.lighter.impl.static_file.StaticFileBuilder
  - path: nvflare.lighter.impl.cert.CertBuilder
  - path: nvflare.lighter.impl.signature.SignatureBuilder
"""
SUBMIT = """
import os, sys, time
from nvflare.fuel.flare_api.flare_api import new_secure_session
from trainwatch_widgets.demo.simulate import export_job
job = export_job(rounds=3, pause=0.05)
session = new_secure_session("admin@example.com", sys.argv[1], timeout=120)
while len(session.get_system_info().client_info) < 3:
    time.sleep(0.5)
print(session.submit_job(str(job.resolve())), flush=True)
os._exit(0)
"""
ZONES = {"localhost": "America/New_York", "site-3": "Asia/Kolkata"}


@pytest.fixture
def kits(tmp_path):
    (tmp_path / "project.yml").write_text(PROJECT % free_port())
    nvflare = Path(sys.executable).with_name("nvflare")
    home = {**os.environ, "HOME": str(tmp_path)}
    subprocess.run([nvflare, "provision", "-p", "project.yml", "-w", "."], cwd=tmp_path, env=home, check=True)
    root = tmp_path / "trial" / "prod_00"
    settings = root / "localhost" / "local" / "resources.json.default"
    settings.write_text(settings.read_text().replace("/tmp/nvflare", str(tmp_path / "stores")))

    started = []
    try:
        for kit, org in (("localhost", "hub"), ("site-1", "a"), ("site-2", "b"), ("site-3", "c")):
            role = "server" if kit == "localhost" else "client"
            program = [sys.executable, "-m", f"nvflare.private.fed.app.{role}.{role}_train"]
            options = ["secure_train=true", f"uid={kit}", f"org={org}", "config_folder=config"]
            started.append(
                psutil.Popen(
                    [*program, "-m", root / kit, "-s", f"fed_{role}.json", "--set", *options],
                    cwd=root / kit,
                    env={**home, "TZ": ZONES.get(kit, "UTC")},
                    stdout=subprocess.DEVNULL,
                )
            )
        yield root
    finally:
        for parent in started:
            for process in [*parent.children(recursive=True), parent]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            parent.wait()


def test_a_job_from_submission_to_its_archive(kits, tmp_path, open_job):
    command = [sys.executable, "-c", SUBMIT, kits / "admin@example.com"]
    submitted = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240, check=True)
    job_id = submitted.stdout.split()[-1]
    job, states = open_job(job_id[:8], source=Folder(kits), interval=0.5), []
    job.on_change(lambda status: states.append(status.state))

    status = job.wait(300)
    assert (status.rounds.done, status.rounds.planned, status.gaps) == (3, 3, ())
    eventually(lambda: states[-2:] == ["running", "completed"])
    ahead = {site.name: site.clock_offset.total_seconds() / 3600 for site in status.sites[1:]}
    assert ahead in ({"site-1": hours, "site-2": hours, "site-3": hours + 5.5} for hours in (4, 5))

    eventually(lambda: len(job.logs(site="site-3", grep="child worker process finished")))
    logs, entry = job.logs(), tmp_path / "stores" / "jobs-storage" / job_id
    assert status.reported_state == json.loads((entry / "meta").read_text())["status"]
    assert abs(logs.time.min() - status.submitted).total_seconds() < 15
    archived = zipfile.ZipFile(entry / "workspace").read("log.txt").decode().splitlines()
    assert logs.text[logs.file.str.endswith("workspace!log.txt")].tolist() == archived
    on_disk = (kits / "site-3" / job_id / "log.txt").read_text().splitlines()
    assert logs.text[logs.file == f"site-3/{job_id}/log.txt"].tolist() == on_disk
    assert job.metrics().groupby(["site", "name"]).size().tolist() == [15] * 9
