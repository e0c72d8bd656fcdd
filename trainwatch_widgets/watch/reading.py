"""One reading of a run: the platform's report, every log so far, and what follows from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone, tzinfo

import polars as pl

from trainwatch_widgets import wording
from trainwatch_widgets.errors import RunNotThereError, TrainwatchError
from trainwatch_widgets.insight.alignment import Alignment
from trainwatch_widgets.insight.progress import Course, Progress
from trainwatch_widgets.insight.status import judge, run_span, run_state
from trainwatch_widgets.logs.clocks import Clocks
from trainwatch_widgets.logs.lines import Lines
from trainwatch_widgets.logs.parse import Carry, Piece, carries, parse
from trainwatch_widgets.logs.store import LogStore
from trainwatch_widgets.model import SERVER, Gap, State, Status
from trainwatch_widgets.sources.base import Log, Report, Run
from trainwatch_widgets.times import to_millis
from trainwatch_widgets.watch.follower import Follower, StartedOverError
from trainwatch_widgets.watch.gaps import GapHistory, explain

MAX_SITES = 500
_BATCH_BYTES = 8 * 2**20
_SMALLEST_READ = 2**16
_PREVIEW_BYTES = 2**20


@dataclass(frozen=True, eq=False)
class Reading:
    """Immutable, so views can use one while the next is being made.

    `error` is why the run itself could not be read this time; the rest is then the last good data.
    While `backlog` bytes are still to be read, `preview` holds the ends of the logs.
    """

    report: Report
    course: Course = field(default_factory=Course)
    lines: Lines = field(default_factory=Lines)
    ahead: Mapping[str, int] = field(default_factory=dict)
    gaps: tuple[Gap, ...] = ()
    error: Exception | None = None
    backlog: int = 0
    preview: Lines | None = None

    @property
    def waiting(self) -> bool:
        """Whether the run's place is known, and it is not there."""
        return isinstance(self.error, RunNotThereError)

    @property
    def state(self) -> State:
        state = run_state(self.report, self.course)
        if self.backlog and self.report.state is None:
            return State.UNKNOWN  # the logs decide, and their end is not read yet
        return State.UNKNOWN if self.waiting and not state.final else state

    def status(self, now: datetime) -> Status:
        if self.backlog:  # half a log would tell of a moment long past
            status = judge(self.report, Course(), self.preview or Lines(), self.ahead, now)
            summary = f"Reading the logs from their start: {wording.size(self.backlog)} to go."
            sites = tuple(replace(site, warnings=None, errors=None) for site in status.sites)
            return replace(status, summary=summary, sites=sites, gaps=self.gaps)
        status = replace(judge(self.report, self.course, self.lines, self.ahead, now), gaps=self.gaps)
        if self.error and self.state is State.UNKNOWN:
            waiting = " Waiting for the run to appear." if self.waiting else ""
            return replace(status, state=State.UNKNOWN, summary=explain(self.error) + waiting, elapsed=None)
        return status


