"""What a platform must offer to be watched. The protocol is provisional: it may change in any release."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from enum import Enum, auto
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

from trainwatch_widgets.errors import TrainwatchError
from trainwatch_widgets.metrics.base import Tracking
from trainwatch_widgets.model import Gap, Host, KeyMetric, SiteState, State
from trainwatch_widgets.usage.trace import Usage

MAX_SITES = 500  # beside the server
MAX_FILES = 5_000  # listed for one site
# The time before each line, by the platform's name, which is all that a saved run has.
STAMPS = dict.fromkeys(("Kubernetes", "Vertex AI"), r"^[0-9-]{10}T[^ ]+ ?")


@dataclass(frozen=True)
class Log:
    """One stream of text. Its `key` is unique in the run, and stays when the file is rotated or archived."""

    site: str
    key: str
    shared: bool = False  # other jobs write to it too
    secondary: bool = False  # an extra log, such as a console; the run's progress is not read from it


class Start(Enum):
    """How a chunk relates to what was read before it."""

    CONTINUES = auto()
    NEXT_FILE = auto()  # the log was rotated, or this is the first read
    EMPTIED = auto()  # what was read is gone, and nothing is in its place yet
    TRUNCATED = auto()  # the same file was emptied and written again
    REPLACED = auto()  # what was read is gone, and something else is in its place


@dataclass(frozen=True)
class Chunk:
    """The next bytes of a log, cut anywhere, and the cursor that reads on from them.

    `files` gives the present names of the log's files from the oldest up to this chunk's. It may
    be empty where none has changed. Any `remaining` above zero asks to be called again at once.
    """

    data: bytes
    cursor: Any
    start: Start = Start.CONTINUES
    files: tuple[str, ...] = ()
    remaining: int = 0
    modified: datetime | None = None
    repeated: tuple[int, ...] = ()  # which of the lines that it completes are in another log too, from 0


@dataclass(frozen=True)
class Contact:
    """What the server knows of a site at this moment."""

    state: SiteState
    last_seen: datetime | None = None


@dataclass(frozen=True)
class Hosting:
    """The platform jobs that a run's sites live in. They can outlast the Flare job, or hold none."""

    platform: str
    state: State
    hosts: Mapping[str, Host]
    others: frozenset[str] = frozenset()  # the sites that are neither server nor client
    replaced: frozenset[str] = frozenset()  # those of them whose site another job has taken over
    reported_state: str | None = None
    error: str | None = None
    url: str | None = None
    submitted: datetime | None = None
    started: datetime | None = None
    ended: datetime | None = None
    unit: str = "job"  # what the platform calls a host
    facts: Mapping[str, str] = field(default_factory=dict)
    stamp: str | None = None  # a pattern for the time that it puts before each line of a host's log
    left_running: tuple[str, ...] = ()  # the sites whose hosts go on although others were cancelled


@dataclass(frozen=True)
class Action:
    """Something a panel may offer now. `warning` says what it will do, before the user confirms.

    `targets` are the ids of what the warning says will be stopped.
    """

    kind: Literal["abort", "restart"]
    source: str  # the `name` of the run that does it
    label: str
    warning: str
    site: str | None = None
    targets: tuple[str, ...] = ()


@dataclass(frozen=True)
class JobRecord:
    """What NVFlare's record of a job says beside its state."""

    reported_state: str | None = None
    detail: str | None = None  # why the run waits or did not start
    history: tuple[str, ...] = ()  # each try to schedule the job, and how deploying it went
    asked: Mapping[str, str] = field(default_factory=dict)  # the resources wanted of each site, in words
    submitted: datetime | None = None
    started: datetime | None = None
    ended: datetime | None = None
    utc_offset: timedelta | None = None  # of the server's clock, when the run was submitted


@dataclass(frozen=True)
class JobConfig:
    """What the server's job config plans."""

    planned_rounds: int | None = None
    first_round: int = 0
    tracking_uri: str | None = None
    experiment: str | None = None  # the MLflow experiment that the job logs to
    workflows: int = 0  # how many it lists
    key_metric: KeyMetric | None = None
    runs_flower: bool = False


@dataclass(frozen=True)
class System:
    """What is seen of the NVFlare system itself at this moment."""

    contacts: Mapping[str, Contact] = field(default_factory=dict)
    offered: Mapping[str, str] = field(default_factory=dict)  # each site's resources, in words
    process_alive: bool | None = None  # whether a simulator still runs, where this machine can tell
    forgotten: bool = False  # the record says that the job runs, and the server has no such job


@dataclass(frozen=True)
class MetricPlaces:
    tracking: Tracking | None = None
    mlflow_run: str | None = None  # the id of one of the job's runs there, if the user has told
    round_metrics: Log | None = None  # NVFlare's round_metrics.jsonl, read like a log
    own_store: Tracking | None = None  # the job's, where `tracking` is its platform's


