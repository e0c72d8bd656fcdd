"""One training job: its state, its tasks' logs and usage, and stopping it."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from trainwatch_widgets.errors import TrainwatchError, explain
from trainwatch_widgets.model import Gap, State
from trainwatch_widgets.sources import roles
from trainwatch_widgets.sources.base import Chunk, Log
from trainwatch_widgets.sources.cloud.job import Member, PlatformJob
from trainwatch_widgets.sources.cloud.stopping import StoppableRun
from trainwatch_widgets.sources.cloud.usage import MeteredRun, Series
from trainwatch_widgets.sources.modelarts.api import NAME, Api
from trainwatch_widgets.sources.modelarts.job import Event, TrainingJob, events_in
from trainwatch_widgets.sources.modelarts.logs import TaskLog
from trainwatch_widgets.sources.replies import items, number
from trainwatch_widgets.times import to_millis

_STORED_WITHIN = timedelta(seconds=30)  # of a job's end, its logs have their stored copies
_EVENTS_SECONDS = 30  # between two reads of a running job's events
_MOST_EVENTS = 100
_MINUTE = 60_000
_RESOURCES = {
    "cpuUsage": "cpu",
    "memUsage": "memory",
    "gpuUtil": "gpu",
    "gpuMemUsage": "gpu_memory",
    "npuUtil": "npu",
    "npuMemUsage": "npu_memory",
}
_MISFIT = "ModelArts gives its figures no times, and they are not one for each minute that the job ran."


class ModelArtsRun(StoppableRun, MeteredRun):
    name = platform = NAME
    logs_kept = timedelta(days=30)
    logs_lag = timedelta(minutes=5)

    def __init__(self, api: Api, run_id: str) -> None:
        super().__init__(run_id, api)
        self._api = api
        self._events: list[Event] = []
        self._events_due = -math.inf  # by `time.monotonic`
        self._logs: dict[str, TaskLog] = {}

    def read_job(self) -> PlatformJob:
        record = self._read_record()
        gaps = self._read_events(record.state)
        return replace(record.job(self._events), gaps=gaps)

    def missing(self, member: Member) -> Mapping[str, str]:
        return self._log(member.host.id).missing.copy()

    def read_log(self, member: Member, key: str, cursor: Any, limit: int) -> Chunk:
        return self._log(key).read(cursor, limit, ended=self.has_been_over(_STORED_WITHIN))

    def peek(self, log: Log, limit: int) -> bytes:
        return self._log(log.key).end(limit)

    def read_usage(self, job: PlatformJob, since: datetime) -> Iterator[Series | Gap]:
        """The service gives a percentage for each minute, with no times, so they count from the start."""
        start = to_millis(job.started or since)
        length = to_millis(job.ended or self._api.now()) - start
        for task in (member.host.id for member in job.members):
            for metric in items(self._api.get(self.run_id, "metrics", task).get("metrics")):
                resource = _RESOURCES.get(str(metric.get("metric")))
                figures = metric["value"] if isinstance(metric.get("value"), list) else []
                timed = zip(count(start + _MINUTE, _MINUTE), map(number, figures))
                # -1 stands for a minute, or a card, that was not measured.
                points = {at: value for at, value in timed if value is not None and value >= 0}
                if resource and points:
                    yield Series(task, resource, points)
                    if abs(_MINUTE * len(figures) - length) > 10 * _MINUTE:
                        yield Gap(None, "times of the usage", _MISFIT)

    def can_stop(self, job_id: str) -> bool:
        return self._read_record().can_be_stopped

    def send_stop(self, job_id: str) -> None:
        self._api.terminate(job_id)

    def _assign_sites(self, members: Sequence[Member]) -> list[roles.SiteRole]:
        """Every task is called a worker, so only its log can show that it is one of NVFlare's sites."""
        return [
            part if member.host.id in self._writers.names else part._replace(role=roles.OTHER)
            for member, part in zip(members, super()._assign_sites(members), strict=True)
        ]

    def _read_record(self) -> TrainingJob:
        job = TrainingJob(self._api.get(self.run_id))
        if not (job.phase and job.id):
            raise TrainwatchError("ModelArts answered without the job's phase or id.")
        return job

    def _read_events(self, state: State) -> list[Gap]:
        """Read the newest events if they are due, and return a gap if that fails."""
        if state is State.COMPLETED or (state is State.RUNNING and time.monotonic() < self._events_due):
            return []
        try:
            self._events = events_in(self._api.get(self.run_id, "events", limit=_MOST_EVENTS, order="desc"))
        except TrainwatchError as error:
            return [Gap(None, "events", explain(error))]
        self._events_due = time.monotonic() + (_EVENTS_SECONDS if state is State.RUNNING else 0)
        return []

    def _log(self, task: str) -> TaskLog:
        return self._logs.setdefault(task, TaskLog(self._api, self.run_id, task))
