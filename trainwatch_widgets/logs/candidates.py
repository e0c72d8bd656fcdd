"""Narrow the log down to the lines that may hold a filter's text, so that only those are put to the test."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.logs.clues import few_clues
from trainwatch_widgets.logs.filter import LineFilter
from trainwatch_widgets.logs.index import PAGE_LINES, Index
from trainwatch_widgets.logs.lines import SEARCHED, SLICE_LINES, Lines, key_of, reaches_of

_WORTH_SKIMMING = 0.3  # of the lines
# The optimiser would join the two filters, and so put every line to both.
_AS_WRITTEN = pl.QueryOptFlags(predicate_pushdown=False)


class Slice(NamedTuple):
    block: int
    start: int
    stop: int
    reach: int
    ids: tuple[int, int]  # the first, and one past the last


def slices_of(lines: Lines) -> Iterator[Slice]:
    for number, block in enumerate(lines.blocks):
        ids, reaches = block["id"].to_numpy(), lines.reaches.get(key_of(block)) or reaches_of(block)
        for start, reach in zip(range(0, len(ids), SLICE_LINES), reaches, strict=True):
            stop = min(start + SLICE_LINES, len(ids))
            yield Slice(number, start, stop, reach, (int(ids[start]), int(ids[stop - 1]) + 1))


class Candidates:
    """A block is looked up in its index once, when a slice of it is first asked for."""

    def __init__(self, lines: Lines, wanted: LineFilter) -> None:
        self._lines, self._test = lines, wanted.predicate(lines.sites)
        self._pattern, self._clue = wanted.pattern, _clue(wanted)
        self._looked_up: dict[int, tuple[NDArray[np.bool_], Index | None]] = {}

    def count(self, one: Slice) -> int:
        return int(np.count_nonzero(self._may_fit(one)))

    def passing(self, slices: Iterable[Slice], columns: Sequence[str]) -> pl.DataFrame:
        """The lines of these slices that pass the filter, in the order of their ids."""
        left = _joined(filter(self.count, slices))
        self._skim(left)
        needed = list({*columns, *self._test.meta.root_names()})
        parts = [self._rows(one, needed) for one in filter(self.count, left)]
        if not parts:
            return SEARCHED.to_frame()[list(columns)]
        found = pl.concat(parts, rechunk=False).lazy().filter("may_fit").filter(self._test).select(columns)
        return found.collect(engine="streaming", optimizations=_AS_WRITTEN)

    def _rows(self, one: Slice, columns: list[str]) -> pl.DataFrame:
        rows = self._lines.blocks[one.block][one.start : one.stop, columns]
        rows = (
            rows.cast({"logger": pl.String}) if "logger" in columns else rows
        )  # each block has its own type
        return rows.hstack([pl.Series("may_fit", self._may_fit(one))])

    def _may_fit(self, one: Slice) -> NDArray[np.bool_]:
        if one.block not in self._looked_up:
            block = self._lines.blocks[one.block]
            index = self._lines.indexes.get(key_of(block)) if self._clue else None
            may_fit = index.candidates(self._pattern) if index else np.ones(block.height, bool)
            self._looked_up[one.block] = may_fit, index
        return self._looked_up[one.block][0][one.start : one.stop]

    def _skim(self, slices: list[Slice]) -> None:
        """Where the index leaves many lines, rule out whole pages, which are searched twice as fast."""
        pages = {
            one: index.pages[one.start // PAGE_LINES : (one.stop - 1) // PAGE_LINES + 1]
            for one in slices
            if (index := self._looked_up[one.block][1])
            and self.count(one) >= _WORTH_SKIMMING * (one.stop - one.start)
        }
        if not (pages and self._clue):
            return
        text = pl.concat(pages.values(), rechunk=False).to_frame().lazy()
        found = text.select(pl.first().str.contains(self._clue)).collect(engine="streaming").to_series()
        ends = np.cumsum(list(map(len, pages.values())))
        for one, holds in zip(pages, np.split(found.to_numpy(), ends[:-1]), strict=True):
            may_fit = self._may_fit(one)
            may_fit &= np.repeat(holds, PAGE_LINES)[one.start % PAGE_LINES :][: len(may_fit)]


def _clue(wanted: LineFilter) -> str | None:
    """A pattern that fits a page if the filter's fits one of its lines. One with a `^` would not."""
    if not wanted.regex:
        return wanted.pattern if wanted.grep else None
    words = few_clues(wanted.pattern)
    return "(?i)" + "|".join(map(pl.escape_regex, sorted(words))) if all(words) else None


def _joined(slices: Iterable[Slice]) -> list[Slice]:
    """Neighbours are searched faster as one."""
    joined: list[Slice] = []
    for one in sorted(slices):
        if joined and (joined[-1].block, joined[-1].stop) == (one.block, one.start):
            one = one._replace(start=joined.pop().start)
        joined.append(one)
    return joined
