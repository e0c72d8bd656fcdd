"""What the records of a job and its tasks say. Neither has a failed state, so outcomes are worked out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from trainwatch_widgets import wording
from trainwatch_widgets.model import Compute, Host, SiteState, State
from trainwatch_widgets.sources.base import MAX_SITES
from trainwatch_widgets.sources.cloud.job import Member, PlatformJob
from trainwatch_widgets.sources.listing import JobRow
from trainwatch_widgets.sources.replies import Json, fields, items, moment, number, text

STREAMS = ("stdout.txt", "stderr.txt")
ENDING = ("terminating", "completed", "deleting")  # the states of a job that starts no more tasks

_UNFINISHED = {"active": SiteState.QUEUED, "preparing": SiteState.PREPARING, "running": SiteState.RUNNING}
_WITHOUT_TASKS = {"active": State.QUEUED, **dict.fromkeys(ENDING, State.ABORTED)}
_FAILURES = {
    "MaxWallClockTimeExpiry": "It reached its time limit (MaxWallClockTimeExpiry).",
    "TaskFailed": "A task failed, and its exit conditions ended the job (TaskFailed).",
}


@dataclass(frozen=True)
class Task(Member):
    """`node` is the path of the node that it has or had, or of a broken one that keeps it waiting.

    `node_users` are the tasks that a reboot of that node would stop, or None if none is on offer.
    """

    record: Json = field(default_factory=dict, repr=False)  # it has signatures in it
    node: tuple[str, ...] = ()
    node_users: tuple[str, ...] | None = None

    @property
    def id(self) -> str:
        return str(self.record["id"])

    @property
    def has_run(self) -> bool:
        return bool(self.host.started or self.record.get("nodeInfo"))


def task_of(record: Json, job: Json) -> Task:
    run = fields(record, "executionInfo")
    state = _task_state(record, job)
    node = node_of(fields(record, "nodeInfo"))
    task_id = text(record["id"]) or "?"
    restarts = _restarts(record)
    waits_again = restarts and state is SiteState.QUEUED
    facts = {"Node": node and node_name(node), "Attempt": restarts and str(restarts + 1)}
    host = Host(
        task_id,
        task_id,  # a display name need not be unique
        state,
        text(record.get("state")),
        error=failure_in(run) if state is SiteState.FAILED else None,
        compute=Compute(pool) if (pool := text(pool_of(job))) else None,
        submitted=moment(record.get("stateTransitionTime" if waits_again else "creationTime")),
        started=None if state is SiteState.QUEUED else moment(run.get("startTime")),
        ended=(moment(run.get("endTime")) or end_of(job)) if state.final else None,
        facts={name: value for name, value in facts.items() if value},
    )
    variables = items(record.get("environmentSettings"))
    tags = {str(variable.get("name")): text(variable.get("value")) or "" for variable in variables}
    logs = [f"{record['id']}/{name}" for name in STREAMS]
    return Task(host, logs, tags, {"command": record.get("commandLine")}, record, node)


def job_of(record: Json, tasks: Sequence[Task]) -> PlatformJob:
    run = fields(record, "executionInfo")
    # While a job is being deleted, this field only tells that Batch waits for its nodes.
    refusal = None if record.get("state") == "deleting" else described(run.get("schedulingError"))
    error = refusal or _FAILURES.get(str(run.get("terminateReason")))
    state = State.FAILED if error else _job_state(record, [task.host for task in tasks])
    last_end = max(filter(None, (task.host.ended for task in tasks)), default=None)
    job_id = text(record.get("id")) or "?"
    unfinished = [task.host.id for task in tasks if not task.host.state.final]
    to_stop = f"{job_id} ({wording.listed(unfinished)})" if unfinished else job_id
    return PlatformJob(
        job_id,
        text(record.get("displayName")) or job_id,
        state,
        tasks,
        text(record.get("state")),
        error or (None if tasks else "It has no tasks."),
        submitted=moment(record.get("creationTime")),
        # The job's own start time is only when it was created.
        started=min(filter(None, (task.host.started for task in tasks)), default=None),
        ended=(last_end or end_of(record)) if state.final else None,
        facts={"Pool": pool} if (pool := text(pool_of(record))) else {},
        more_to_come=record.get("state") == "terminating",
        stoppable={} if record.get("state") in ENDING else {job_id: to_stop},
    )


def row_of(record: Json, tasks: Sequence[Task]) -> JobRow:
    job = job_of(record, tasks)
    limits = [number(fields(task.record, "constraints").get("maxTaskRetryCount")) for task in tasks]
    return job.row(
        compute=job.facts.get("Pool"),
        auto_retry=any(limits) if any(limit is not None for limit in limits) else None,
        interruptions=sum(_restarts(task.record) for task in tasks) if tasks else None,
        ask_logs=0 < len(tasks) <= MAX_SITES,
    )


def was_ended(task: Json) -> bool:
    """Return whether Batch stopped the task: with its job, on request, or at its own time limit."""
    return fields(task, "executionInfo", "failureInfo").get("code") == "TaskEnded"


def pool_of(job: Json) -> str:
    return str(fields(job, "executionInfo").get("poolId") or fields(job, "poolInfo").get("poolId") or "")


def node_of(place: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the path of the node that a record names, or an empty one."""
    pool, node = place.get("poolId"), place.get("nodeId")
    return ("pools", str(pool), "nodes", str(node)) if pool and node else ()


