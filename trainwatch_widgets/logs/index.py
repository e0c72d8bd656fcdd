"""Tell which lines of a block cannot fit a pattern, without reading them. It takes three bytes a line.

A log repeats a few sentences with other numbers in them. So a pattern is tried on the *shapes* of those
sentences, and a number or an id is looked for among the *grams* of each stretch, once they are added.
"""

import threading
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.logs.clues import Words, clue_sets, is_plain
from trainwatch_widgets.logs.grams import Grams
from trainwatch_widgets.logs.ribbon import Ribbon, strings
from trainwatch_widgets.logs.shapes import blurred, blurred_pattern, blurred_word, not_ascii

PAGE_LINES = 64

_FEWEST_LINES, _STRETCH_LINES = 16_384, 4096
_LONGEST_LINE = 1000  # bytes. Longer ones are data, and no sentences.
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
        foreign = not_ascii(lines)
        self._has_lookalikes = bool(lines.text[foreign].str.contains("|".join(_FOLDS_TO_ASCII)).any())
        lines = Ribbon.of(_in_ascii(lines.text)) if self._has_lookalikes else lines
        sample = _shapes(Ribbon.of(lines.text.sample(min(len(lines), _STRETCH_LINES), seed=0)), 0)
        counts = sample.filter(sample.str.len_bytes() <= _LONGEST_LINE).value_counts(sort=True)
        self._shapes: list[str] = counts.filter(pl.col("count") > 1)[:_RARE, 0].to_list()
        starts, known = range(0, len(lines), _STRETCH_LINES), pl.Enum(self._shapes)
        codes = [_shapes(lines, start).cast(known, strict=False) for start in starts]
        self._codes = bytearray(pl.concat(codes).to_physical().fill_null(_RARE).cast(pl.UInt8).to_numpy())
        self._foreign_shapes = set(np.unique(np.frombuffer(self._codes, np.uint8)[foreign]).tolist())
        self._last_fitted: tuple[str | None, bytes] = (None, b"")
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
        for words in _sought(pattern).clue_sets:
            if self._grams and counts.any():
                counts *= self._grams.may_hold(words)
        return np.repeat(counts / _STRETCH_LINES, _STRETCH_LINES // PAGE_LINES)[: len(self.pages)]

    def _fitting(self, pattern: str) -> bytes:
        """For each shape, whether it may fit."""
        last, fitting = self._last_fitted
        if last != pattern:
            codes = {_RARE, *self._codes_fitting(_sought(pattern))}
            fitting = bytes(code in codes for code in range(_RARE + 1))
            self._last_fitted = (pattern, fitting)
        return fitting

    def _codes_fitting(self, sought: "_Sought") -> set[int]:
        codes = {code for part in sought.parts for code, shape in enumerate(self._shapes) if part in shape}
        if codes and sought.blurred_pattern:
            fits = pl.Series(self._shapes).str.contains(sought.blurred_pattern, strict=False).to_list()
            codes = {code for code in codes if fits[code] is not False or code in self._foreign_shapes}
        return codes


class _Sought(NamedTuple):
    clue_sets: list[Words]
    parts: set[str]  # the shape of a line that fits has one of these
    blurred_pattern: str


@lru_cache(maxsize=8)
def _sought(pattern: str) -> _Sought:
    sets = clue_sets(pattern)
    return _Sought(
        sets, set(map(blurred_word, sets[0])), "" if is_plain(pattern) else blurred_pattern(pattern)
    )


def _in_ascii(text: pl.Series) -> pl.Series:
    return text.str.replace_many(_FOLDS_TO_ASCII)


def _shapes(lines: Ribbon, start: int) -> pl.Series:
    """Of the stretch that begins with this line."""
    offsets = lines.offsets[start : start + _STRETCH_LINES + 1]
    return strings(offsets - offsets[0], blurred(lines.codes[offsets[0] : offsets[-1]]))
