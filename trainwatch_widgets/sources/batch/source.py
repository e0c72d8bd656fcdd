"""The `AzureBatch` source."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from trainwatch_widgets.errors import BadOptionError
from trainwatch_widgets.model import State
from trainwatch_widgets.sources.base import Check
from trainwatch_widgets.sources.batch import records
from trainwatch_widgets.sources.batch.account import SCOPE, Account
from trainwatch_widgets.sources.batch.run import BatchRun
from trainwatch_widgets.sources.batch.storage import Storage
from trainwatch_widgets.sources.cloud.azure_sign_in import AzureSignIn
from trainwatch_widgets.sources.cloud.listing import BriefRow, HostedLister
from trainwatch_widgets.sources.listing import JobRow, Lister
from trainwatch_widgets.sources.replies import Json

_ENDPOINT = re.compile(r"(?:https://)?([\w-]+(?:\.[\w-]+)+(?::\d+)?)/?")
_JOB_ID = re.compile(r"[\w:-]+")  # a schedule's jobs have a colon
_ROW_FIELDS = {"$select": "id,state,executionInfo,constraints"}


class AzureBatch:
    """Jobs on Azure Batch. A job is the run, and its tasks are the sites.

    Parameters
    ----------
    endpoint
        The account's endpoint, such as ``"https://account.westeurope.batch.azure.com"``.
    credential
        What to sign in with. By default `DefaultAzureCredential`, and then the Azure CLI.
    """

    def __init__(self, endpoint: str, *, credential: Any = None) -> None:
        if not (host := _ENDPOINT.fullmatch(str(endpoint).strip())):
            raise BadOptionError(
                f"{endpoint!r} is not a Batch account's endpoint, such as https://NAME.REGION.batch.azure.com."
            )
        self._sign_in = AzureSignIn(credential, "AzureBatch", "batch")
        self._account = Account(f"https://{host[1]}", self._sign_in)
        self._storage = Storage(self._sign_in)

    def __repr__(self) -> str:
        return f"AzureBatch({self._account.endpoint!r})"

    def _open(self, run_id: str | None) -> BatchRun:
        if run_id is None or not _JOB_ID.fullmatch(run_id):
            raise BadOptionError(
                f"{f'{run_id!r} is no id. ' if run_id else ''}Name an Azure Batch job by its id."
            )
        return BatchRun(self._account, self._storage, run_id)

    def _lister(self) -> Lister:
        return HostedLister(self._account, self._rows, self._open)

    def _checks(self, run_id: str | None) -> list[Check]:
        def sign_in() -> str:
            self._sign_in.fetch(SCOPE)
            return "got a token for Azure Batch"

        def may_list(kind: str) -> str:
            found = next(self._account.listed(kind, maxresults=1), None)
            return f"{self._account.endpoint} {'lists its' if found else 'has no'} {kind}"

        return [
            ("sign-in", sign_in),
            ("account", partial(may_list, "jobs")),
            ("pools", partial(may_list, "pools")),
        ]

    def _rows(self, _since: datetime) -> Iterator[BriefRow]:
        for job in self._account.listed("jobs"):
            if job.get("id"):
                is_active = job.get("state") != "completed"
                bare = replace(
                    records.row_of(job, []),
                    state=State.UNKNOWN,  # only its tasks tell
                    active=is_active,
                    ended=records.end_of(job),
                )
                yield BriefRow(bare, partial(self._row, job))

    def _row(self, job: Json) -> JobRow:
        """Return a job's row, which only its tasks can fill in."""
        listed = self._account.listed("jobs", str(job["id"]), "tasks", **_ROW_FIELDS)
        return records.row_of(job, [records.task_of(task, job) for task in listed if task.get("id")])
