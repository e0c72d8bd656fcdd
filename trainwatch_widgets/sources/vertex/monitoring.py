"""What each replica uses, from Cloud Monitoring. It has a share for each minute, some minutes late."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from trainwatch_widgets.model import Gap
from trainwatch_widgets.sources.cloud.usage import Series
from trainwatch_widgets.sources.replies import fields, items, moment, number, text
from trainwatch_widgets.sources.vertex.api import Api, quoted, rfc3339
from trainwatch_widgets.sources.vertex.jobs import CustomJob
from trainwatch_widgets.sources.vertex.logs import log_key
from trainwatch_widgets.times import to_millis
from trainwatch_widgets.usage.trace import OF_MACHINE, PERCENT

_JOBS_IN_A_QUERY = 100
_METRICS = {
    "cpu": "cpu",
    "memory": "memory",
    "gpu": "accelerator",
    "gpu_memory": "accelerator/memory",
}
# The metrics date from Cloud ML Engine, which named the worker pools by their use.
_POOLS = {"master": 0, "chief": 0, "worker": 1, "ps": 2, "parameter_server": 2, "evaluator": 3}
_UNPLACED = "some of Cloud Monitoring's series name no replica of the job, and are left out."


def read_series(api: Api, jobs: Sequence[CustomJob], since: datetime) -> Iterator[Series | Gap]:
    """Yield what was measured from a time on, with each replica's `log_key` as the member."""
    due = [job for job in jobs if job.started and not (job.ended and job.ended < since)]
    for at in range(0, len(due), _JOBS_IN_A_QUERY):
        yield from _read(api, {job.id: job for job in due[at : at + _JOBS_IN_A_QUERY]}, since)


def _read(api: Api, jobs: Mapping[str, CustomJob], since: datetime) -> Iterator[Series | Gap]:
    has_gpus = any(pool.accelerator for job in jobs.values() for pool in job.pools)
    for resource in _METRICS if has_gpus else ("cpu", "memory"):
        query = series_query(resource, list(jobs), since, api.now())
        for series in api.monitoring.pages(api.series_url, "timeSeries", **query):
            job = jobs.get(str(fields(series, "resource", "labels").get("job_id")))
            labels = fields(series, "metric", "labels")
            if job and (task := _task(job, labels)):
                device = _device(labels) if resource.startswith("gpu") else ""
                unit = OF_MACHINE if resource == "cpu" else PERCENT
                yield Series(log_key(job, task), resource, _points(series), device, unit)
            else:
                yield Gap(None, "usage", _UNPLACED)


def series_query(resource: str, job_ids: Sequence[str], start: datetime, end: datetime) -> dict[str, str]:
    """Return the parameters that ask for a resource's series: of these jobs, or with none of all."""
    metric = f"ml.googleapis.com/training/{_METRICS[resource]}/utilization"
    of_jobs = f" AND resource.labels.job_id=one_of({','.join(map(quoted, job_ids))})" if job_ids else ""
    return {
        "filter": f'metric.type={quoted(metric)} AND resource.type="cloudml_job"{of_jobs}',
        "interval.startTime": rfc3339(start),
        "interval.endTime": rfc3339(end),
    }


def _task(job: CustomJob, labels: Mapping[str, Any]) -> str | None:
    kind = str(labels.get("task_type")).lower()
    pool = f"workerpool{_POOLS[kind]}" if kind in _POOLS else kind
    task = f"{pool}-{labels.get('task_index', 0)}"
    return next(iter(job.tasks)) if len(job.tasks) == 1 else task if task in job.tasks else None


def _device(labels: Mapping[str, Any]) -> str:
    """Return what tells a replica's accelerators apart, whichever label holds it."""
    others = sorted(labels.keys() - {"task_type", "task_index", "trial_id"})
    return text("/".join(str(labels[key]) for key in others)) or "0"


def _points(series: Mapping[str, Any]) -> dict[int, float]:
    """Return percentages by their time in milliseconds."""
    return {
        to_millis(at): 100 * share
        for point in items(series.get("points"))
        if (at := moment(fields(point, "interval").get("endTime")))
        and (share := number(fields(point, "value").get("doubleValue"))) is not None
    }
