import contextlib
from datetime import datetime, timedelta, timezone

import pytest

from tests.azureml import consoles
from tests.azureml.consoles import sites_of
from tests.support import eventually
from trainwatch_widgets import StatusPanel, TrainwatchError
from trainwatch_widgets.sources.base import Action
from trainwatch_widgets.sources.modelarts.run import ModelArtsRun

QUEUING = "The training job is queuing and awaiting resource allocation."
NO_CARDS = "FailedScheduling: 0/4 nodes are available: 4 Insufficient huawei.com/ascend-1980."


def pod(job, message, task="worker-0"):
    return f"[Pod: modelarts-job-{job.id}-{task}] {message}"


def causes(status):
    return [(finding.cause, finding.site) for finding in status.findings]


def federation(cloud, rounds=2):
    job = cloud.job(tasks=3)
    sites = ("site-1", "site-2")
    played = "".join(consoles.whole_round(number, sites) for number in range(rounds))
    job.tasks[0].write(consoles.server_up() + consoles.job_starts() + played)
    for task, site in zip(job.tasks[1:], sites, strict=True):
        task.write(consoles.client_up(site))
    return job


@pytest.mark.parametrize(
    ("phase", "detail", "state", "reported"),
    [
        ("Creating", None, "preparing", "Creating"),
        ("Pending", None, "queued", "Pending (Queuing)"),
        ("Running", None, "running", "Running"),
        ("Terminating", None, "running", "Terminating"),
        ("Terminated", None, "aborted", "Terminated"),
        ("Completed", None, "completed", "Completed"),
        ("Failed", None, "failed", "Failed"),
        ("Abnormal", "CreateFailed", "failed", "Abnormal (CreateFailed)"),
        ("Abnormal", "TerminatedFailed", "unknown", "Abnormal (TerminatedFailed)"),
        ("Hibernating", None, "unknown", "Hibernating"),
    ],
)
def test_phases(cloud, watch, phase, detail, state, reported):
    status = watch(cloud.job(phase="Creating").become(phase, detail)).status()
    assert (status.name, status.state, status.reported_state) == ("lungs", state, reported)
    assert sites_of(status) == {"worker-0": state}


def test_times_and_interruptions(cloud, watch):
    status = watch(cloud.job().interrupt(30).become("Completed")).status()
    assert (status.queued, status.elapsed) == (timedelta(seconds=60), timedelta(seconds=730))
    assert status.facts == {"Interruptions": "1 (last: worker-0: exit with 127)"}


def test_polling_follows_a_job_from_its_queue_to_its_end(cloud, watch, monkeypatch):
    monkeypatch.setattr(ModelArtsRun, "every", 0.05)
    training = cloud.job(phase="Pending")
    job = watch(training)
    states = []
    job.on_change(lambda status: states.append(status.state))
    training.become("Running").tasks[0].write("one")
    eventually(lambda: "running" in states)
    training.tasks[0].write("two")
    training.become("Completed")
    eventually(lambda: "completed" in states)
    assert list(job.logs().text) == ["one", "two"]


def test_an_nvflare_run_inside_the_tasks(cloud, watch):
    training = federation(cloud)
    job = watch(training)
    status = job.status()
    hosts = {site.name: (site.role, site.host.id) for site in status.sites}
    assert hosts == {
        "server": ("server", "worker-0"),
        "site-1": ("client", "worker-1"),
        "site-2": ("client", "worker-2"),
    }
    assert (status.state, status.rounds.done, status.flare_job.id) == ("running", 2, consoles.FLARE_JOB)

    training.tasks[0].write(consoles.job_fails("site-2"))
    training.become("Completed")
    status = job.status()
    assert (status.state, status.reported_state, status.findings[0].site) == ("failed", "Completed", "site-2")
    assert len(job.logs()) == sum(len(task.lines) for task in training.tasks)


@pytest.mark.parametrize(("tasks", "summary"), [(1, "task is"), (2, "tasks are")])
def test_plain_training_has_curves_from_what_it_prints(cloud, watch, tasks, summary):
    training = cloud.job(tasks=tasks)
    training.tasks[0].write("".join(f"epoch {n} loss: {0.5**n}\n" for n in range(1, 5)))
    job = watch(training)
    assert job.status().summary == f"The ModelArts {summary} running."
    curve = job.metrics(names="loss")
    assert (set(curve.site), list(curve.value)) == ({"worker-0"}, [0.5, 0.25, 0.125, 0.0625])


