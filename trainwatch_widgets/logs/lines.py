"""An immutable view of a run's log lines, which any thread can search without a lock."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.logs.filter import LineFilter
from trainwatch_widgets.logs.parse import among

SCHEMA = pl.Schema(
    {
        "log": pl.UInt32(),
        "file": pl.UInt32(),
        "line": pl.UInt32(),
        "text": pl.String(),
        "head": pl.Boolean(),
        "timed": pl.Boolean(),
        "stamp": pl.Int64(),
        "zoned": pl.Boolean(),
        "level": pl.UInt8(),
        "logger": pl.Categorical(),
        "id": pl.UInt32(),  # counts lines in the order they were read
        "time": pl.Int64(),  # UTC milliseconds
        "order": pl.Int64(),  # the time, except that it never goes back within a log
        "shown": pl.Boolean(),  # false for lines of a shared log that belong to other jobs
    }
)
# The log comes before the id so that nothing gets between a traceback and its first line.
MERGE_ORDER = ("order", "log", "id")


class Tally(NamedTuple):
    """What one site has logged. A traceback counts as one error."""

    lines: int = 0
    warnings: int = 0
    errors: int = 0
    first: int | None = None
    last: int | None = None

    def plus(self, other: "Tally") -> "Tally":
        return Tally(
            self.lines + other.lines,
            self.warnings + other.warnings,
            self.errors + other.errors,
            min((time for time in (self.first, other.first) if time is not None), default=None),
            max((time for time in (self.last, other.last) if time is not None), default=None),
        )


@dataclass(frozen=True, eq=False)
class Lines:
    """`blocks` are in the order they were read. Lines only get added until `epoch` changes.

    The exception is `unfinished`: lines that still lack their line break, in a last block of their
    own. When one grows it is withdrawn, and comes back under a new id.
    """

    epoch: int = 0
    blocks: tuple[pl.DataFrame, ...] = ()
    unfinished: frozenset[int] = frozenset()
    next_id: int = 0
    sites: Mapping[int, str] = field(default_factory=dict)
    files: Mapping[int, str] = field(default_factory=dict)
    tallies: Mapping[str, Tally] = field(default_factory=dict)
    dropped_bytes: int = 0

    @property
    def count(self) -> int:
        return sum(tally.lines for tally in self.tallies.values())

    @property
    def last_time(self) -> int | None:
        return max((tally.last for tally in self.tallies.values() if tally.last is not None), default=None)

    def finished(self) -> "Lines":
        return replace(self, blocks=self.blocks[:-1], unfinished=frozenset()) if self.unfinished else self

    def table(self) -> pl.LazyFrame:
        return pl.concat([pl.DataFrame(schema=SCHEMA), *self.blocks], rechunk=False).lazy()

    def search(self, wanted: LineFilter, tail: int | None = None) -> "Matches":
        """Find the lines that pass a filter, in merged order."""
        if tail is not None and len(self.blocks) > 1:
            # The last lines are usually in the newest blocks, which spares reading the others.
            newest = sorted(self.blocks, key=_reach, reverse=True)
            enough = int(np.searchsorted(np.cumsum([block.height for block in newest]), 4 * tail)) + 1
            if enough < len(newest):
                found = replace(self, blocks=tuple(newest[:enough]))._search(wanted, tail)
                if len(found) == tail and found.page(0, 1)["order"][0] > _reach(newest[enough]):
                    return found
        return self._search(wanted, tail)

    def _search(self, wanted: LineFilter, tail: int | None) -> "Matches":
        found = (
            self.table()
            .with_row_index("row")
            .filter(wanted.predicate(self.sites))
            .select("row", *MERGE_ORDER)
        )
        if tail is not None:
            found = found.top_k(tail, by=MERGE_ORDER)
        return Matches(self, found.sort(MERGE_ORDER).select("row").collect()["row"].to_numpy())

    def read_since(self, first_id: int) -> pl.DataFrame:
        """Return the lines with this id or a later one, at a cost that follows their number."""
        recent = [block for block in self.blocks if block["id"][-1] >= first_id]
        fresh = [block.slice(int(block["id"].search_sorted(first_id))) for block in recent]
        return pl.concat([pl.DataFrame(schema=SCHEMA), *fresh]).filter("shown").sort(MERGE_ORDER)


@dataclass(frozen=True, eq=False)
class Matches:
    """The result of a search as row numbers, so that only the page on screen is ever copied."""

    lines: Lines
    rows: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.rows)

    def position(self, file: str, line: int) -> int | None:
        """Where among the matches a line of a file is."""
        files = [number for number, name in self.lines.files.items() if name == file]
        is_it = among("file", files) & (pl.col("line") == line)
        rows = self.lines.table().select(is_it.arg_true()).collect().to_series().to_numpy()
        return next(map(int, np.flatnonzero(np.isin(self.rows, rows))), None)

    def page(self, start: int = 0, stop: int | None = None) -> pl.DataFrame:
        rows, blocks = self.rows[start:stop], self.lines.blocks
        by_row = np.argsort(rows, kind="stable")
        starts = np.cumsum([0, *(block.height for block in blocks)])
        groups = np.split(rows[by_row], np.searchsorted(rows[by_row], starts[1:-1]))
        parts = [blocks[index][group - starts[index]] for index, group in enumerate(groups) if len(group)]
        return pl.concat([pl.DataFrame(schema=SCHEMA), *parts], rechunk=True)[np.argsort(by_row)]


def _reach(block: pl.DataFrame) -> int:
    return int(block["order"].to_numpy().max())
