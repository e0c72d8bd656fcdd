"""A block's text in pages of lines, which are skimmed whole for what the index cannot rule out."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.errands import Errands
from trainwatch_widgets.logs.ribbon import Ribbon, strings
from trainwatch_widgets.logs.streaks import Streak

Skim = str | Streak

_BATCH_BYTES = 3 * 2**20  # with fewer the threads wait for the GIL, and with more for memory
_MOST_THREADS = 4


class Pages:
    """Each has `length` lines. `foreign` are the lines that are not ASCII."""

    def __init__(self, lines: Ribbon, length: int, foreign: NDArray[np.intp]) -> None:
        self._codes, self._offsets = lines.codes, np.append(lines.offsets[:-1:length], lines.offsets[-1])
        self.text = strings(self._offsets, self._codes)
        self._foreign = np.bincount(foreign // length, minlength=len(self)) > 0

    def __len__(self) -> int:
        return len(self.text)

    def in_batches(self, numbers: NDArray[np.intp]) -> list[NDArray[np.intp]]:
        ends = np.cumsum(self._offsets[numbers + 1] - self._offsets[numbers])
        return np.split(numbers, np.flatnonzero(np.diff(ends // _BATCH_BYTES)) + 1)

    def may_have(self, streak: Streak, numbers: NDArray[np.intp]) -> NDArray[np.bool_]:
        starts, stops = self._offsets[numbers], self._offsets[numbers + 1]
        if numbers[-1] - numbers[0] < len(numbers):  # neighbours need no copy
            text = self._codes[starts[0] : stops[-1]]
        else:
            text = np.concatenate([self._codes[part] for part in map(slice, starts, stops)])
        return streak.fits(text, np.cumsum(stops - starts)) | self._foreign[numbers]


def skimmed(picked: Sequence[tuple[Pages, NDArray[np.intp]]], skim: Skim) -> NDArray[np.bool_]:
    """For each page with one of these ascending numbers, whether it may have what is skimmed for."""
    if isinstance(skim, Streak):
        errands = Errands(min(pl.thread_pool_size(), _MOST_THREADS))
        under_way = [
            errands.start(partial(pages.may_have, skim, batch))
            for pages, numbers in picked
            for batch in pages.in_batches(numbers)
        ]
        return np.concatenate([one.result() for one in under_way])
    texts = (pages.text[pl.Series(numbers.astype(np.uint32))] for pages, numbers in picked)
    fits = pl.first().str.contains(skim, strict=False).fill_null(True)  # it can be too large to compile
    text = pl.concat(texts, rechunk=False).to_frame()
    return text.lazy().select(fits).collect(engine="streaming")[:, 0].to_numpy()
