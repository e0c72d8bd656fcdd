"""Any link, setting or reply of Azure's is read rightly, or a gap or a `TrainwatchError` says why not."""

import contextlib
import json
import tempfile
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.fuzzing import NOW, changed, changes_to, shown
from trainwatch_widgets import Fleet, Job, TrainwatchError
from trainwatch_widgets.sources.azureml import address, files
from trainwatch_widgets.sources.azureml.connection import AzureConnection
from trainwatch_widgets.sources.azureml.federation import Federation, JobKey
from trainwatch_widgets.sources.azureml.listing import AzureLister
from trainwatch_widgets.sources.azureml.run import AzureRun
from trainwatch_widgets.sources.azureml.storage import signed_blob
from trainwatch_widgets.sources.azureml.workspace import Workspace
from trainwatch_widgets.sources.cloud.connection import Reply
from trainwatch_widgets.sources.cloud.remote_file import Position
from trainwatch_widgets.sources.cloud.signing import BearerToken

NAMES = st.text("abcXYZ019-_.()é", min_size=1, max_size=8).map("a{}".format)
LINKS = [
    "https://ml.azure.com/runs/{job}?wsid={path}&tid=1",
    "https://ml.azure.com/experiments/id/1/runs/{job}?wsid={quoted}#outputsAndLogs",
    " https://ML.azure.com/runs/{job}/?tid=1&wsid={path}\n",
    "{path}/jobs/{job}",
]


@given(st.builds(address.WorkspaceAddress, NAMES, NAMES, NAMES), NAMES, st.sampled_from(LINKS))
@example(address.WorkspaceAddress("s", "jobs", "runs"), "mine", LINKS[-1])
@example(address.WorkspaceAddress("s", "g", "w"), "id", LINKS[0])
def test_a_link_gives_back_its_job_and_workspace(workspace, job, form):
    link = form.format(job=quote(job), path=workspace.path, quoted=quote(workspace.path, safe="%"))
    assert address.is_job_link(link.strip())
    assert address.job_address(link) == (job, workspace)


@given(st.builds(address.WorkspaceAddress, NAMES, NAMES, NAMES | st.sampled_from(["jobs", "runs"])))
@example(address.WorkspaceAddress("s", "jobs", "w"))
def test_a_link_to_another_page_names_no_job(workspace):
    with pytest.raises(TrainwatchError, match="names no Azure ML job"):
        address.job_address(f"https://ml.azure.com/compute/list?wsid={workspace.path}")


SETTINGS = {"subscription_id": "s", "resource_group": "g", "workspace_name": "w"}


@given(changes_to(SETTINGS))
def test_a_workspace_is_named_only_by_text(changes):
    told = changed(SETTINGS, changes)
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(TrainwatchError):
        Path(folder, "config.json").write_text(json.dumps(told))
        if found := address.configured_workspace(Path(folder)):
            assert list(found) == [value.strip() for value in told.values()]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_workspace_as_windows_saves_it_past_the_configs_of_other_programs(tmp_path, encoding):
    (inner := tmp_path / "a" / "b").mkdir(parents=True)
    (inner / "config.json").write_text('{"workspace_name": "of another tool"}')
    (inner.parent / "config.json").write_text("// not JSON")
    told = json.dumps({key.upper(): f"{value}é " for key, value in SETTINGS.items()}, ensure_ascii=False)
    (tmp_path / "config.json").write_text(f"\r\n{told}\r\n", encoding)
    assert address.configured_workspace(inner) == ("sé", "gé", "wé")
    (inner / "config.json").write_text('{"subscription_id": "s",}')
    with pytest.raises(TrainwatchError, match=r"config\.json is not valid JSON"):
        address.configured_workspace(inner)


def reply(status, content=b"", **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items() if value is not None}
    return Reply(status, "", named, content)


TIMES = {
    "createdUtc": "2026-12-25T11:00:00Z",
    "startTimeUtc": "2026-12-25T11:01:00Z",
    "endTimeUtc": "2026-12-25T11:09:00Z",
}
STEP = {
    **TIMES,
    "runId": "step",
    "rootRunId": "job",
    "displayName": "server",
    "status": "Failed",
    "target": "gpus",
    "currentAttemptId": 2,
    "computeDuration": "00:05:00",
    "tags": {"role": "server"},
    "cancelUri": "https://azure.invalid/cancel",
    "properties": {"azureml.reusedrunid": None},
    "compute": {"vmSize": "big", "instanceCount": 2},
    "error": {"error": {"message": "It broke.", "details": [{"message": "Here."}]}},
    "warnings": [{"message": "Careful."}],
}
# By the end of each route.
SERVICE = {
    "/workspaces/w": {"location": "north", "properties": {"discoveryUrl": "https://azure.invalid/discovery"}},
    "/discovery": {"api": "https://azure.invalid", "studio": "https://azure.invalid"},
    "/runs/job": {**TIMES, "runId": "job", "runType": "azureml.PipelineRun", "status": "Failed"},
    "/job/children": {"value": [STEP], "nextLink": None, "continuationToken": None},
    "/step/details": {"logFiles": {"user_logs/std_log.txt": "https://azure.invalid/log"}},
    "/vmSizes": {"value": [{"name": "big", "vCPUs": 6, "gpus": 1}]},
    "/jobs": {"value": [{"name": "job", "systemData": {"createdAt": TIMES["createdUtc"]}}]},
}


