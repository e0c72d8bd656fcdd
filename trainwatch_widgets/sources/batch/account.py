"""Call a Batch account: its records, its listings, and the files on its nodes."""

import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from trainwatch_widgets.errors import TrainwatchError
from trainwatch_widgets.sources.cloud.azure_sign_in import AzureSignIn
from trainwatch_widgets.sources.cloud.connection import Budget, Connection, Reply, url_of
from trainwatch_widgets.sources.cloud.paging import linked_pages
from trainwatch_widgets.sources.cloud.remote_file import RemoteFile
from trainwatch_widgets.sources.cloud.signing import BearerToken
from trainwatch_widgets.sources.replies import Json, fields, items, text

PLATFORM = "Azure Batch"
SCOPE = "https://batch.core.windows.net//.default"
NOT_THERE = (404, 409)  # the second comes while a task has no folder yet, or its node is down

_VERSION: Json = {"api-version": "2026-10-01"}
_ADVICE = {
    401: "Sign in again, to the tenant of the Batch account.",
    403: "Ask for a role on the account: Azure Batch Account Reader to watch, or Azure Batch Data "
    "Contributor to end jobs and reboot nodes too. Its firewall must also admit this machine.",
}


class Account(Connection):
    """A `path` is given as its parts, such as `("jobs", job_id, "tasks")`."""

    noise = r'\\nRequestId:[^"]*'  # it would make every error a new one

    def __init__(self, endpoint: str, sign_in: AzureSignIn) -> None:
        super().__init__(PLATFORM, BearerToken(lambda: sign_in.fetch(SCOPE)), Budget(500, 50))
        self.endpoint = endpoint

    def get(self, *path: str) -> Json:
        return self.call(url_of(self.endpoint, *path), "GET", None, **_VERSION)

    def listed(self, *path: str, **query: Any) -> Iterator[Json]:
        return linked_pages(self, url_of(self.endpoint, *path), **_VERSION, **query)

    def command(self, *path: str, body: Json | None = None) -> None:
        """Send a POST, once."""
        url = url_of(self.endpoint, *path)
        headers = {"Content-Type": "application/json; odata=minimalmetadata"}
        self.check(self.request("POST", url, headers, body=body, query=_VERSION), url)

    def file(self, *path: str) -> RemoteFile:
        """Return a file on a node, for one use: its size is asked for only once."""
        url = url_of(self.endpoint, *path)

        def send(method: str, span: str | None) -> Reply | None:
            headers = {"Accept-Encoding": "identity", **({"ocp-range": span} if span else {})}
            reply = self.request(method, url, headers, query=_VERSION)
            if reply.status_code in NOT_THERE:
                return None
            if reply.status_code != 416:
                self.check(reply, url)
            return _as_partial(reply, span) if span and reply.status_code == 200 else reply

        head = cache(lambda: send("HEAD", None))
        return RemoteFile(lambda method, span: send(method, span) if span else head(), PLATFORM)

    def parsed(self, reply: Reply, url: str) -> Json:
        if not (record := super().parsed(reply, url)):  # or it would pass for a list with nothing in it
            raise TrainwatchError(f"{PLATFORM} sent an empty reply.")
        return record

    def advice(self, reply: Reply, reason: str, url: str) -> str:
        return " ".join(filter(None, [_cause_in(reply.content), _ADVICE.get(reply.status_code)]))


def _cause_in(error: bytes) -> str | None:
    """Return the Reason among an error's values. Its message often says only that something is invalid."""
    try:
        values = items(fields(json.loads(error)).get("values"))
    except ValueError:
        return None
    cause = next((text(one.get("value")) for one in values if one.get("key") == "Reason"), None)
    return cause and f"{cause.rstrip('.')}."


def _as_partial(reply: Reply, span: str) -> Reply:
    """Return the reply as HTTP would have it. Batch answers a range with 200 and no Content-Range."""
    first, last = map(int, span.removeprefix("bytes=").split("-"))
    if len(reply.content) > last - first + 1:  # the range was ignored
        return reply
    return reply._replace(status_code=206, headers={"Content-Range": f"bytes {first}-{last}/*"})
