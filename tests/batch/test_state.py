"""States and outcomes, why a task waits, and an NVFlare run inside the tasks."""

import pytest

from tests.azureml.consoles import (
    client_up,
    job_ends,
    job_fails,
    job_starts,
    server_up,
    sites_of,
    whole_round,
)
from tests.batch.stand_in import outcome
from tests.contract import check_source
from tests.support import RUNS
from trainwatch_widgets import Fleet

R_FAILS = """* installing *source* package 'glmnet' ...
make: *** [glmnet.so] Error 127
ERROR: compilation failed for package 'glmnet'
* removing '/usr/lib/R/library/glmnet'
Warning message:
"""
PIP_FAILS = """  error: subprocess-exited-with-error
      error: command 'gcc' failed: No such file or directory
  note: This error originates from a subprocess, and is likely not a problem with pip.
ERROR: Could not build wheels for grpcio, which is required to install pyproject.toml-based projects

[notice] A new release of pip is available
"""


def federation(batch, rounds=2):
    """The tasks' ids are not the sites' names."""
    lungs = batch.job()
    server = (
        lungs.task("t0").start().write(server_up() + job_starts() + "".join(map(whole_round, range(rounds))))
    )
    clients = [lungs.task(f"t{n + 1}").start().write(client_up(f"worker-{n}")) for n in range(2)]
    return lungs, server, clients


def test_the_contract(batch):
    _, server, clients = federation(batch)
    server.write(job_ends())
    for task in (server, *clients):
        task.write("a note on the side\n", "stderr.txt").end()
    logs = {
        site: (task.files["stdout.txt"][0], task.files["stderr.txt"][0])
        for site, task in [("server", server), ("worker-1", clients[1])]
    }
    check_source(batch.source(), "lungs", logs)


def test_an_nvflare_run_inside_the_tasks(batch, watch):
    lungs, server, _ = federation(batch)
    job = watch()
    status = job.status()
    assert (status.state, status.rounds.done, status.flare_job.state) == ("running", 2, "running")
    assert {site.name: site.host.id for site in status.sites} == {
        "server": "t0",
        "worker-0": "t1",
        "worker-1": "t2",
    }
    assert set(job.logs(site="worker-0").file) == {"worker-0/stdout.txt"}
    server.write(job_ends())
    assert job.status().summary == "The run finished. Its Azure Batch tasks are still running."
    lungs.terminate()
    assert job.status().state == "completed"


def test_a_simulator_in_one_task(batch, watch):
    batch.job().task("simulate").start().write(
        (RUNS / "2.9.0-sim-best-model/workspace/server/log.txt").read_bytes()
    ).end()
    status = watch().status()
    assert (status.state, status.rounds.done, status.sites[0].name) == ("completed", 20, "server")


def test_a_variable_names_a_site_before_it_has_logged(batch, watch):
    lungs = batch.job()
    lungs.task("t0", environmentSettings=[{"name": "FL_ROLE", "value": "server"}]).start()
    lungs.task("t1", environmentSettings=[{"name": "FL_SITE", "value": "leeds"}])
    assert sites_of(watch().status()) == {"server": "running", "leeds": "queued"}


def test_plain_training_from_its_queue_to_its_end(batch, watch):
    lungs = batch.job()
    job = watch()
    assert (job.status().state, job.status().summary) == (
        "queued",
        "Azure Batch is running none of it yet: It has no tasks.",
    )
    first, second = lungs.task("fold-1"), lungs.task("fold-2")
    assert (job.status().state, job.status().started) == ("queued", None)
    first.start().write("epoch 1 loss: 0.9\nepoch 2 loss: 0.5\nepoch 3 loss: 0.25\n").end()
    assert (job.status().state, sites_of(job.status())) == (
        "running",
        {"fold-1": "completed", "fold-2": "queued"},
    )
    second.start().end()
    status = job.status()
    assert (status.state, status.reported_state, status.elapsed.seconds, status.gaps) == (
        "completed",
        "active",
        3,
        (),
    )
    curves = job.metrics()
    assert list(curves[(curves.name == "loss") & (curves.site == "fold-1")].value) == [0.9, 0.5, 0.25]


@pytest.mark.parametrize(
    ("code", "reason", "state", "sites"),
    [
        (0, "UserTerminate", "aborted", ["completed", "aborted", "aborted"]),
        (1, "UserTerminate", "failed", ["failed", "aborted", "aborted"]),
        (0, "JMComplete", "completed", ["completed", "aborted", "aborted"]),
        (0, "MaxWallClockTimeExpiry", "failed", ["completed", "aborted", "aborted"]),
    ],
)
def test_how_a_job_ended(batch, watch, code, reason, state, sites):
    lungs = batch.job()
    lungs.task("a").start().end(code)
    lungs.task("b").start()
    lungs.task("c")
    lungs.terminate(reason)
    status = watch().status()
    assert (status.state, list(sites_of(status).values())) == (state, sites)


