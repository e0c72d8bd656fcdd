"""A platform's job and its members, as a source tells them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from trainwatch_widgets.model import Gap, Host, SiteState, State
from trainwatch_widgets.sources.listing import JobRow


@dataclass(frozen=True)
class Member:
    """One task, replica or job of a run. The keys of its `logs` are unique in the run.

    `settings` tell runs apart. They may be as the platform has them, and a "command" is split into flags.
    """

    host: Host
    logs: Sequence[str] = ()
    tags: Mapping[str, str] = field(default_factory=dict)  # which may name its role or its site
    settings: Mapping[str, object] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class PlatformJob:
    """A job as its platform tells it, with every text sanitized."""

    id: str
    name: str
    state: State
    members: Sequence[Member] = ()
    reported_state: str | None = None
    error: str | None = None
    url: str | None = None
    submitted: datetime | None = None
    started: datetime | None = None
    ended: datetime | None = None
    facts: Mapping[str, str] = field(default_factory=dict)
    gaps: Sequence[Gap] = ()
    more_to_come: bool = False  # although its state is final
    stoppable: Mapping[str, str] = field(default_factory=dict)  # the jobs under way: words for each id
    settings: Mapping[str, object] = field(default_factory=dict, repr=False)  # of all members; see `Member`
    unit: str = "task"  # what the platform calls a member

    def host(self, host_id: str, **own: Any) -> Host:
        """Return a member's host. It has the job's state and times, but for its `own` fields.

        If the job has run and waits again, the wait counts only from a `submitted` among those.
        """
        host = Host(host_id, host_id, SiteState(self.state.value), self.reported_state)
        waits_again = self.started and self.state in (State.QUEUED, State.PREPARING)
        return replace(host, **own if waits_again else self._times | own)

    def row(self, **more: Any) -> JobRow:
        """Return it as a row of the fleet, with these further fields."""
        row = JobRow(self.id, self.name, self.state, self.reported_state, active=self.state.is_under_way)
        return replace(row, **{"ask_logs": self.started is not None, **self._times, **more})

    @property
    def _times(self) -> dict[str, Any]:
        return {"submitted": self.submitted, "started": self.started, "ended": self.ended}
