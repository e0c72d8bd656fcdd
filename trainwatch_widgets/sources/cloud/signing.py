"""Say who asks: a token that threads share, and what any vendor's sign-in needs around it."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Protocol

from trainwatch_widgets import debug, wording
from trainwatch_widgets.errors import MissingExtraError, TrainwatchError
from trainwatch_widgets.sources.replies import text

if TYPE_CHECKING:
    from requests import PreparedRequest

_RENEW_SECONDS = 120  # before a token expires


class Signer(Protocol):
    def sign(self, request: "PreparedRequest", refused: "PreparedRequest | None") -> None:
        """Add the headers that say who asks. `refused` is the same request, if it has just got a 401."""


class BearerToken:
    """Threads share the token, as getting one can start a program. `fetch` returns it and when it expires."""

    def __init__(self, fetch: Callable[[], tuple[str, float]]) -> None:
        self._fetch = fetch
        self._header = ""
        self._expires = 0.0  # in epoch seconds
        self._lock = threading.Lock()

    def sign(self, request: "PreparedRequest", refused: "PreparedRequest | None") -> None:
        with self._lock:
            is_refused = refused is not None and refused.headers["Authorization"] == self._header
            if is_refused or self._expires - time.time() < _RENEW_SECONDS:
                token, expires = self._fetch()
                check_secret("The token", token)
                self._expires = expires
                self._header = f"Bearer {token}"
            request.headers["Authorization"] = self._header


@contextlib.contextmanager
def signing_in(cloud: str, extra: str, advice: str) -> Iterator[None]:
    """Word whatever the vendor's library raises in this block, which should also be where it is imported."""
    try:
        with debug.library_call():
            yield
    except ImportError:
        raise MissingExtraError(f"Signing in to {cloud}", extra) from None
    except Exception as error:  # noqa: BLE001  each kind of credentials has its own errors
        reason = text(error.args[0] if error.args else None) or type(error).__name__
        brief = wording.shortened(reason, 300).rstrip(".")
        raise TrainwatchError(f"Signing in to {cloud} failed ({brief}). {advice}") from None


def check_secret(name: str, *parts: object) -> None:
    """Raise unless each part can be sent. An HTTP library would refuse a line break too, but quote it all."""
    if not all(re.fullmatch("[!-~]+", str(part or "")) for part in parts):
        raise TrainwatchError(f"{name} lacks a part, or has white space in one.")
