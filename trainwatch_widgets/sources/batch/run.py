"""A Batch job as a run, with its tasks as the sites."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, cast

from trainwatch_widgets import wording
from trainwatch_widgets.concurrency import DaemonPool
from trainwatch_widgets.errors import RefusedError, RunNotThereError, TrainwatchError
from trainwatch_widgets.masking import sanitize
from trainwatch_widgets.sources.base import (
    MAX_FILES,
    MAX_SITES,
    Action,
    Chunk,
    Listing,
    Log,
    Report,
    RunFile,
)
from trainwatch_widgets.sources.batch import records
from trainwatch_widgets.sources.batch.account import PLATFORM, Account
from trainwatch_widgets.sources.batch.files import Cursor, TaskFiles, gone
from trainwatch_widgets.sources.batch.pool import Pool
from trainwatch_widgets.sources.batch.records import ENDING, Task, node_name
from trainwatch_widgets.sources.batch.storage import Storage
from trainwatch_widgets.sources.cloud.connection import UnknownOutcomeError
from trainwatch_widgets.sources.cloud.job import Member, PlatformJob
from trainwatch_widgets.sources.cloud.stopping import StoppableRun, not_known
from trainwatch_widgets.sources.replies import Json

_AT_ONCE = 8


class BatchRun(StoppableRun):
    name = "AzureBatch"
    platform = PLATFORM
    every = 5.0
    gains_members = True

    def __init__(self, account: Account, storage: Storage, job_id: str) -> None:
        super().__init__(job_id, account)
        self._account = account
        self._nodes = Pool(account)
        self._files = TaskFiles(account, storage, job_id)
        self._listers = DaemonPool(_AT_ONCE)
        self._created: object = None
        self._seen: dict[str, Json] = {}  # each task's last record

    @property
    def _tasks(self) -> Mapping[str, Task]:
        return cast(Mapping[str, Task], self.sites)

    def read_job(self) -> PlatformJob:
        job = self._record()
        listed = islice(self._account.listed("jobs", self.run_id, "tasks"), MAX_SITES + 2)
        present = {str(task["id"]): task for task in listed if task.get("id")}
        if len(present) > MAX_SITES + 1:
            raise TrainwatchError(f"This job has more than {MAX_SITES} tasks, which is the limit.")
        if job.get("state") not in ENDING and any(map(records.was_ended, present.values())):
            job = self._record()  # it may have been ended just now, and then they have not failed
        # A task that is no longer listed keeps its outcome, if that was seen.
        unfinished = {key: task for key, task in self._seen.items() if task.get("state") != "completed"}
        self._seen = (
            self._seen | {key: task | {"state": "deleted"} for key, task in unfinished.items()} | present
        )
        tasks = [records.task_of(task, job) for task in self._seen.values()]
        return records.job_of(job, self._nodes.explained(job, tasks))

    def report(self, *, fresh: bool) -> Report:
        try:
            report = super().report(fresh=fresh)
        except RunNotThereError:
            self._files.job_is_deleted = True
            raise
        self._files.job_is_deleted = False
        self._files.tasks = list(self._tasks.values())
        return report

    def missing(self, member: Member) -> Mapping[str, str]:
        lost = [key.rpartition("/")[2] for key in member.logs if key in self._files.lost]
        return {"user log": gone(wording.listed(lost))} if lost else {}

    def read_log(self, member: Member, key: str, cursor: Any, limit: int) -> Chunk:
        site = next((site for site, task in self.sites.items() if key in task.logs), member.host.name)
        return self._files.read_log(site, cast(Task, member), key, cursor or Cursor(), limit)

    def peek(self, log: Log, limit: int) -> bytes:
        task = cast(Task, self.owner_of(log))
        found = task.has_run and self._files.open(task, log.key.rpartition("/")[2])
        return found[0].end(limit) if found else b""

    def files(self, site: str | None = None) -> Listing:
        most = None if site else MAX_FILES
        return self._of_all(lambda own, task: self._files.listing(own, task, most), site)

    def find(self, pattern: str, *, fresh: bool) -> Listing:
        files, gaps = self._of_all(partial(self._files.recent, fresh=fresh))
        return Listing([file for file in files if re.search(pattern, file.path)], gaps)

    def contents(self, file: RunFile, start: int = 0) -> Iterator[bytes]:
        return self._files.contents(self._task(file.site), file.path, start)

    def actions(self) -> Iterator[Action]:
        if not (stops := list(super().actions())):
            return
        yield from stops
        for site, task in self._tasks.items():
            if (users := task.node_users) is not None:
                effect = (
                    "These tasks stop, and start again from the beginning:"
                    if users
                    else "No task runs on it."
                )
                lines = [f"This reboots the node {node_name(task.node)}. {effect}"]
                lines += [f"• {user}" for user in users]
                targets = (sanitize(task.node[-1]), *users)
                yield Action("restart", self.name, "Reboot its node", "\n".join(lines), site, targets)

    def can_stop(self, job_id: str) -> bool:
        return self._record().get("state") not in ENDING

    def send_stop(self, job_id: str) -> None:
        self._account.command("jobs", self.run_id, "terminate")

    def restart(self, site: str, shown: Sequence[str] | None = None) -> str:
        task_id = self._task(site).id
        job = self.read_job()
        task = next(task for task in cast(Sequence[Task], job.members) if task.id == task_id)
        if task.node_users is None:
            raise TrainwatchError(
                f"Nothing was done, as {site} is on no node now. {task.host.compute or ''}".strip()
            )
        node = node_name(task.node)
        if shown is not None and sanitize(task.node[-1]) not in shown:
            raise TrainwatchError(f"Nothing was done, as {site} has moved to the node {node}.")
        allowed = [f"{job.id}/{task.host.id}"] if shown is None else shown
        if others := [user for user in task.node_users if user not in allowed]:
            raise TrainwatchError(
                f"{node} was not rebooted, as that would also stop {wording.listed(others)}. "
                "To reboot it all the same, confirm that in the panel's Jobs tab."
            )
        try:
            self._account.command(*task.node, "reboot", body={"nodeRebootOption": "requeue"})
        except UnknownOutcomeError as error:
            raise TrainwatchError(not_known(f"reboot {node}", error)) from None
        return f"Asked Azure Batch to reboot the node {node}. That takes a few minutes."

    def _record(self) -> Json:
        job = self._account.get("jobs", self.run_id)
        if not job.get("id"):
            raise TrainwatchError(f"{PLATFORM} sent a job with no id.")
        self._created = self._created or job.get("creationTime")
        if job.get("creationTime") not in (None, self._created):
            raise RefusedError("The job was deleted, and another one has its id now.", 404)
        return job

    def _task(self, site: str) -> Task:
        if not (task := self._tasks.get(site)):
            raise TrainwatchError(f"{site} is not a task of this Azure Batch job.")
        return task

    def _of_all(self, listing: Callable[[str, Task], Listing], only: str | None = None) -> Listing:
        chosen = {site: task for site, task in self._tasks.items() if only in (None, site)}
        asked = [self._listers.submit(partial(listing, site, task)) for site, task in chosen.items()]
        return Listing.of_all(one.result() for one in asked)
