"""Real runs of each kind of workflow against their truth, at their end and on the way there."""

import json
import re
import shutil
from datetime import timedelta

import pandas as pd
import pytest

from tests.support import (
    NOON,
    SHARED,
    WORKFLOWS,
    append,
    line,
    server_says,
    start_simulator,
    task_id,
    workflow,
)
from trainwatch_widgets import Fleet, Job
from trainwatch_widgets.progress.builder import may_tell_of_failure

ALL_RUNS = sorted(WORKFLOWS.glob("2.*")) + sorted(SHARED.glob("nvflare-workflows/2.*"))
NO_TRACE_OF_THE_SITE = "client-killed-download"
SITE_GOES_ON = ("flipped-labels", "forgot-send")


def just_after(workspace):
    last = max(filter(None, (site.last_line for site in Job(workspace, timezone="UTC").status().sites)))
    return last + timedelta(seconds=45)


def until(name, words, folder):
    """Return a job on a run as it stood when its server had just logged these words."""
    workspace = shutil.copytree(workflow(name), folder / name)
    lines = (workspace / "server/log.txt").read_text().splitlines()
    moment = next(text[:23] for text in lines if words in text)
    for log in workspace.glob("*/log.txt"):
        records = re.split(r"(?m)^(?=20\d\d-)", log.read_text())
        log.write_text("".join(record for record in records if record[:23] <= moment))
    return Job(workspace, timezone="UTC", now=f"{moment.replace(',', '.')}Z")


def states(status):
    return [site.state for site in status.sites[1:]]


@pytest.mark.parametrize("run", ALL_RUNS, ids=lambda run: f"{run.parent.name}/{run.name}")
def test_each_run_matches_its_truth(run):
    truth = json.loads((run / "TRUTH.json").read_text())
    now = just_after(run / "workspace")
    job = Job(run / "workspace", timezone="UTC", now=now)
    status = job.status()
    # A copy of a killed simulator's workspace is lost only once it has long been silent.
    assert status.state == truth["state"].replace("lost", "running")
    assert (status.rounds.done, status.rounds.planned) == (truth["rounds_done"], truth["rounds_planned"])
    assert [site.name for site in status.sites[1:]] == truth["sites"]
    if truth["faulty_site"] and not run.name.endswith((NO_TRACE_OF_THE_SITE, *SITE_GOES_ON)):
        assert status.findings[0].site == truth["faulty_site"]
        assert status.findings[0].round == truth["rounds_done"]
        assert [site.name for site in status.sites[1:] if site.state == "failed"] == [truth["faulty_site"]]
    metrics = job.metrics()
    for name, sites in truth["metrics"].items():
        word = re.split("[ :]", name)[-1]
        for site, values in sites.items():
            curves = metrics[(metrics.site == site) & metrics.name.str.contains(word)].groupby("name").value
            assert any(curve.tolist() == pytest.approx(values) for _, curve in curves), (name, site)


@pytest.mark.parametrize("run", sorted(WORKFLOWS.glob("2.*")), ids=lambda run: run.name)
def test_the_servers_log_alone_tells_the_state_and_the_rounds(run):
    truth = json.loads((run / "TRUTH.json").read_text())
    log = run / "workspace/server/log.txt"
    status = Job(log, timezone="UTC", now=just_after(log)).status()
    told_elsewhere = run.name.endswith(("flower", "xgb-histogram"))
    assert (status.state, status.rounds.done) == (
        truth["state"],
        None if told_elsewhere else truth["rounds_done"],
    )
    assert may_tell_of_failure(log.read_bytes()) or truth["state"] != "failed"


def test_a_fleet_has_the_same_states():
    with Fleet(WORKFLOWS, since="2026-12-01", now="2026-12-31") as fleet:
        listed = dict(fleet.jobs()[["run_id", "state"]].values)
    truths = {run.name: json.loads((run / "TRUTH.json").read_text()) for run in WORKFLOWS.glob("2.*")}
    assert listed == {f"{name}/workspace": truth["state"] for name, truth in truths.items()}


