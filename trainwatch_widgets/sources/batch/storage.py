"""Find the copies that a task's `outputFiles` have left in blob storage."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from trainwatch_widgets.sources.base import RunFile
from trainwatch_widgets.sources.batch.records import Task
from trainwatch_widgets.sources.cloud.azure_sign_in import AzureSignIn
from trainwatch_widgets.sources.cloud.blobs import SCOPE, SERVICE, VERSION, checked, is_azure, list_blobs
from trainwatch_widgets.sources.cloud.connection import Connection, Reply
from trainwatch_widgets.sources.cloud.remote_file import FileFacts, RemoteFile
from trainwatch_widgets.sources.cloud.signing import BearerToken
from trainwatch_widgets.sources.replies import fields, items, link, moment

_HEADERS = {**VERSION, "Accept-Encoding": "identity"}
_VARIABLE = re.compile(r"^[$%]\{?AZ_BATCH_TASK_(WORKING_)?DIR[}%]?")
_WILDCARD = re.compile(r"[^/]*[*?\[].*")
_CLOCK_SLACK = timedelta(seconds=30)


class Upload(NamedTuple):
    """A task's files that fit `pattern` go to `container`, with `prefix` in the place of `stem`."""

    container: str
    signature: str
    pattern: str
    stem: str
    prefix: str

    def blob_of(self, path: str) -> str | None:
        pattern = self.pattern.replace("**/", "*")
        is_too_deep = "**" not in self.pattern and path.count("/") != pattern.count("/")
        fits = fnmatchcase(path, pattern) and not is_too_deep
        return self.prefix + path.removeprefix(self.stem) if fits else None


class Storage(Connection):
    """`tasks` are all of the job's. A blob that two of them upload to is taken to be neither's."""

    def __init__(self, sign_in: AzureSignIn) -> None:
        super().__init__(SERVICE, BearerToken(lambda: sign_in.fetch(SCOPE)))

    def copy(self, task: Task, path: str, tasks: Sequence[Task]) -> tuple[RemoteFile, FileFacts] | None:
        """Return the copy of one of the task's files, if it has one."""
        for upload in _uploads(task):
            if (blob := upload.blob_of(path)) and not _is_shared(upload, path, _rivals(upload, task, tasks)):
                file = self._file(upload, blob)
                if (facts := file.facts()) and _is_of(task, facts.modified):
                    return file, facts
        return None

    def files(self, site: str, task: Task, tasks: Sequence[Task]) -> Iterator[RunFile]:
        """Yield the task's files that have a copy."""
        for upload in _uploads(task):
            rivals = _rivals(upload, task, tasks)
            for blob in list_blobs(partial(self._list, upload), upload.prefix):
                path = upload.stem + blob.name.removeprefix(upload.prefix)
                is_own = upload.blob_of(path) == blob.name and not _is_shared(upload, path, rivals)
                if is_own and _is_of(task, blob.modified):
                    yield RunFile(site, path, blob.size, blob.modified)

    def _file(self, upload: Upload, blob: str) -> RemoteFile:
        def send(method: str, span: str | None) -> Reply | None:
            return self._ask(
                method, upload, f"/{quote(blob, errors='replace')}?", {"Range": span} if span else {}
            )

        return RemoteFile(send, SERVICE)

    def _list(self, upload: Upload, query: str) -> Reply | None:
        return self._ask("GET", upload, f"?{query}&", {})

    def _ask(self, method: str, upload: Upload, target: str, headers: Mapping[str, str]) -> Reply | None:
        """Try the task's own signature, and then the user's sign-in: the first often allows only writing."""
        url = upload.container + target
        headers = {**_HEADERS, **headers}
        reply = self.request_unsigned(method, url + upload.signature, headers, SERVICE)
        # Without a signature, a private container may deny that it exists.
        refused = reply.status_code in (401, 403) or (reply.status_code >= 400 and not upload.signature)
        if refused and is_azure(url):
            reply = self.request(method, url, headers)
        advice = "Ask for the Storage Blob Data Reader role on it." if refused else ""
        return checked(reply, advice, f"{SERVICE} with the task's copies")


def _uploads(task: Task) -> Iterator[Upload]:
    for output in items(task.record.get("outputFiles")):
        destination = fields(output, "destination", "container")
        container, _, signature = (link(destination.get("containerUrl")) or "").partition("?")
        given = str(output.get("filePattern")).replace("\\", "/")
        relative = _VARIABLE.sub(lambda found: "." if found[1] else "..", given)
        pattern = posixpath.normpath(posixpath.join("wd", relative))  # from the task's folder
        place = str(destination.get("path") or "")
        stem = _WILDCARD.sub("", pattern)
        if stem == pattern:
            prefix = place or posixpath.basename(pattern)
        else:
            prefix = place and f"{place.rstrip('/')}/"
        if container.startswith("https://"):
            yield Upload(container.rstrip("/"), signature, pattern, stem, prefix)


def _rivals(upload: Upload, task: Task, tasks: Sequence[Task]) -> list[Upload]:
    """Return the other tasks' uploads to the same place."""
    others = (other for one in tasks if one.id != task.id and one.has_run for other in _uploads(one))
    return [other for other in others if (other.container, other.prefix) == (upload.container, upload.prefix)]


def _is_shared(upload: Upload, path: str, rivals: Sequence[Upload]) -> bool:
    return any(rival.blob_of(path) == upload.blob_of(path) for rival in rivals)


def _is_of(task: Task, written: datetime | None) -> bool:
    """Return whether a blob was written during the task's last attempt, and so by no other run."""
    start = task.host.started
    end = moment(task.record.get("stateTransitionTime")) or task.host.ended  # which is after the upload
    return bool(start and end and written and start - _CLOCK_SLACK <= written <= end + _CLOCK_SLACK)
