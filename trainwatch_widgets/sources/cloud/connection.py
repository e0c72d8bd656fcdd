"""Call a service over HTTPS: short timeouts, one retry, patience when throttled, and no secret in errors."""

import json
import math
import re
import threading
import time
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlsplit

from trainwatch_widgets import debug, wording
from trainwatch_widgets.errors import RefusedError, TrainwatchError
from trainwatch_widgets.masking import MASK, sanitize
from trainwatch_widgets.sources.cloud.signing import Signer
from trainwatch_widgets.sources.replies import Json, http_date
from trainwatch_widgets.times import UTC

if TYPE_CHECKING:
    from requests import PreparedRequest, Session

CONNECT_SECONDS = 4
SILENCE_SECONDS = 10
_SHORT_WAIT_SECONDS = 2  # a Retry-After up to this is sat out, and a longer one reported
_DEFAULT_WAIT_SECONDS = 5
_LONGEST_WAIT_SECONDS = 3600


class Reply(NamedTuple):
    status_code: int
    reason: str
    headers: Mapping[str, str]  # in any letter case
    content: bytes
    sent_status: int | None = None  # the service's own, where `status_code` is what it meant


class UnknownOutcomeError(TrainwatchError):
    """The request failed in a way that leaves open whether the service has carried it out."""


class DroppedError(UnknownOutcomeError):
    """Often only a kept-alive connection that the other end has closed."""


class Budget:
    """A token bucket for requests. Past its `reserve`, there is room for those that could wait."""

    def __init__(self, size: float, per_second: float, reserve: float = 0) -> None:
        self._size = size
        self._per_second = per_second
        self._reserve = reserve
        self._left = size
        self._at = time.monotonic()
        self._lock = threading.Lock()

    def left(self) -> int:
        return int(self._spend(0))

    @property
    def spare(self) -> bool:
        return self.left() > self._reserve

    def take(self) -> None:
        time.sleep(max(0, -self._spend(1) / self._per_second))

    def _spend(self, count: int) -> float:
        with self._lock:
            now = time.monotonic()
            self._left = min(self._size, self._left + (now - self._at) * self._per_second) - count
            self._at = now
            return self._left


