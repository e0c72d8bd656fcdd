"""Read an MLflow server over HTTP, with short timeouts and only the new points.

MLflow has no "since". Its page token is an offset, though, so we ask for the last point we hold
and all after it. If that point is not the one we hold, a late one has shifted the order, and the
series is read again.
"""

import base64
import json
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import requests

from trainwatch_widgets.errors import TrainwatchError
from trainwatch_widgets.metrics.base import Points, RunQuery, TrackedRun, Update, points, tagged_run

_TIMEOUTS = (3, 8)  # seconds to connect, and between two bytes of the reply
_POINTS_AT_ONCE = 25_000
# A run's summary shows the point with the highest step, so it hides new points at lower steps.
# Each poll therefore also looks at this many of a run's series that seem unchanged, in turn.
_SPOT_CHECKS = 4


class _RefusedError(TrainwatchError):
    """The server is well, but does not take this request."""


class RestReader:
    def __init__(self, url: str, session: requests.Session, *, sign_in_hint: str = "") -> None:
        self._url, self._session, self._sign_in_hint = url.rstrip("/"), session, sign_in_hint
        self._summaries: dict[str, dict[str, Any]] = {}
        self._read: dict[tuple[str, str], tuple[int, bytes]] = {}
        self._summary_when_read: dict[tuple[str, str], Any] = {}
        self._turns: dict[str, deque[str]] = {}

    def runs(self, query: RunQuery) -> Sequence[TrackedRun]:
        listed = self._pages("experiments/search", "experiments", {"max_results": 1000})
        experiments = {item["experiment_id"]: item.get("name", "") for item in listed}
        if not experiments:
            return []
        search = {"experiment_ids": list(experiments), "filter": query.as_filter(), "max_results": 1000}
        runs = []
        for found in self._pages("runs/search", "runs", search):
            info, data = found["info"], found.get("data", {})
            tags = {tag["key"]: tag.get("value", "") for tag in data.get("tags", [])}
            runs.append(tagged_run(info, tags, experiments.get(info.get("experiment_id"), "")))
            self._summaries[info["run_id"]] = {point["key"]: point for point in data.get("metrics", [])}
        return runs

    def keys(self, run_id: str) -> Sequence[str]:
        return list(self._summaries[run_id])

    def updates(self, run_id: str, wanted: Callable[[str], bool], *, thorough: bool) -> Iterator[Update]:
        summary, turns = self._summaries[run_id], self._turns.setdefault(run_id, deque())
        if not turns:
            turns.extend(summary)
        spot_checks = {turns.popleft() for _ in range(min(_SPOT_CHECKS, len(turns)))}
        for key, latest in summary.items():
            changed = latest != self._summary_when_read.get((run_id, key))
            if (thorough or changed or key in spot_checks) and wanted(key):
                yield self._read_on(run_id, key)
                self._summary_when_read[run_id, key] = latest

    def close(self) -> None:
        self._session.close()

    def _read_on(self, run_id: str, key: str) -> Update:
        count, last = self._read.get((run_id, key), (0, b""))
        try:
            tail = self._history(run_id, key, count - 1) if count else points([])
        except _RefusedError:  # a server whose tokens are not offsets
            tail = points([])
        if count and tail[:1].tobytes() == last:
            self._read[run_id, key] = (count + len(tail) - 1, tail[-1:].tobytes())
            return Update(key, tail[1:])
        whole = self._history(run_id, key, 0)
        self._read[run_id, key] = (len(whole), whole[-1:].tobytes())
        return Update(key, whole, replace=True)

    def _history(self, run_id: str, key: str, offset: int) -> Points:
        request: dict[str, Any] = {"run_id": run_id, "metric_key": key, "max_results": _POINTS_AT_ONCE}
        if offset:
            request["page_token"] = base64.b64encode(json.dumps({"offset": offset}).encode()).decode()
        history = self._pages("metrics/get-history", "metrics", request)
        return points(
            [(int(p.get("timestamp", 0)), int(p.get("step", 0)), float(p.get("value", 0))) for p in history]
        )

    def _pages(self, route: str, field: str, request: dict[str, Any]) -> Iterator[dict[str, Any]]:
        while True:
            reply = self._call(route, request)
            yield from reply.get(field, [])
            token = reply.get("next_page_token")
            if not token or token == request.get("page_token"):
                return
            request = {**request, "page_token": token}

    def _call(self, route: str, request: dict[str, Any]) -> dict[str, Any]:
        searching, server = route.endswith("search"), f"the MLflow server at {self._url}"
        try:
            reply = self._session.request(
                "POST" if searching else "GET",
                f"{self._url}/api/2.0/mlflow/{route}",
                json=request if searching else None,
                params=None if searching else request,
                timeout=_TIMEOUTS,
                allow_redirects=False,  # requests would add ~/.netrc's password for the new host
            )
        except requests.Timeout:
            raise TrainwatchError(f"{server} does not answer.") from None
        except requests.exceptions.SSLError:
            raise TrainwatchError(f"{server} has a certificate that this machine does not trust.") from None
        except requests.RequestException:
            raise TrainwatchError(f"{server} cannot be reached.") from None
        answered = f"{server} answered {reply.status_code} {reply.reason}"
        if reply.status_code in (401, 403):
            raise TrainwatchError(f"{answered}. {self._sign_in_hint}".strip())
        if reply.is_redirect:
            raise TrainwatchError(
                f"{answered} to {reply.headers['Location']}. Pass its address as tracking_uri."
            )
        if not reply.ok:
            raise (_RefusedError if reply.status_code == 400 else TrainwatchError)(f"{answered}.")
        try:
            return dict(reply.json())
        except (ValueError, TypeError):
            raise TrainwatchError(f"{self._url} does not answer like an MLflow server.") from None
