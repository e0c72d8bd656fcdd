"""A run's history as the server's logs tell it: its rounds, its tasks and how it ended."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from trainwatch_widgets.metrics.rounds import NO_ROUND, RoundClock, Stretches
from trainwatch_widgets.model import SiteState
from trainwatch_widgets.progress.events import EventLine
from trainwatch_widgets.progress.tasks import TASKS, Task, TaskDuration, recent_durations

_SHUTDOWN_MILLIS = 120_000
_LATE_MILLIS = 10_000  # for points of the last round that reach the server after its end
_CLOCK_SLACK = 20  # milliseconds: a site can have a task before the server has logged giving it
_BLAMED = re.compile(
    r"(?:Result from|failure from|(?:from|on) client|^client|(?:configure|start) clients(?= \['[^']+'\]))"
    r" (?:client )?(?:\[')?([^\s']+?)(?:'\])?[:.]?(?: |$)"
)


class Round(NamedTuple):
    number: int
    start: int | None
    end: int | None = None


@dataclass(frozen=True)
class Phase:
    """One of a job's workflows, which run one after another. `activity` is what it does, in words."""

    workflow: str
    activity: str
    has_rounds: bool = True  # or may have
    sets_up: bool = False  # its first tasks only configure and start the sites
    in_turn: bool = False  # one site works at a time, so none is the last of a round
    rounds_are_steps: bool = False  # only its curves tell its rounds


@dataclass(frozen=True)
class Failure:
    """Something that went wrong, in a sentence, with the line that shows it and the site it names."""

    sentence: str
    line: EventLine
    site: str | None = None


@dataclass(frozen=True, eq=False)
class RunHistory:
    """What the server's logs have told so far. Times are UTC milliseconds."""

    job_id: str | None = None  # the newest job's, where the log tells
    queued: bool = False
    launched: bool = False  # it was scheduled, or its process has started
    launched_at: int | None = None
    runner_started: int | None = None
    running: bool = False
    workflow_started: int | None = None
    finished: EventLine | None = None  # the workflow came to its end, whether or not it was stopped first
    phases: tuple[Phase, ...] = ()  # those that have begun
    detail: str | None = None  # a sentence on how far the last of them is
    planned_rounds: int | None = None  # where the log tells
    rounds: tuple[Round, ...] = ()
    rounds_done: int = 0
    saved_round: int | None = None  # whose model the server saved last
    best_round: int | None = None  # in which the server last found a best model
    tasks: pl.DataFrame = field(default_factory=TASKS.to_frame)
    latest_task: Mapping[str, Task] = field(default_factory=dict)
    # What each site is doing, or None if it is idle, in a workflow that gives it no task for that.
    activities: Mapping[str, str | None] = field(default_factory=dict)
    last_activity: int | None = None
    evaluating_sites: tuple[str, ...] = ()
    evaluated_models: tuple[str, ...] = ()
    statistics_file: str | None = None  # its path on the server
    failure: Failure | None = None
    dead_sites: Mapping[str, Failure] = field(default_factory=dict)
    abort: EventLine | None = None
    end: EventLine | None = None  # the job's process is done, whatever the outcome
    server_starts: tuple[EventLine, ...] = ()
    connected: frozenset[str] = frozenset()  # to the server, as far as its own log tells
    site_left: int | None = None  # known only where a site's kit is all there is
    abandoned: bool = False  # the logs have been silent for so long that the run is taken to be dead
    from_parents: bool = False  # the job's own log is not there, so its rounds and tasks are not known
    valid_until: int | None = None  # a parent's log may never tell that the job has moved on

    def at(self, now: int) -> "RunHistory":
        """Return the history as it stands at a time, without what may have ceased to be true by then."""
        if self.valid_until is not None and now > self.valid_until:
            return replace(self, queued=False, launched=False, running=False)
        if self.from_parents and self.finished and self.finished.time:
            return self.after_silence(now - self.finished.time)
        return self

    def after_silence(self, millis: int) -> "RunHistory":
        """Return the history as ended if silence followed its outcome, as a log may lack its last lines."""
        outcome = self.failure.line if self.failure else self.abort or self.finished
        return replace(self, end=outcome) if outcome and not self.end and millis > _SHUTDOWN_MILLIS else self

    @property
    def start_is_lost(self) -> bool:
        """Whether the server's log begins in mid-run, as it does once its oldest file is rotated away."""
        return self.running and not self.launched

    @cached_property
    def durations(self) -> Mapping[str, Sequence[TaskDuration]]:
        """How long each site's recent tasks took."""
        return recent_durations(self.tasks, len(self.latest_task))

    @cached_property
    def last_answers(self) -> Mapping[str, int]:
        """When each site last sent a good result."""
        return self._answers(pl.col("end").max())

    @cached_property
    def first_answers(self) -> Mapping[str, int]:
        return self._answers(pl.col("end").min())

    @cached_property
    def busy_sites(self) -> set[str]:
        """The sites that are at work, which are those that the run waits for."""
        with_task = {site for site, task in self.latest_task.items() if task.end is None}
        return with_task | {site for site, activity in self.activities.items() if activity}

    @property
    def in_turn(self) -> bool:
        return any(phase.in_turn for phase in self.phases)

    @property
    def rounds_are_steps(self) -> bool:
        return any(phase.rounds_are_steps for phase in self.phases)

    @property
    def stopped(self) -> bool:
        return bool(self.failure or self.abort or self.end)

    @property
    def open_round(self) -> Round | None:
        return self.rounds[-1] if self.rounds and self.rounds[-1].end is None else None

    @property
    def open_round_number(self) -> int | None:
        return self.open_round.number if self.open_round else None

    def _answers(self, which: pl.Expr) -> Mapping[str, int]:
        good = self.tasks.filter(pl.col("outcome") == SiteState.COMPLETED.value)
        return dict(good.group_by("site").agg(which).iter_rows())


