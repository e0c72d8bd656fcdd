from datetime import timedelta

import pytest

from tests.azureml import consoles
from trainwatch_widgets import Fleet, TrainwatchError
from trainwatch_widgets.sources.cloud.paging import follow
from trainwatch_widgets.sources.modelarts import listing
from trainwatch_widgets.times import EPOCH


@pytest.fixture
def fleet(cloud):
    with Fleet(cloud.source(), since="1d") as opened:
        yield opened


def never_started(cloud, count):
    return [cloud.job(f"job-{n}", "Terminated", age=3600 + n) for n in range(count)]


@pytest.mark.parametrize("lists_attempts", [True, False])
def test_success_and_recovery_rates(cloud, fleet, lists_attempts):
    cloud.lists_attempts = lists_attempts
    retried = [
        cloud.job("recovered").interrupt(30).interrupt(90).become("Completed"),
        cloud.job("gave-up").interrupt(10).fail([1]),
    ]
    for job in retried:
        job.metadata["annotations"] = {"fault-tolerance/job-retry-num": "3"}
    cloud.job("done", "Completed")
    cloud.job("stopped").become("Terminated")
    cloud.job("long", tasks=4, age=20 * 86400)
    cloud.job("old", "Completed", age=20 * 86400)
    summary = fleet.summary()
    assert (summary.total, summary.success_rate, summary.failure_rate) == (5, 0.5, 0.25)
    assert (summary.retry_share, summary.recovered_share) == (0.4, 0.5)
    assert (summary.time_to_recover, summary.accelerators_in_use) == (timedelta(seconds=60), 8)
    assert not summary.gaps


def test_a_row(cloud, fleet):
    npus, gpus, shared = (cloud.job(name, "Completed", tasks=2) for name in ("npus", "gpus", "shared"))
    npus.metadata["training_experiment_reference"] = {"name": "chest"}
    gpus.resource["flavor_detail"]["flavor_info"] = {"cpu": {"core_num": 8}, "gpu": {"unit_num": 4}}
    allotted = {"cpu_core_num": 11.5, "accelerator_num": 1, "accelerator_type": "ascend-Snt9b"}
    shared.resource = {"node_count": 2, "pool_name": "ward", "main_container_allocated_resources": allotted}
    rows = fleet.jobs().set_index("name")
    assert rows[["cpus", "gpus", "other_accelerators"]].T.to_dict("list") == {
        "npus": [48, 0, 4],
        "gpus": [16, 8, 0],
        "shared": [23, 0, 2],
    }
    assert list(rows.loc["npus", ["experiment", "submitter", "cpu_hours"]]) == ["chest", "ada", 8]
    assert (rows.compute["npus"], rows.compute["shared"]) == ("modelarts.bm.npu.2", "ward")


def test_a_completed_job_whose_flare_job_failed_is_failed(cloud, fleet):
    job = cloud.job(phase="Completed", tasks=2)
    job.tasks[1].write(consoles.server_up() + consoles.job_starts() + consoles.job_fails("site-1"))
    assert fleet.jobs()[["state", "reported_state"]].to_numpy().tolist() == [["failed", "Completed"]]


@pytest.mark.parametrize("offset_counts_jobs", [False, True])
@pytest.mark.parametrize("count", [0, 50, 120])
def test_paging(cloud, fleet, count, offset_counts_jobs):
    cloud.offset_counts_jobs = offset_counts_jobs
    ids = [job.id for job in never_started(cloud, count)]
    assert list(fleet.jobs().run_id) == ids


def test_a_refresh_reads_only_as_far_back_as_a_job_can_have_changed(cloud, fleet, monkeypatch):
    jobs = never_started(cloud, 160)
    jobs[70].become("Pending")
    fleet.jobs()
    jobs[70].become("Terminated")
    cloud.job("new", "Terminated", age=60)
    for pages in (2, 1):
        asked = len(cloud.requests)
        assert list(fleet.jobs().state) == ["aborted"] * 161
        assert len(cloud.asked("searches", asked)) == pages
    del cloud.jobs[jobs[-1].id]
    monkeypatch.setattr("trainwatch_widgets.sources.cloud.listing.WHOLE_LIST_SECONDS", 0)
    assert len(fleet.jobs()) == 160


def test_a_list_that_is_too_long_is_a_gap(cloud, fleet, monkeypatch):
    monkeypatch.setattr(listing, "follow", lambda read: follow(read, 2))
    never_started(cloud, 120)
    for _ in range(2):
        table = fleet.jobs()
        assert len(table) == 100
        assert table.attrs["gaps"] == ["Older jobs: only the first 2 pages of the list are read."]


@pytest.mark.parametrize(("status", "requests"), [(403, 3), (503, 2)])
def test_details_that_cannot_be_read_are_a_gap_until_they_can(cloud, status, requests):
    cloud.lists_attempts = False
    for number in range(3):
        cloud.job(f"job-{number}").interrupt(30).fail([1])
    fault = cloud.fail("/training-jobs/[^/]+$", status)
    lister = cloud.source()._lister()
    rows, (gap,), _ = lister.read(EPOCH, None)
    assert [(row.state, row.interruptions) for row in rows] == [("failed", None)] * 3
    assert (gap.what, str(status) in gap.why) == ("details of 3 jobs", True)
    assert len(cloud.asked("/training-jobs/")) == requests  # in an outage, one job and its retry
    fault.lift()
    rows, gaps, _ = lister.read(EPOCH, None)
    assert ([row.interruptions for row in rows], gaps) == ([1] * 3, [])
    lister.close()


def test_an_empty_reply_is_not_an_empty_project(cloud, fleet):
    cloud.edit = lambda request, body: b""
    with pytest.raises(TrainwatchError, match="without a list of jobs"):
        fleet.jobs()
