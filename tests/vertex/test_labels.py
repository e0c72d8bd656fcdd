"""Jobs that share a label are one run, and only the jobs that were shown are cancelled."""

import pytest

from tests.azureml.consoles import client_up, job_starts, server_up, sites_of, whole_round
from tests.vertex.stand_in import refusal
from trainwatch_widgets import Fleet, TrainwatchError
from trainwatch_widgets.watch.actions import act_on_offer

NOW = "2026-03-01T13:00Z"


def federation(cloud, at=0):
    cloud.now = at
    server = cloud.job("fl-server", study="lungs").write(server_up() + job_starts() + whole_round(0))
    cloud.now += 20
    clients = [cloud.job("silo", study="lungs").write(client_up(f"worker-{n}")) for n in range(2)]
    return [server, *clients]


def ids_of(status):
    return sorted(site.host.id.partition("/")[0] for site in status.sites)


def cancelled(cloud):
    return [request.path.split("/")[-1].removesuffix(":cancel") for request in cloud.asked(":cancel")]


@pytest.mark.parametrize("earlier", [86400, 5 * 3600, 600])
def test_an_earlier_run_that_still_runs_is_neither_shown_nor_cancelled(cloud, open_job, earlier):
    before = federation(cloud, -earlier)
    today = federation(cloud)
    cloud.job("fl-server", study="hearts")
    opened = open_job(source=cloud.source(label="study=lungs"), now=NOW)
    status = opened.status()
    assert (status.name, status.rounds.done) == ("lungs", 1)
    assert sites_of(status) == {"server": "running", "worker-0": "idle", "worker-1": "idle"}
    assert ids_of(status) == [job.id for job in today]
    assert [gap.what for gap in status.gaps] == ["other runs"]
    assert opened.abort() == "Asked Vertex AI to stop 3 jobs."
    assert cancelled(cloud) == [job.id for job in today]
    older = open_job(before[1].id, source=cloud.source(label="study"))
    assert ids_of(older.status()) == [job.id for job in before]


def test_jobs_that_come_after_all_have_ended_are_another_run(cloud, open_job):
    first = cloud.job("monday-a", "SUCCEEDED", study="lungs")
    cloud.now = 60
    cloud.job("monday-b", "SUCCEEDED", study="lungs")
    cloud.job("no label", "SUCCEEDED")
    source = cloud.source(label="study")
    assert ids_of(open_job(first.id, source=source).status()) == [first.id]
    with Fleet(source, since="1d", now=NOW) as fleet:
        assert sorted(fleet.jobs().name) == ["monday-a", "monday-b", "no label"]


def test_a_site_that_is_submitted_again_takes_over(cloud, open_job):
    server = cloud.job("a", study="lungs", role="server")
    failed = cloud.job("b", study="lungs", site="site-1").set("FAILED", "It broke.")
    opened = open_job(server.id, source=cloud.source(label="study"))
    assert opened.status().summary.startswith("site-1's Vertex AI job failed: It broke.")
    cloud.now = 900
    again = cloud.job("c", study="lungs", site="site-1").write("back")
    assert sites_of(opened.status()) == {"server": "running", "site-1": "running", "b": "failed"}
    server.set("SUCCEEDED"), again.set("SUCCEEDED")
    del cloud.jobs[failed.id]
    assert (opened.status().state, len(opened.status().sites)) == ("completed", 3)
    with Fleet(cloud.source(label="study"), since="1d", now=NOW) as fleet:
        assert fleet.jobs()[["name", "state"]].to_numpy().tolist() == [["lungs", "completed"]]


def test_only_the_jobs_of_the_confirmation_are_cancelled(cloud, open_job):
    jobs = federation(cloud)
    opened = open_job(jobs[0].id, source=cloud.source(label="study"), now=NOW)
    opened.status()
    (offer,) = opened._watch.logs.report.actions
    assert offer.warning.splitlines()[:2] == [
        "This stops 3 jobs on Vertex AI. It cannot be undone.",
        f"• fl-server ({jobs[0].id})",
    ]
    late = cloud.job("late", study="lungs")
    opened.status()
    assert act_on_offer(opened._watch, offer).endswith(f"not in the confirmation: late ({late.id}).")
    assert cancelled(cloud) == [job.id for job in jobs]
    for job in jobs:
        job.set("CANCELLED")
    assert "but late is still running on Vertex AI." in opened.status().summary


def test_jobs_that_are_still_being_cancelled_were_not_left_running(cloud, open_job):
    server, *clients = federation(cloud)
    opened = open_job(server.id, source=cloud.source(label="study"), now=NOW)
    server.set("CANCELLED")
    assert opened.status().summary.startswith("The run is only partly cancelled")
    for client in clients:
        client.set("CANCELLING")
    assert "partly cancelled" not in opened.status().summary
    for client in clients:
        client.set("CANCELLED")
    assert opened.status().state == "aborted"


@pytest.mark.parametrize(("fault", "arrives"), [("lose", True), ("drop", False), (503, False)])
def test_a_cancel_is_sent_once(cloud, open_job, fault, arrives):
    opened = open_job(cloud.job("a").id, source=cloud.source())
    cloud.fail(":cancel", fault)
    if arrives:
        assert opened.abort() == "Asked Vertex AI to stop 1 job."
    else:
        with pytest.raises(TrainwatchError, match=r"not known whether .* not sent again"):
            opened.abort()
    assert len(cancelled(cloud)) == 1


def test_a_refused_cancel_names_the_role_and_the_others_go_on(cloud, open_job):
    jobs = federation(cloud)
    cloud.replies[f"{jobs[0].id}:cancel"] = refusal(403, "Permission 'aiplatform.customJobs.cancel' denied.")
    opened = open_job(jobs[0].id, source=cloud.source(label="study"))
    with pytest.raises(TrainwatchError, match=r"stop 2 jobs\. fl-server .* not stopped.*aiplatform\.user"):
        opened.abort(source="Vertex")
    with pytest.raises(TrainwatchError, match="cannot restart"):
        opened.restart("server")
