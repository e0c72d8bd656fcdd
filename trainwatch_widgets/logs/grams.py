"""Tell which stretches of lines cannot hold a word, from the grams in them: runs of one to four bytes."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from trainwatch_widgets.logs.clues import Words

_LONGEST, _BITS = 4, 16
_PADDING, _LOWER_CASE = np.zeros(_LONGEST, np.uint8), np.uint8(0x20)
_TOP_BITS, _G_TO_TOP_BITS = np.uint32(0x80808080), np.uint32(0x01010101 * (0x80 - ord("g")))
_FACTOR = np.uint32(2_654_435_769)


class Grams:
    """For each stretch, a bit for the hash of each gram in it. The lines' shapes only save time."""

    def __init__(self, stretches: Iterable[tuple[pl.Series, NDArray[np.uint8]]]) -> None:
        rows = []
        for number, (lines, shapes) in enumerate(stretches):
            seen = np.zeros(2**_BITS, bool)
            for grams in _of_every_kind(_new_grams(lines, shapes)):
                seen[_hashed(grams, np.array(number))] = True
            rows.append(np.packbits(seen, bitorder="little"))
        self._bits = np.array(rows)

    def may_hold(self, words: Words) -> NDArray[np.bool_]:
        """For each stretch, whether it has all the grams of one of the words, in any letter case."""
        if not all(words):
            return np.ones(len(self._bits), bool)
        stretches = np.arange(len(self._bits))[:, None, None]
        hashes = _hashed(_grams_of(words), stretches)
        has_word = np.all(self._bits[stretches, hashes // 8] >> hashes % 8 & 1, axis=2)
        return np.asarray(np.any(has_word, axis=1))


@lru_cache(maxsize=8)
def _grams_of(words: Words) -> NDArray[np.uint32]:
    """A row for each word. The rows of the shorter ones repeat."""
    rows = []
    for word in words:
        grams = _at_every_byte(np.frombuffer(word.encode(), np.uint8))
        longest = grams[: 1 - _LONGEST]
        rows.append(np.append(longest, _spares(longest)) if len(longest) else grams[:1])
    return np.array([np.resize(row, max(map(len, rows))) for row in rows])


def _of_every_kind(longest: NDArray[np.uint32]) -> list[NDArray[np.uint32]]:
    """Most are repeats, but sorting those out takes up to four times as long as hashing them all."""
    has_pair = np.zeros(2**16, bool)
    has_pair[(longest & 0xFFFF).astype(np.intp)] = True
    pairs = np.flatnonzero(has_pair).astype(np.uint32)
    return [pairs & np.uint32(0xFF), pairs, longest & np.uint32(0xFFFFFF), longest, _spares(longest)]


def _spares(grams: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Ids set nearly half of the bits, and one gram may be all that is rare about `site-4`.

    So each of the few grams with a letter from `g` to `z` has two more bits.
    """
    wordy = grams.compress((grams + _G_TO_TOP_BITS) & _TOP_BITS > 0)
    return np.concatenate([wordy ^ _TOP_BITS, ~wordy])


def _hashed(grams: NDArray[np.uint32], stretch: NDArray[np.intp]) -> NDArray[np.intp]:
    """Each stretch has a hash of its own, so that a rare gram does not pass for a common one in all."""
    return (grams * (_FACTOR * (2 * stretch + 1)).astype(np.uint32) >> (32 - _BITS)).astype(np.intp)


def _new_grams(stretch: pl.Series, shapes: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Leave out what a line has in common with the last one of its shape, which is most of a log."""
    lines = stretch.to_arrow(compat_level=pl.CompatLevel.oldest())
    lengths, order = np.diff(_offsets(lines)), np.argsort(shapes, kind="stable")
    follows = np.diff(lengths[order], prepend=-1) == 0
    before = np.arange(len(order))
    before[order[follows]] = np.roll(order, 1)[follows]
    own = _bytes(lines)
    new = own != _bytes(lines.take(before))
    for width in (1, 2):  # a gram is new if any of its four bytes is
        new[:-width] = new[:-width] | new[width:]
    return np.concatenate([_at_every_byte(_bytes(lines.take(order[~follows]))), _at_every_byte(own)[new]])


def _offsets(lines: pa.LargeStringArray) -> NDArray[np.int64]:
    return np.frombuffer(lines.buffers()[1], np.int64, len(lines) + 1)


def _bytes(lines: pa.LargeStringArray) -> NDArray[np.uint8]:
    return np.frombuffer(lines.buffers()[2], np.uint8, _offsets(lines)[-1])


def _at_every_byte(codes: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """In lower case. The last three are shorter, as they end in zeros."""
    return np.ndarray(len(codes), "<u4", np.concatenate([codes | _LOWER_CASE, _PADDING]), strides=1)
