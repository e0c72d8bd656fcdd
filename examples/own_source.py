"""A whole source for a made-up cluster with an HTTP API: state, live logs, stop, the fleet and the doctor.

    JobPanel("7", source=Cluster("https://cluster.example.org", token))

The API has `GET /jobs?page=`, `GET /jobs/ID`, `GET /jobs/ID/logs/TASK` with ranges, and `POST /jobs/ID/stop`.
"""

import math
from collections.abc import Iterator
from typing import Any

from trainwatch_widgets.model import Host, SiteState, State
from trainwatch_widgets.sources.base import Check, Chunk, Log, Start
from trainwatch_widgets.sources.cloud.connection import Connection, Reply, url_of
from trainwatch_widgets.sources.cloud.job import Member, PlatformJob
from trainwatch_widgets.sources.cloud.listing import HostedLister
from trainwatch_widgets.sources.cloud.paging import token_pages
from trainwatch_widgets.sources.cloud.remote_file import Position, RemoteFile
from trainwatch_widgets.sources.cloud.signing import BearerToken
from trainwatch_widgets.sources.cloud.stopping import StoppableRun
from trainwatch_widgets.sources.listing import JobRow
from trainwatch_widgets.sources.replies import Json, items, moment, text

STATES = {"waiting": State.QUEUED, "running": State.RUNNING, "done": State.COMPLETED, "error": State.FAILED}


class Cluster:
    def __init__(self, url: str, token: str) -> None:
        self._jobs_url = f"{url}/jobs"
        self._connection = Connection("Cluster", BearerToken(lambda: (token, math.inf)))

    def _open(self, run_id: str) -> "ClusterRun":
        return ClusterRun(run_id, self._connection, url_of(self._jobs_url, run_id))

    def _lister(self) -> HostedLister:
        return HostedLister(self._connection, lambda since: self._rows(), self._open)

    def _checks(self, run_id: str | None) -> Iterator[Check]:
        yield "cluster", lambda: f"{len(list(self._rows()))} jobs are listed"

    def _rows(self) -> Iterator[JobRow]:
        records = token_pages(
            lambda page: self._connection.call(self._jobs_url, page=page), "jobs", "next_page"
        )
        return (parse_job(record).row() for record in records)


class ClusterRun(StoppableRun):
    name = platform = "Cluster"

    def __init__(self, run_id: str, connection: Connection, url: str) -> None:
        super().__init__(run_id, connection)
        self._url = url

    def read_job(self) -> PlatformJob:
        return parse_job(self.connection.call(self._url))

    def read_log(self, member: Member, key: str, cursor: Any, limit: int) -> Chunk:
        position = cursor or Position()
        if (part := self._log(key).read(position, limit)) is None:
            return Chunk(b"", cursor)
        if part.data is None:  # the task has started again
            return Chunk(b"", None, remaining=1)
        start = Start.CONTINUES if position.offset else Start.NEXT_FILE
        after = position.after(part.data)
        return Chunk(part.data, after, start, (f"{key}.log",), remaining=part.size - after.offset)

    def peek(self, log: Log, limit: int) -> bytes:
        return self._log(log.key).end(limit)

    def can_stop(self, job_id: str) -> bool:
        return not self.read_job().state.final

    def send_stop(self, job_id: str) -> None:
        self.connection.call(f"{self._url}/stop", "POST")

    def _log(self, task: str) -> RemoteFile:
        url = url_of(self._url, "logs", task)

        def send(method: str, span: str | None) -> Reply | None:
            reply = self.connection.request(method, url, {"Range": span} if span else {})
            if reply.status_code not in (404, 416):
                self.connection.check(reply, url)
            return None if reply.status_code == 404 else reply

        return RemoteFile(send, self.platform)


def parse_job(record: Json) -> PlatformJob:
    job_id = text(record.get("id")) or ""
    state = STATES.get(str(record.get("state")), State.UNKNOWN)
    tasks = [text(task.get("name")) or "" for task in items(record.get("tasks"))]
    return PlatformJob(
        job_id,
        text(record.get("name")) or job_id,
        state,
        [Member(Host(task, task, SiteState(state.value)), logs=[task]) for task in tasks],
        submitted=moment(record.get("created")),
        ended=moment(record.get("ended")),
        stoppable={} if state.final else {job_id: f"job {job_id}"},
    )
