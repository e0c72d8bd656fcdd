"""Collect a platform's measurements of a job, which come for each minute."""

import math
import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from trainwatch_widgets.errors import TrainwatchError, explain
from trainwatch_widgets.model import Gap
from trainwatch_widgets.sources.cloud.connection import Connection
from trainwatch_widgets.sources.cloud.hosted import HostedRun
from trainwatch_widgets.sources.cloud.job import PlatformJob
from trainwatch_widgets.times import EPOCH
from trainwatch_widgets.usage.trace import NO_SAMPLES, OF_ONE_CORE, PERCENT, Trace, Usage, extended, samples

EVERY_SECONDS = 60
DELAY = timedelta(minutes=10)  # until a minute's figures have all come


class Series(NamedTuple):
    """Percentages of one of `usage.trace.RESOURCES`, by the end of their period in epoch milliseconds.

    They may be in any order, overlap earlier ones, and go on in another `Series`.
    """

    member: str  # its host's id
    resource: str
    points: Mapping[int, float]
    device: str = ""
    unit: str = PERCENT
    seconds: int = 60


class MeteredRun(HostedRun):
    """Asks for usage at most once a minute, even for a user's call, and no more once it has all."""

    usage_origin: str | None = None  # the service that measures, if that is not the platform

    def __init__(self, run_id: str, connection: Connection) -> None:
        super().__init__(run_id, connection)
        self._traces: dict[tuple[str, str, str], Trace] = {}
        self._usage_gaps: set[Gap] = set()
        self._usage_failure: tuple[Gap, ...] = ()
        self._usage_asked_at = -math.inf
        self._usage_settled: dict[str, datetime] = {}  # by member: earlier figures no longer change
        self._has_all_usage = False

    @abstractmethod
    def read_usage(self, job: PlatformJob, since: datetime) -> Iterable[Series | Gap]:
        """Yield at least what was measured from a time on, and gaps."""

    def usage(self, *, over: bool, fresh: bool) -> Usage:
        if not (self.job and self.job.started):
            return Usage()
        is_due = time.monotonic() - self._usage_asked_at >= EVERY_SECONDS
        if is_due and not (self._has_all_usage and self.job.state.final):
            self._collect_usage(self.job)
        names = {member.host.id: site for site, member in self.sites.items()}
        traces = (replace(one, site=names[one.site]) for one in self._traces.values() if one.site in names)
        return Usage(tuple(traces), (*self._usage_failure, *self._usage_gaps))

    def _collect_usage(self, job: PlatformJob) -> None:
        is_last = self.has_been_over(DELAY)
        settled = self.connection.now() - DELAY
        hosts = [member.host for member in job.members]
        starts = (self._usage_settled.get(one.id) or one.submitted or job.started or EPOCH for one in hosts)
        found: list[Series | Gap] = []
        try:
            found.extend(self.read_usage(job, min([settled, *starts])))
            self._usage_failure = ()
            self._usage_settled = {host.id: settled for host in hosts}
            self._has_all_usage = is_last
        except TrainwatchError as error:
            self._usage_failure = (Gap(None, "usage", explain(error)),)
        self._usage_asked_at = time.monotonic()
        if found:
            self._usage_gaps = {one for one in found if isinstance(one, Gap)}
        for series in _joined(one for one in found if isinstance(one, Series)):
            self._add(series)

    def _add(self, series: Series) -> None:
        times = sorted(series.points)
        if len(new := samples(times, 1000 * series.seconds, [series.points[at] for at in times])):
            key = series.member, series.resource, series.device
            earlier = self._traces[key].samples if key in self._traces else NO_SAMPLES
            limit = None if series.unit == OF_ONE_CORE else 100
            origin = self.usage_origin or self.platform
            self._traces[key] = Trace(*key, series.unit, origin, extended(earlier, new), limit)


def _joined(parts: Iterable[Series]) -> Iterable[Series]:
    joined: dict[tuple[str, str, str], Series] = {}
    for part in parts:
        key = part.member, part.resource, part.device
        joined[key] = part._replace(points={**joined[key].points, **part.points}) if key in joined else part
    return joined.values()
