"""Narrow the log down to the lines that may hold a filter's text, so that only those are put to the test."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.logs import skims
from trainwatch_widgets.logs.filter import LineFilter
from trainwatch_widgets.logs.index import PAGE_LINES
from trainwatch_widgets.logs.lines import NO_LINES, SLICE_LINES, Lines, key_of, reaches_of
from trainwatch_widgets.logs.pages import Skim, skimmed

_WORTH_SKIMMING = 0.07  # of a page's lines. One line on its own takes as long as 15 in a page.
_FAIR_TRIAL, _FUTILE = 500, 0.8  # pages, and the share of them that a skim leaves
# The optimiser would join the filters, and so put every line to them all.
_AS_WRITTEN = pl.QueryOptFlags(predicate_pushdown=False)


class Slice(NamedTuple):
    block: int
    start: int
    stop: int
    reach: int
    ids: tuple[int, int]  # the first, and one past the last

    @property
    def lines(self) -> int:
        return self.stop - self.start

    @property
    def pages(self) -> slice:
        return slice(self.start // PAGE_LINES, (self.stop - 1) // PAGE_LINES + 1)


def slices_of(lines: Lines) -> Iterator[Slice]:
    for number, block in enumerate(lines.blocks):
        ids, reaches = block["id"].to_numpy(), lines.reaches.get(key_of(block)) or reaches_of(block)
        for start, reach in zip(range(0, len(ids), SLICE_LINES), reaches, strict=True):
            stop = min(start + SLICE_LINES, len(ids))
            yield Slice(number, start, stop, reach, (int(ids[start]), int(ids[stop - 1]) + 1))


class Candidates:
    """A block is looked up in its index when a slice of it is first asked for."""

    def __init__(self, lines: Lines, wanted: LineFilter) -> None:
        self._blocks, self._test = lines.blocks, wanted.predicate(lines.sites)
        self._pattern, self._sieves = wanted.pattern, skims.for_lines(wanted)
        indexes = enumerate(lines.indexes.get(key_of(block)) for block in lines.blocks)
        self._indexes = {number: index for number, index in indexes if index and wanted.grep}
        self._skims = skims.for_pages(
            wanted, lambda word: any(index.may_have_capitals(word) for index in self._indexes.values())
        )
        self._shares: dict[int, NDArray[np.float64]] = {}
        self._counts: dict[Slice, int] = {}
        self._skimmed: set[Slice] = set()

    def count(self, one: Slice) -> int:
        """About how many there are. Zero is sure."""
        if one.block not in self._indexes:
            return one.lines
        if one.block not in self._shares:
            self._shares[one.block] = self._indexes[one.block].shares(self._pattern)
        if one not in self._counts:
            self._counts[one] = math.ceil(PAGE_LINES * float(self._shares[one.block][one.pages].sum()))
        return self._counts[one]

    def skim(self, slices: Iterable[Slice]) -> None:
        """Lower the counts. A skim that rules out little is not used again."""
        fresh = set(filter(self.count, slices)) - self._skimmed
        self._skimmed |= fresh
        joined = _joined(fresh)
        self._skims = [skim for skim in self._skims if self._skim(joined, skim)]
        for one in fresh:
            self._counts.pop(one, None)

    def passing(self, slices: Sequence[Slice], columns: Sequence[str]) -> pl.DataFrame:
        """The lines of these slices that pass the filter, in the order of their ids."""
        self.skim(slices)
        needed = list({*columns, *self._test.meta.root_names()})
        parts = [self._rows(one, needed) for one in _joined(filter(self.count, slices))]
        if not parts:
            return NO_LINES[list(columns)]
        left_over = pl.concat(parts, rechunk=False).lazy().filter("may_fit")
        for clue in self._sieves:
            left_over = left_over.filter(pl.col("text").str.contains(clue))
        found = left_over.filter(self._test).select(columns)
        return found.collect(engine="streaming", optimizations=_AS_WRITTEN)

    def _skim(self, slices: Iterable[Slice], skim: Skim) -> bool:
        """Search pages with many candidates whole, and tell whether that may pay."""
        crowded = [
            (one.block, one.pages.start + pages)
            for one in slices
            if one.block in self._indexes
            and len(pages := np.flatnonzero(self._shares[one.block][one.pages] >= _WORTH_SKIMMING))
        ]
        if not crowded:
            return True
        holds = skimmed([(self._indexes[block].pages, pages) for block, pages in crowded], skim)
        ends = np.cumsum([len(pages) for _, pages in crowded])
        for (block, pages), found in zip(crowded, np.split(holds, ends[:-1]), strict=True):
            self._shares[block][pages[~found]] = 0
        return bool(len(holds) < _FAIR_TRIAL or holds.mean() < _FUTILE)

    def _rows(self, one: Slice, columns: list[str]) -> pl.DataFrame:
        rows = self._blocks[one.block][one.start : one.stop, columns]
        if "logger" in columns:  # each block has a type of its own for it
            rows = rows.cast({"logger": pl.String})
        may_fit = np.ones(rows.height, bool)
        if index := self._indexes.get(one.block):
            by_page = np.repeat(self._shares[one.block] > 0, PAGE_LINES)[one.start : one.stop]
            may_fit = index.candidates(self._pattern, slice(one.start, one.stop)) & by_page
        return rows.hstack([pl.Series("may_fit", may_fit)])


def _joined(slices: Iterable[Slice]) -> list[Slice]:
    """Neighbours are searched faster as one."""
    joined: list[Slice] = []
    for one in sorted(slices):
        if joined and (joined[-1].block, joined[-1].stop) == (one.block, one.start):
            one = one._replace(start=joined.pop().start)
        joined.append(one)
    return joined