def test_a_wait_is_explained_by_the_newest_events(cloud, watch):
    training = cloud.job(phase="Pending").event(QUEUING)
    job = watch(training)
    status = job.status()
    assert status.summary == f"worker-0 is queued: {QUEUING}"
    assert status.findings[0].summary == "The job waits in the queue of its ModelArts resource pool."

    training.event(pod(training, NO_CARDS), "Warning")
    assert NO_CARDS in job.status().findings[0].evidence.text

    training.event(pod(training, "Scheduled: Successfully assigned"))
    training.event(pod(training, 'Failed: Failed to pull image "lab/train:3"'), "Warning")
    assert causes(job.status()) == [("image-pull", "worker-0")]
    assert {request.headers["X-Language"] for request in cloud.asked("events")} == {"en-us"}
    assert not cloud.asked("/logs/")

    training.event("Training job is running.").become("Running")
    status = job.status()
    assert (status.findings, status.sites[0].host.warnings) == ((), ())


def test_a_wait_is_explained_although_the_platform_tries_again(cloud, watch):
    training = cloud.job(phase="Pending")
    training.event(pod(training, 'Failed: Failed to pull image "lab/train:3", retrying'), "Warning")
    assert causes(watch(training).status()) == [("image-pull", "worker-0")]


def test_a_wait_after_an_interruption_counts_from_then(cloud, open_job):
    training = cloud.job().interrupt(30).become("Pending")
    (interrupted, _) = training.status["running_records"]
    now = datetime.fromtimestamp(interrupted["end_at"] + 300, timezone.utc)
    status = open_job(training.id, source=cloud.source(), now=now).status()
    assert status.sites[0].host.queued == timedelta(minutes=5)
    assert "queued for 5 m" in status.findings[0].summary


def test_an_event_belongs_to_the_task_that_it_names(cloud, watch):
    training = cloud.job(phase="Pending", tasks=11)
    training.event(pod(training, NO_CARDS, "worker-10"), "Warning")
    assert [site.name for site in watch(training).status().sites if site.host.message] == ["worker-10"]


def test_the_task_that_failed_is_told_from_those_that_were_stopped(cloud, watch):
    status = watch(cloud.job(tasks=3).fail([143, 137, 0], "worker-1", "OOMKilled")).status()
    assert sites_of(status) == {"worker-0": "aborted", "worker-1": "failed", "worker-2": "completed"}
    assert status.summary == "worker-1's ModelArts task failed: OOMKilled (exit code 137)."
    assert status.sites[0].host.reported_state == "Exit code 143"
    assert causes(status) == [("host-oom", "worker-1")]


def test_a_traceback_says_more_than_an_exit_code(cloud, watch):
    training = cloud.job().fail([1])
    training.tasks[0].write(
        'Traceback (most recent call last):\n  File "train.py", line 1, in <module>\n'
        "ModuleNotFoundError: No module named 'monai'"
    )
    assert causes(watch(training).status()) == [("missing-module", "worker-0")]


def test_a_failure_before_training_is_explained_by_its_event(cloud, watch):
    event = "[worker-1] [Duration: 3 second] Failed to download the training input (parameter: data_url)."
    training = cloud.job(tasks=2).event("Training job is running.").event(event, "Error").become("Failed")
    status = watch(training.event("Training job failed.", "Error")).status()
    assert sites_of(status) == {"worker-0": "unknown", "worker-1": "failed"}
    assert [one.summary for one in status.findings] == [
        "ModelArts could not download the training input for worker-1."
    ]


def test_a_job_that_never_got_its_tasks(cloud, watch):
    training = cloud.job(phase="Creating", tasks=0).become("Abnormal", "CreateFailed")
    status = watch(training.event("Preparations timed out.", "Error")).status()
    assert status.summary == "The ModelArts job failed: Preparations timed out."


def test_usage_tells_npus_from_gpus_and_leaves_out_what_was_not_measured(cloud, watch):
    training = federation(cloud).become("Completed", seconds=180)
    training.tasks[1].usage = {"cpuUsage": [-1, 20, 30], "npuUtil": [0, None, 90.5], "npuMemUsage": [1, 2, 3]}
    training.tasks[2].usage = {"memUsage": [5, 6, 7], "gpuUtil": [8, 9, 10], "gpuMemUsage": [4, 4, 4]}
    job = watch(training)
    table = job.usage()
    assert table.groupby(["site", "resource"]).value.agg(list).to_dict() == {
        ("site-1", "cpu"): [20, 30],
        ("site-1", "npu"): [0, 90.5],
        ("site-1", "npu_memory"): [1, 2, 3],
        ("site-2", "memory"): [5, 6, 7],
        ("site-2", "gpu"): [8, 9, 10],
        ("site-2", "gpu_memory"): [4, 4, 4],
    }
    minutes = [at.timestamp() - training.created - 60 for at in table[table.resource == "npu"].time]
    assert (minutes, table.attrs["gaps"]) == ([60, 180], [])
    job.usage()
    assert len(cloud.asked("/metrics/")) == 3