class RunReader:
    """Not thread-safe: `Watch` calls it under a lock."""

    def __init__(self, run: Run, name: str, *, zone: tzinfo | None, max_log_bytes: int) -> None:
        self.reading = Reading(Report(name, name, source=""))
        self._run, self._zone, self._max_bytes = run, zone, max_log_bytes
        self._history = GapHistory()
        self.start_over()

    def start_over(self) -> None:
        self._store = LogStore(self._max_bytes)
        self._followers: dict[Log, Follower] = {}
        self._progress: Progress | None = None
        self._alignment, self._clocks = Alignment(), Clocks()
        self.reading = Reading(self.reading.report)

    def step(self, now: datetime) -> bool:
        """Read the next batch, and return whether more is waiting."""
        try:
            report = self._run.report()
            if (clients := len(set(report.sites) - {SERVER})) > MAX_SITES:
                raise TrainwatchError(f"This run has {clients:,} sites. The limit is {MAX_SITES}.")
        except (TrainwatchError, OSError) as error:
            self.fail(error, now)
            return False
        try:
            return self._read(report, now)
        except StartedOverError:
            self.start_over()
            return self._read(report, now)

    def fail(self, error: Exception, now: datetime) -> None:
        gaps = [gap for gap in self.reading.gaps if gap.what != "run"]
        dated = self._history.dated([Gap(None, "run", explain(error)), *gaps], now)
        self.reading = replace(self.reading, error=error, gaps=dated, backlog=0, preview=None)

    def close(self) -> None:
        self._run.close()

    def _read(self, report: Report, now: datetime) -> bool:
        progress = self._prepare(report)
        followers = [self._followers[log] for log in report.logs]
        pieces, gaps = self._next_pieces(followers)
        if pieces:
            lines = parse(pieces)
            by_number = {follower.number: follower for follower in followers}
            for number, carry in carries(lines).items():
                by_number[number].carry = carry
            self._fold(lines, progress, report)
            self._store.add(lines)
        self._store.set_span(run_span(report, progress.course))

        live = run_state(report, progress.course) in (State.PREPARING, State.RUNNING)
        if halves := [half for one in followers if (half := one.unfinished(run_is_live=live))]:
            lines = parse(halves)
            self._fold(lines, progress, report)
            self._store.show_unfinished(lines)

        backlog = sum(follower.remaining for follower in followers)
        # A few lines written since the files were listed are no reason to call the reading partial.
        partial = backlog > _SMALLEST_READ or (backlog > 0 and self.reading.backlog > 0)
        held = self._store.lines()
        self.reading = Reading(
            report,
            progress.course,
            held,
            dict(self._alignment.ahead),
            self._history.dated([*report.gaps, *gaps, *self._limit_gaps(held)], now),
            backlog=backlog if partial else 0,
            preview=(self.reading.preview or self._preview(report, now)) if partial else None,
        )
        return backlog > 0

    def _prepare(self, report: Report) -> Progress:
        zone = _server_zone(report, self._zone)
        sites = {log.key: log.site for log in report.logs}
        # A loose log is named by its first lines, which may only now have been written.
        renamed = any(sites.get(log.key, log.site) != log.site for log in self._followers)
        if self._progress and (zone != self._clocks.zone or renamed):
            self.start_over()
        if self._progress is None:
            self._progress, self._clocks = Progress(report.run_id), Clocks(zone)
        self._progress.first_round = report.first_round
        for log in report.logs:
            if log not in self._followers:
                self._followers[log] = Follower(log, self._store)
        return self._progress

    def _next_pieces(self, followers: list[Follower]) -> tuple[list[Piece], list[Gap]]:
        behind = sum(1 for one in followers if one.remaining or one.cursor is None)
        limit = max(_SMALLEST_READ, _BATCH_BYTES // max(1, behind))
        pieces, gaps, room = [], [], 2 * _BATCH_BYTES
        for follower in followers:
            try:
                chunk = self._run.read(follower.log, follower.cursor, limit if room > 0 else _SMALLEST_READ)
                room -= len(chunk.data)
                if piece := follower.take(chunk):
                    pieces.append(piece)
            except (TrainwatchError, OSError) as error:
                follower.remaining = 0
                gaps.append(Gap(follower.log.site, "log", explain(error)))
        return pieces, gaps

    def _fold(self, lines: pl.DataFrame, progress: Progress, report: Report) -> None:
        server = [follower for log, follower in self._followers.items() if log.site == SERVER]
        own, shared = ([one.number for one in server if one.log.shared is kind] for kind in (False, True))
        progress.fold(lines, own, shared, self._clocks)
        self._alignment.fold(lines, self._store.sites, self._clocks)
        self._clocks = Clocks(
            self._clocks.zone, {site: by for site, by in self._alignment.ahead.items() if by}
        )
        self._store.set_clocks(self._clocks)
        self._store.set_span(run_span(report, progress.course))

    def _preview(self, report: Report, now: datetime) -> Lines | None:
        logs = [log for log in report.logs if not log.shared]
        store, pieces = LogStore(self._max_bytes), []
        store.set_clocks(self._clocks)
        limit = max(4096, _PREVIEW_BYTES // max(1, len(logs)))
        for log in logs:
            try:
                end = self._run.peek(log, limit)
            except (TrainwatchError, OSError):
                continue  # the read proper reports it
            whole = (end.partition(b"\n")[2] if len(end) == limit else end).rpartition(b"\n")[0]
            if whole:
                number = store.new_log(log.site, shared=False)
                pieces.append(Piece(number, store.new_file(), 0, whole, Carry(), to_millis(now)))
        if pieces:
            store.add(parse(pieces).with_columns(line=pl.lit(0, pl.UInt32)))
        return store.lines()

    def _limit_gaps(self, lines: Lines) -> list[Gap]:
        why = (
            f"the oldest {wording.size(lines.dropped_bytes)} are not loaded, as the limit is "
            f"{wording.size(self._max_bytes)}. Raise max_log_bytes to load them."
        )
        return [Gap(None, "logs", why)] if lines.dropped_bytes else []


def _server_zone(report: Report, given: tzinfo | None) -> tzinfo | None:
    """The platform's own offset wins. A zone that agrees with it is kept, as it knows daylight time."""
    if report.utc_offset is None:
        return given
    agrees = report.submitted and report.submitted.astimezone(given).utcoffset() == report.utc_offset
    return given if agrees else timezone(report.utc_offset)
