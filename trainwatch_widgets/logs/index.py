"""Tell which lines of a block cannot fit a pattern, without reading them. It takes three bytes a line.

A log repeats a few sentences with other numbers in them. So a word is looked for in the *shapes* of those
sentences, and a number or an id among the *grams* of each stretch of the block, once they are added.
"""

import threading
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.logs.clues import Words, few_clues
from trainwatch_widgets.logs.grams import Grams
from trainwatch_widgets.logs.ribbon import Ribbon, strings

PAGE_LINES = 64

_FEWEST_LINES, _STRETCH_LINES = 16_384, 4096
_LONGEST_LINE = 1000  # bytes. Longer ones are data, and no sentences.
_LOWER_CASE, _ASCII = np.uint8(0x20), np.uint8(0x7F)
_FIRST_BLURRED, _BLURRED = np.uint8(ord("0")), np.uint8(ord("f") - ord("0"))
_FOLDS_TO_ASCII = {"\N{KELVIN SIGN}": "k", "\N{LATIN SMALL LETTER LONG S}": "s"}  # and no others do
_RARE = 255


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
        self._text, self.pages = lines.text, lines.pages(PAGE_LINES)
        self._grams: Grams | None = None
        self._adding = threading.Lock()
        self._has_lookalikes = _has_lookalikes(lines)
        lines = Ribbon.of(_in_ascii(lines.text)) if self._has_lookalikes else lines
        sample = _shapes(Ribbon.of(lines.text.sample(min(len(lines), _STRETCH_LINES), seed=0)), 0)
        counts = sample.filter(sample.str.len_bytes() <= _LONGEST_LINE).value_counts(sort=True)
        self._shapes: list[str] = counts.filter(pl.col("count") > 1)[:_RARE, 0].to_list()
        starts, known = range(0, len(lines), _STRETCH_LINES), pl.Enum(self._shapes)
        codes = [_shapes(lines, start).cast(known, strict=False) for start in starts]
        self._codes = bytearray(pl.concat(codes).to_physical().fill_null(_RARE).cast(pl.UInt8).to_numpy())
        by_stretch = np.split(np.frombuffer(self._codes, np.uint8), starts[1:])
        self._counts = np.array([np.bincount(own, minlength=_RARE + 1) for own in by_stretch], np.uint16)

    def amend(self, lines: Ribbon, changed: NDArray[np.intp]) -> None:
        """Go over to a copy of the lines that differs in these rows."""
        self._text, self.pages, self._grams = lines.text, lines.pages(PAGE_LINES), None
        np.frombuffer(self._codes, np.uint8)[changed] = _RARE
        np.add.at(self._counts[:, _RARE], np.unique(changed) // _STRETCH_LINES, 1)

    def add_grams(self, give_way: Callable[[], object] = lambda: None) -> None:
        """Only a panel asks for them, as they cost more than the few searches of a script would gain."""

        def stretches() -> Iterator[tuple[pl.Series, NDArray[np.uint8]]]:
            for start in range(0, len(self._text), _STRETCH_LINES):
                give_way()
                rows = slice(start, start + _STRETCH_LINES)
                text = _in_ascii(self._text[rows]) if self._has_lookalikes else self._text[rows]
                yield text, np.frombuffer(self._codes, np.uint8)[rows]

        with self._adding:  # several panels can show one job
            self._grams = self._grams or Grams(stretches())

    def candidates(self, pattern: str, rows: slice = slice(None)) -> NDArray[np.bool_]:
        """For each line, whether its shape may fit."""
        return np.frombuffer(self._codes[rows].translate(self._fitting(pattern)), bool)

    def shares(self, pattern: str) -> NDArray[np.float64]:
        """For each page, about which share of its lines may fit. Zero is sure. It looks at no line."""
        counts = self._counts @ np.frombuffer(self._fitting(pattern), np.uint8).astype(np.intp)
        if self._grams and counts.any():
            counts *= self._grams.may_hold(_sought(pattern)[0])
        return np.repeat(counts / _STRETCH_LINES, _STRETCH_LINES // PAGE_LINES)[: len(self.pages)]

    def _fitting(self, pattern: str) -> bytes:
        """For each shape, whether it may fit."""
        _, parts = _sought(pattern)
        fitting = bytearray(len(self._shapes)).ljust(_RARE + 1, b"\1")
        for code in [code for part in parts for code, shape in enumerate(self._shapes) if part in shape]:
            fitting[code] = True
        return bytes(fitting)


@lru_cache(maxsize=8)
def _sought(pattern: str) -> tuple[Words, set[str]]:
    """A line that fits the pattern has one of these words, and one of these parts within its shape."""
    words = few_clues(pattern)
    return words, {_blurred(np.frombuffer(word.encode(), np.uint8)).tobytes().decode() for word in words}


def _has_lookalikes(lines: Ribbon) -> bool:
    return bool(lines.codes.max() > _ASCII and lines.text.str.contains("|".join(_FOLDS_TO_ASCII)).any())


def _in_ascii(text: pl.Series) -> pl.Series:
    return text.str.replace_many(_FOLDS_TO_ASCII)


def _shapes(lines: Ribbon, start: int) -> pl.Series:
    """Of the stretch that begins with this line."""
    offsets = lines.offsets[start : start + _STRETCH_LINES + 1]
    return strings(offsets - offsets[0], _blurred(lines.codes[offsets[0] : offsets[-1]]))


def _blurred(codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Make both cases one, and all from `0` to `f`, and so all numbers and hexadecimal ids of one length."""
    folded = codes | _LOWER_CASE
    folded -= _FIRST_BLURRED  # spaces and most punctuation wrap around to the top
    folded &= _ASCII
    return folded.clip(_BLURRED, _ASCII, out=folded)
