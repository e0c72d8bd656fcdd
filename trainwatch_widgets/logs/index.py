"""Tell which lines of a block cannot fit a pattern, without reading them. It takes two bytes a line.

A log repeats a few sentences with other numbers in them. So a word is looked for in the *shapes* of those
sentences, and a number or an id among the *grams* that each slice of the block holds.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from trainwatch_widgets.logs.clues import clues

SLICE_LINES = 16_384

_LONGEST_LINE = 1000  # bytes. Longer ones are data, and no sentences.
_LOWER_CASE, _ASCII = np.uint8(0x20), np.uint8(0x7F)
_FIRST_BLURRED, _BLURRED = np.uint8(ord("0")), np.uint8(ord("f") - ord("0"))
_FOLDS_TO_ASCII = {"\N{KELVIN SIGN}": "k", "\N{LATIN SMALL LETTER LONG S}": "s"}  # and no others do
_SAMPLE_LINES, _RARE = 4096, 255
_GRAM, _GRAM_BITS, _GOLDEN_RATIO = 4, 17, np.uint32(2_654_435_769)
_IN_CACHE = 2**17  # bytes
_MOST_WORDS, _LONGEST_WORD = 64, 64


def index_of(text: pl.Series) -> "Index | None":
    worth_it = len(text) >= SLICE_LINES and text.str.len_bytes().sum() <= _LONGEST_LINE * len(text)
    return Index(text) if worth_it else None


def narrowed(lines: pl.DataFrame, index: "Index | None", pattern: str) -> pl.DataFrame:
    """All the lines that fit a pattern, and few others."""
    return lines if index is None else lines[np.flatnonzero(index.candidates(pattern, 0, lines.height))]


class Index:
    """Only the commonest shapes are kept. A line of any other is always a candidate."""

    def __init__(self, text: pl.Series) -> None:
        sample = _shapes(*_folded(text.sample(min(len(text), _SAMPLE_LINES), seed=0)))
        counts = sample.filter(sample.str.len_bytes() <= _LONGEST_LINE).value_counts(sort=True)
        self._shapes: list[str] = counts.filter(pl.col("count") > 1)[:_RARE, 0].to_list()
        self._grams: list[int] = []
        known = pl.Enum(self._shapes)

        def read(start: int) -> pl.Series:
            offsets, folded = _folded(text.slice(start, SLICE_LINES))
            self._grams.append(_grams(folded))
            return _shapes(offsets, folded).cast(known, strict=False).to_physical()

        codes = pl.concat(map(read, range(0, len(text), SLICE_LINES)))
        self._codes = bytearray(codes.fill_null(_RARE).cast(pl.UInt8).to_numpy())

    def amend(self, changed: pl.DataFrame) -> None:
        """Take in the new `text` of some lines, each with its `row`."""
        np.frombuffer(self._codes, np.uint8)[changed["row"].to_numpy()] = _RARE
        for (number,), lines in changed.group_by(pl.col("row") // SLICE_LINES):
            self._grams[number] |= _grams(_folded(lines["text"])[1])

    def may_hold(self, pattern: str, row: int) -> bool:
        """Whether a line that fits may be in the same slice as this row."""
        held = self._grams[row // SLICE_LINES]
        return any(held & needed == needed for needed in _sought(pattern).grams)

    def candidates(self, pattern: str, start: int, stop: int) -> NDArray[np.bool_]:
        parts = _sought(pattern).shapes
        fits = bytes(any(part in shape for part in parts) for shape in self._shapes)
        return np.frombuffer(self._codes[start:stop].translate(fits.ljust(256, b"\1")), bool)


class _Sought(NamedTuple):
    """A line that fits a pattern has one of the `shapes` within its own, and all of one set of `grams`."""

    shapes: set[str]
    grams: set[int]


@lru_cache(maxsize=8)
def _sought(pattern: str) -> _Sought:
    words = {word[:_LONGEST_WORD] for word in clues(pattern)}
    folded = [
        np.frombuffer(word.encode(), np.uint8) | _LOWER_CASE
        for word in (words if len(words) <= _MOST_WORDS else [""])
    ]
    # A word can begin anywhere within a gram.
    grams = {_grams(word[skip:]) for word in folded for skip in range(_GRAM)}
    return _Sought({_blurred(word).tobytes().decode() for word in folded}, grams)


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


def _grams(folded: NDArray[np.uint8]) -> int:
    """A bit for the hash of every four bytes. Grams that overlap would take four times as long."""
    seen, whole = np.zeros(2**_GRAM_BITS, bool), folded[: len(folded) - len(folded) % _GRAM]
    for at in range(0, len(whole), _IN_CACHE):
        hashes = whole[at : at + _IN_CACHE].view(np.uint32) * _GOLDEN_RATIO >> (32 - _GRAM_BITS)
        seen[hashes.astype(np.intp)] = True
    return int.from_bytes(np.packbits(seen).tobytes(), "little")
