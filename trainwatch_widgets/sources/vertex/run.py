"""A custom job, or the jobs that share a label, as one run."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from trainwatch_widgets import wording
from trainwatch_widgets.model import Compute, Gap, SiteState, State
from trainwatch_widgets.sources.base import Chunk, Log, Report
from trainwatch_widgets.sources.cloud.connection import Budget
from trainwatch_widgets.sources.cloud.job import Member, PlatformJob
from trainwatch_widgets.sources.cloud.stopping import StoppableRun
from trainwatch_widgets.sources.cloud.usage import MeteredRun, Series
from trainwatch_widgets.sources.vertex.api import APIS, PLATFORM, Api
from trainwatch_widgets.sources.vertex.finder import Finder
from trainwatch_widgets.sources.vertex.jobs import CustomJob, Label, as_one_job, deciding_job, get_job
from trainwatch_widgets.sources.vertex.logs import LogFeed, log_key
from trainwatch_widgets.sources.vertex.monitoring import read_series


class VertexRun(StoppableRun, MeteredRun):
    """Each replica is a member. `share` limits its calls to Cloud Logging further."""

    name = "Vertex"
    platform = PLATFORM
    usage_origin = APIS["monitoring"]
    every = 5.0
    logs_kept = timedelta(days=30)

    def __init__(self, api: Api, name: str | None, label: Label | None, share: Budget | None = None) -> None:
        super().__init__(name or str(label), api)
        self._api = api
        self._label = label
        self._finder = Finder(api, name, label)
        self._feed = LogFeed(api, share)
        self._records: dict[str, CustomJob] = {}  # by a member's id

    def read_job(self) -> PlatformJob:
        named, run, others = self._finder.find()
        self._feed.follow(run)
        self._records = self._records | {log_key(job, task): job for job in run for task in job.tasks}
        members = [member for job in run for member in self._members(job, alone=len(run) == 1)]
        deciding = deciding_job(run)
        gaps = []
        if live := sum(job.state.is_under_way for job in others):
            why = (
                f"{wording.count(live, 'job')} with this label, still under way, left out as of another run."
            )
            gaps.append(Gap(None, "other runs", why))
        return replace(
            as_one_job(run, self._label),
            id=named.id,
            members=members,
            error=None if _failed_task(deciding) else deciding.error,
            url=self._url(named),
            gaps=gaps,
            stoppable={job.id: str(job) for job in run if job.can_be_cancelled},
            unit="replica" if len(run) == 1 < len(members) else "job",
        )

    def report(self, *, fresh: bool) -> Report:
        if fresh:
            self._feed.hurry()
        report = super().report(fresh=fresh)
        return replace(report, more_to_come=report.more_to_come or not self._feed.complete)

    def read_log(self, member: Member, key: str, cursor: Any, limit: int) -> Chunk:
        return self._feed.read(key, cursor, limit)

    def peek(self, log: Log, limit: int) -> bytes:
        return self._feed.peek(log.key, limit)

    def read_usage(self, job: PlatformJob, since: datetime) -> Iterator[Series | Gap]:
        jobs = dict.fromkeys(self._records[member.host.id] for member in job.members)
        return read_series(self._api, list(jobs), since)

    def can_stop(self, job_id: str) -> bool:
        return get_job(self._api, job_id).can_be_cancelled

    def send_stop(self, job_id: str) -> None:
        self._api.call(f"{self._api.jobs_url}/{job_id}:cancel", "POST", {})

    def _members(self, job: CustomJob, *, alone: bool) -> Iterator[Member]:
        whole = as_one_job([job])
        failed = _failed_task(job)
        for index, (task, pool) in enumerate(job.tasks.items()):
            state = SiteState(job.state.value)
            if job.state is State.FAILED and task != failed:  # there is no state for each replica
                state = SiteState.ABORTED if failed else SiteState.UNKNOWN
            name = task if alone and len(job.tasks) > 1 else f"{job.name} {task}" if index else job.name
            accelerators = pool.accelerators_in_words
            host = whole.host(
                log_key(job, task),
                name=name,
                state=state,
                error=job.error if state is SiteState.FAILED else None,
                url=self._url(job),
                compute=Compute(pool.machine) if pool.machine else None,
                facts={"Accelerators": accelerators} if accelerators else {},
            )
            settings = {"machine": pool.machine, "accelerators": accelerators, "image": pool.image}
            yield Member(host, [host.id], {} if index else job.labels, settings | {"command": pool.command})

    def _url(self, job: CustomJob) -> str:
        place = f"locations/{self._api.location}/training/{job.id}"
        return f"https://console.cloud.google.com/agent-platform/{place}?project={self._api.project}"


def _failed_task(job: CustomJob) -> str | None:
    """Return the replica that made a job fail, if only one can have."""
    suspects = job.tasks_named_in(job.error or "") or list(job.tasks)
    return suspects[0] if job.state is State.FAILED and len(suspects) == 1 else None
