"""Try a pattern on all the lines of a shape at once, knowing only which characters each place can have.

The shapes lie end to end, and a set of their places is a Python integer with a bit for each. So a
letter of the pattern moves every match that is under way on by one `&` and one shift.
"""

import operator
from functools import lru_cache, reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.logs.ribbon import ASCII
from trainwatch_widgets.logs.syntax import ENDS, Choice, Letter, Part, Repeat

_CHARACTERS = pl.Series([chr(code) for code in range(ASCII)])
_MOST_MOVES = 1000  # a pattern that takes more is quicker to run on the lines that its clues leave


class Stencils:
    """`has` tells for each ASCII code and place if a line may have it there. A shape ends with its break."""

    def __init__(self, lengths: list[int], has: NDArray[np.bool_]) -> None:
        self._starts = np.cumsum([0, *lengths])
        self.everywhere = (1 << sum(lengths)) - 1
        self.ends = sum(1 << start - 1 for start in self._starts[1:].tolist())
        rows = np.packbits(has, axis=1, bitorder="little")
        self.places = [int.from_bytes(row.tobytes(), "little") & ~self.ends for row in rows]

    def fitting(self, pattern: Choice) -> NDArray[np.bool_]:
        """For each shape, whether a pattern may fit an ASCII line of it."""
        reached = _Trial(self).after(pattern, self.everywhere)
        bits = np.frombuffer(reached.to_bytes(self._starts[-1] // 8 + 1, "little"), np.uint8)
        return np.logical_or.reduceat(np.unpackbits(bits, bitorder="little"), self._starts[:-1])


class _Trial:
    """A match is at a place if that is the next one for it to read."""

    def __init__(self, stencils: Stencils) -> None:
        self._stencils, self._moves = stencils, 0
        self._places: dict[Letter, int] = {}

    def after(self, part: Part, at: int) -> int:
        """Where the matches can be that go on from these places with a part of the pattern."""
        self._moves += 1
        if not at or self._moves > _MOST_MOVES:
            return at and self._stencils.everywhere
        if isinstance(part, Repeat):
            return self._after_repeat(part, at)
        if isinstance(part, Choice):
            ends = (reduce(lambda at, one: self.after(one, at), parts, at) for parts in part.branches)
            return reduce(operator.or_, ends)
        if (anchors := self._anchors(part.token)) is not None:
            return at & anchors
        return (at & self._having(part)) << 1

    def _after_repeat(self, repeat: Repeat, at: int) -> int:
        part, least, most = repeat
        for _ in range(min(least, _MOST_MOVES)):
            at = self.after(part, at)
        if most is None and isinstance(part, Letter) and self._anchors(part.token) is None:
            run = self._having(part)
            return at | ((at & run) + run) ^ run  # the carry goes to the end of a run
        for _ in range(_MOST_MOVES + 1 if most is None else most - least):
            before, at = at, at | self.after(part, at)
            if at == before:
                break
        return at

    def _anchors(self, token: str) -> int | None:
        """Where an anchor may hold, if the token is one."""
        if token in ENDS:
            breaks = self._stencils.ends | self._having(Letter(r"\n", ""))
            return breaks << 1 | 1 if ENDS[token] == "^" else breaks
        if token in (r"\b", r"\B"):
            word, other = self._having(Letter(r"\w", "")), self._having(Letter(r"\W", ""))
            other |= self._stencils.ends
            after_word, after_other = (other, word) if token == r"\b" else (word, other)
            return word << 1 & after_word | (other << 1 | 1) & after_other
        return None

    def _having(self, letter: Letter) -> int:
        if letter not in self._places:
            each = (self._stencils.places[code] for code in codes_fitting(letter))
            self._places[letter] = reduce(operator.or_, each, 0)
        return self._places[letter]


@lru_cache(maxsize=1024)
def codes_fitting(letter: Letter) -> list[int]:
    return _CHARACTERS.str.contains(letter.flags + letter.token).arg_true().to_list()
