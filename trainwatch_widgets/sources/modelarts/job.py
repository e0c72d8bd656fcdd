"""What a training job's record and its events say."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from trainwatch_widgets.model import Compute, Host, SiteState, State
from trainwatch_widgets.sources.cloud.job import Member, PlatformJob
from trainwatch_widgets.sources.listing import Demand, JobRow
from trainwatch_widgets.sources.replies import epoch_time, fields, items, number, text

_STATES = {
    "Creating": State.PREPARING,
    "Pending": State.QUEUED,
    "Running": State.RUNNING,
    "Terminating": State.RUNNING,
    "Completed": State.COMPLETED,
    "Failed": State.FAILED,
    "Abnormal": State.FAILED,
    "Terminated": State.ABORTED,
}
_KILLED = (137, 143)  # the exit codes of SIGKILL and SIGTERM
_TASK_IN_EVENT = re.compile(r"\[(?:Pod: \S+?-)?([A-Za-z]+-[0-9]+)\]")
_GOT_FURTHER = re.compile(
    r"\] (?:Scheduled|Pulled|Started):|(?i:training started|job is running|starts to run)"
)


class Event(NamedTuple):
    message: str
    task: str | None  # None if it is of the whole job
    is_trouble: bool


def events_in(reply: Mapping[str, Any]) -> list[Event]:
    events = []
    for event in items(reply.get("events")):
        if message := text(event.get("message")):
            named = _TASK_IN_EVENT.match(message)
            events.append(Event(message, named and named[1], event.get("level") in ("Warning", "Error")))
    return events


def troubles(events: Sequence[Event], task: str | None) -> list[str]:
    """Return the warnings and errors of a task and its job since it last got further, newest first."""
    own = (event for event in events if event.task in (None, task))
    recent = takewhile(lambda event: not _GOT_FURTHER.search(event.message), own)
    return list(dict.fromkeys(event.message for event in recent if event.is_trouble))


class TrainingJob:
    """A job's record, as the listing and the job's own route both give it."""

    def __init__(self, record: Mapping[str, Any]) -> None:
        self._metadata = fields(record, "metadata")
        self._status = status = fields(record, "status")
        self._algorithm = fields(record, "algorithm")
        self._resource = fields(record, "spec", "resource")
        self._attempts = items(status.get("running_records"))
        self._last_attempt = self._attempts[-1] if self._attempts else {}
        self.phase = text(status.get("phase"))
        detail = text(status.get("secondary_phase"))
        self.state = _STATES.get(self.phase or "", State.UNKNOWN)
        if detail == "TerminatedFailed":  # it could not be stopped, so it may still run
            self.state = State.UNKNOWN
        names = status["tasks"] if isinstance(status.get("tasks"), list) else []
        self._tasks = list(dict.fromkeys(filter(None, map(text, names))))
        self._submitter = text(self._metadata.get("user_name"))
        self.id = text(self._metadata.get("id")) or ""
        self._job = PlatformJob(
            self.id,
            text(self._metadata.get("name")) or self.id,
            self.state,
            reported_state=self.phase if detail in (None, self.phase) else f"{self.phase} ({detail})",
            submitted=epoch_time(self._metadata.get("create_time")),
            started=epoch_time(status.get("start_time")),
            ended=self._end() if self.state.final else None,
        )

    @property
    def can_be_stopped(self) -> bool:
        return not self.state.final and self.phase != "Terminating"

    def job(self, events: Sequence[Event]) -> PlatformJob:
        """Return the job with its tasks, and with what its events say of them."""
        job = self._job
        in_words = f"{job.name} ({job.id})" + (f" by {self._submitter}" if self._submitter else "")
        return replace(
            job,
            members=[Member(self._host(task, events), [task] if job.started else []) for task in self._tasks],
            error=" ".join(troubles(events, None)[:2]) or None if job.state is State.FAILED else None,
            facts=self._facts(),
            stoppable={job.id: in_words} if self.can_be_stopped else {},
            settings=self._settings(),
        )

    def row(self) -> JobRow:
        pauses = [
            start - end
            for before, after in pairwise(self._attempts)
            if (end := epoch_time(before.get("end_at"), 1000))
            and (start := epoch_time(after.get("start_at"), 1000))
        ]
        retries = _amount(fields(self._metadata, "annotations").get("fault-tolerance/job-retry-num"))
        return self._job.row(
            experiment=text(fields(self._metadata, "training_experiment_reference").get("name")),
            compute=self._compute(),
            submitter=self._submitter,
            demands=(self._demand(),),
            auto_retry=bool(retries),
            interruptions=len(self._interruptions()) if self._attempts else None,
            downtime=sum(pauses, timedelta()) if pauses and min(pauses) >= timedelta() else None,
        )

    def _host(self, task: str, events: Sequence[Event]) -> Host:
        own_troubles = troubles([event for event in events if event.task == task], task)
        state = self._task_state(task, bool(own_troubles))
        error = self._error(task, own_troubles) if state is SiteState.FAILED else None
        # How the job ended says nothing of a task that was not at fault.
        warnings = troubles(events, task) if state is SiteState.FAILED or not self.state.final else []
        message = None
        if self.state in (State.QUEUED, State.PREPARING, State.ABORTED):
            latest = (event.message for event in events if event.task in (None, task))
            message = warnings[0] if warnings else next(latest, None)
        code = self._exit_code(task)
        host = self._job.host(
            task,
            state=state,
            reported_state=self._job.reported_state if code is None else f"Exit code {code}",
            message=message,
            error=error,
            warnings=tuple(one for one in warnings if one != message and one not in (error or "")),
            compute=Compute(compute) if (compute := self._compute()) else None,
        )
        if host.started or not self._job.started:
            return host
        ends = (epoch_time(one.get("end_at"), 1000) for one in self._attempts)  # it waits to run again
        return replace(host, submitted=max(filter(None, ends), default=None))

    def _facts(self) -> dict[str, str]:
        """Return how often the job was interrupted, and the last reason, if it ever was."""
        if not (broken := self._interruptions()):
            return {}
        last = broken[-1]
        why = ": ".join(filter(None, [text(last.get("end_related_task")), text(last.get("end_reason"))]))
        return {"Interruptions": f"{len(broken)} (last: {why})" if why else str(len(broken))}

    def _settings(self) -> dict[str, object]:
        """Return what was run, and on what. Environment variables are left out, as they often hold keys."""
        algorithm = self._algorithm
        engine = fields(algorithm, "engine")
        return {
            **{name: algorithm.get(name) for name in ("command", "code_dir", "boot_file")},
            **{f"--{text(one.get('name'))}": one.get("value") for one in items(algorithm.get("parameters"))},
            "image": engine.get("image_url") or engine.get("engine_version"),
            **{name: self._resource.get(name) for name in ("flavor_id", "node_count")},
        }

    def _end(self) -> datetime | None:
        if end := epoch_time(self._last_attempt.get("end_at"), 1000):
            return end
        millis = number(self._status.get("duration"))
        start = self._status.get("start_time")
        return epoch_time(start + millis) if start and millis and epoch_time(start) else None

    def _interruptions(self) -> list[Mapping[str, Any]]:
        return [one for one in self._attempts if one.get("end_recover") or one is not self._last_attempt]

    def _compute(self) -> str | None:
        resource = self._resource
        return text(resource.get("pool_name") or resource.get("pool_id") or resource.get("flavor_id"))

    def _demand(self) -> Demand:
        """In a dedicated pool a task can be allotted less than its flavor has."""
        nodes = _amount(self._resource.get("node_count"))
        flavor = fields(self._resource, "flavor_detail", "flavor_info")
        allotted = fields(self._resource, "main_container_allocated_resources")
        cores = _amount(allotted.get("cpu_core_num")) or _amount(fields(flavor, "cpu").get("core_num"))
        if not (nodes and cores):
            return Demand(self._job.started, self._job.ended)
        gpus, npus = (_amount(fields(flavor, kind).get("unit_num")) or 0 for kind in ("gpu", "npu"))
        if cards := _amount(allotted.get("accelerator_num")):
            is_npu = npus or "ascend" in str(allotted.get("accelerator_type")).lower()
            gpus, npus = (0, cards) if is_npu else (cards, 0)
        return Demand(self._job.started, self._job.ended, nodes * cores, nodes * gpus, nodes * npus)

    def _exit(self, task: str) -> Mapping[str, Any]:
        return next((one for one in items(self._status.get("task_statuses")) if one.get("task") == task), {})

    def _exit_code(self, task: str) -> float | None:
        """Before the job has ended, a code may be that of an earlier attempt."""
        return number(self._exit(task).get("exit_code")) if self.state.final else None

    def _task_state(self, task: str, has_troubles: bool) -> SiteState:
        """A task has no phase of its own, so tasks are told apart only once their job has failed."""
        if self.state is not State.FAILED:
            return SiteState(self.state.value)
        blamed = self._last_attempt.get("end_related_task")
        code = self._exit_code(task)
        if task == blamed or self._tasks == [task]:
            return SiteState.FAILED
        if blamed in self._tasks and code in (None, *_KILLED):
            return SiteState.ABORTED
        if code is None:
            return SiteState.FAILED if has_troubles else SiteState.UNKNOWN
        return SiteState.FAILED if code else SiteState.COMPLETED

    def _error(self, task: str, own_troubles: Sequence[str]) -> str | None:
        code = self._exit_code(task)
        reason = text(self._exit(task).get("message")) or next(iter(own_troubles), None)
        if code:
            return f"{reason.rstrip('.')} (exit code {code})" if reason else f"exit code {code}"
        return reason or text(self._last_attempt.get("end_reason"))


def _amount(value: Any) -> float | None:
    """Return an amount, which may be written as text, as that of NPUs is."""
    return float(value) if re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]+)?", str(value)) else None
