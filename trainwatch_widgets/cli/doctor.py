"""`trainwatch doctor`: try each thing that a panel needs, and say how to mend the first that fails."""

import argparse
import contextlib
import platform
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from trainwatch_widgets import wording
from trainwatch_widgets.cli import jupyter_server, run_options
from trainwatch_widgets.errors import MissingExtraError, TrainwatchError, explain
from trainwatch_widgets.fleet.fleet import Fleet
from trainwatch_widgets.job import Job
from trainwatch_widgets.masking import sanitize
from trainwatch_widgets.model import SERVER, Gap, State
from trainwatch_widgets.progress.models import CHECKPOINT
from trainwatch_widgets.sources.azureml.address import account_in, configured_workspace, workspace_in
from trainwatch_widgets.sources.base import Check, HasChecks, Source
from trainwatch_widgets.sources.listing import ListsJobs
from trainwatch_widgets.sources.platforms import EXTRAS, FLAGS, IDENTIFIERS
from trainwatch_widgets.version import __version__
from trainwatch_widgets.watch.lookup import likely_source

_PACKAGES = ("anywidget", "ipywidgets", "polars", "mlflow-skinny")
_PERSONAL = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"\b(?P<kept>[0-9a-f]{4})[0-9a-f]{4}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
        r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
        r"(?<![\w.])(?!127\.)(?:\d{1,3}\.){3}\d{1,3}(?!\.?\w)",
        r"(?P<kept>[/\\](?:users|home)[/\\])[\w.-]*\w",
        *IDENTIFIERS,
    )
)
_REFUSAL = re.compile("cannot be (?:read|listed)| answered ")  # other gaps of a list pass by themselves
_ABOUT_THE_JOB = ("state", "job status", "state of the steps", "tagged jobs")
_ABOUT_THE_LISTS = ("list of logs", "logs", "list of jobs")


def doctor(options: argparse.Namespace) -> int:
    if options.type:
        options.kubernetes = True
    sources = run_options.sources(options) or list(filter(None, [likely_source(options.run)]))
    options.verbose = False  # it is on by now, and would be turned on twice
    say = partial(_say, _Anonymous(options))
    passed = [_passes(check, say) for check in (("trainwatch", _versions), ("Jupyter", jupyter_server.check))]
    needs: list[Check] = [("extras", lambda: _extras(sources))]
    needs += [
        check for source in sources if isinstance(source, HasChecks) for check in source._checks(options.run)
    ]
    with contextlib.ExitStack() as opened:
        if options.run or options.selector:
            needs += _RunChecks(options, opened).checks()
        else:
            needs += [("jobs", partial(_jobs, source)) for source in sources if isinstance(source, ListsJobs)]
        failed = next((number for number, check in enumerate(needs) if not _passes(check, say)), None)
    for name, _ in [] if failed is None else needs[failed + 1 :]:
        say("-", name, "not tried")
    if not (sources or options.run):
        say("-", "job", "not tried. Name a run, or a source such as --azureml")
    return 0 if all(passed) and failed is None else 1


def _passes(check: Check, say: Callable[[str, str, str], None]) -> bool:
    name, attempt = check
    try:
        say("ok", name, attempt())
    except Exception as error:  # noqa: BLE001  a fault of our own is what a bug report is for
        say("FAILED", name, explain(error))
        return False
    return True


class _Anonymous:
    """Hides what would tell a bug report's readers who the user is, or where they work."""

    def __init__(self, options: argparse.Namespace) -> None:
        run = options.run or ""
        given = (str(getattr(options, flag.name) or "") for flag in FLAGS)
        names = [
            options.namespace,
            account_in(run).tenant,
            *(part for one in given for part in one.split("/")),
        ]
        names += workspace_in(run) or ()
        with contextlib.suppress(TrainwatchError, OSError):  # a check says what is wrong with the file
            names += configured_workspace(Path.cwd()) or ()
        longest_first = sorted(filter(None, names), key=len, reverse=True)
        self._names = [re.compile(rf"(?i)(?<![\w-]){re.escape(name)}(?![\w-])") for name in longest_first]

    def __call__(self, words: str) -> str:
        words = " ".join(sanitize(words).split())
        if len(home := str(Path.home())) > 1:
            words = re.sub(rf"{re.escape(home)}(?![\w-])", "~", words)
        for pattern in (*_PERSONAL, *self._names):
            words = pattern.sub(lambda found: f"{found.groupdict().get('kept') or ''}***", words)
        return words


