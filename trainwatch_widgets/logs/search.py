"""Find the lines that pass a filter, the newest first, and page through them in merged order."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.logs.candidates import Candidates, Slice, slices_of
from trainwatch_widgets.logs.filter import LineFilter
from trainwatch_widgets.logs.lines import MERGE_ORDER, NO_LINES, Lines, merged_ids
from trainwatch_widgets.logs.parse import among

# In lines. Any step costs a few milliseconds, but a search can only be given up between two.
_FIRST_STEP, _LONGEST_STEP, _LONGEST_SKIM = 50_000, 400_000, 1_000_000
_GROWTH, _SCREENFUL = 4, 100
_PAGE_LINES = 25_000
_LOOKUP_GAIN = 40  # so many lines are looked up in the index in the time that it takes to search one


def search(lines: Lines, wanted: LineFilter, tail: int | None = None) -> "Matches":
    under_way = Search(lines, wanted)
    while not under_way.done and (tail is None or under_way.count < tail):
        under_way.step(everything=tail is None)
    return under_way.matches(tail)


class RuledOut(NamedTuple):
    """The stretches of ids in which a filter has found nothing. The next keystroke's search can skip them."""

    epoch: int = 0
    wanted: LineFilter = LineFilter()
    stretches: frozenset[tuple[int, int]] = frozenset()


NOTHING_RULED_OUT = RuledOut()


class Search:
    """Works back from the end of the log, so that the last matches are known long before all are."""

    def __init__(self, lines: Lines, wanted: LineFilter, before: RuledOut = NOTHING_RULED_OUT) -> None:
        self._lines, self._candidates = lines, Candidates(lines, wanted)
        holds = before.epoch == lines.epoch and wanted.narrows(before.wanted)
        skipped = before.stretches if holds else frozenset()
        self.ruled_out = RuledOut(lines.epoch, wanted, skipped)
        slices = (
            one for one in slices_of(lines) if one.reach >= (wanted.since or 0) and one.ids not in skipped
        )
        self._left = sorted(slices, key=lambda one: one.reach)
        # A match is unsure while a slice that is left may have a later one.
        self._sure = self._unsure = NO_LINES[list(MERGE_ORDER)]
        self._to_skim, self._to_test = _GROWTH * _FIRST_STEP, _FIRST_STEP

    @property
    def done(self) -> bool:
        return not self._left

    @property
    def count(self) -> int:
        """How many matches are known to have none that is still to be found among them."""
        return self._sure.height

    def step(self, *, everything: bool = False) -> None:
        taken = self._left[:] if everything else self._next_slices()
        del self._left[len(self._left) - len(taken) :]
        found = self._candidates.passing(taken, MERGE_ORDER)
        if not everything:
            self._rule_out([one.ids for one in taken], found["id"].to_numpy())
        found, self._unsure = pl.concat([self._unsure, found], rechunk=False), found.clear()
        if self._left and found.height:
            sure = found["order"] > self._left[-1].reach
            found, self._unsure = found.filter(sure), found.filter(~sure)
        self._sure = pl.concat([self._sure, found], rechunk=False)
        if self._sure.height < _SCREENFUL <= self._unsure.height:  # a short step will make sure of enough
            self._to_test = _FIRST_STEP

    def matches(self, tail: int | None = None) -> "Matches":
        found = self._sure
        if tail and tail < found.height:  # `top_k` takes five times as long
            found = found.filter(found["order"] >= np.partition(found["order"].to_numpy(), -tail)[-tail])
        return Matches(self._lines, merged_ids(found)[-(tail or 0) :])

    def _next_slices(self) -> list[Slice]:
        """Skimming often leaves nothing. Where it leaves much, a little of that may fill a screen."""
        count = self._candidates.count
        skimmed, self._to_skim = _step(
            reversed(self._left),
            self._to_skim,
            _LONGEST_SKIM,
            lambda one: max(count(one), one.lines // _LOOKUP_GAIN),
        )
        self._candidates.skim(skimmed)
        taken, self._to_test = _step(skimmed, self._to_test, _LONGEST_STEP, count)
        return taken

    def _rule_out(self, searched: list[tuple[int, int]], ascending_ids: NDArray[np.uint32]) -> None:
        starts, stops = np.searchsorted(ascending_ids, np.array(searched, np.uint32).reshape(-1, 2)).T
        empty = itertools.compress(searched, starts == stops)
        self.ruled_out = self.ruled_out._replace(stretches=self.ruled_out.stretches.union(empty))


def _step(
    slices: Iterable[Slice], size: int, longest: int, cost: Callable[[Slice], int]
) -> tuple[list[Slice], int]:
    """As many of the slices as make a step, and the size of the next. That grows if this one was full."""
    taken, lines = [], 0
    for one in slices:
        taken.append(one)
        if (lines := lines + cost(one)) >= size:
            return taken, min(_GROWTH * size, longest)
    return taken, size


@dataclass(frozen=True, eq=False)
class Matches:
    """The result of a search as ids, so that only the page on screen is ever copied."""

    lines: Lines
    ids: NDArray[np.uint32]

    def __len__(self) -> int:
        return len(self.ids)

    def page(self, start: int = 0, stop: int | None = None) -> pl.DataFrame:
        ids = self.ids[start:stop]
        ascending, found = np.sort(ids), self.lines.with_ids(ids)
        by_id = np.argsort(found["id"].to_numpy(), kind="stable")
        return found[by_id[np.searchsorted(ascending, ids)]]

    def pages(self) -> Iterator[pl.DataFrame]:
        return (self.page(start, start + _PAGE_LINES) for start in range(0, len(self), _PAGE_LINES))

    def of_line(self, file: str, line: int) -> int | None:
        """Where among the matches a line of a file is."""
        files = [number for number, name in self.lines.files.items() if name == file]
        is_it = among("file", files) & (pl.col("line") == line)
        ids = [block.lazy().filter(is_it).select("id") for block in self.lines.blocks]
        return next(map(int, self._positions(pl.concat(ids))), None) if ids else None

    def from_key(self, key: Sequence[int]) -> int:
        """Where the first match is whose `MERGE_ORDER` is this, or the start of this, or later."""
        return bisect.bisect_left(
            range(len(self)), tuple(key), key=lambda at: self.page(at, at + 1).select(MERGE_ORDER).row(0)
        )

    def next_alarm(self, key: Sequence[int], *, back: bool) -> int | None:
        """Where the nearest error or traceback begins, after a line or before it."""
        marks = (block["id", "alarm"] for block in (NO_LINES, *self.lines.blocks))
        alarms = self._positions(pl.concat(marks, rechunk=False).lazy().filter("alarm").select("id"))
        nearest = (
            alarms[alarms < self.from_key(key)][-1:]
            if back
            else alarms[alarms >= self.from_key([*key, 0])][:1]
        )
        return next(map(int, nearest), None)

    def _positions(self, ids: pl.LazyFrame) -> NDArray[np.intp]:
        return np.flatnonzero(np.isin(self.ids, ids.collect()["id"].to_numpy()))
