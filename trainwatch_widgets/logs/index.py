"""Tell which lines of a block cannot fit a pattern, without reading them. It takes three bytes a line.

A log repeats a few sentences with other numbers in them. So a word is looked for in the *shapes* of those
sentences, and a number or an id among the *grams* that each stretch of the block holds.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from trainwatch_widgets.logs.clues import clues

_FEWEST_LINES, _STRETCH_LINES, _SAMPLE_LINES = 16_384, 4096, 4096
_LONGEST_LINE = 1000  # bytes. Longer ones are data, and no sentences.
_LOWER_CASE, _ASCII = np.uint8(0x20), np.uint8(0x7F)
_FIRST_BLURRED, _BLURRED = np.uint8(ord("0")), np.uint8(ord("f") - ord("0"))
_FOLDS_TO_ASCII = {"\N{KELVIN SIGN}": "k", "\N{LATIN SMALL LETTER LONG S}": "s"}  # and no others do
_RARE = 255
_GRAM, _GRAM_BITS, _GOLDEN_RATIO = 4, 16, np.uint32(2_654_435_769)
_IN_CACHE = 2**17  # bytes
_MOST_WORDS, _GRAMS_TRIED = 64, 8


def index_of(text: pl.Series) -> "Index | None":
    worth_it = len(text) >= _FEWEST_LINES and text.str.len_bytes().sum() <= _LONGEST_LINE * len(text)
    return Index(text) if worth_it else None


def narrowed(lines: pl.DataFrame, index: "Index | None", pattern: str) -> pl.DataFrame:
    """All the lines that fit a pattern, and few others."""
    return lines if index is None else lines[np.flatnonzero(index.candidates(pattern))]


class Index:
    """Only the commonest shapes are kept. A line of any other shape is a candidate for any word."""

    def __init__(self, text: pl.Series) -> None:
        sample = _shapes(*_folded(text.sample(min(len(text), _SAMPLE_LINES), seed=0)))
        counts = sample.filter(sample.str.len_bytes() <= _LONGEST_LINE).value_counts(sort=True)
        self._shapes: list[str] = counts.filter(pl.col("count") > 1)[:_RARE, 0].to_list()
        starts, known, codes = range(0, len(text), _STRETCH_LINES), pl.Enum(self._shapes), []
        self._grams = np.empty((len(starts), 2**_GRAM_BITS // 8), np.uint8)
        for stretch, start in enumerate(starts):
            offsets, folded = _folded(text.slice(start, _STRETCH_LINES))
            self._grams[stretch] = _gram_bits(folded)
            codes.append(_shapes(offsets, folded).cast(known, strict=False))
        self._codes = bytearray(pl.concat(codes).to_physical().fill_null(_RARE).cast(pl.UInt8).to_numpy())

    def amend(self, changed: pl.DataFrame) -> None:
        """Take in the new `text` of some lines, each with its `row`."""
        np.frombuffer(self._codes, np.uint8)[changed["row"].to_numpy()] = _RARE
        for (stretch,), lines in changed.group_by(pl.col("row") // _STRETCH_LINES):
            self._grams[stretch] |= _gram_bits(_folded(lines["text"])[1])

    def candidates(self, pattern: str) -> NDArray[np.bool_]:
        """For each line, whether it may fit."""
        parts, grams = _sought(pattern)
        fits = bytes(any(part in shape for part in parts) for shape in self._shapes)
        may_fit = np.frombuffer(self._codes.translate(fits.ljust(_RARE + 1, b"\1")), bool)
        if grams is not None:
            held = np.all(self._grams[:, grams // 8] >> grams % 8 & 1, axis=2)
            may_fit &= np.repeat(np.any(held, axis=1), _STRETCH_LINES)[: len(may_fit)]
        return may_fit


class _Sought(NamedTuple):
    """A line that fits a pattern has one of the `shapes` within its own, and all of one row of `grams`."""

    shapes: set[str]
    grams: NDArray[np.intp] | None  # a word of under seven letters may hold no whole gram


@lru_cache(maxsize=8)
def _sought(pattern: str) -> _Sought:
    words = clues(pattern)
    folded = [
        np.frombuffer(word.encode(), np.uint8) | _LOWER_CASE
        for word in (words if len(words) <= _MOST_WORDS else [""])
    ]
    # A word can begin anywhere within a gram.
    grams = [_grams(word[skip:]) for word in folded for skip in range(_GRAM)]
    return _Sought(
        {_blurred(word).tobytes().decode() for word in folded},
        np.array([np.resize(row, _GRAMS_TRIED) for row in grams]) if all(map(len, grams)) else None,
    )


def _folded(text: pl.Series) -> tuple[Any, NDArray[np.uint8]]:
    """Arrow's offsets of the lines, and their bytes in one letter case."""
    _, offsets, data = text.to_arrow(compat_level=pl.CompatLevel.oldest()).buffers()
    codes = np.frombuffer(data, np.uint8)
    if codes.max(initial=0) > _ASCII and text.str.contains("|".join(_FOLDS_TO_ASCII)).any():
        return _folded(text.str.replace_many(_FOLDS_TO_ASCII))
    return offsets, codes | _LOWER_CASE


def _blurred(folded: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Make all from `0` to `f` one, and so all numbers and hexadecimal ids of one length. Works in place."""
    folded -= _FIRST_BLURRED  # spaces and most punctuation wrap around to the top
    folded &= _ASCII
    return folded.clip(_BLURRED, _ASCII, out=folded)


def _shapes(offsets: Any, folded: NDArray[np.uint8]) -> pl.Series:
    lines = len(offsets) // 8 - 1
    return pl.Series(
        "shape", pa.LargeStringArray.from_buffers(lines, offsets, pa.py_buffer(_blurred(folded)))
    )


def _grams(folded: NDArray[np.uint8]) -> NDArray[np.intp]:
    """The hash of every four bytes. Grams that overlap would take four times as long."""
    whole = folded[: len(folded) - len(folded) % _GRAM].view(np.uint32)
    return (whole * _GOLDEN_RATIO >> (32 - _GRAM_BITS)).astype(np.intp)


def _gram_bits(folded: NDArray[np.uint8]) -> NDArray[np.uint8]:
    seen = np.zeros(2**_GRAM_BITS, bool)
    for at in range(0, len(folded), _IN_CACHE):
        seen[_grams(folded[at : at + _IN_CACHE])] = True
    return np.packbits(seen, bitorder="little")