def test_a_job_that_is_ended_between_two_requests_has_not_failed(batch, watch):
    lungs = batch.job()
    lungs.task("a").start()

    def answer(request):
        if request.path.endswith("/tasks"):
            lungs.terminate()
        return batch.answer(request)

    batch.server.answer = answer
    assert batch.source()._open("lungs").report(fresh=True).hosting.state == "aborted"


def test_a_failed_task_is_explained_by_its_log_or_its_record(batch, watch):
    crashed = batch.job("crashed").task("a").start()
    crashed.write("ModuleNotFoundError: No module named 'torch'\n", "stderr.txt").end(1)
    status = watch("crashed").status()
    assert status.summary == "a's Azure Batch task failed: It exited with code 1."
    assert status.findings[0].evidence.file == "a/stderr.txt"

    failure = {"code": "BlobNotFound", "message": "One of the specified Azure Blob(s) is not found"}
    batch.job("unfed").task("a").start().end(None, failure)
    assert watch("unfed").status().findings[0].cause == "file-not-found"


@pytest.mark.parametrize(
    ("stderr", "cause", "line"),
    [
        (R_FAILS, "package-build", "ERROR: compilation failed for package 'glmnet'"),
        ("Collecting a\n" * 9000 + PIP_FAILS, "package-build", PIP_FAILS.splitlines()[3]),
        ("fetching\nthe licence server said no\n\n", "node-unavailable", "the licence server said no"),
    ],
    ids=["R", "pip", "unknown"],
)
def test_a_failed_start_task_is_quoted(batch, watch, tmp_path, stderr, cause, line):
    lungs = batch.job()
    tasks = [lungs.task("a"), lungs.task("b")]
    node = batch.node().fail_start_task(stderr)
    job = watch()
    status = job.status()
    (finding,) = status.findings
    assert (status.state, finding.cause, finding.severity) == ("queued", cause, "error")
    assert finding.evidence.text == (
        f"Start task failed on node tvmps_00000000. It exited with code 1. Its stderr.txt says: {line}"
    )
    assert job.download("a", "start-task/stderr.txt", tmp_path).read_text() == stderr
    assert len([one for one in batch.server.asked("startup/stderr") if one.method == "GET"]) == 2

    node.record["state"] = "running"
    for task in tasks:
        task.start(node)
    assert job.status().findings == ()


def test_a_failed_job_preparation_is_quoted(batch, watch):
    lungs = batch.job(jobPreparationTask={"commandLine": "Rscript install.R"})
    lungs.task("a")
    node = batch.node().write(R_FAILS, "workitems/lungs/job-1/jobpreparation/stderr.txt")
    run = outcome(1) | {"taskRootDirectory": "workitems/lungs/job-1/jobpreparation"}
    lungs.preparations = [
        {"poolId": "gpu", "nodeId": node.record["id"], "jobPreparationTaskExecutionInfo": run}
    ]
    (finding,) = watch().status().findings
    assert finding.cause == "package-build"
    assert finding.evidence.text.startswith("Job preparation task failed")


@pytest.mark.parametrize(
    ("state", "cause"),
    [("unusable", "node-unavailable"), ("unknown", "node-unavailable"), ("preempted", "preempted")],
)
def test_a_node_that_is_down(batch, watch, state, cause):
    task = batch.job().task("a")
    node = batch.node(state)
    job = watch()
    assert [finding.cause for finding in job.status().findings] == [cause]
    task.start(node)
    status = job.status()
    assert ([finding.cause for finding in status.findings], sites_of(status)) == (
        [cause],
        {"a": "unreachable"},
    )


@pytest.mark.parametrize(
    ("code", "message", "cause"),
    [
        ("AccountCoreQuotaReached", "The specified account has reached core quota", "quota-exceeded"),
        (
            "AllocationTimedout",
            "Desired number of dedicated nodes could not be allocated",
            "node-unavailable",
        ),
    ],
)
def test_a_pool_that_cannot_grow(batch, watch, code, message, cause):
    batch.job().task("a")
    batch.pool |= {"targetDedicatedNodes": 1, "resizeErrors": [{"code": code, "message": message}]}
    job = watch()
    (finding,) = job.status().findings
    assert (finding.cause, message in finding.evidence.text) == (cause, True)
    batch.node("starting")
    batch.pool["targetDedicatedNodes"] = 1
    assert job.status().findings == ()