def _say(anonymous: _Anonymous, verdict: str, name: str, found: str) -> None:
    print(f"{verdict:6}  {name:10}  {anonymous(found)}", flush=True)


def _version(package: str) -> str | None:
    with contextlib.suppress(PackageNotFoundError):
        return f"{package} {version(package)}"
    return None


def _versions() -> str:
    python = f"Python {platform.python_version()} on {platform.system()}"
    return ", ".join([__version__, python, *filter(None, map(_version, _PACKAGES))])


def _extras(sources: Sequence[Source]) -> str:
    lacking = {kind: extra for kind, extra in EXTRAS.items() if not all(map(_version, extra.packages))}
    for kind in (type(source).__name__ for source in sources):
        if kind in lacking:
            raise MissingExtraError(kind, lacking[kind].name)
    packages = (
        package for kind, extra in EXTRAS.items() if kind not in lacking for package in extra.packages
    )
    absent = f"not installed: {', '.join(extra.name for extra in lacking.values())}" if lacking else ""
    return "; ".join(filter(None, [", ".join(dict.fromkeys(filter(None, map(_version, packages)))), absent]))


def _jobs(source: Source) -> str:
    with Fleet(source, since="1d") as fleet:
        fleet._read(for_a_call=True)
        _raise_first(gap for gap in fleet._gaps if _REFUSAL.search(gap.why))
        return f"{wording.count(len(fleet._tables.listed), 'job')} in the last day. Name one to try the rest"


class _RunChecks:
    """They quote no line of a log, and no metric's value."""

    def __init__(self, options: argparse.Namespace, opened: contextlib.ExitStack) -> None:
        self._options = options
        self._opened = opened
        self._job: Job

    def checks(self) -> Iterator[Check]:
        yield from (
            ("job", self._open),
            ("logs", self._logs),
            ("storage", self._storage),
            ("metrics", self._metrics),
        )

    def _open(self) -> str:
        self._job = self._opened.enter_context(run_options.open_job(self._options))
        status = run_options.readable_status(self._job)
        _raise_first(gap for gap in status.gaps if gap.what in _ABOUT_THE_JOB or gap.what.endswith(" source"))
        reported = f" ({status.reported_state})" if status.reported_state else ""
        return (
            f"{status.state}{reported}, with {wording.count(len(status.sites), 'site')}, from {status.source}"
        )

    def _logs(self) -> str:
        logs = self._job._watch.logs
        _raise_first(gap for gap in logs.report.gaps if gap.what in ("log", *_ABOUT_THE_LISTS))
        if not logs.report.logs and logs.state not in (State.QUEUED, State.PREPARING):
            raise TrainwatchError(" ".join(["No log is listed.", *map(_told, logs.log_gaps()[:1])]))
        sites = wording.count(len({log.site for log in logs.report.logs}), "site")
        return " ".join([f"{len(logs.report.logs):,} listed, of {sites}.", *map(_told, logs.report.gaps[:2])])

    def _storage(self) -> str:
        watch = self._job._watch
        _raise_first(gap for gap in watch.logs.log_gaps() if gap.what == "log")
        _raise_first(watch.files.find(CHECKPOINT, fresh=True).gaps)
        return f"{wording.count(watch.logs.lines.count, 'line')} read, and the files listed"

    def _metrics(self) -> str:
        snapshot = self._job._read_metrics()
        curves = snapshot.curves
        _raise_first(gap for gap in snapshot.status.gaps if gap.what.endswith("metrics"))
        origins = dict.fromkeys(map(curves.origin_of, curves.series))
        return (
            f"{len(curves.series):,}, from {wording.listed(list(origins))}" if origins else curves.why_empty
        )


def _raise_first(gaps: Iterable[Gap]) -> None:
    for gap in gaps:
        raise TrainwatchError(_told(gap))


def _told(gap: Gap) -> str:
    """A site is often named for its hospital."""
    return str(gap if gap.site in (None, SERVER) else replace(gap, site="A site"))