class Connection:
    """Thread-safe. The vendors' own clients are not used: they wait for minutes, and through any Retry-After.

    `service` begins the sentences of errors. A subclass gives its own `advice` on a refusal.
    """

    headers: Mapping[str, str] = {}  # of every signed request
    statuses: Mapping[str, int] = {}  # what an error means, by a pattern in it, if its status does not tell
    noise: str | None = None  # a pattern for what is cut from an error, such as an echo of the request
    allowed_skew: timedelta | None = None  # of this machine's clock, where a signature holds the time

    def __init__(self, service: str, signer: Signer, budget: Budget | None = None) -> None:
        self.service = service
        self.budget = budget or Budget(200, 20)
        self._signer = signer
        self.others: list[Connection] = []  # to the platform's other services, and closed with this one
        self._not_before: dict[str, float] = {}  # for each host that has sent a Retry-After
        self.clock_ahead = 0.0  # the seconds by which the service's clock is, as of its last reply

    def now(self) -> datetime:
        """Return the service's time. What counts as late must not depend on this machine's clock."""
        return datetime.fromtimestamp(time.time() + self.clock_ahead, UTC)

    def call(self, url: str, method: str = "GET", body: Json | None = None, **query: object) -> Json:
        """Ask as the user, and return the reply's JSON. A POST is never sent twice."""
        return self.parsed(self.request(method, url, body=body, query=query), url)

    def search(self, url: str, body: Json, **query: object) -> Json:
        """Like `call`, for a POST that only reads and so may be sent again."""
        return self.parsed(self.request("POST", url, body=body, query=query, only_reads=True), url)

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str] | None = None,
        *,
        body: Json | None = None,
        query: Mapping[str, object] | None = None,
        only_reads: bool = False,
    ) -> Reply:
        """Ask as the user. Returns any reply but a 429 or 5xx, for which it raises."""
        self._check_is_encrypted(url)
        refused = None
        while True:
            request = _prepared(method, url, {**self.headers, **(headers or {})}, body, query)
            self._signer.sign(request, refused)
            self.budget.take()
            reply = self._send(request, self.service, only_reads=only_reads)
            # After a 401 nothing was carried out, so even a POST may be sent again.
            if reply.status_code != 401 or refused is not None:
                return reply
            refused = request

    def request_unsigned(self, method: str, url: str, headers: Mapping[str, str], service: str) -> Reply:
        """Like `request`, for a URL that is public or has a signature of its own."""
        return self._send(_prepared(method, url, headers), service)

    def parsed(self, reply: Reply, url: str) -> Json:
        self.check(reply, url)
        try:
            return dict(json.loads(reply.content) or {}) if reply.content else {}
        except (ValueError, TypeError):
            raise UnknownOutcomeError(
                f"{urlsplit(url).hostname} does not answer like {self.service}."
            ) from None

    def check(self, reply: Reply, url: str) -> None:
        """Raise `RefusedError` unless the request succeeded."""
        if reply.status_code >= 300:
            said = reason_in(reply.content)
            advice = self._clock_advice(reply) or self.advice(reply, said, url)
            sentences = [f"{self.service} answered {_status(reply)}.", said, advice]
            raise RefusedError(" ".join(filter(None, sentences)), reply.status_code)

    def advice(self, reply: Reply, reason: str, url: str) -> str:
        """Return what the user can do about a refusal, or nothing."""
        return ""

    def secrets(self) -> Iterable[str | None]:
        """Return what must be masked if an error quotes it."""
        return ()

    def close(self) -> None:
        """Drop idle connections. Later calls open new ones."""
        self._session.close()
        for other in self.others:
            other.close()

    def _clock_advice(self, reply: Reply) -> str:
        off = abs(self.clock_ahead)
        if not (reply.status_code == 401 and self.allowed_skew and off > self.allowed_skew.total_seconds()):
            return ""
        side = "behind" if self.clock_ahead > 0 else "ahead"
        return f"This machine's clock is about {wording.roughly(off)} {side}. Set it right."

    def _as_meant(self, error: Reply) -> Reply:
        """Return an error with the status that it means, and without noise and secrets."""
        content = re.sub(self.noise.encode(), b"", error.content) if self.noise else error.content
        for secret in filter(None, self.secrets()):
            content = content.replace(secret.encode(), MASK.encode())
        meant = (status for pattern, status in self.statuses.items() if re.search(pattern.encode(), content))
        sent = error.status_code
        return error._replace(status_code=next(meant, sent), content=content, sent_status=sent)

    def _check_is_encrypted(self, url: str) -> None:
        if not url.lower().startswith("https://"):
            raise TrainwatchError(f"{sanitize(url)} is not encrypted, so it gets no token.")

    def _send(self, request: "PreparedRequest", service: str, *, only_reads: bool = False) -> Reply:
        host = urlsplit(request.url or "").netloc
        may_retry = only_reads or request.method in ("GET", "HEAD")
        while True:
            wait = self._not_before.get(host, 0) - time.monotonic()
            if wait > _SHORT_WAIT_SECONDS:
                raise _throttled(service, wait)
            time.sleep(max(0, wait))
            try:
                reply = self._send_once(request, service)
            except DroppedError:
                if not may_retry:
                    raise
            else:
                if reply.status_code == 429 or (reply.status_code >= 500 and "Retry-After" in reply.headers):
                    wait = _retry_after(reply.headers.get("Retry-After"))
                    self._not_before[host] = max(self._not_before.get(host, 0), time.monotonic() + wait)
                    if not may_retry:
                        throttled = _throttled(service, wait)
                        raise throttled if reply.status_code == 429 else UnknownOutcomeError(str(throttled))
                elif reply.status_code < 500:
                    return reply
                elif not may_retry:
                    said = reason_in(reply.content)
                    sentences = [f"{service} answered {_status(reply)}.", said, self.advice(reply, said, "")]
                    raise UnknownOutcomeError(" ".join(filter(None, sentences)))
            may_retry = False

    def _send_once(self, request: "PreparedRequest", service: str) -> Reply:
        method = request.method or ""
        url = request.url or ""
        began = time.monotonic()
        try:
            with debug.library_call():
                reply = self._transmit(request)
        except OSError as error:
            # Raised outside the handler: the library's error quotes the URL, signature and all.
            fault = self._fault(error, f"{service} at {urlsplit(url).hostname}")
        else:
            debug.log_request(method, url, reply.status_code, len(reply.content), began)
            if date := http_date(reply.headers.get("Date")):
                self.clock_ahead = date.timestamp() - time.time()
            return self._as_meant(reply) if reply.status_code >= 300 else reply
        debug.log_request(method, url, f"failed ({fault})", 0, began)
        raise fault

    def _transmit(self, request: "PreparedRequest") -> Reply:
        """Return the reply, or raise an `OSError`."""
        environment = self._session.merge_environment_settings(request.url, {}, None, None, None)
        timeout = CONNECT_SECONDS, SILENCE_SECONDS
        reply = self._session.send(request, timeout=timeout, allow_redirects=False, **environment)
        return Reply(reply.status_code, reply.reason, reply.headers, reply.content)

    def _fault(self, error: OSError, server: str) -> TrainwatchError:
        message = re.sub(r"url: \S+|https?://\S+|host='[^']*'", "", f"{type(error).__name__} {error}".lower())
        if "certificate" in message:
            return TrainwatchError(
                f"{server} has a certificate that is not trusted here. "
                "Name your CA's file in REQUESTS_CA_BUNDLE."
            )
        unsent = re.search("connecttimeout|connect timeout|newconnection|establish a new|resol", message)
        fault = TrainwatchError if unsent else UnknownOutcomeError
        if "timed out" in message:
            return fault(f"{server} does not answer.")
        if "proxy" in message:
            return fault(f"{server} cannot be reached through the proxy.")
        if any(words in message for words in ("aborted", "incomplete", "broken", "reset", "eof")):
            return DroppedError(f"{server} dropped the connection.")
        return fault(f"{server} cannot be reached.")

    @cached_property
    def _session(self) -> "Session":
        import requests  # not at the top, as it is slow to load and most runs are on disk

        session = requests.Session()
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=32))
        return session


