"""Tell which stretches of lines cannot hold a word, from the grams in them: runs of one to four bytes."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.logs.clues import Words
from trainwatch_widgets.logs.ribbon import ASCII, bytes_of, end_to_end, offsets_of

_LONGEST, _BITS = 4, 16
_PADDING, _LOWER_CASE = np.zeros(_LONGEST, np.uint8), np.uint32(0x20202020)
_TOP_BITS, _G_TO_TOP_BITS = np.uint32(0x80808080), np.uint32(0x01010101 * (0x80 - ord("g")))
_FACTOR = np.uint32(2_654_435_769)


class Grams:
    """For each stretch, a bit for the hash of each gram in it. The lines' shapes only save time."""

    def __init__(self, stretches: Iterable[tuple[pl.Series, NDArray[np.uint8]]]) -> None:
        rows, self._follows = [], np.zeros((ASCII, ASCII), bool)  # whether a character comes after another
        for number, (lines, shapes) in enumerate(stretches):
            longest = _new_grams(lines, shapes)
            has_pair, seen = np.zeros(2**16, bool), np.zeros(2**_BITS, bool)
            has_pair[(longest & 0xFFFF).astype(np.intp)] = True
            self._follows |= has_pair.reshape(256, 256)[:ASCII, :ASCII]
            for grams in _of_every_kind(np.flatnonzero(has_pair).astype(np.uint32), longest):
                seen[_hashed(grams, np.array(number))] = True
            rows.append(np.packbits(seen, bitorder="little"))
        self._bits = np.array(rows)

    def may_have_capitals(self, word: str) -> bool:
        """Whether a line may spell a clue with any capital letter."""

        def may_meet(first: str, second: str) -> bool:
            pairs = (self._follows[ord(after), ord(before)] for before in first for after in second)
            return not (first and second) or any(pairs)

        cases = ["", *(letter + letter.upper() for letter in word), ""]
        return any(
            letter.isalpha() and may_meet(cases[at], letter) and may_meet(letter, cases[at + 2])
            for at, letter in enumerate(word.upper())
        )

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
        grams = _at_every_byte(np.frombuffer(word.encode(), np.uint8) | _LOWER_CASE.astype(np.uint8))
        longest = grams[: 1 - _LONGEST]
        rows.append(np.append(longest, _spares(longest)) if len(longest) else grams[:1])
    return np.array([np.resize(row, max(map(len, rows))) for row in rows])


def _of_every_kind(pairs: NDArray[np.uint32], longest: NDArray[np.uint32]) -> list[NDArray[np.uint32]]:
    """In lower case. Most are repeats, but sorting those out takes up to four times as long as hashing."""
    pairs, longest = pairs | _LOWER_CASE, longest | _LOWER_CASE
    shorter = pairs & np.uint32(0xFF), pairs & np.uint32(0xFFFF), longest & np.uint32(0xFFFFFF)
    return [*shorter, longest, _spares(longest)]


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
    lines = end_to_end(stretch)
    lengths, order = np.diff(offsets_of(lines)), np.argsort(shapes, kind="stable")
    follows = np.diff(lengths[order], prepend=-1) == 0
    before = np.arange(len(order))
    before[order[follows]] = np.roll(order, 1)[follows]
    own = bytes_of(lines)
    new = own != bytes_of(lines.take(before))
    for width in (1, 2):  # a gram is new if any of its four bytes is
        new[:-width] = new[:-width] | new[width:]
    return np.concatenate([_at_every_byte(bytes_of(lines.take(order[~follows]))), _at_every_byte(own)[new]])


def _at_every_byte(codes: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """The last three are shorter, as they end in zeros."""
    return np.ndarray(len(codes), "<u4", np.concatenate([codes, _PADDING]), strides=1)