@dataclass(frozen=True)
class Report:
    """A source's view of a run. Each part stays empty in a source that knows nothing of it.

    `state` is that of the Flare job's record. It is None where there is none to read, as in a simulator,
    or inside a platform's jobs, whose own state is in `hosting`.
    """

    run_id: str
    name: str
    source: str
    state: State | None = None
    sites: tuple[str, ...] = ()
    logs: tuple[Log, ...] = ()
    withdrawn: tuple[Log, ...] = ()  # their lines are now in another log
    usual_zone: tzinfo | None = None  # the server's, if neither its record nor the user tells
    remote: bool = False  # reads are slow, so logs are read in parallel
    more_to_come: bool = False  # keep polling even if the run is over
    hosting: Hosting | None = None
    flare_job: tuple[str, str] | None = None  # its id and name, where the run's own are a host's
    record: JobRecord = field(default_factory=JobRecord)
    config: JobConfig = field(default_factory=JobConfig)
    system: System = field(default_factory=System)
    metrics: MetricPlaces = field(default_factory=MetricPlaces)
    actions: tuple[Action, ...] = ()
    gaps: tuple[Gap, ...] = ()


class Run(Protocol):
    """One run on a platform. Its methods raise `TrainwatchError` or `OSError`, and never wait long.

    `report` is called by one thread at a time. Different logs may be read at once.
    A subclass need not define what it has no use for.
    """

    def report(self, *, fresh: bool) -> Report:
        """Return the run's state. Unless it must be `fresh`, this and later reads may use cached replies."""

    def read(self, log: Log, cursor: Any, limit: int) -> Chunk:
        """Return about `limit` bytes at most after the cursor, or from the start if it is None."""
        return Chunk(b"", cursor)

    def peek(self, log: Log, limit: int) -> bytes:
        """Return at most `limit` bytes from the end of the log, to show while a long one is read."""
        return b""

    def close(self) -> None:
        """Free connections and temporary files."""
        return


SiteSettings = list[tuple[str, Mapping[str, str]]]  # a site, and some of its settings by name


@runtime_checkable
class HasSettings(Protocol):
    def run_settings(self) -> SiteSettings:
        """Return the settings that are in none of the files that `find` finds, such as a host's command."""


@runtime_checkable
class HasSiblings(Protocol):
    def sibling(self, run_id: str) -> "tuple[str, Source | None] | None":
        """Return how to open the run that has this id in the same place, if there is one."""


class RunFile(NamedTuple):
    site: str
    path: str  # with forward slashes
    size: int | None = None
    modified: datetime | None = None


def may_grow(path: str) -> bool:
    """Whether a file that changes while it is read is being added to, and not written anew."""
    endings = (".txt", ".log", ".out", ".err", ".csv", ".jsonl", "log.json")
    return path.lower().endswith(endings) or ".tfevents." in path


class Listing(NamedTuple):
    files: Sequence[RunFile]
    gaps: Sequence[Gap] = ()

    @classmethod
    def of_all(cls, listings: Iterable["Listing"]) -> "Listing":
        parts = list(listings)
        return cls([file for one in parts for file in one.files], [gap for one in parts for gap in one.gaps])


@runtime_checkable
class HasFiles(Protocol):
    """Called from any thread, after a first report."""

    def files(self, site: str | None = None) -> Listing:
        """List all of this site's files, or with None the first `MAX_FILES` of each site."""

    def contents(self, file: RunFile, start: int = 0) -> Iterator[bytes]:
        """Yield the bytes of a listed file, from this offset."""


@runtime_checkable
class FindsFiles(HasFiles, Protocol):
    def find(self, pattern: str, *, fresh: bool) -> Listing:
        """List the files in whose path the pattern is found. It is asked at every poll, so it must be cheap.

        Unless it is to be `fresh`, a new file may show a little late.
        """


@runtime_checkable
class HasLocalLogs(Protocol):
    def log_paths(self) -> Sequence[Path]:
        """Return where the logs of the last report lie on this machine, with no I/O."""


@runtime_checkable
class HasUsage(Protocol):
    """Called by one thread at a time, at every poll after a first report."""

    def usage(self, *, over: bool, fresh: bool) -> Usage:
        """Measure if that is due, and return all measurements so far. A `fresh` call may wait for one."""


@runtime_checkable
class CanAct(Protocol):
    """Called from any thread, after a first report. Each action returns a sentence on what it did.

    `shown` are the `targets` of the `Action` that the user confirmed, and nothing else may be stopped.
    A request is sent once: if its reply is lost, the error says that the outcome is unknown.
    """

    name: str

    def abort(self, shown: Sequence[str] | None = None) -> str: ...

    def restart(self, site: str, shown: Sequence[str] | None = None) -> str: ...


@runtime_checkable
class HasParts(Protocol):
    def parts(self) -> Sequence[Run]:
        """The runs that this one stands for."""


def too_many_files(site: str) -> Gap:
    return Gap(site, "files", f"only the first {MAX_FILES:,} files are listed.")


def check_site_count(sites: int) -> None:
    if sites > MAX_SITES:
        raise TrainwatchError(f"This run has {sites:,} sites. The limit is {MAX_SITES}.")


def parts_of(run: Run) -> list[Run]:
    return [leaf for part in run.parts() for leaf in parts_of(part)] if isinstance(run, HasParts) else [run]


@runtime_checkable
class Source(Protocol):
    def _open(self, run_id: str | None) -> Run:
        """Return a handle without doing any I/O. None asks for the only run there is."""


Check = tuple[str, Callable[[], str]]  # what is tried, and a function that says what it found or raises


@runtime_checkable
class HasChecks(Protocol):
    def _checks(self, run_id: str | None) -> Iterable[Check]:
        """Return what `trainwatch doctor` tries before it opens a run, such as signing in. They only read."""


@runtime_checkable
class HoldsManyJobs(Protocol):
    def _open_newest(self) -> Run:
        """Return a handle whose every report is of the job that is then the newest."""
