import argparse
import contextlib
import copy
import subprocess
import sys
import time
import zipfile
from datetime import datetime, timezone
from email.utils import formatdate

import pytest
from huaweicloudsdkcore.auth.credentials import BasicCredentials

from tests.modelarts.stand_in import AK, PROJECT, REGION, SK, refusal
from trainwatch_widgets import ModelArts, TrainwatchError
from trainwatch_widgets.cli import run_options
from trainwatch_widgets.sources.modelarts.job import TrainingJob, events_in
from trainwatch_widgets.sources.settings import of_record

TOKEN = "gQpjbi1ub3J0aC00example0token=="


def temporary_key(cloud):
    cloud.keys[AK] = SK, TOKEN
    return BasicCredentials(AK, SK).with_security_token(TOKEN)


def checked(source):
    return {name: check() for name, check in source._checks(None)}


@pytest.fixture
def profile(monkeypatch, tmp_path):
    """The SDK's profile, in place of any key of the user's."""
    for name in ("AK", "SK", "SECURITY_TOKEN", "IDP_ID"):
        monkeypatch.delenv(f"HUAWEICLOUD_SDK_{name}", raising=False)
    monkeypatch.setenv("HUAWEICLOUD_SDK_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    return tmp_path / "credentials"


def test_checks(cloud):
    cloud.job()
    assert checked(cloud.source(temporary_key(cloud))) == {
        "sign-in": "A temporary access key from the credentials given.",
        "project": "ModelArts in cn-north-4 accepts the key, and lists 1 job.",
    }


def test_the_default_key_is_the_environments_and_then_the_profiles(cloud, profile, monkeypatch):
    source = ModelArts(REGION, PROJECT, endpoint=cloud.url)
    profile.write_text(f"[basic]\nak = {AK}\n{SK}\n")
    with pytest.raises(TrainwatchError, match="No access key") as caught:
        checked(source)
    assert SK not in str(caught.value)
    profile.write_text(f"[basic]\nak = {AK}\nsk = {SK}\n")
    assert checked(source)["sign-in"] == "An access key from the profile."
    monkeypatch.setenv("HUAWEICLOUD_SDK_AK", AK)
    monkeypatch.setenv("HUAWEICLOUD_SDK_SK", SK)
    assert checked(source)["sign-in"] == "An access key from the environment."


def test_a_key_that_is_renewed_in_the_profile_is_picked_up(cloud, profile, open_job):
    training = cloud.job()
    job = open_job(training.id, source=ModelArts(REGION, PROJECT, endpoint=cloud.url))
    for token in ("first", "second"):
        cloud.keys[AK] = SK, token
        profile.write_text(f"[basic]\nak = {AK}\nsk = {SK}\nsecurity_token = {token}\n")
        assert not job.status().gaps


def test_an_expired_key_is_a_gap_that_loses_nothing_and_shows_no_secret(
    cloud, watch, tmp_path, caplog, verbose
):
    key = temporary_key(cloud)
    training = cloud.job()
    task = training.tasks[0].write("one")
    job = watch(training, key)
    job.status()
    cloud.keys[AK] = SK, "renewed"
    task.write("two")
    status = job.status()
    assert (status.state, len(job.logs())) == ("running", 1)
    assert "temporary key has probably expired" in status.gaps[0].why

    with zipfile.ZipFile(job.save(tmp_path / "run.zip")) as saved:
        texts = [saved.read(name).decode(errors="replace") for name in saved.namelist()]
    texts += [repr(status), repr(job), caplog.text, job.report(tmp_path / "run.md").read_text()]
    signatures = [request.headers["Authorization"].rpartition("=")[2] for request in cloud.requests]
    assert "training-jobs" in caplog.text
    assert not [secret for secret in (AK, SK, TOKEN, *signatures) if secret in "".join(texts)]

    key.security_token = "renewed"
    assert list(job.logs().text) == ["one", "two"]
    assert not job.status().gaps


@pytest.mark.parametrize(("ak", "sk"), [(AK, "mistyped"), ("UNKNOWNKEYID00000002", SK)])
def test_a_wrong_key_is_not_tried_again_at_once(cloud, ak, sk):
    source = cloud.source(BasicCredentials(ak, sk))
    for _ in range(6):
        with pytest.raises(TrainwatchError, match="Check the access key and its secret key") as caught:
            checked(source)
    assert ak not in str(caught.value)
    assert len(cloud.requests) == 1


@pytest.mark.parametrize(("ak", "sk"), [(f"{AK}\n", SK), (AK, None)])
def test_a_key_that_was_copied_badly_is_not_sent(cloud, ak, sk):
    with pytest.raises(TrainwatchError, match="lacks a part, or has white space"):
        cloud.source(BasicCredentials(ak, sk))._open("any").report(fresh=True)
    assert not cloud.requests


def test_a_locked_key(cloud):
    cloud.answer = lambda request: refusal(
        401, "APIGW.0301", "AK access failed to reach the limit,forbidden."
    )
    with pytest.raises(TrainwatchError, match="locked the key for five minutes"):
        checked(cloud.source())


def test_a_skewed_clock(cloud, monkeypatch):
    cloud.clock_ahead = 7200
    monkeypatch.setattr(
        cloud.RequestHandlerClass, "date_time_string", lambda _: formatdate(time.time() + 7200)
    )
    with pytest.raises(TrainwatchError, match=r"clock is about 2 h.* behind"):
        checked(cloud.source())


def test_a_missing_policy(cloud, watch):
    cloud.denied = "events|searches"
    with pytest.raises(TrainwatchError, match=r"403.*modelarts:trainJob:get"):
        checked(cloud.source())
    status = watch(cloud.job(phase="Pending")).status()
    assert (status.state, [gap.what for gap in status.gaps]) == ("queued", ["events"])


def test_throttling_is_sat_out_if_brief_and_else_is_a_gap(cloud, watch):
    training = cloud.job()
    training.tasks[0].write("one")
    job = watch(training)
    cloud.fail("/logs/", 429, times=1, Retry_After="0")
    assert (len(job.logs()), job.status().gaps) == (1, ())
    cloud.fail("", 429, Retry_After="600")
    assert "throttling" in job.status().gaps[0].why
    asked = len(cloud.requests)
    assert (job.status().state, len(job.logs()), len(cloud.requests)) == ("running", 1, asked)


@pytest.mark.parametrize("reply", [b"", {}, b"null", b"<html>", [1]])
def test_an_empty_reply_leaves_what_was_known(cloud, watch, reply):
    training = cloud.job()
    training.tasks[0].write("one")
    job = watch(training)
    job.status()
    cloud.edit = lambda request, body: reply
    training.tasks[0].write("two")
    status = job.status()
    assert (status.state, len(job.logs()), status.gaps[0].what) == ("running", 1, "job status")
    cloud.edit = lambda request, body: body
    assert list(job.logs().text) == ["one", "two"]


def damaged(value):
    """Yield copies in which one field or item is missing, or of another type."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        without = copy.copy(value)
        del without[key]
        yield without
        for other in (
            None,
            "7",
            "\x1b[2J",
            -1,
            1e300,
            True,
            [],
            [[]],
            {"a": {}},
            *damaged(value[key]),
        ):
            changed = copy.copy(value)
            changed[key] = other
            yield changed


def test_any_field_of_a_record_may_be_missing_or_of_another_type(cloud):
    training = cloud.job(tasks=2).interrupt(30).fail([1, 137], "worker-0", "Error")
    training.metadata["annotations"] = {"fault-tolerance/job-retry-num": "3"}
    training.algorithm["parameters"] = [{"name": "epochs", "value": "3"}]
    training.resource["main_container_allocated_resources"] = {"cpu_core_num": 2, "accelerator_num": 1}
    for record in damaged({**training.record(), "events": training.events}):
        row = TrainingJob(record).row()
        job = TrainingJob(record).job(events_in(record))
        assert "\\x1b" not in repr([row, job, of_record(job.settings)])
        assert job.started is None or job.started.year > 2000
        assert all(amount is None or amount >= 0 for amount in row.demands[0][2:])


@pytest.mark.parametrize("field", ["content", "metrics", "items"])
def test_any_field_of_the_other_replies_may_be_too(cloud, field):
    training = cloud.job(phase="Completed")
    source = cloud.source()
    whole = {
        "content": {"content": "one", "lines": 1, "start_line": "1", "end_line": "1", "full_size": 3},
        "metrics": {"metrics": [{"metric": "cpuUsage", "value": [1]}]},
        "items": {"total": 1, "items": [{"metadata": {"id": "a"}}]},
    }[field]
    for reply in damaged(whole):
        cloud.edit = lambda request, body, reply=reply: reply if field in body else body
        run = source._open(training.id)
        (log,) = run.report(fresh=True).logs
        with contextlib.suppress(TrainwatchError):
            assert isinstance(run.read(log, None, 100).data, bytes)
        with contextlib.suppress(TrainwatchError):
            assert len(source._lister().read(datetime.now(timezone.utc), None).jobs) <= 1
        assert all(trace.samples["value"].min() >= 0 for trace in run.usage(over=True, fresh=True).traces)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"region": "cn north"}, "region="),
        ({"project_id": None}, "project_id="),
        ({"endpoint": "http://127.0.0.1"}, "not an https"),
        ({"credentials": "AK:SK"}, "takes an access key"),
        ({"credentials": BasicCredentials()}, "takes an access key"),
    ],
)
def test_bad_options(cloud, options, words):
    good = {"region": REGION, "project_id": PROJECT, "credentials": BasicCredentials(AK, SK)}
    with pytest.raises(TrainwatchError, match=words):
        ModelArts(**{**good, "endpoint": cloud.url, **options})


def test_opening_asks_nothing_and_takes_only_an_id(cloud):
    cloud.source()._open("any")
    cloud.source()._lister()
    for run in (None, "../other"):
        with pytest.raises(TrainwatchError, match="by its id"):
            cloud.source()._open(run)
    assert not cloud.requests


def test_the_flag():
    command = argparse.ArgumentParser()
    run_options.add_sources(command)
    (source,) = run_options.sources(command.parse_args(["--modelarts", f"{REGION}/{PROJECT}"]))
    assert repr(source) == f"ModelArts({REGION!r}, {PROJECT!r})"
    with pytest.raises(TrainwatchError, match="is not REGION/PROJECT_ID"):
        run_options.sources(command.parse_args(["--modelarts", REGION]))


def test_the_sdk_is_not_imported_until_it_signs_and_its_extra_is_named():
    program = """
import sys
sys.modules["huaweicloudsdkcore"] = None
from trainwatch_widgets import ModelArts
source = ModelArts("region", "project", endpoint="https://127.0.0.1")
source._open("job")
print("opened")
dict(source._checks(None))["sign-in"]()
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert result.stdout == "opened\n"
    assert "pip install '.[modelarts]'" in result.stderr
