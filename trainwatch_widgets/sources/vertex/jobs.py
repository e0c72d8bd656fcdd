"""A custom job's record, and which of the jobs that share a label make one run."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from trainwatch_widgets.model import SERVER, State
from trainwatch_widgets.sources import roles
from trainwatch_widgets.sources.base import MAX_SITES
from trainwatch_widgets.sources.cloud.job import PlatformJob
from trainwatch_widgets.sources.replies import fields, items, moment, text, whole_number
from trainwatch_widgets.sources.vertex.api import Api, quoted
from trainwatch_widgets.times import EPOCH

_STATES = {
    "QUEUED": State.QUEUED,
    "PENDING": State.PREPARING,
    "RUNNING": State.RUNNING,
    "UPDATING": State.RUNNING,
    "CANCELLING": State.RUNNING,
    "SUCCEEDED": State.COMPLETED,
    "FAILED": State.FAILED,
    "EXPIRED": State.FAILED,
    "PARTIALLY_SUCCEEDED": State.FAILED,
    "CANCELLED": State.ABORTED,
}
_REPLICA = re.compile(r"\b[Rr]eplicas?\b[^.]*?\b(workerpool[0-9]+(?:-[0-9]+)?)")
_LONGEST_PAUSE = timedelta(hours=2)  # between the submissions of one run's jobs
_TOGETHER = timedelta(minutes=2)  # jobs of one name that are submitted within this are different sites


class Pool(NamedTuple):
    """Replicas that are alike. Each of the `tasks` is a replica's name, such as workerpool1-0."""

    tasks: Sequence[str]
    machine: str | None = None
    accelerator: str | None = None
    accelerators: int = 0  # for each replica
    image: str | None = None
    command: str = ""

    @property
    def accelerators_in_words(self) -> str | None:
        return f"{self.accelerators} x {self.accelerator}" if self.accelerator and self.accelerators else None


class CustomJob:
    def __init__(self, record: Mapping[str, Any]) -> None:
        self.id = _id_in(record.get("name"))
        self.name = text(record.get("displayName")) or self.id
        self.reported_state = (text(record.get("state")) or "UNSPECIFIED").removeprefix("JOB_STATE_")
        self.state = _STATES.get(self.reported_state, State.UNKNOWN)
        self.labels = {key: text(value) or "" for key, value in fields(record, "labels").items()}
        self.submitted = moment(record.get("createTime"))
        self.started = moment(record.get("startTime")) if self.state is not State.PREPARING else None
        self.ended = moment(record.get("endTime")) if self.state.final else None
        said = text(fields(record, "error").get("message")) if self.state is State.FAILED else None
        self.error = said and said.partition(" To find out more")[0]  # what follows is a link to the log
        self.scheduling = fields(record, "jobSpec", "scheduling")
        pools = map(_pool, range(4), items(fields(record, "jobSpec").get("workerPoolSpecs")))
        self.pools = [pool for pool in pools if pool.tasks] or [Pool(["workerpool0-0"])]
        self.tasks = {task: pool for pool in self.pools for task in pool.tasks}

    def __str__(self) -> str:
        return f"{self.name} ({self.id})"

    @property
    def can_be_cancelled(self) -> bool:
        return not self.state.final and self.reported_state != "CANCELLING"

    @property
    def site(self) -> str:
        """The site that it stands for, as far as its labels and its name tell."""
        claimed = roles.claimed_site(roles.RoleHints(self.id, self.name, tags=self.labels))
        return claimed.site or roles.client_number(self.name) or self.name

    def tasks_named_in(self, message: str) -> list[str]:
        """Return the replicas that a message of the service may be about: one, a pool's, or none."""
        named = _REPLICA.findall(message)[:1]
        return [task for task in self.tasks if task in named or task.partition("-")[0] in named]


class Label(NamedTuple):
    """The label that a run's jobs share. Without a `value`, each value is a run of its own."""

    key: str
    value: str | None = None

    def __str__(self) -> str:
        return f"{self.key}={self.value}" if self.value else self.key

    @property
    def condition(self) -> str:
        return f"labels.{self.key}={quoted(self.value)}" if self.value else f"labels.{self.key}:*"