def node_name(node: tuple[str, ...]) -> str:
    """Return the node's id, or the start of one that is mostly a hash."""
    name = text(node[-1]) or "?"
    return name if len(name) <= 40 else name[:14]


def failure_in(run: Mapping[str, Any]) -> str | None:
    """Return why a task failed, from its `executionInfo`."""
    code = number(run.get("exitCode"))
    failure = fields(run, "failureInfo")
    if code and failure.get("code") in (None, "FailureExitCode"):  # whose message adds nothing
        return f"It exited with code {code}."
    return described(failure)


def described(error: object) -> str | None:
    """Return one of Batch's errors as its code, its message and its details."""
    told = fields(error)
    details = items(told.get("details") or told.get("values") or told.get("errorDetails"))
    more = "; ".join(f"{detail.get('name')}: {detail.get('value')}" for detail in details)
    head = ": ".join(str(told[key]) for key in ("code", "message") if told.get(key))
    return text(f"{head} ({more})" if more else head)


def _task_state(task: Json, job: Json) -> SiteState:
    run = fields(task, "executionInfo")
    # Microsoft's own programs spell this with and without a d at the end.
    by_itself = str(fields(job, "executionInfo").get("terminateReason")).startswith("AllTasksComplete")
    stopped = job.get("state") in ENDING and not by_itself
    if task.get("state") != "completed":
        state = _UNFINISHED.get(str(task.get("state")), SiteState.UNKNOWN)
        is_stopping = state is SiteState.RUNNING and job.get("state") == "terminating"
        # A task that never got its turn stays active for ever.
        return SiteState.ABORTED if stopped and state is not SiteState.UNKNOWN and not is_stopping else state
    if stopped and was_ended(task):
        return SiteState.ABORTED
    outcomes = {"success": SiteState.COMPLETED, "failure": SiteState.FAILED}
    return outcomes.get(str(run.get("result")).lower(), SiteState.UNKNOWN)


def _job_state(job: Json, hosts: Sequence[Host]) -> State:
    """Return what the tasks add up to. By default the job itself stays active after the last of them."""
    states = {host.state for host in hosts}
    if not states:
        return _WITHOUT_TASKS.get(str(job.get("state")), State.UNKNOWN)
    if SiteState.RUNNING in states or SiteState.UNREACHABLE in states:
        return State.RUNNING
    if SiteState.QUEUED in states or SiteState.PREPARING in states:
        waiting = State.PREPARING if SiteState.PREPARING in states else State.QUEUED
        return State.RUNNING if any(state.final for state in states) else waiting
    if fields(job, "executionInfo").get("terminateReason") == "JMComplete":
        states.discard(SiteState.ABORTED)  # the job's manager is done, and has no more use for them
    worst_first = (SiteState.FAILED, SiteState.UNKNOWN, SiteState.ABORTED)
    return next((State(state.value) for state in worst_first if state in states), State.COMPLETED)


def _restarts(task: Json) -> int:
    run = fields(task, "executionInfo")
    return sum(int(number(run.get(count)) or 0) for count in ("retryCount", "requeueCount"))


def end_of(job: Json) -> datetime | None:
    since = job.get("stateTransitionTime") if job.get("state") in ENDING else None
    return moment(fields(job, "executionInfo").get("endTime") or since)
