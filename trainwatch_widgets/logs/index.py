"""Tell which lines of a block cannot hold a word, without reading them. It takes two bytes a line.

A log repeats a few sentences with other numbers in them. So a word is looked for in the *shapes* of those
sentences, and a number or an id among the *grams* that each slice of the block holds.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

SLICE_LINES = 16_384

_LOWER_CASE = np.uint8(0x20)
_BLURRED, _BEYOND_ASCII = np.uint8(ord("f")), np.uint8(0x7F)
_FOLDS_TO_ASCII = {"\N{KELVIN SIGN}": "k", "\N{LATIN SMALL LETTER LONG S}": "s"}  # and no others do
_SAMPLE_LINES, _LONGEST_SHAPE, _RARE = 4096, 1000, 255
_GRAM, _GRAM_BITS, _GOLDEN_RATIO = 4, 17, np.uint32(2_654_435_769)
_IN_CACHE = 2**17  # bytes
_MOST_WORDS, _LONGEST_WORD = 64, 64


class Sought:
    """ASCII words, of which a line must hold one, in any letter case."""

    def __init__(self, words: Iterable[str]) -> None:
        words = {word[:_LONGEST_WORD] for word in words}
        folded = [
            np.frombuffer(word.encode(), np.uint8) | _LOWER_CASE
            for word in (words if len(words) <= _MOST_WORDS else [""])
        ]
        self.shapes = {_blurred(word).tobytes().decode() for word in folded}
        # A word can begin anywhere within a gram.
        self.grams = {_grams(word[skip:]) for word in folded for skip in range(_GRAM)}


class Index:
    """Only the commonest shapes are kept. A line of any other is always a candidate."""

    def __init__(self, text: pl.Series) -> None:
        sample = _shapes(*_folded(text.sample(min(len(text), _SAMPLE_LINES), seed=0)))
        counts = sample.filter(sample.str.len_bytes() <= _LONGEST_SHAPE).value_counts(sort=True)
        self._shapes: list[str] = counts.filter(pl.col("count") > 1)[:_RARE, 0].to_list()
        self._grams: list[int] = []
        known, codes = pl.Enum(self._shapes), []
        for start in range(0, len(text), SLICE_LINES):
            offsets, folded = _folded(text.slice(start, SLICE_LINES))
            self._grams.append(_grams(folded))
            codes.append(_shapes(offsets, folded).cast(known, strict=False))
        self._codes = pl.concat(codes).to_physical().fill_null(_RARE).cast(pl.UInt8).to_numpy().tobytes()

    def may_hold(self, sought: Sought, row: int) -> bool:
        """Whether the slice that a row is in may."""
        held = self._grams[row // SLICE_LINES]
        return any(held & needed == needed for needed in sought.grams)

    def candidates(self, sought: Sought, start: int, stop: int) -> NDArray[np.bool_]:
        fits = bytes(any(part in shape for part in sought.shapes) for shape in self._shapes)
        return np.frombuffer(self._codes[start:stop].translate(fits.ljust(256, b"\1")), bool)


def _folded(text: pl.Series) -> tuple[Any, NDArray[np.uint8]]:
    """Arrow's offsets of the lines, and their bytes in one letter case."""
    _, offsets, data = text.to_arrow(compat_level=pl.CompatLevel.oldest()).buffers()
    codes = np.frombuffer(data, np.uint8)
    if codes.max(initial=0) > _BEYOND_ASCII and text.str.contains("|".join(_FOLDS_TO_ASCII)).any():
        return _folded(text.str.replace_many(_FOLDS_TO_ASCII))
    return offsets, codes | _LOWER_CASE


def _blurred(folded: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Digits, the letters of hexadecimal ids and most punctuation sort before `g`, and become one."""
    return folded.clip(_BLURRED, _BEYOND_ASCII)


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