def get_job(api: Api, job_id: str) -> CustomJob:
    return CustomJob(api.call(f"{api.jobs_url}/{job_id}"))


def list_jobs(api: Api, *conditions: str) -> Iterator[CustomJob]:
    records = api.pages(api.jobs_url, "customJobs", filter=" AND ".join(conditions), pageSize=100)
    return (job for job in map(CustomJob, records) if job.id)


def oldest_first(jobs: Iterable[CustomJob]) -> list[CustomJob]:
    return sorted(jobs, key=lambda job: (job.submitted or EPOCH, job.id))


def split_into_runs(jobs: Iterable[CustomJob]) -> list[list[CustomJob]]:
    """Return the runs among jobs that share a label, which is often used again day after day."""
    runs: list[list[CustomJob]] = []
    sites: dict[str, CustomJob] = {}  # of the last run
    for job in oldest_first(jobs):
        if not (runs and _joins(job, runs[-1], sites.get(job.site))):
            runs.append([])
            sites = {}
        runs[-1].append(job)
        sites[job.site] = job
    return runs


def _joins(job: CustomJob, run: Sequence[CustomJob], twin: CustomJob | None) -> bool:
    """Return whether a job is of the run before it. `twin` is that run's job for the same site."""
    at = job.submitted
    last = run[-1].submitted
    if not (at and last) or at - last > _LONGEST_PAUSE or all(one.ended and one.ended < at for one in run):
        return False
    if twin is None:
        return True
    takes_over = twin.state is not State.COMPLETED and twin.ended is not None and twin.ended < at
    return job.site != SERVER and (takes_over or at - (twin.submitted or at) < _TOGETHER)


def current_jobs(run: Sequence[CustomJob]) -> list[CustomJob]:
    """Return a run's jobs without those that had ended when their site was submitted again."""
    submitted = {job.site: job.submitted or EPOCH for job in run}
    return [job for job in run if not (job.ended and job.ended < submitted[job.site])] or list(run)


def deciding_job(run: Sequence[CustomJob]) -> CustomJob:
    """Return the job whose state is the run's. A run goes on for as long as any of its jobs does."""
    order = [State.RUNNING, State.PREPARING, State.QUEUED, State.UNKNOWN, State.FAILED, State.ABORTED]
    return min(current_jobs(run), key=lambda job: [*order, State.COMPLETED].index(job.state))


def as_one_job(run: Sequence[CustomJob], label: Label | None = None) -> PlatformJob:
    """Return the name, state and times of a run, under the id of its first job."""
    deciding = deciding_job(run)
    ended = max((job.ended for job in run if job.ended), default=None)
    return PlatformJob(
        run[0].id,
        (label and len(run) > 1 and run[0].labels.get(label.key)) or run[0].name,
        deciding.state,
        reported_state=deciding.reported_state,
        submitted=run[0].submitted,
        started=min((job.started for job in run if job.started), default=None),
        ended=ended if all(job.state.final for job in run) else None,
    )


def _id_in(name: object) -> str:
    found = re.search(r"/customJobs/([0-9]{1,30})\Z", str(name))
    return found[1] if found else ""


def _pool(index: int, spec: Mapping[str, Any]) -> Pool:
    machine = fields(spec, "machineSpec")
    program = fields(spec, "containerSpec") or fields(spec, "pythonPackageSpec")
    parts = [program.get(key) for key in ("command", "pythonModule", "args")]
    words = [word for part in parts for word in (part if isinstance(part, list) else [part])]
    replicas = min(_count(spec.get("replicaCount")), MAX_SITES + 2)  # enough to be refused as too many
    return Pool(
        [f"workerpool{index}-{replica}" for replica in range(replicas)],
        text(machine.get("machineType")),
        text(machine.get("acceleratorType")),
        _count(machine.get("acceleratorCount")),
        text(program.get("imageUri") or program.get("executorImageUri")),
        shlex.join(word for word in words if isinstance(word, str)),
    )


def _count(value: object) -> int:
    return whole_number(value, digits=9) or 0  # Google leaves out a zero
