"""Tell which lines of a block cannot fit a pattern, without reading them. It takes three bytes a line.

A log repeats a few sentences with other numbers in them. So a pattern is tried on the *stencils* of those
sentences' *shapes*, and a number or an id is looked for among the *grams* of each stretch. There are no
grams, and the stencils let any number through, until the index is sharpened.
"""

import threading
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.logs.clues import Words, clue_sets
from trainwatch_widgets.logs.grams import Grams
from trainwatch_widgets.logs.pages import Pages
from trainwatch_widgets.logs.ribbon import Ribbon, strings
from trainwatch_widgets.logs.shapes import blurred, blurred_stencils, blurred_word, not_ascii, sharp_stencils
from trainwatch_widgets.logs.stencils import Stencils
from trainwatch_widgets.logs.syntax import Choice, parsed

PAGE_LINES = 64

_FEWEST_LINES, _STRETCH_LINES, _LINES_AT_ONCE = 16_384, 4096, 32_768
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
        foreign = not_ascii(lines)
        self._text, self.pages = lines.text, Pages(lines, PAGE_LINES, foreign)
        self._grams: Grams | None = None
        self._sharpening = threading.Lock()
        self._has_lookalikes = bool(lines.text[foreign].str.contains("|".join(_FOLDS_TO_ASCII)).any())
        lines = Ribbon.of(_in_ascii(lines.text)) if self._has_lookalikes else lines
        sample = _shapes(Ribbon.of(lines.text.sample(min(len(lines), _STRETCH_LINES), seed=0)), 0)
        counts = sample.filter(sample.str.len_bytes() <= _LONGEST_LINE).value_counts(sort=True)
        self._shapes: list[str] = counts.filter(pl.col("count") > 1)[:_RARE, 0].to_list()
        self._stencils = blurred_stencils(self._shapes)
        starts, known = range(0, len(lines), _STRETCH_LINES), pl.Enum(self._shapes)
        codes = [_shapes(lines, start).cast(known, strict=False) for start in starts]
        self._codes = bytearray(pl.concat(codes).to_physical().fill_null(_RARE).cast(pl.UInt8).to_numpy())
        self._foreign_shapes = set(np.unique(np.frombuffer(self._codes, np.uint8)[foreign]).tolist())
        self._last_fitted: tuple[str, Stencils | None, bytes] = ("", None, b"")
        by_stretch = np.split(np.frombuffer(self._codes, np.uint8), starts[1:])
        self._counts = np.array([np.bincount(own, minlength=_RARE + 1) for own in by_stretch], np.uint16)

    def amend(self, lines: Ribbon, changed: NDArray[np.intp]) -> None:
        """Go over to a copy of the lines that differs in these rows."""
        self._text, self.pages, self._grams = lines.text, Pages(lines, PAGE_LINES, not_ascii(lines)), None
        np.frombuffer(self._codes, np.uint8)[changed] = _RARE
        np.add.at(self._counts[:, _RARE], np.unique(changed) // _STRETCH_LINES, 1)

    def sharpen(self, give_way: Callable[[], object] = lambda: None) -> None:
        """Only a panel asks for this, as it costs more than the few searches of a script would gain."""

        def stretches(length: int) -> Iterator[tuple[pl.Series, NDArray[np.uint8]]]:
            for start in range(0, len(self._text), length):
                give_way()
                rows = slice(start, start + length)
                text = _in_ascii(self._text[rows]) if self._has_lookalikes else self._text[rows]
                yield text, np.frombuffer(self._codes, np.uint8)[rows]

        with self._sharpening:  # several panels can show one job
            if not self._grams:
                self._stencils = sharp_stencils(self._shapes, stretches(_LINES_AT_ONCE))
                self._grams = Grams(stretches(_STRETCH_LINES))

    def may_have_capitals(self, word: str) -> bool:
        """Whether a clue can be missed by a search for it as it is."""
        return self._has_lookalikes or not self._grams or self._grams.may_have_capitals(word)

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
        stencils = self._stencils  # another thread may sharpen them meanwhile
        last_pattern, last_stencils, fitting = self._last_fitted
        if last_pattern != pattern or last_stencils is not stencils:
            codes = self._shapes_fitting(_sought(pattern), stencils)
            fitting = np.bincount([*codes, _RARE]).astype(bool).tobytes()
            self._last_fitted = (pattern, stencils, fitting)
        return fitting

    def _shapes_fitting(self, sought: "_Sought", stencils: Stencils) -> set[int]:
        codes = {code for part in sought.parts for code, shape in enumerate(self._shapes) if part in shape}
        if codes:
            codes &= {*np.flatnonzero(stencils.fitting(sought.pattern)).tolist(), *self._foreign_shapes}
        return codes


class _Sought(NamedTuple):
    pattern: Choice
    clue_sets: list[Words]
    parts: set[str]  # the shape of a line that fits has one of these


@lru_cache(maxsize=8)
def _sought(pattern: str) -> _Sought:
    sets = clue_sets(pattern)
    return _Sought(parsed(pattern), sets, set(map(blurred_word, sets[0])))


def _in_ascii(text: pl.Series) -> pl.Series:
    return text.str.replace_many(_FOLDS_TO_ASCII)


def _shapes(lines: Ribbon, start: int) -> pl.Series:
    """Of the stretch that begins with this line."""
    offsets = lines.offsets[start : start + _STRETCH_LINES + 1]
    return strings(offsets - offsets[0], blurred(lines.codes[offsets[0] : offsets[-1]]))
