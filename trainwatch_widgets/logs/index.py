"""Tell which lines of a block cannot fit a pattern, without reading them. It takes three bytes a line.

A log repeats a few sentences with other numbers in them. So a word is looked for in the *shapes* of those
sentences, and a number or an id among the *grams* that each stretch of the block holds.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.logs.clues import few_clues
from trainwatch_widgets.logs.ribbon import Ribbon, strings

PAGE_LINES = 64

_FEWEST_LINES, _STRETCH_LINES = 16_384, 4096
_LONGEST_LINE = 1000  # bytes. Longer ones are data, and no sentences.
_LOWER_CASE, _ASCII = np.uint8(0x20), np.uint8(0x7F)
_FIRST_BLURRED, _BLURRED = np.uint8(ord("0")), np.uint8(ord("f") - ord("0"))
_FOLDS_TO_ASCII = {"\N{KELVIN SIGN}": "k", "\N{LATIN SMALL LETTER LONG S}": "s"}  # and no others do
_RARE = 255
_GRAM, _GRAM_BITS, _GOLDEN_RATIO = 4, 16, np.uint32(2_654_435_769)
_GRAMS_TRIED = 8


def index_of(lines: Ribbon) -> "Index | None":
    worth_it = len(lines) >= _FEWEST_LINES and len(lines.codes) <= _LONGEST_LINE * len(lines)
    return Index(lines) if worth_it else None


def narrowed(lines: pl.DataFrame, index: "Index | None", pattern: str) -> pl.DataFrame:
    """All the lines that fit a pattern, and few others."""
    return lines if index is None else lines[np.flatnonzero(index.candidates(pattern))]


class Index:
    """Only the commonest shapes are kept. A line of any other shape is a candidate for any word.

    `pages` are the text itself, `PAGE_LINES` at a time, for what neither shapes nor grams can rule out.
    """

    def __init__(self, lines: Ribbon) -> None:
        self.pages = lines.pages(PAGE_LINES)
        lines = _without_lookalikes(lines)
        sample = _shapes(*_folded(Ribbon.of(lines.text.sample(min(len(lines), _STRETCH_LINES), seed=0)), 0))
        counts = sample.filter(sample.str.len_bytes() <= _LONGEST_LINE).value_counts(sort=True)
        self._shapes: list[str] = counts.filter(pl.col("count") > 1)[:_RARE, 0].to_list()
        starts, known, codes = range(0, len(lines), _STRETCH_LINES), pl.Enum(self._shapes), []
        self._grams = np.empty((len(starts), 2**_GRAM_BITS // 8), np.uint8)
        for stretch, start in enumerate(starts):
            offsets, folded = _folded(lines, start)
            self._grams[stretch] = _gram_bits(folded)
            codes.append(_shapes(offsets, folded).cast(known, strict=False))
        self._codes = bytearray(pl.concat(codes).to_physical().fill_null(_RARE).cast(pl.UInt8).to_numpy())
        by_stretch = np.split(np.frombuffer(self._codes, np.uint8), starts[1:])
        self._counts = np.array([np.bincount(own, minlength=_RARE + 1) for own in by_stretch], np.uint16)

    def amend(self, lines: Ribbon, changed: NDArray[np.intp]) -> None:
        """Go over to a copy of the lines that differs in these rows."""
        self.pages = lines.pages(PAGE_LINES)
        np.frombuffer(self._codes, np.uint8)[changed] = _RARE
        for stretch in np.unique(changed // _STRETCH_LINES):
            own = Ribbon.of(lines.text.gather(changed[changed // _STRETCH_LINES == stretch]))
            self._counts[stretch, _RARE] += len(own)
            self._grams[stretch] |= _gram_bits(_without_lookalikes(own).codes | _LOWER_CASE)

    def candidates(self, pattern: str) -> NDArray[np.bool_]:
        """For each line, whether it may fit."""
        shapes, stretches = self._fitting(pattern)
        may_fit = np.frombuffer(self._codes.translate(shapes), bool)
        may_fit &= np.repeat(stretches, _STRETCH_LINES)[: len(may_fit)]
        return may_fit

    def shares(self, pattern: str) -> NDArray[np.float64]:
        """For each page, about which share of its lines are candidates. Zero is sure. It looks at no line."""
        shapes, stretches = self._fitting(pattern)
        counts = self._counts[:, np.frombuffer(shapes, bool)].sum(axis=1) * stretches
        return np.repeat(counts / _STRETCH_LINES, _STRETCH_LINES // PAGE_LINES)[: len(self.pages)]

    def _fitting(self, pattern: str) -> tuple[bytes, NDArray[np.bool_]]:
        """Whether each shape may fit, and each stretch."""
        parts, grams = _sought(pattern)
        shapes = bytes(any(part in shape for part in parts) for shape in self._shapes).ljust(_RARE + 1, b"\1")
        if grams is None:
            return shapes, np.ones(len(self._grams), bool)
        return shapes, np.all(self._grams[:, grams // 8] >> grams % 8 & 1, axis=2).any(axis=1)


class _Sought(NamedTuple):
    """A line that fits a pattern has one of the `shapes` within its own, and all of one row of `grams`."""

    shapes: set[str]
    grams: NDArray[np.intp] | None  # a word of under seven letters may hold no whole gram


@lru_cache(maxsize=8)
def _sought(pattern: str) -> _Sought:
    folded = [np.frombuffer(word.encode(), np.uint8) | _LOWER_CASE for word in few_clues(pattern)]
    # A word can begin anywhere within a gram.
    grams = [_grams(word[skip:]) for word in folded for skip in range(_GRAM)]
    return _Sought(
        {_blurred(word).tobytes().decode() for word in folded},
        np.array([np.resize(row, _GRAMS_TRIED) for row in grams]) if all(map(len, grams)) else None,
    )


def _without_lookalikes(lines: Ribbon) -> Ribbon:
    some = lines.codes.max() > _ASCII and lines.text.str.contains("|".join(_FOLDS_TO_ASCII)).any()
    return Ribbon.of(lines.text.str.replace_many(_FOLDS_TO_ASCII)) if some else lines


def _folded(lines: Ribbon, start: int) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """The offsets of a stretch's lines, and their bytes in one letter case."""
    offsets = lines.offsets[start : start + _STRETCH_LINES + 1]
    return offsets - offsets[0], lines.codes[offsets[0] : offsets[-1]] | _LOWER_CASE


def _blurred(folded: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Make all from `0` to `f` one, and so all numbers and hexadecimal ids of one length. Works in place."""
    folded -= _FIRST_BLURRED  # spaces and most punctuation wrap around to the top
    folded &= _ASCII
    return folded.clip(_BLURRED, _ASCII, out=folded)


def _shapes(offsets: NDArray[np.int64], folded: NDArray[np.uint8]) -> pl.Series:
    return strings(offsets, _blurred(folded))


def _grams(folded: NDArray[np.uint8]) -> NDArray[np.intp]:
    """The hash of every four bytes. Grams that overlap would take four times as long."""
    whole = folded[: len(folded) - len(folded) % _GRAM].view(np.uint32)
    return (whole * _GOLDEN_RATIO >> (32 - _GRAM_BITS)).astype(np.intp)


def _gram_bits(folded: NDArray[np.uint8]) -> NDArray[np.uint8]:
    seen = np.zeros(2**_GRAM_BITS, bool)
    seen[_grams(folded)] = True
    return np.packbits(seen, bitorder="little")
