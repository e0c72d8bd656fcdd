"""Weigh the platform's word against the logs, and say where a run stands."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from trainwatch_widgets import wording
from trainwatch_widgets.insight.events import Line
from trainwatch_widgets.insight.progress import Course
from trainwatch_widgets.logs.lines import Lines, Tally
from trainwatch_widgets.logs.store import Span
from trainwatch_widgets.model import (
    SERVER,
    Evidence,
    Rounds,
    Site,
    SiteState,
    State,
    Status,
    Task,
    site_order,
)
from trainwatch_widgets.sources.base import Report
from trainwatch_widgets.times import from_millis, to_millis

_SPAN_SLACK = 1_000  # milliseconds
_LONGEST_SUMMARY = 400


def run_state(report: Report, course: Course) -> State:
    if report.state in (State.COMPLETED, State.ABORTED) and course.failure:
        return State.FAILED  # older servers record a fatal error as either of these
    if report.state is None:
        vanished = report.process_gone or _restart(report, course)
        return State.LOST if vanished and not course.end else _logged_state(course)
    if report.state in (State.PREPARING, State.RUNNING) and _restart(report, course):
        return _logged_state(course) if course.end else State.LOST
    return report.state


def run_span(report: Report, course: Course) -> Span:
    """The time that belongs to this job in the logs that mix jobs."""
    state, opened = run_state(report, course), report.submitted or report.started
    start = to_millis(opened) if opened else course.runner_started
    if start is None:
        return Span(report.run_id)
    end = _end(report, course, state) or course.site_left or (start if state.final else None)
    return Span(report.run_id, start - _SPAN_SLACK, end and end + _SPAN_SLACK)


def judge(report: Report, course: Course, lines: Lines, ahead: Mapping[str, int], now: datetime) -> Status:
    state = run_state(report, course)
    first_line = lines.tallies.get(SERVER, Tally()).first if course.launched or course.running else None
    started = report.started or _moment(course.launched_at or first_line)
    ended = _moment(_end(report, course, state))
    until = now if state in (State.PREPARING, State.RUNNING) else ended
    summary, line = _summary(report, course, state)
    silent_minutes = (to_millis(now) - lines.last_time) // 60_000 if lines.last_time else 0
    if state is State.RUNNING and silent_minutes >= 2:
        summary += f" Nothing has been logged for {wording.duration(60 * silent_minutes)}."
    names = sorted({*report.sites, *course.latest_task, *lines.tallies}, key=site_order)
    return Status(
        run_id=report.run_id,
        name=report.name,
        state=state,
        reported_state=report.reported_state,
        source=report.source,
        summary=summary if len(summary) <= _LONGEST_SUMMARY else f"{summary[:_LONGEST_SUMMARY]}…",
        evidence=line and Evidence(lines.sites[line.log], lines.files[line.file], line.number, line.text),
        rounds=Rounds(_rounds_done(report, course, state), report.planned_rounds),
        submitted=report.submitted,
        started=started,
        ended=ended if state.final else None,
        queued=_between(report.submitted, now if state is State.QUEUED else started),
        elapsed=_between(started, until),
        sites=tuple(_site(name, state, course, lines.tallies.get(name), ahead.get(name)) for name in names),
    )


def settled(task: Task, state: State) -> Task:
    """A task that was never answered is not still running once the run is over."""
    if task.outcome is not SiteState.RUNNING or not (state.final or state is State.LOST):
        return task
    stopped = state in (State.FAILED, State.ABORTED)
    return replace(task, outcome=SiteState.ABORTED if stopped else SiteState.UNKNOWN)


def _logged_state(course: Course) -> State:
    if course.end:
        if course.failure:
            return State.FAILED
        return State.ABORTED if course.abort else State.COMPLETED if course.finished else State.UNKNOWN
    return State.RUNNING if course.running else State.PREPARING if course.launched else State.UNKNOWN


def _restart(report: Report, course: Course) -> Line | None:
    """The first start of the server since the job was last at work. Some versions resume a job."""
    alive = max(
        course.last_activity or 0,
        course.runner_started or 0,
        to_millis(report.started) if report.started else 0,
    )
    return next((line for line in course.server_starts if alive and (line.time or 0) > alive), None)


def _end(report: Report, course: Course, state: State) -> int | None:
    if state is State.LOST:
        return restart.time if (restart := _restart(report, course)) else None
    if not state.final:
        return None
    return to_millis(report.ended) if report.ended else course.end.time if course.end else None


def _rounds_done(report: Report, course: Course, state: State) -> int | None:
    if course.rounds:
        return course.rounds_done
    never_started = state is State.QUEUED or (
        report.state is not None and report.submitted and not report.started
    )
    # A workflow that gives out tasks but announces no round may have none, or name them otherwise.
    not_yet = state is State.PREPARING or ((course.launched or course.running) and not course.tasks)
    return 0 if never_started or (not_yet and state is not State.COMPLETED) else None


def _summary(report: Report, course: Course, state: State) -> tuple[str, Line | None]:
    in_round = f" in round {course.open_round.number}" if course.open_round else ""
    detail = f": {report.detail}." if report.detail else "."
    match state:
        case State.QUEUED:
            return f"The job is waiting to be scheduled{detail}", None
        case State.PREPARING:
            return "The server and the sites are starting.", None
        case State.RUNNING:
            return _running_summary(course)
        case State.COMPLETED:
            return "The run finished.", None
        case State.FAILED if course.failure:
            return course.failure.sentence, course.failure.line
        case State.FAILED:
            return f"The run failed{in_round} with {report.reported_state}{detail}", None
        case State.ABORTED:
            return f"The run was aborted{in_round}.", course.abort
        case State.LOST if report.process_gone:
            return (
                f"The simulator's process ended{in_round} without a word: it was interrupted or killed.",
                None,
            )
        case State.LOST:
            record = (
                f", though its record still says {report.reported_state}" if report.reported_state else ""
            )
            sentence = f"The server restarted{in_round} and no longer runs this job{record}. Submit it again."
            return sentence, _restart(report, course)
    return "Nothing that can be read here tells the state of the run.", None


def _running_summary(course: Course) -> tuple[str, Line | None]:
    if trouble := course.failure or next(iter(course.dead_sites.values()), None):
        return trouble.sentence, trouble.line
    if course.stopped or course.finished:
        return "The run is shutting down.", None
    busy = sorted((site for site, task in course.latest_task.items() if task.end is None), key=site_order)
    subject = f"Round {course.open_round.number}" if course.open_round else "The server"
    if busy:
        return f"{subject} is waiting for {wording.listed(busy)}.", None
    if course.open_round:
        return f"{subject} is under way.", None
    return "The server is between tasks." if course.tasks else "No task has been given out yet.", None


def _site(name: str, state: State, course: Course, tally: Tally | None, ahead: int | None) -> Site:
    return Site(
        name=name,
        role="server" if name == SERVER else "client",
        state=_site_state(name, state, course),
        last_line=_moment(tally.last) if tally else None,
        warnings=tally.warnings if tally else None,
        errors=tally.errors if tally else None,
        clock_offset=None if ahead is None else timedelta(milliseconds=ahead),
    )


def _site_state(name: str, state: State, course: Course) -> SiteState:
    task = course.latest_task.get(name)
    if state in (State.LOST, State.UNKNOWN):
        return SiteState.UNKNOWN
    if name == SERVER or state in (State.QUEUED, State.PREPARING):
        return SiteState(state.value)
    blamed = course.failure.site if course.failure else None
    if name == blamed or name in course.dead_sites or (task and task.outcome is SiteState.FAILED):
        return SiteState.FAILED
    if state is State.FAILED:
        return SiteState.ABORTED if blamed else SiteState.UNKNOWN
    if state.final:
        return SiteState(state.value)
    if task is None:
        return SiteState.IDLE if course.rounds_done else SiteState.PREPARING
    return SiteState.RUNNING if task.end is None else SiteState.IDLE


def _moment(millis: int | None) -> datetime | None:
    return None if millis is None else from_millis(millis)


def _between(start: datetime | None, end: datetime | None) -> timedelta | None:
    """A start that lies ahead means that a zone is wrong, and then the span is not known."""
    if start is None or end is None or end - start < -timedelta(minutes=1):
        return None
    return max(end - start, timedelta(0))