@pytest.mark.parametrize(
    ("name", "words", "summary", "rounds", "sites"),
    [
        ("swarm", "assigned task to client site-2", "The server is waiting for site-2.", 0, "idle running"),
        (
            "swarm",
            "site-1 on round 1: timestamp=2026-12-30 02:05:49",
            "Round 1 is waiting for site-2.",
            1,
            "idle running",
        ),
        (
            "stats",
            "Handle client site-1 results for statistics task: fed_stats_2nd",
            "The statistics job is",
            None,
            None,
        ),
        (
            "xgb-histogram",
            "Waiting for clients to finish",
            "is waiting for site-1 and site-2.",
            4,
            "running running",
        ),
        ("cross-site-eval", "on model 'SRV_best_FL_global_model.pt'", "It has 3 results so far.", 3, None),
    ],
)
def test_on_the_way(tmp_path, name, words, summary, rounds, sites):
    status = until(f"2.9.0-sim-{name}", words, tmp_path).status()
    assert (status.state, status.rounds.done) == ("running", rounds)
    assert summary in status.summary
    assert sites is None or states(status) == sites.split()


def test_setting_up_and_validating_are_no_rounds():
    for name, trained in (("swarm", 6), ("cross-site-eval", 6), ("flower", 0), ("stats", 0)):
        tasks = Job(workflow(f"2.9.0-sim-{name}")).rounds()
        assert tasks["round"].notna().tolist() == (tasks.task == "train").tolist()
        assert (tasks.task == "train").sum() == trained
        assert set(tasks.outcome) == {"completed"}


def test_a_swarms_rounds_begin_when_its_sites_say_and_not_when_the_server_hears():
    tasks = Job(workflow("2.9.0-sim-swarm"), timezone="UTC").rounds().query("round == 1").set_index("site")
    assert abs(tasks.start["site-1"] - pd.Timestamp("2026-12-30 02:05:45.127Z")) <= timedelta(milliseconds=1)


@pytest.mark.parametrize(
    "lost",
    [
        "site-2 on round 1.*start_learn_task",
        "site-2 on round 1.*finished_learn_task",
        "site-2 on round 1",
        "site-2 on round 2",
        "on round 1.*start_learn_task",
    ],
)
def test_a_swarms_reports_may_never_arrive(tmp_path, lost):
    lines = (workflow("2.9.0-sim-swarm") / "server/log.txt").read_text().splitlines(keepends=True)
    kept = [text for text in lines if not re.search(lost, text)]
    assert len(kept) < len(lines)
    append(tmp_path / "server.log", "".join(kept))
    tasks = Job(tmp_path / "server.log").rounds().dropna()
    assert sorted(zip(tasks["round"], tasks.site, strict=True)) == [
        (n, f"site-{s}") for n in range(3) for s in (1, 2)
    ]
    assert Job(tmp_path / "server.log").status().rounds.planned == 3
    all_heard = Job(workflow("2.9.0-sim-swarm") / "server/log.txt").rounds().groupby("round")
    assert tasks.groupby("round").start.min()[1] < all_heard.end.min()[1]


def test_a_score_stays_in_its_round_if_the_start_of_the_next_goes_unreported(tmp_path):
    """The times are those of a real run, in which the score came 13 ms before the end of the task."""

    def report(heard, number, at, action):
        moment = f"{NOON + timedelta(seconds=at):%Y-%m-%d %H:%M:%S.%f}"
        words = f"updated status of client site-2 on round {number}: timestamp={moment}, action={action}"
        return line(f"{words}_learn_task, all_done=False", heard, logger="SwarmServerController")

    reports = [(37.703, 1, 36.493, "start"), (38.735, 1, 38.556, "finished"), (40.743, 2, 40.272, "finished")]
    append(tmp_path / "server/log.txt", "".join(report(*one) for one in reports))
    for at in (38.543, 40.26):
        score = line("validation metric 0.7 from client site-2", at, logger="IntimeModelSelector")
        append(tmp_path / "site-1/log.txt", score)
    with Job(tmp_path, timezone="UTC") as job:
        assert job.metrics(names="validation metric")["round"].tolist() == [1, 2]


def test_flowers_own_logs_are_merged_and_tell_who_trains(tmp_path):
    job = until("2.9.0-sim-flower", "Waiting for clients to finish", tmp_path)
    for site, last in (("site-1", "Sent successfully"), ("site-2", "Received successfully")):
        log = tmp_path / f"2.9.0-sim-flower/{site}/simulate_job/client_app_log.txt"
        text = log.read_text()
        log.write_text(text[: text.index(last, text.index("ROUND 2"))] + f"{last}\n")
    status = job.status()
    assert (status.summary, str(status.rounds)) == ("Round 2 is waiting for site-2.", "1 of 3 rounds done")
    assert job.logs(grep="Starting Flower Super(Link|Node)", regex=True).site.sort_values().tolist() == [
        "server",
        "site-1",
        "site-2",
    ]


