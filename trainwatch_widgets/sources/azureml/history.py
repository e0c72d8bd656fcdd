"""List a workspace's jobs from Run History. Only that knows those which SDK v1 submitted."""

import math
import threading
import time
from collections.abc import Iterator
from datetime import datetime, timedelta

from trainwatch_widgets.errors import PartialError, RefusedError
from trainwatch_widgets.sources.azureml.record import Record, read_record
from trainwatch_widgets.sources.cloud.connection import Connection, url_of
from trainwatch_widgets.sources.cloud.paging import token_pages
from trainwatch_widgets.sources.replies import Json, text

EVERY_SECONDS = 60.0
_PAGE = 500
_MOST_PAGES = 20
_OVERLAP = timedelta(minutes=10)  # a run shows in a query a little after it was made


class HistoryJobs:
    """Thread-safe. It takes a request for each experiment, so it asks seldom, and only for what is new."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._found: dict[str, tuple[Record, str | None]] = {}
        self._newest: dict[str, datetime] = {}  # by the experiment's name
        self._refused: str | None = None
        self._cut_short: str | None = None
        self._read_at: dict[frozenset[str] | None, float] = {}
        self._lock = threading.Lock()

    def listed(
        self, url: str, experiments: frozenset[str] | None = None
    ) -> Iterator[tuple[Record, str | None]]:
        """Yield each job with its experiment's name, and then raise if some are missing.

        `url` is Run History's. A job's record is that of its first minutes. With `experiments`,
        only those are asked for new jobs.
        """
        with self._lock:
            if time.monotonic() - self._read_at.get(experiments, -math.inf) >= EVERY_SECONDS:
                self._read(url, experiments)
                self._read_at[experiments] = time.monotonic()
            found = list(self._found.values())
            trouble = self._refused or self._cut_short
        yield from found
        if trouble:
            raise PartialError(trouble)

    def _read(self, url: str, experiments: frozenset[str] | None) -> None:
        refused = None
        every_name = (str(one.get("name")) for one in self._query(f"{url}/experiments:query", {}))
        for name in every_name if experiments is None else experiments:
            try:
                self._read_experiment(f"{url_of(url, 'experiments', name)}/runs:query", name)
            except RefusedError as error:
                if error.status != 404:  # it has just been deleted
                    refused = refused or f"the experiment {text(name)} cannot be listed. {error}"
        self._refused = refused

    def _read_experiment(self, route: str, name: str) -> None:
        since = self._newest.get(name)
        newer = f" and (CreatedUtc ge {since - _OVERLAP:%Y-%m-%dT%H:%M:%SZ})" if since else ""
        times = [since]
        for request in ({"filter": f"(ParentRunId eq null){newer}", "orderby": "CreatedUtc desc"}, {}):
            try:
                for record in map(read_record, self._query(route, request)):
                    times.append(record.submitted)
                    # A run with no compute is only MLflow's, as those of NVFlare's receiver are.
                    if not record.root and (record.compute or record.is_parent):
                        self._found[record.id] = record, text(name)
            except PartialError as error:
                self._cut_short = f"in the experiment {text(name)}, {error}"
            except RefusedError as error:
                if error.status != 400 or not request:
                    raise
                continue
            break
        if newest := max(filter(None, times), default=None):
            self._newest[name] = newest

    def _query(self, url: str, request: Json) -> Iterator[Json]:
        def ask(token: object) -> Json:
            return self._connection.search(url, {**request, "top": _PAGE, "continuationToken": token})

        return token_pages(ask, "value", "continuationToken", _MOST_PAGES)
