"""A platform's job as a run. A source supplies the job's record and its logs."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

from trainwatch_widgets.concurrency import DaemonPool
from trainwatch_widgets.errors import RefusedError, RunNotThereError, TrainwatchError, explain
from trainwatch_widgets.model import SERVER, Gap, SiteState, State
from trainwatch_widgets.sources import roles
from trainwatch_widgets.sources.base import (
    STAMPS,
    Action,
    Chunk,
    Hosting,
    Log,
    Report,
    Run,
    SiteSettings,
    check_site_count,
)
from trainwatch_widgets.sources.cached_reply import CachedReply, current
from trainwatch_widgets.sources.cloud.connection import Connection
from trainwatch_widgets.sources.cloud.job import Member, PlatformJob
from trainwatch_widgets.sources.settings import of_record
from trainwatch_widgets.times import EPOCH, UTC


class HostedRun(Run):
    """Asks for the job now and then, keeps it through an outage, and gives each member its NVFlare name.

    `sites` and `job` are as of the last report.
    """

    platform: str
    every = 3.0  # seconds between two polls of the job
    logs_kept: timedelta | None = None  # how long the platform usually keeps a line
    logs_lag = timedelta(0)  # how long lines are awaited after the job's end
    owns_connection = True
    gains_members = False  # then a lone one is not called the server, as its name would change later

    def __init__(self, run_id: str, connection: Connection) -> None:
        self.run_id = run_id
        self.connection = connection
        self.sites: Mapping[str, Member] = {}
        self.job: PlatformJob | None = None
        self._reply = CachedReply(self.read_job)
        self._pool = DaemonPool(1)
        self._owners: dict[str, Member] = {}  # by the key of a log
        self._writers = roles.LogWriters()
        self._seen_live = EPOCH

    @abstractmethod
    def read_job(self) -> PlatformJob:
        """Ask the platform. A `RefusedError` with status 404 means that there is no such job."""

    @abstractmethod
    def read_log(self, member: Member, key: str, cursor: Any, limit: int) -> Chunk:
        """See `Run.read`."""

    def missing(self, member: Member) -> Mapping[str, str]:
        """Return why a part of a member's logs could not be had, by what a gap calls that part."""
        return {}

    def has_been_over(self, duration: timedelta) -> bool:
        """Return whether the job ended that long ago. A record's own end can precede its last lines."""
        if not (self.job and self.job.state.final):
            return False
        return abs(self.connection.now() - max(self._seen_live, self.job.ended or EPOCH)) >= duration

    def actions(self) -> Iterable[Action]:
        return ()

    def report(self, *, fresh: bool) -> Report:
        settled = self.job and self.job.state.final and not (self.job.more_to_come or self._reply.error)
        job = current(self._reply, self._pool, self.every * (10 if settled else 1), fresh=fresh)
        if isinstance(error := self._reply.error, RefusedError) and error.status == 404:
            if job is None:
                raise TrainwatchError(f"{self.platform} has no job {self.run_id!r}. {explain(error)}")
            raise RunNotThereError(f"{self.platform} no longer has the job {job.name}.")
        if job is None:
            raise error or TrainwatchError(f"{self.platform} does not answer.")
        check_site_count(len(job.members) - 1)
        parts = self._assign_sites(job.members)
        self.job = job
        if not job.state.final:
            self._seen_live = self.connection.now()
        self.sites = {part.site: member for part, member in zip(parts, job.members, strict=True)}
        self._owners.update({key: member for member in job.members for key in member.logs})
        trouble = self._reply.trouble(self.platform)
        gaps = [Gap(None, "job status", trouble)] if trouble else []
        if self.logs_kept and job.started and self.connection.now() - job.started > self.logs_kept:
            why = f"{self.platform} usually keeps them for {self.logs_kept.days} days, so some may be gone."
            gaps.append(Gap(None, "earlier logs", why))
        gaps += job.gaps
        for site, member in self.sites.items():
            gaps += [Gap(site, what, why) for what, why in self.missing(member).items()]
        awaits_lines = job.state.final and not self.has_been_over(self.logs_lag)
        return Report(
            job.id,
            job.name,
            self.platform,
            usual_zone=UTC,
            sites=tuple(self.sites),
            hosting=self._hosting(job, parts),
            logs=tuple(Log(site, key) for site, member in self.sites.items() for key in member.logs),
            remote=True,
            more_to_come=job.more_to_come or awaits_lines or bool(trouble),
            actions=tuple(self.actions()),
            gaps=tuple(gaps),
        )

    def read(self, log: Log, cursor: Any, limit: int) -> Chunk:
        member = self.owner_of(log)
        missing = self.missing(member)
        chunk = self.read_log(member, log.key, cursor, limit)
        if self._writers.learn(member.host.id, log.key, chunk.data):
            return Chunk(b"", cursor, remaining=1)  # it is read again under its site's name
        is_news = self.missing(member) != missing  # which only another report can tell
        return replace(chunk, remaining=chunk.remaining or int(is_news))

    def run_settings(self) -> SiteSettings:
        given = [(SERVER, self.job.settings)] if self.job else []
        given += [(site, member.settings) for site, member in self.sites.items()]
        return [(site, of_record(settings)) for site, settings in given]

    def close(self) -> None:
        if self.owns_connection:
            self.connection.close()

    def owner_of(self, log: Log) -> Member:
        return self._owners[log.key]

    def _assign_sites(self, members: Sequence[Member]) -> list[roles.SiteRole]:
        hints = [
            roles.RoleHints(
                member.host.id,
                member.host.name,
                tags=member.tags,
                writer=self._writers.names.get(member.host.id),
                given_up=member.host.state in (SiteState.FAILED, SiteState.ABORTED),
            )
            for member in members
        ]
        return roles.assign(hints, alone=len(members) == 1 and not self.gains_members)

    def _hosting(self, job: PlatformJob, parts: Sequence[roles.SiteRole]) -> Hosting:
        hosts = {site: member.host for site, member in self.sites.items()}
        server = hosts.get(SERVER)
        was_cancelled = server and server.state is SiteState.ABORTED and job.stoppable
        left = tuple(site for site, host in hosts.items() if was_cancelled and not host.state.final)
        # A job runs as soon as any member does, also while its server waits for a machine or is dead.
        stalls = server and server.state in (SiteState.QUEUED, SiteState.PREPARING, SiteState.FAILED)
        server_decides = left or (stalls and job.state is State.RUNNING)
        return Hosting(
            self.platform,
            State(server.state.value) if server and server_decides else job.state,
            hosts,
            others=frozenset(part.site for part in parts if part.role == roles.OTHER),
            replaced=frozenset(part.site for part in parts if part.replaced),
            reported_state=job.reported_state,
            error=job.error,
            url=job.url,
            submitted=job.submitted,
            started=job.started,
            ended=job.ended,
            unit=job.unit,
            facts=job.facts,
            stamp=STAMPS.get(self.platform),
            left_running=left,
        )
