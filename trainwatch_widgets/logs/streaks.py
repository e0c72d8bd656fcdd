"""Skim ASCII text for a class that is repeated, such as `[a-f]{12}`.

With no word to leap to, a regex engine takes a byte at a time. NumPy tests many bytes for the class at once
and shifts the resulting bits, which takes a fifth as long. Several classes in a row would gain nothing.
"""

import math
from collections.abc import Iterator, Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trainwatch_widgets.logs.stencils import codes_fitting
from trainwatch_widgets.logs.syntax import Choice, Letter, Part, Repeat, parsed

# The bits of 64 bytes make a number. The next begins a step on, so the longest streak is whole in one.
_STEP, _LONGEST = 48, 17
_MOST_STREAKS, _MOST_RANGES = 4, 2
_RARE = 2e-3  # the chance that a streak begins at a place in an id
_LOWER_CASE, _HEXADECIMAL = 0x20, frozenset(b"0123456789abcdef")


class Streak(NamedTuple):
    """So many characters in a row, each with one of these codes."""

    codes: frozenset[int]
    length: int

    def fits(self, text: NDArray[np.uint8], ends: NDArray[np.int64]) -> NDArray[np.bool_]:
        """For each of the parts of the text that end at these bytes, whether it may have the streak."""
        begins, left = self._bits(text), self.length
        while half := left // 2:
            begins &= begins >> np.uint64(half)
            left -= half
        steps = np.flatnonzero(begins << np.uint64(64 - _STEP) != 0)
        first, last = np.append(0, ends[:-1]) // _STEP, (ends - 1) // _STEP
        return np.asarray(np.searchsorted(steps, first) < np.searchsorted(steps, last, "right"))

    def _bits(self, text: NDArray[np.uint8]) -> NDArray[np.uint64]:
        """Whether each byte has one of the codes."""
        own, lower = _ranges(self.codes), _ranges(_in_lower_case(self.codes))
        folded, scratch = len(lower) < len(own), np.empty_like(text)
        packed = np.zeros(len(text) // 8 + 9, np.uint8)
        for first, last in lower if folded else own:
            codes = np.bitwise_or(text, _LOWER_CASE, out=scratch) if folded else text
            fits = np.less_equal(np.subtract(codes, first, out=scratch), last - first, out=scratch.view(bool))
            packed[: math.ceil(len(text) / 8)] |= np.packbits(fits, bitorder="little")
        return np.ndarray(math.ceil(len(text) / _STEP), "<u8", packed, strides=_STEP // 8).copy()


def streaks(pattern: str) -> list[Streak]:
    """Those that every match has and that look rare, the rarest first."""
    found = dict.fromkeys(_within(parsed(pattern)))
    few_ranges = (one for one in found if len(_ranges(_in_lower_case(one.codes))) <= _MOST_RANGES)
    return sorted((one for one in few_ranges if _chance(one) <= _RARE), key=_chance)[:_MOST_STREAKS]


def _within(part: Part) -> Iterator[Streak]:
    if isinstance(part, Choice) and len(part.branches) == 1:
        for one in part.branches[0]:
            yield from _within(one)
    elif isinstance(part, Repeat) and part.least:
        if isinstance(part.part, Letter) and part.part.token.startswith(("[", r"\d")):
            yield Streak(frozenset(codes_fitting(part.part)), min(part.least, _LONGEST))
        yield from _within(part.part)


def _chance(streak: Streak) -> float:
    """Ids are where a log is least predictable, so a class lets through at least what it would there."""
    fitting = max(len(streak.codes & _HEXADECIMAL), len(_in_lower_case(streak.codes)) / 2)
    return float((fitting / len(_HEXADECIMAL)) ** streak.length) if streak.length > 1 else 1


def _in_lower_case(codes: Set[int]) -> Set[int]:
    return {code | _LOWER_CASE for code in codes}


def _ranges(codes: Set[int]) -> list[tuple[int, int]]:
    firsts = sorted(code for code in codes if code - 1 not in codes)
    return list(zip(firsts, sorted(code for code in codes if code + 1 not in codes), strict=True))