class Canned(AzureConnection):
    """A source, and the connection to its service."""

    def __init__(self, routes):
        signed_in = SimpleNamespace(
            token=BearerToken(lambda: ("token", 0)),
            storage_token=BearerToken(lambda: ("token", 0)),
            management_url=lambda: "https://azure.invalid",
        )
        super().__init__(signed_in)
        self.routes, self.workspace = routes, Workspace(address.WorkspaceAddress("s", "g", "w"), self)

    def _transmit(self, request):
        told = [told for end, told in self.routes.items() if urlsplit(request.url).path.endswith(end)]
        return reply(200, json.dumps(told[0]).encode()) if told else reply(404)

    def _open(self, run_id):
        return AzureRun(run_id, lambda: Federation(self.workspace, JobKey(self.workspace, run_id), {}, None))

    def _lister(self):
        return AzureLister(lambda: self.workspace)


@settings(max_examples=12)
@given(changes_to(SERVICE))
@example({("/job/children", "value"): 7, ("/job/children", "nextLink"): "https://[x"})
@example({("/job/children", "value", 0, "properties", "azureml.reusedrunid"): ["a"]})
@example({("/job/children", "value", 0, "endTimeUtc"): "9999-12-31T23:59:59Z"})
@example({("/job/children", "value", 0, "compute", "instanceCount"): 10**400})
@example({("/workspaces/w", "properties", "discoveryUrl"): ["a"]})
def test_azure_may_answer_with_any_values(changes):
    source = Canned(changed(SERVICE, changes))
    with Job("job", source=source) as job, contextlib.closing(Fleet(source, now=NOW)) as fleet:
        for read in (
            lambda: (*shown(job.status()), job.usage().attrs, job.files().attrs),
            lambda: (fleet.jobs().attrs, fleet.summary()),
        ):
            try:
                told = read()
            except TrainwatchError as error:
                told = error
            assert "Error: " not in str(told)  # what was not raised on purpose is shown under its type's name


DATES = st.sampled_from(
    [
        *(None, "", "yesterday", "Sun, 01 Mar 2026 12:00:00 GMT", "Sun, 01 Mar 2026 12:00:00 -0000"),
        *("Sun Mar  1 12:00:00 2026", f"1 Mar {'9' * 30} 12:00 GMT", "31 Dec 9999 23:59:59 -2300"),
    ]
)
NUMBERS = st.integers(-1, 9).map(str) | st.sampled_from(["", "*", "3, 3", "x", "9" * 5000])


def blob_of(answer):
    connection = SimpleNamespace(
        identity_hosts=(), request_unsigned=lambda method, url, headers, service: answer(method, headers)
    )
    return signed_blob(connection, lambda refused: "?sig")


@settings(max_examples=200)
@given(
    st.builds(
        reply,
        st.sampled_from([200, 206, 206, 204, 304, 403, 404, 416]),
        st.binary(max_size=9),
        Content_Range=st.none() | st.builds("bytes {}-{}/{}".format, NUMBERS, NUMBERS, NUMBERS),
        Content_Length=st.none() | NUMBERS,
        Last_Modified=DATES,
    ),
    st.binary(max_size=2),
)
def test_any_reply_to_a_range_is_understood_or_refused(answer, before):
    blob = blob_of(lambda method, headers: answer)
    for call in (blob.facts, lambda: blob.read(Position().after(before), 4)):
        with contextlib.suppress(TrainwatchError):
            if told := call():
                assert told.size >= 0
                assert told.modified is None or told.modified.utcoffset().total_seconds() == 0


@settings(max_examples=200)
@given(
    st.binary(max_size=40),
    st.integers(0, 40),
    st.fixed_dictionaries(
        {
            "most": st.integers(1, 60),
            "status": st.sampled_from([200, 206]),
            "unit": st.sampled_from(["bytes", "Bytes"]),
            **dict.fromkeys(["ranges", "tells total", "tells length"], st.booleans()),
        }
    ),
)
def test_an_honest_server_gives_the_true_bytes_or_an_error(data, start, manner):
    """It may send less than was asked for, know no ranges, or keep the size to itself."""

    def answer(method, headers):
        if method == "HEAD" or not manner["ranges"]:
            return reply(200, data, Content_Length=str(len(data)) if manner["tells length"] else None)
        first, last = map(int, headers["Range"].removeprefix("bytes=").split("-"))
        part = data[first : last + 1][: manner["most"]]
        total = len(data) if manner["tells total"] else "*"
        span = f"{manner['unit']} {first}-{first + len(part) - 1}/{total}"
        return reply(manner["status"], part, Content_Range=span) if part else reply(416)

    blob, start = blob_of(answer), min(start, len(data))
    is_plain = manner["tells length"] and manner["most"] > len(data) > start
    for read, expected in (
        (
            lambda: b"".join(files.contents(SimpleNamespace(blob=lambda path: blob), "a.pt", start)),
            data[start:],
        ),
        (lambda: blob.end(7), data[-7:]),
    ):
        try:
            assert read() == expected
        except TrainwatchError:
            assert not is_plain
