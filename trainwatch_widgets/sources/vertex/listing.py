"""The region's custom jobs as the rows of a fleet. Jobs that share a label make one row."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from trainwatch_widgets.model import State
from trainwatch_widgets.sources.cloud.connection import Budget
from trainwatch_widgets.sources.cloud.listing import HostedLister, JobCache
from trainwatch_widgets.sources.listing import Demand, JobRow
from trainwatch_widgets.sources.vertex.api import Api, quoted
from trainwatch_widgets.sources.vertex.jobs import CustomJob, Label, as_one_job, list_jobs, split_into_runs
from trainwatch_widgets.sources.vertex.run import VertexRun

_LONGEST_JOB = timedelta(days=30)  # jobs can be asked for only by when they were submitted
_CPUS = re.compile(r"[a-z0-9]+-(?:standard|highmem|highcpu|ultramem|megamem)-([0-9]{1,4})")


def lister(api: Api, label: Label | None) -> HostedLister:
    def list_since(start: datetime) -> Iterator[tuple[str, CustomJob]]:
        conditions = [label.condition] if label and label.value else []
        return ((job.id, job) for job in list_jobs(api, f"create_time>={quoted(start)}", *conditions))

    def rows(since: datetime) -> Iterator[JobRow]:
        sharing = defaultdict(list)  # by the label's value; a job that has none stands alone
        for job in cache.submitted_since(since - _LONGEST_JOB):
            sharing[(label and job.labels.get(label.key)) or job].append(job)
        yield from (_row(run, label) for jobs in sharing.values() for run in split_into_runs(jobs))
        cache.check_is_whole()

    cache = JobCache(api, list_since)
    share = Budget(10, 0.5)  # leaves enough of Cloud Logging's quota to follow a job meanwhile
    return HostedLister(api, rows, lambda job_id: VertexRun(api, job_id, label, share))


def _row(run: Sequence[CustomJob], label: Label | None) -> JobRow:
    whole = as_one_job(run, label)
    machines = {pool.machine for job in run for pool in job.pools if pool.machine}
    return whole.row(
        compute=", ".join(sorted(machines)) or None,
        demands=tuple(demand for job in run for demand in _demands(job)),
        auto_retry=not any(job.scheduling.get("disableRetries") for job in run),
        # No log changes the state of jobs that wait or have failed, and each costs a call of the quota.
        ask_logs=whole.state not in (State.QUEUED, State.PREPARING, State.FAILED),
    )


def _demands(job: CustomJob) -> Iterator[Demand]:
    for pool in job.pools:
        cpus = _CPUS.fullmatch(pool.machine or "")
        accelerators = pool.accelerators * len(pool.tasks)
        gpus = accelerators if (pool.accelerator or "").startswith("NVIDIA") else 0
        cores = int(cpus[1]) * len(pool.tasks) if cpus else None
        yield Demand(job.started, job.ended, cores, gpus, accelerators - gpus)