def test_a_flower_run_that_failed(tmp_path):
    workspace = shutil.copytree(workflow("2.9.0-sim-flower"), tmp_path / "run")
    log = workspace / "server/log.txt"
    log.write_text(log.read_text().replace("finished:completed", "finished:failed"))
    status = Job(workspace).status()
    assert (status.state, status.rounds.done, status.findings[0].round) == ("failed", 2, 3)


def test_xgboosts_rounds_are_the_steps_that_have_come(tmp_path):
    job = until("2.9.0-sim-xgb-histogram", "Waiting for clients to finish", tmp_path)
    for file in tmp_path.rglob("*_auc/events*"):
        file.write_bytes(file.read_bytes()[:200])
    status = job.status()
    assert (status.summary, str(status.rounds)) == (
        "Round 2 is waiting for site-1 and site-2.",
        "2 of 4 rounds done",
    )


def test_an_unknown_workflow_has_its_tasks_and_no_more(tmp_path):
    workspace = start_simulator(tmp_path / "run")
    task = f"name=fit, id={task_id(1)}"
    told = [
        "starting workflow mine (<class 'survival.KaplanMeier'>) ...",
        "scheduled task fit",
        f"assigned task to client site-1: {task}",
        "End persist model on server.",
    ]
    append(workspace / "server/log.txt", "".join(server_says(text, at) for at, text in enumerate(told)))
    job = Job(workspace)
    status = job.status()
    assert (status.workflow, status.rounds.done, status.phase) == ("KaplanMeier", None, None)
    assert status.summary.startswith("The server is waiting for site-1.")
    assert job.rounds().task.tolist() == ["fit"]


@pytest.mark.parametrize(
    ("name", "controller", "state", "done"),
    [
        ("swarm", "SwarmServerController", "completed", 3),
        ("cyclic-shape-mismatch", "CyclicController", "failed", None),
    ],
)
def test_a_users_subclass_is_known_by_its_lines(tmp_path, name, controller, state, done):
    append(
        tmp_path / "server.log",
        (workflow(f"2.9.0-sim-{name}") / "server/log.txt").read_text().replace(controller, "Mine"),
    )
    status = Job(tmp_path / "server.log").status()
    assert (status.workflow, status.state, status.rounds.done) == ("Mine", state, done)


def test_a_cyclic_run_that_a_site_ends_early_on_purpose_is_complete(tmp_path):
    log = (workflow("2.9.0-sim-cyclic-shape-mismatch") / "server/log.txt").read_text()
    append(tmp_path / "server.log", log.replace("TASK_ABORTED", "EARLY_TERMINATION"))
    assert Job(tmp_path / "server.log").status().state == "completed"


def test_a_site_whose_runner_has_stopped_has_failed_by_its_own_log_alone():
    status = Job(workflow("2.9.0-sim-stats-missing-file") / "site-2/log.txt").status()
    assert [(site.name, site.state) for site in status.sites] == [("site-2", "failed")]


def test_own_lines_keep_tracebacks_and_errors_and_leave_out_the_routine():
    healthy = Job(workflow("2.9.0-sim-pt-tensorboard"))
    assert set(healthy.logs(own=True).logger) == {"TaskScriptRunner"}
    assert len(healthy.logs(own=True)) == 24
    assert len(healthy.logs(level="WARNING")) == 4
    assert [site.warnings for site in healthy.status().sites] == [0, 0, 0]
    flower = Job(workflow("2.9.0-sim-flower"))
    assert (len(flower.logs(level="ERROR")), len(flower.logs(own=True))) == (1, 0)
    assert [site.errors for site in flower.status().sites] == [0, 0, 0]
    failed = Job(workflow("2.9.0-sim-cyclic-shape-mismatch"))
    assert set(failed.logs(level="ERROR").text) < set(failed.logs(own=True).text)


def test_own_lines_in_a_console_that_mixes_prints_with_records(tmp_path):
    banner = f"\n{'-' * 80}\n{' ' * 32}Round 0 started.\n{'-' * 80}\n"
    own = [
        line("mine", logger="SegmentationLearner"),
        "  a print\n",
        line("relayed", logger="SubprocessLauncher"),
    ]
    append(
        tmp_path / "std_log.txt",
        line(banner, logger="FedAvg") + line("x", logger="nvflare.fuel.hci").join(own),
    )
    assert Job(tmp_path).logs(own=True).text.tolist() == [text.rstrip("\n") for text in own]