def test_a_full_pool_is_a_fault_only_where_all_must_run_at_once(batch, watch):
    for name, ids in [("sweep", ["fold-1", "fold-2"]), ("lungs", ["server", "site-1"])]:
        batch.jobs, batch.nodes, batch.pool["targetDedicatedNodes"] = {}, {}, 0
        job = batch.job(name)
        job.task(ids[0]).start()
        job.task(ids[1])
        batch.tick(200)
        summaries = [one.summary for one in watch(name).status().findings if one.severity != "info"]
        assert summaries == ["site-1 waits for gpu, which this run's own server will not leave."] * (
            name == "lungs"
        )


def test_a_wait_that_is_not_the_pools_fault(batch, watch):
    lungs = batch.job()
    lungs.task("fit").start()
    lungs.task("merge", dependsOn={"taskIds": ["fit"]})
    batch.node("unusable")
    job = watch()
    assert (job.status().summary, job.status().findings) == ("merge is queued: It depends on fit.", ())
    lungs.record["state"] = "disabled"
    assert job.status().summary == "merge is queued: The job is disabled."


def test_the_fleet(batch):
    batch.page = 2
    old = batch.job("old")
    old.task("a").start().end()
    old.terminate()
    batch.tick(10 * 86400)
    _, server, clients = federation(batch)
    server.write(job_fails("worker-1"))
    for task in (server, *clients):
        task.end()
    retried = batch.job("retried")
    retried.task("a", constraints={"maxTaskRetryCount": 2}).start().retry().end()
    retried.terminate("AllTasksComplete")
    batch.job("waits").task("a")
    with Fleet(batch.source(), since="2d", now=batch.now) as fleet:
        jobs = fleet.jobs().set_index("run_id")
        assert jobs.state.to_dict() == {"lungs": "failed", "retried": "completed", "waits": "queued"}
        assert list(jobs.loc["retried", ["compute", "auto_retry", "interruptions"]]) == ["gpu", True, 1]
        since = len(batch.server.requests)
        fleet.jobs()
    assert batch.server.asked("/old") == batch.server.asked("/retried", since) == []


def test_the_fleet_keeps_what_it_knew_of_jobs_whose_tasks_cannot_be_listed(batch):
    batch.job("known").task("a").start()
    with Fleet(batch.source(), since="2d", now=lambda: batch.now) as fleet:
        fleet.jobs()
        done = batch.job("done")
        done.task("a").start().end()
        done.terminate("AllTasksComplete")
        batch.tick()
        fault = batch.server.fail("/tasks$", 429, Retry_After="0")
        jobs = fleet.jobs().set_index("run_id")
        assert jobs.state.to_dict() == {"known": "running", "done": "unknown"}
        assert jobs.attrs["gaps"][0].startswith("Details of 2 jobs: Azure Batch is throttling")
        fault.lift()
        assert fleet.jobs().set_index("run_id").state["done"] == "completed"


def test_a_long_wait_quotes_its_reason_and_counts_from_a_requeue(batch, watch):
    lungs = batch.job()
    task = lungs.task("a").start()
    batch.tick(5 * 3600)
    task.record |= {"state": "active", "stateTransitionTime": batch.tick()}
    task.record["executionInfo"]["requeueCount"] = 1
    lungs.record["state"] = "disabled"
    batch.tick(310)
    assert (
        watch()
        .status()
        .findings[0]
        .summary.startswith("The job has been queued for 5 m. The job is disabled.")
    )


@pytest.mark.parametrize(("has_ended", "state"), [(True, "completed"), (False, "aborted")])
def test_a_job_that_is_being_deleted_has_not_failed(batch, watch, has_ended, state):
    lungs = batch.job()
    task = lungs.task("a").start().write("trained\n")
    if has_ended:
        task.end()
    job = watch()
    job.status()
    lungs.start_deleting()
    assert (job.status().state, job.status().findings) == (state, ())
    del batch.jobs["lungs"]
    assert job.status().state == state


@pytest.mark.parametrize("reason", ["AllTasksComplete", "AllTasksCompleted"])
def test_a_task_that_met_its_own_time_limit_has_failed(batch, watch, reason):
    lungs = batch.job()
    lungs.task("a").start().end(137, {"code": "TaskEnded", "message": "It was ended."})
    lungs.terminate(reason)
    status = watch().status()
    assert (status.state, "maxWallClockTime" in status.findings[0].advice) == ("failed", True)


def test_a_job_that_was_ended_before_it_had_tasks_is_aborted(batch, watch):
    batch.job().terminate()
    status = watch().status()
    assert (status.state, status.ended is not None) == ("aborted", True)
