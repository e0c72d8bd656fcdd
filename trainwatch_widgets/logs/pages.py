"""A block's text in pages of lines, which are skimmed whole for what the index cannot rule out."""

from collections.abc import Callable, Sequence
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
        self._codes, self._foreign = lines.codes, np.unique(foreign // length).tolist()
        self.text = strings(np.append(lines.offsets[:-1:length], lines.offsets[-1]), lines.codes)

    def __len__(self) -> int:
        return len(self.text)

    def tests_for(self, streak: Streak, numbers: NDArray[np.intp]) -> list[Callable[[], NDArray[np.bool_]]]:
        """Each tells for a batch of these pages whether they may have the streak."""
        lengths = self.text.str.len_bytes().to_numpy().astype(np.int64)
        stops = lengths.cumsum()
        starts, foreign = stops - lengths, np.isin(np.arange(len(self)), self._foreign)

        def test(batch: NDArray[np.intp]) -> NDArray[np.bool_]:
            if batch[-1] - batch[0] < len(batch):  # neighbours need no copy
                text = self._codes[starts[batch[0]] : stops[batch[-1]]]
            else:
                text = np.concatenate([self._codes[part] for part in map(slice, starts[batch], stops[batch])])
            return streak.fits(text, lengths[batch].cumsum()) | foreign[batch]

        cuts = np.flatnonzero(np.diff(lengths[numbers].cumsum() // _BATCH_BYTES)) + 1
        return [partial(test, batch) for batch in np.split(numbers, cuts)]


def skimmed(picked: Sequence[tuple[Pages, NDArray[np.intp]]], skim: Skim) -> NDArray[np.bool_]:
    """For each page with one of these ascending numbers, whether it may have what is skimmed for."""
    if isinstance(skim, Streak):
        errands = Errands(min(pl.thread_pool_size(), _MOST_THREADS))
        under_way = [
            errands.start(test) for pages, numbers in picked for test in pages.tests_for(skim, numbers)
        ]
        return np.concatenate([one.result() for one in under_way])
    texts = (pages.text[pl.Series(numbers.astype(np.uint32))] for pages, numbers in picked)
    fits = pl.first().str.contains(skim, strict=False).fill_null(True)  # it can be too large to compile
    text = pl.concat(texts, rechunk=False).to_frame()
    return text.lazy().select(fits).collect(engine="streaming")[:, 0].to_numpy()
