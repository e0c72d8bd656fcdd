"""What a platform must offer to be watched. The protocol is provisional: it may change in any release."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Any, Protocol, runtime_checkable

from trainwatch_widgets.metrics.base import Tracking
from trainwatch_widgets.model import Gap, State


@dataclass(frozen=True)
class Log:
    """One stream of text. Its `key` is unique in the run, and stays when the file is rotated or archived."""

    site: str
    key: str
    shared: bool = False  # other jobs write to it too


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
    be empty where none has changed.
    """

    data: bytes
    cursor: Any
    start: Start = Start.CONTINUES
    files: tuple[str, ...] = ()
    remaining: int = 0
    modified: datetime | None = None


@dataclass(frozen=True)
class Report:
    """The platform's own view of a run. `state` is None where it keeps no record, as in a simulator."""

    run_id: str
    name: str
    source: str
    state: State | None = None
    reported_state: str | None = None
    detail: str | None = None  # the platform's words on why the run waits or did not start
    process_gone: bool = False  # the server's process was seen alive, and no longer is
    submitted: datetime | None = None
    started: datetime | None = None
    ended: datetime | None = None
    utc_offset: timedelta | None = None  # of the server's clock, when the run was submitted
    sites: tuple[str, ...] = ()
    logs: tuple[Log, ...] = ()
    planned_rounds: int | None = None
    first_round: int = 0
    tracking: Tracking | None = None
    experiment: str | None = None  # the MLflow experiment that the job logs to
    round_metrics: Log | None = None  # NVFlare's round_metrics.jsonl, read like a log
    gaps: tuple[Gap, ...] = ()


class Run(Protocol):
    """One run on a platform. Its methods raise `TrainwatchError` or `OSError`, and never wait long."""

    def report(self) -> Report: ...

    def read(self, log: Log, cursor: Any, limit: int) -> Chunk:
        """Return at most `limit` bytes after the cursor, or from the start if it is None."""

    def peek(self, log: Log, limit: int) -> bytes:
        """Return at most `limit` bytes from the end of the log."""

    def close(self) -> None: ...


@runtime_checkable
class Source(Protocol):
    def _open(self, run_id: str | None) -> Run:
        """Return a handle without doing any I/O. None asks for the only run there is."""
