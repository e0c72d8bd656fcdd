"""A custom job, or the jobs that share a label, as one run."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

from trainwatch_widgets import wording
from trainwatch_widgets.model import Compute, Gap, Host, SiteState, State
from trainwatch_widgets.sources.base import Chunk, Log, Report
from trainwatch_widgets.sources.cloud.connection import Budget
from trainwatch_widgets.sources.cloud.hosted import Member, PlatformJob
from trainwatch_widgets.sources.cloud.stopping import StoppableRun
from trainwatch_widgets.sources.cloud.usage import MeteredRun
from trainwatch_widgets.sources.vertex.api import PLATFORM, Api
from trainwatch_widgets.sources.vertex.finder import Finder
from trainwatch_widgets.sources.vertex.jobs import CustomJob, Label, deciding_job, get_job, run_name, times_of
from trainwatch_widgets.sources.vertex.logs import LogFeed, log_key
from trainwatch_widgets.sources.vertex.monitoring import Monitoring
from trainwatch_widgets.usage.trace import Trace


class VertexRun(StoppableRun, MeteredRun):
    """Each replica is a member. `share` limits its calls to Cloud Logging further."""

    name = "Vertex"
    platform = PLATFORM
    every = 5.0
    logs_kept = timedelta(days=30)

    def __init__(self, api: Api, name: str | None, label: Label | None, share: Budget | None = None) -> None:
        super().__init__(name or str(label), api)
        self._api = api
        self._label = label
        self._finder = Finder(api, name, label)
        self._feed = LogFeed(api, share)
        self._monitoring = Monitoring(api)
        self._records: dict[str, CustomJob] = {}  # by a member's id

    def read_job(self) -> PlatformJob:
        named, run, others = self._finder.find()
        self._feed.follow(run)
        self._records = self._records | {log_key(job, task): job for job in run for task in job.tasks}
        members = [self._member(job, task, alone=len(run) == 1) for job in run for task in job.tasks]
        deciding = deciding_job(run)
        gaps = []
        if live := sum(job.state.is_under_way for job in others):
            why = (
                f"{wording.count(live, 'job')} with this label, still under way, left out as of another run."
            )
            gaps.append(Gap(None, "other runs", why))
        return PlatformJob(
            named.id,
            run_name(run, self._label),
            deciding.state,
            members,
            deciding.reported_state,
            None if _failed_task(deciding) else deciding.error,
            self._url(named),
            *times_of(run),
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

    def read_usage(self, job: PlatformJob) -> Iterator[Trace | Gap]:
        return self._monitoring.read(self._jobs())

    def can_stop(self, job_id: str) -> bool:
        return get_job(self._api, job_id).can_be_cancelled

    def send_stop(self, job_id: str) -> None:
        self._api.call(f"{self._api.jobs_url}/{job_id}:cancel", "POST", {})

    def _jobs(self) -> list[CustomJob]:
        """Return the jobs of the last report."""
        return list(dict.fromkeys(self._records[member.host.id] for member in self.sites.values()))

    def _member(self, job: CustomJob, task: str, *, alone: bool) -> Member:
        pool = job.tasks[task]
        is_first = task == next(iter(job.tasks))
        state = SiteState(job.state.value)
        if job.state is State.FAILED and task != (failed := _failed_task(job)):
            state = SiteState.ABORTED if failed else SiteState.UNKNOWN  # there is no state for each replica
        name = task if alone and len(job.tasks) > 1 else job.name if is_first else f"{job.name} {task}"
        host = Host(
            log_key(job, task),
            name,
            state,
            job.reported_state,
            error=job.error if state is SiteState.FAILED else None,
            url=self._url(job),
            compute=Compute(pool.machine) if pool.machine else None,
            submitted=job.submitted,
            started=job.started,
            ended=job.ended,
            facts={"Accelerators": pool.accelerators_in_words} if pool.accelerators_in_words else {},
        )
        settings = {"machine": pool.machine, "accelerators": pool.accelerators_in_words, "image": pool.image}
        return Member(host, [host.id], job.labels if is_first else {}, settings | {"command": pool.command})

    def _url(self, job: CustomJob) -> str:
        place = f"locations/{self._api.location}/training/{job.id}"
        return f"https://console.cloud.google.com/agent-platform/{place}?project={self._api.project}"


def _failed_task(job: CustomJob) -> str | None:
    """Return the replica that made a job fail, if only one can have."""
    suspects = job.tasks_named_in(job.error or "") or list(job.tasks)
    return suspects[0] if job.state is State.FAILED and len(suspects) == 1 else None
