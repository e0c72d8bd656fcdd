"""Many runs side by side: their scores, and the settings in which they differ."""

import json
import shlex
import shutil
from contextlib import closing

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.panels import fields, say_hello, tell
from tests.support import (
    RUNS,
    append,
    eventually,
    finish_simulator,
    line,
    start_simulator,
    train_rounds,
    workflow,
)
from trainwatch_widgets import ComparePanel, Job, PartialDataWarning, TrainwatchError
from trainwatch_widgets.panels import compare_views
from trainwatch_widgets.sources.job_config import read_settings
from trainwatch_widgets.sources.settings import of_command, of_config

SITES = ("site-1", "site-2")


def trial(folder, arguments, accuracies, *, kind="FedAvg", ends=True):
    """A simulation with configs as NVFlare exports them. site-2 scores 0.1 less than site-1."""
    start_simulator(folder)
    controller = {
        "id": "controller",
        "path": f"nvflare.app_common.workflows.{kind}",
        "args": {"num_rounds": 3},
    }
    append(
        folder / "server/simulate_job/app_server/config/config_fed_server.json",
        json.dumps({"workflows": [controller]}),
    )
    for site in SITES:
        options = {"task_script_path": "client.py", "task_script_args": arguments.format(site=site)}
        executors = [{"tasks": ["*"], "executor": {"path": "nvflare.ClientAPIExecutor", "args": options}}]
        append(
            folder / site / f"simulate_job/app_{site}/config/config_fed_client.json",
            json.dumps({"executors": executors}),
        )
    for number, accuracy in enumerate(accuracies):
        add_round(folder, number, accuracy)
    if ends:
        finish_simulator(folder, 10 * len(accuracies) + 11)
    return folder


def add_round(folder, number, accuracy):
    at = 10 * number + 1
    for site, score in zip(SITES, (accuracy + 0.05, accuracy - 0.05), strict=True):
        append(folder / site / "log.txt", line(f"val_accuracy: {score:.3f}", at + 2, logger="__main__"))
    train_rounds(folder, [dict.fromkeys(SITES, 4)], at=at, first=number)


@pytest.fixture
def trials(tmp_path):
    return [
        trial(tmp_path / "slow", "--lr 0.01 --data /data/{site}.npz", [0.5, 0.6, 0.65]),
        trial(tmp_path / "good", "--lr=0.1 --data /data/{site}.npz", [0.5, 0.9, 0.8]),
        trial(tmp_path / "scaffold", "--lr 0.1 --data /data/{site}.npz --amp", [0.5, 0.7], kind="Scaffold"),
    ]


def rows(table):
    return table.astype(object).where(table.notna(), None).values.tolist()


def test_scores_and_only_the_settings_that_differ(trials):
    comparison = Job(trials[0]).compare(*trials[1:])
    assert comparison.summary == "The best val_accuracy is 0.9, in good."
    columns = ["run", "rounds", "best", "best_round", "worst_site", "worst_score", "seconds_per_round"]
    assert rows(comparison.runs[columns].round(3)) == [
        ["slow", 3, 0.65, 2, "site-2", 0.6, 4.5],
        ["good", 3, 0.9, 1, "site-2", 0.85, 4.5],
        ["scaffold", 2, 0.7, 1, "site-2", 0.65, 4.5],
    ]
    assert list(comparison.settings) == ["setting", "slow", "good", "scaffold"]
    assert rows(comparison.settings) == [
        ["--lr", "0.01", "0.1", "0.1"],
        ["--amp", None, None, "given"],
        ["controller", "FedAvg", "FedAvg", "Scaffold"],
    ]
    assert comparison.metrics.groupby("run").size().to_dict() == {"slow": 6, "good": 6, "scaffold": 4}
    assert list(comparison.rounds) == ["round", "slow", "good", "scaffold"]
    assert "0.9 in round 1" in repr(comparison)


def test_a_run_that_has_only_a_loss_yet_does_not_make_all_rank_by_it(trials, tmp_path):
    runs = [*trials[:2], trial(tmp_path / "early", "", [], ends=False)]
    train_rounds(runs[2], [dict.fromkeys(SITES, 4)], at=1)
    for run in runs:
        append(run / "site-3/log.txt", line("loss: 0.3", 3, logger="__main__"))
    comparison = Job(runs[0]).compare(*runs[1:])
    assert comparison.summary == "The best val_accuracy is 0.9, in good. There is none for early."


def test_a_saved_run_compares_like_any_other_also_once_its_workspace_is_gone(trials, tmp_path):
    expected = Job(trials[0]).compare(*trials[1:])
    job = Job(trials[1])
    job.status()
    shutil.rmtree(trials[1])
    comparison = Job(trials[0]).compare([job.save(tmp_path / "saved.zip"), trials[2]])
    assert rows(comparison.runs) == rows(expected.runs)
    assert rows(comparison.settings) == rows(expected.settings)


