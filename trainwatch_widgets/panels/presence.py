"""Know whether anyone can still see a panel, so that its polling stops when nobody can.

A view says hello, repeats that now and then, and says bye. A page that is closed or reloaded says
nothing, so each hello is only a lease.
"""

import time
from typing import Any

from IPython.core.getipython import get_ipython

LEASE_SECONDS = 180.0  # browsers slow a hidden tab's timers to one a minute
_UNSEEN = ""  # stands for the view that a new or newly displayed panel is about to get


class Presence:
    def __init__(self) -> None:
        self._leases: dict[str, float] = {}
        self.expect_view()

    def expect_view(self) -> None:
        self._leases = {**self._leases, _UNSEEN: time.monotonic()}

    def hello(self, view: str) -> None:
        self.bye(_UNSEEN)
        self._leases = {**self._leases, view: time.monotonic()}

    def bye(self, view: str) -> None:
        self._leases = {other: since for other, since in self._leases.items() if other != view}

    def clear(self) -> None:
        self._leases = {}

    def anyone(self) -> bool:
        now = time.monotonic()
        if cell_is_running():  # hellos are queueing behind it
            self._leases.update(dict.fromkeys(list(self._leases), now))
        return any(now - since < LEASE_SECONDS for since in list(self._leases.values()))


def cell_is_running() -> bool:
    shell = get_ipython()
    return shell is not None and shell.displayhook.exec_result is not None


def current_cell() -> tuple[str, str] | None:
    """The id of the running cell and of this execution of it, where the front end tells."""
    request: dict[str, Any] = getattr(get_ipython(), "parent_header", None) or {}
    cell = request.get("metadata", {}).get("cellId")
    return (cell, request["header"]["msg_id"]) if cell else None
