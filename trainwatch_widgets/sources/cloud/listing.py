"""A platform's jobs as the rows of a fleet, with no request for what can no longer change."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Generic, NamedTuple, Protocol, TypeVar

from trainwatch_widgets import wording
from trainwatch_widgets.errors import PartialError, RefusedError, TrainwatchError, explain
from trainwatch_widgets.model import Gap, State
from trainwatch_widgets.sources.cloud.connection import Connection
from trainwatch_widgets.sources.cloud.hosted import HostedRun
from trainwatch_widgets.sources.listing import JobList, JobRow, belongs
from trainwatch_widgets.times import EPOCH

WHOLE_LIST_SECONDS = 600  # only the whole list shows that an ended job was deleted
_LISTED_WITHIN = timedelta(minutes=5)  # of being submitted


class BriefRow(NamedTuple):
    """A row as far as the list tells, and a function that asks for the rest. If that fails, this is shown."""

    row: JobRow
    complete: Callable[[], JobRow]


class HostedLister:
    """A `Lister` made of a function that lists the jobs since a time, and one that opens a job."""

    def __init__(
        self,
        connection: Connection,
        rows: Callable[[datetime], Iterable[JobRow | BriefRow]],
        open_run: Callable[[str], HostedRun],
    ) -> None:
        self._rows = rows
        self._open_run = open_run
        self._completed: dict[tuple[str, datetime | None], tuple[JobRow, JobRow]] = {}  # brief and whole
        self.close = connection.close

    def read(self, since: datetime, until: datetime | None) -> JobList:
        rows: list[JobRow] = []
        gaps = []
        failures: list[TrainwatchError] = []
        try:
            for listed in self._rows(since):
                if isinstance(listed, JobRow):
                    rows.append(listed)
                elif belongs(listed.row, since, until) and (row := self._complete(listed, failures)):
                    rows.append(row)
        except PartialError as error:
            gaps.append(Gap(None, "older jobs", explain(error)))
        if failures:
            gaps.append(Gap(None, f"details of {wording.count(len(failures), 'job')}", explain(failures[-1])))
        return JobList(rows, gaps)

    def open_row(self, job: JobRow) -> HostedRun:
        run = self._open_run(job.run_id)
        run.owns_connection = False
        return run

    def _complete(self, brief: BriefRow, failures: list[TrainwatchError]) -> JobRow | None:
        """Return the whole row, or None if the job was just deleted. On a failure, return what is known."""
        key = brief.row.run_id, brief.row.submitted
        completed_from, row = self._completed.get(key, (None, brief.row))
        if completed_from == brief.row and not brief.row.under_way:
            return row
        if failures and not isinstance(failures[-1], RefusedError):  # each further job would wait as long
            failures.append(failures[-1])
            return row
        try:
            row = brief.complete()
            self._completed[key] = brief.row, row
        except TrainwatchError as error:
            if isinstance(error, RefusedError) and error.status == 404:
                return None
            failures.append(error)
        return row


class _Listed(Protocol):
    @property
    def state(self) -> State: ...

    @property
    def submitted(self) -> datetime | None: ...


J = TypeVar("J", bound=_Listed)


class JobCache(Generic[J]):
    """Lists all jobs now and then, and otherwise only as far back as one can have changed. Not thread-safe.

    `list_jobs` yields the id and the record of each that was submitted from a time on.
    """

    def __init__(
        self, connection: Connection, list_jobs: Callable[[datetime], Iterable[tuple[str, J]]]
    ) -> None:
        self._connection = connection
        self._list_jobs = list_jobs
        self._ended: dict[str, J] = {}
        self._first = self._settled = EPOCH  # all that were submitted between these have ended
        self._whole_at = -math.inf
        self._cut_short: str | None = None

    def submitted_since(self, first: datetime) -> list[J]:
        """Return at least those jobs, or as many as were listed before the list broke off."""
        is_whole = first < self._first or time.monotonic() - self._whole_at >= WHOLE_LIST_SECONDS
        start = first if is_whole else self._settled
        jobs = {} if is_whole else dict(self._ended)
        cut_short = None if is_whole else self._cut_short
        try:
            jobs.update(self._list_jobs(start))
        except PartialError as error:
            cut_short = str(error)
        if is_whole:
            self._first = first
            self._whole_at = time.monotonic()
        live = (job.submitted or start for job in jobs.values() if not job.state.final)
        self._settled = min([self._connection.now() - _LISTED_WITHIN, *live])
        self._ended = {job_id: job for job_id, job in jobs.items() if job.state.final}
        self._cut_short = cut_short
        return list(jobs.values())

    def check_is_whole(self) -> None:
        """Raise `PartialError` if the list broke off."""
        if self._cut_short:
            raise PartialError(self._cut_short)


def cached_lister(
    connection: Connection,
    list_rows: Callable[[datetime], Iterable[JobRow]],
    open_run: Callable[[str], HostedRun],
    *,
    whole_row: Callable[[JobRow], JobRow] = lambda row: row,
    longest_job: timedelta | None = None,
) -> HostedLister:
    """Return a lister for a platform whose `list_rows` yields the jobs that were submitted from a time on.

    `whole_row` adds what the list lacks, to the rows that are shown. Without `longest_job`, all are listed.
    """
    jobs = JobCache(connection, lambda start: ((row.run_id, row) for row in list_rows(start) if row.run_id))

    def rows(since: datetime) -> Iterator[BriefRow]:
        for row in jobs.submitted_since(since - longest_job if longest_job else EPOCH):
            yield BriefRow(row, partial(whole_row, row))
        jobs.check_is_whole()

    return HostedLister(connection, rows, open_run)