def test_a_run_whose_settings_are_unknown_makes_none_differ(trials):
    with pytest.warns(PartialDataWarning, match="no job config"):
        settings = Job(trials[0]).compare(trials[1], RUNS.parent / "saved/version-1.zip").settings
    assert rows(settings) == [["--lr", "0.01", "0.1", None]]


def test_a_site_that_differs_is_named_and_secrets_are_not_shown(tmp_path):
    one = trial(tmp_path / "one", "--lr 0.1 --api-key k3yOfOne99 --db postgresql://fl:pwOne77@db/a", [0.5])
    other = trial(
        tmp_path / "other", "--lr 0.1 --api-key k3yOfTwo99 --db postgresql://fl:pwTwo77@db/b", [0.5]
    )
    (config,) = other.glob("site-2/**/config_fed_client.json")
    config.write_text(config.read_text().replace("0.1", "0.5"))
    comparison = Job(one).compare(other)
    assert rows(comparison.settings)[0] == ["--lr", "0.1", "0.1 (site-2: 0.5)"]
    told = comparison.settings.to_csv() + repr(comparison) + comparison._repr_html_()
    assert [secret for secret in ("k3yOf", "pwOne", "pwTwo") if secret in told] == []


def test_runs_of_one_name_are_told_apart_and_names_stay_text(tmp_path):
    runs = [trial(tmp_path / name / "fedavg", "--tag <b>" + name, [0.5]) for name in ("a", "b", "<i>")]
    comparison = Job(runs[0]).compare(*runs[1:])
    assert comparison.runs.run.tolist() == ["fedavg (a)", "fedavg (b)", "fedavg (<i>)"]
    assert "<i>" not in comparison._repr_html_()
    assert len(set(Job(runs[0]).compare(runs[0], runs[0]).runs.run)) == 3


def test_runs_of_one_name_are_called_by_their_folders_however_the_paths_are_written(tmp_path, monkeypatch):
    runs = [trial(tmp_path / name / "fedavg", "", [0.5]) for name in "abc"]
    monkeypatch.chdir(runs[0])
    labels = Job(".").compare(runs[1].parent, "../../c/fedavg").runs.run.tolist()
    assert labels == ["fedavg (a)", "fedavg (b)", "fedavg (c)"]


def test_the_plain_panel_tells_what_it_leaves_out(tmp_path):
    runs = [trial(tmp_path / str(n), " ".join(f"--{flag} {n}" for flag in "abcdef"), [0.5]) for n in (1, 2)]
    with closing(ComparePanel([*runs, tmp_path / "typo"])) as panel:
        assert "No run has" not in panel._plain_content().text
        say_hello(panel)
        eventually(panel._views.first_read.is_set)
        html, text = panel._plain_content()
    differ, missing = text.splitlines()[-2:]
    assert differ == "They also differ in --e and --f."
    assert missing.endswith("typo is not there yet.")
    assert differ in html


def test_a_sibling_is_found_by_its_name_or_id(trials, tmp_path):
    assert Job(trials[0]).compare("good").runs.name.tolist() == ["slow", "good"]
    for name in ("2.9.0-prod-ok", "2.9.0-prod-aborted"):
        shutil.copytree(RUNS / name / "workspace", tmp_path / "kits", dirs_exist_ok=True)
    first, second = (record.parent for record in (tmp_path / "kits").rglob("meta"))
    assert Job(first).compare(second.name[:8]).runs.run_id.tolist() == [first.name, second.name]
    with pytest.raises(TrainwatchError, match="No run 'absent' was found"):
        Job(trials[0]).compare("absent")


@pytest.mark.slow
def test_a_real_runs_scores_are_those_that_it_reported():
    job = Job(RUNS / "2.9.0-sim-best-model/workspace")
    first = job.compare(job, workflow("2.9.0-sim-pt-tensorboard")).runs.iloc[0]
    assert (first.metric, round(first.best, 2), first.best_round) == ("global_val_accuracy", 0.94, 18)
    at_sites = job.metrics().query("round == 18 and site != 'server'").set_index("site").value
    assert (first.worst_site, first.worst_score) == (at_sites.idxmin(), at_sites.min())


def test_too_many_runs_and_no_list_are_refused_before_any_is_read(trials):
    for compare in (ComparePanel, Job(trials[0]).compare):
        with pytest.raises(TrainwatchError, match="At most 40 runs"):
            compare(["no such run"] * 41)
    for no_list in (trials[0], {"slow": trials[0]}, pd.DataFrame({"run_id": trials})):
        with pytest.raises(TrainwatchError, match="Pass a list"):
            ComparePanel(no_list)