def test_the_sites_table_has_the_load_of_npus(cloud, watch):
    training = cloud.job()
    training.tasks[0].usage = {"npuUtil": [40] * 59}
    job = watch(training)
    job.usage()
    with contextlib.closing(StatusPanel(job)) as panel:
        (site,) = panel._channel.views["status"]["status"]["sites"]
    assert (site["gpu"]["card"], site["gpu"]["percent"]) == ("NPU", 40)


def test_usage_is_kept_through_a_refusal_and_doubts_its_times(cloud, watch):
    training = cloud.job()
    training.tasks[0].usage = {"cpuUsage": [10, 20]}
    job = watch(training)
    assert "not one for each minute" in str(job.usage().attrs["gaps"][0])
    cloud.denied = "/metrics/"
    table = job.usage()
    assert list(table.value) == [10, 20]
    assert "403" in str(table.attrs["gaps"][0])


@pytest.mark.parametrize(
    ("usage", "summary"),
    [
        ({"npuMemUsage": list(range(30, 89))}, "The NPU memory of the job is climbing"),
        ({"gpuUtil": [0] * 59}, "The job has left its GPUs idle"),
    ],
)
def test_findings_from_usage_name_the_kind_of_card(cloud, watch, usage, summary):
    training = cloud.job()
    training.tasks[0].usage = usage
    job = watch(training)
    job.usage()
    assert job.status().findings[0].summary.startswith(summary)


def test_settings_tell_two_jobs_apart(cloud, watch):
    first, second = cloud.job("first"), cloud.job("second")
    second.algorithm["command"] = "python train.py --lr 0.01 --password hunter2secret"
    second.algorithm["parameters"] = [{"name": "epochs", "value": "3"}]
    second.algorithm["environments"] = {"SK": "only-its-owner-knows"}
    table = watch(first).compare(watch(second)).settings
    assert table.fillna("").to_numpy().tolist() == [
        ["--lr", "0.1", "0.01"],
        ["--epochs", "", "3"],
        ["--password", "", "***"],
    ]


def test_a_deleted_job_is_kept_and_its_saved_copy_opens_the_same(cloud, watch, open_job, tmp_path):
    training = federation(cloud)
    training.tasks[0].write(consoles.job_ends())
    training.tasks[1].usage = {"npuUtil": [80] * 10}
    job = watch(training.become("Completed"))
    saved = open_job(job.save(tmp_path / "run.zip"))
    assert saved.status().to_dict() == job.status().to_dict()
    assert saved.logs().equals(job.logs())
    assert saved.usage().equals(job.usage())
    assert set(saved.usage().resource) == {"npu"}

    cloud.jobs.clear()
    assert "no longer has the job lungs" in job.status().gaps[0].why
    assert len(job.logs()) == len(saved.logs())


def test_stopping(cloud, watch):
    training, other = cloud.job(tasks=2), cloud.job("other")
    job = watch(training)
    assert job.abort() == "Asked ModelArts to stop 1 job."
    assert job.abort(source="ModelArts") == "Nothing is left to stop on ModelArts."
    training.become("Terminated")
    assert job.abort() == "Nothing is left to stop on ModelArts."
    assert (len(cloud.asked("actions")), other.status["phase"]) == (1, "Running")
    with pytest.raises(TrainwatchError, match="cannot restart one site"):
        job.restart("worker-0")


def test_only_what_the_confirmation_named_is_stopped(cloud):
    training = cloud.job(tasks=2)
    run = cloud.source()._open(training.id)
    warning = f"This stops 1 job on ModelArts. It cannot be undone.\n• lungs ({training.id}) by ada"
    offer = Action("abort", "ModelArts", "Stop on ModelArts", warning, targets=(training.id,))
    assert run.report(fresh=True).actions == (offer,)
    with pytest.raises(TrainwatchError, match="not in the confirmation"):
        run.abort(["another"])
    assert not cloud.asked("actions")
    run.abort(offer.targets)
    assert run.report(fresh=True).actions == ()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("drop", "not known whether"),
        (500, "not known whether"),
        (429, "throttling"),
        (403, "to stop training"),
    ],
)
def test_a_stop_is_sent_once(cloud, watch, fault, words):
    cloud.fail("actions", fault)
    with pytest.raises(TrainwatchError, match=words):
        watch(cloud.job()).abort()
    assert len(cloud.asked("actions")) == 1