def blamed_site(reason: str) -> str | None:
    """Return the site that the server names in its reason for stopping a run."""
    blamed = _BLAMED.search(reason)
    return blamed[1] if blamed else None


@lru_cache(maxsize=8)
def round_clock(history: RunHistory) -> RoundClock:
    """Return what tells a point's round by its time."""

    def stretches(starts: Iterable[int], numbers: Iterable[int]) -> Stretches:
        return Stretches(np.maximum.accumulate(np.array(starts, np.int64)), np.array(numbers, np.int64))

    edges = [(start, number) for number, start, _ in round_times(history)]
    if not edges:
        return RoundClock(rounds_are_steps=history.rounds_are_steps)
    if end := round_times(history)[-1][2]:
        edges.append((end + _LATE_MILLIS, NO_ROUND))
    # The slack must not reach back into the site's task before, which often ends just after its score.
    last_end = pl.col("end").shift().over("site").clip(upper_bound=pl.col("start"))
    start = pl.max_horizontal(pl.col("start") - _CLOCK_SLACK, last_end + 1)
    tasks = history.tasks.select("site", start.alias("start"), pl.col("round").fill_null(NO_ROUND))
    of_site = {
        str(site): stretches(own["start"], own["round"])
        for (site,), own in tasks.partition_by("site", as_dict=True).items()
        if (own["round"] != NO_ROUND).any()
    }
    return RoundClock(stretches(*zip(*edges, strict=True)), of_site, history.rounds_are_steps)


def round_times(history: RunHistory) -> list[tuple[int, int, int | None]]:
    """Return each round's number, start and exclusive end. A round lasts until the next one starts."""
    rounds = [(number, start, end) for number, start, end in history.rounds if start is not None]
    last_end = (rounds[-1][2] or (history.end and history.end.time)) if rounds else None
    ends = [*(start for _, start, _ in rounds[1:]), last_end + 1 if last_end else None]
    return [(number, start, end) for (number, start, _), end in zip(rounds, ends, strict=False)]