def url_of(base: str, *parts: str) -> str:
    """Return the URL of a path below `base`. A slash in one of its parts stays within that part."""
    return "/".join([base, *(quote(part, safe="", errors="replace") for part in parts)])


def reason_in(content: bytes) -> str:
    """Return the sentence in a service's error, in any of the usual shapes, or nothing."""
    try:
        found: Any = json.loads(content, object_pairs_hook=lambda pairs: {key.lower(): v for key, v in pairs})
    except ValueError:
        return ""
    while isinstance(found, dict):
        found = next(
            (found[key] for key in ("message", "error_msg", "error", "value") if found.get(key)), None
        )
    words = " ".join(sanitize(found).split()) if isinstance(found, str) else ""
    return f"{words[:400].rstrip('.')}." if words else ""


def _prepared(
    method: str,
    url: str,
    headers: Mapping[str, str] | None,
    body: Json | None = None,
    query: Mapping[str, Any] | None = None,
) -> "PreparedRequest":
    """Not by a session, which would put a password from ~/.netrc in the token's place."""
    import requests

    try:
        usual = {"Accept-Encoding": "gzip", **(headers or {})}
        return requests.Request(method, url, usual, json=body, params=query).prepare()
    except (requests.RequestException, ValueError):
        raise TrainwatchError(f"{sanitize(url)} is not an address that can be called.") from None


def _status(reply: Reply) -> str:
    return sanitize(f"{reply.sent_status or reply.status_code} {reply.reason or ''}").strip()


def _throttled(service: str, seconds: float) -> TrainwatchError:
    # Rounded coarsely, so that the sentence does not change at every poll.
    wait = wording.duration(math.ceil(seconds / 10) * 10)
    return TrainwatchError(f"{service} is throttling requests. The next try is within {wait}.")


def _retry_after(header: str | None) -> float:
    """Return the seconds to wait. The header holds either seconds or a date."""
    if re.fullmatch(r"[0-9]+(?:\.[0-9]*)?", text := (header or "").strip()):
        seconds = float(text)
    else:
        seconds = date.timestamp() - time.time() if (date := http_date(text)) else _DEFAULT_WAIT_SECONDS
    return min(max(seconds, 0), _LONGEST_WAIT_SECONDS)
