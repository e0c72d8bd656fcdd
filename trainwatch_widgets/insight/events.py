"""Pick the few lines that mark an event out of the many that do not."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import polars as pl

from trainwatch_widgets.logs.clocks import Clocks
from trainwatch_widgets.logs.parse import among, message


class Line(NamedTuple):
    """`time` is in UTC milliseconds, on the assumption that the line's clock is the server's."""

    log: int
    file: int
    number: int
    text: str
    time: int | None
    zoned: bool


class Events:
    """Named patterns, each matched at the start of a line's message.

    Keep repeated classes to ASCII: one `\\w{36}` makes the search for all of them 45 times slower.
    """

    def __init__(self, patterns: Mapping[str, str]) -> None:
        self._patterns = {kind: re.compile(pattern) for kind, pattern in patterns.items()}
        self._any = "|".join(f"(?:{pattern})" for pattern in patterns.values())

    def find(
        self, lines: pl.DataFrame, logs: Collection[int], clocks: Clocks
    ) -> Iterator[tuple[str, tuple[str, ...], Line]]:
        """Yield the kind, the pattern's groups and the line, for the events in these logs."""
        if not logs:
            return
        found = (
            lines.lazy()
            .filter(among("log", logs))
            .filter(pl.col("text").str.contains(self._any))
            .select("log", "file", "line", "text", "stamp", "timed", "zoned", said=message(pl.col("text")))
        )
        for log, file, number, text, stamp, timed, zoned, said in found.collect().iter_rows():
            for kind, pattern in self._patterns.items():
                if match := pattern.match(said.strip()):
                    time = (stamp if zoned else clocks.server_time(stamp)) if timed else None
                    yield kind, match.groups(), Line(log, file, number, text, time, zoned)
                    break