def test_a_large_runs_site_is_sent_when_it_is_chosen(trials, monkeypatch):
    monkeypatch.setattr(compare_views, "_MOST_SITE_VALUES", 5)
    with closing(ComparePanel(trials)) as panel:
        say_hello(panel)

        def sites(index):
            return list(fields(panel, "compare")[f"curves {index}"]["by_metric"].get("val_accuracy", ()))

        eventually(lambda: (sites(0), sites(2)) == ([""], ["", *SITES]))
        tell(panel, "compare", "site", site="site-2")
        eventually(lambda: sites(0) == ["", "site-2"])


@given(
    st.dictionaries(
        st.from_regex(r"--[a-z][a-z_-]{0,5}", fullmatch=True),
        st.floats(allow_nan=False, allow_infinity=False).map(str)
        | st.from_regex(r"[a-z/][a-z =']*", fullmatch=True),
    ),
    st.sampled_from([" ", "="]),
    st.sampled_from([None, "sh -c", "/bin/bash -lc", "bash -euo pipefail -c", "cmd.exe /C"]),
)
def test_arguments_come_back_however_they_are_written(arguments, between, shell):
    flags = " ".join(f"{flag}{between}{shlex.quote(value)}" for flag, value in arguments.items())
    command = f"python train.py {flags}"
    command = f"{shell} {shlex.quote(command)}" if shell else command
    expected = {"command": "python train.py", **arguments}
    assert dict(of_command("command", command)) == of_config({"command": shlex.split(command)}) == expected


@pytest.mark.parametrize(
    "login",
    [
        "curl -u ada:hunter2x https://example.org/data",
        "docker login -u ada -p hunter2x",
        "mysql -u ada -phunter2x scans",
        "sshpass -p 'hunter2x two' ssh ward",
    ],
)
@pytest.mark.parametrize("in_a_shell", [False, True])
def test_a_secret_that_only_its_program_tells_is_masked(login, in_a_shell):
    command = f"{login} && python train.py --lr 0.1"
    command = f"bash -c {shlex.quote(command)}" if in_a_shell else command
    for found in (dict(of_command("command", command)), of_config({"command": shlex.split(command)})):
        assert ("hunter2x" in str(found), "two" in str(found), found["--lr"]) == (False, False, "0.1")


@pytest.mark.parametrize("program", ["bash run.sh", "ssh", "./finish"])
def test_a_program_keeps_its_own_flag_c(program):
    assert dict(of_command("command", f"{program} -c a.yaml")) == {"command": program, "-c": "a.yaml"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.json",
            '{"components": [{"id": "go", "path": "a.Launcher", "args": {"script": "t.py --lr -1e-3"}}]}',
        ),
        ("a.conf", 'components = [{id = go, path = a.Launcher, args {script = "t.py --lr -1e-3"}}]'),
        ("a.yml", "components:\r\n- {id: go, name: Launcher, args: {script: t.py --lr -1e-3}}"),
    ],
)
def test_every_format_of_config_gives_the_same_settings(name, text):
    assert of_config(read_settings(name, text.encode())) == {
        "go": "Launcher",
        "go.script": "t.py",
        "--lr": "-1e-3",
    }


def test_a_config_that_holds_itself_ends():
    assert of_config(read_settings("a.yml", b"rounds: 3\na: &a [*a, *a, *a, *a, *a, *a]")) == {"rounds": "3"}


@pytest.mark.parametrize("program", ["python3 -u train.py", "torchrun --nproc_per_node=2 train.py"])
def test_a_command_that_is_a_list_is_read_as_one(program):
    """NVFlare 2.9 exports it so with `launch_external_process=True`."""
    command = [*program.split(), "--lr", 0.1, "--note", "a b", "--config", "big.py"]
    settings = of_config({"command": command})
    assert settings.pop("-u", None) == "given" or settings.pop("--nproc_per_node") == "2"
    assert settings == {
        "command": f"{program.split()[0]} train.py",
        "--lr": "0.1",
        "--note": "a b",
        "--config": "big.py",
    }


@pytest.mark.parametrize(
    "config",
    [
        {"command": ["python3", "train.py", "--api-key", "k3yOfOne99"]},
        {"extra": ["--password", "k3yOfOne99"]},
        {"env": [{"name": "API_TOKEN", "value": "k3yOfOne99"}]},
        {"secrets": {"pacs": "k3yOfOne99"}},
    ],
)
def test_a_secret_is_masked_however_a_config_holds_it(tmp_path, config):
    one, other = (trial(tmp_path / name, "", [0.5]) for name in "ab")
    next(other.rglob("config_fed_server.json")).write_text(json.dumps(config))
    told = Job(one).compare(other).settings.to_csv()
    assert "***" in told
    assert "k3yOf" not in told


def test_the_others_may_come_from_a_generator_but_not_be_none(trials, tmp_path):
    assert len(Job(trials[0]).compare(tmp_path.glob("s*")).runs) == 3
    with pytest.raises(TrainwatchError, match="Name a run"):
        Job(trials[0]).compare([])
