"""Find the plain words without which a pattern cannot fit.

One search for hundreds of regular expressions takes milliseconds a line. One for hundreds of words takes
well under a microsecond, and then tells which few expressions are worth trying. An index, too, looks
words up fastest.
"""

import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

from trainwatch_widgets.logs.syntax import Choice, Letter, Part, Repeat, parsed, written

_SPELLED_OUT = re.compile(r"(?![.^$])([ -~])|\\(?![A-Za-z])([ -~])|\[((?:\w-\w|\w)+)\]", re.ASCII)
_RANGE, _WIDEST_CLASS = re.compile("(.)-(.)"), 9  # one of all ten digits rules out nothing
_MOST_SPELLINGS = 12
_LONG_ENOUGH = 12
_MOST_WORDS, _LONGEST_WORD, _MOST_SETS = 64, 100, 4

Words = frozenset[str]


class _Known(NamedTuple):
    words: Words
    exact: bool  # whether they are all that it can match


_NOTHING: Words = frozenset([""])
_ANYTHING = _Known(_NOTHING, False)


def clues(pattern: str) -> Words:
    """Every match of a valid pattern holds one of these. They are ASCII in lower case, and can be empty."""
    return _alternatives(parsed(pattern)).words


def is_plain(pattern: str) -> bool:
    """Whether its clues tell all about it."""
    return _alternatives(parsed(pattern)).exact


def clue_sets(pattern: str) -> list[Words]:
    """Every match holds a word of each. The first looks rarest, but only a log's index can tell."""
    first, *others = parsed(pattern).branches
    sets = [clues(pattern)] if others else _stretches(first)
    return [_few(words) for words in sorted(dict.fromkeys(sets), key=_rarity, reverse=True)[:_MOST_SETS]]


def phrases(pattern: str) -> list[str]:
    """Every match holds all these patterns: what lies between each two `.*`, from its best clue on."""
    parts, *others = parsed(pattern).branches
    found = []
    for is_gap, run in itertools.groupby([] if others else parts[:_LONGEST_WORD], _is_gap):
        phrase = [] if is_gap else list(run)
        rests = (phrase[start:] for start in range(len(phrase)))
        best = max(rests, key=lambda rest: _rarity(_stretches(rest[:_LONG_ENOUGH])[0]), default=[])
        clue, *more = _stretches(best)
        if more and min(map(len, clue)) > 1:
            found.append(written(Choice([best])))
    return found[:_MOST_SETS]


def _is_gap(part: Part) -> bool:
    wide = isinstance(part, Repeat) and part.most is None and part.part
    return isinstance(wide, Letter) and wide.token.startswith((".", "[^"))


def _few(words: Words) -> Words:
    """None where they are too many to save time. Users paste whole lists."""
    words = frozenset(word[:_LONGEST_WORD] for word in words)
    return words if len(words) <= _MOST_WORDS else _NOTHING


def _alternatives(choice: Choice) -> _Known:
    found = list(map(_sequence, choice.branches))
    return _Known(frozenset().union(*(one.words for one in found)), all(one.exact for one in found))


def _letters(token: str) -> _Known:
    def spelled(span: re.Match[str]) -> str:
        return "".join(map(chr, range(ord(span[1]), ord(span[2]) + 1)))

    found = _SPELLED_OUT.fullmatch(token)
    letters = frozenset(_RANGE.sub(spelled, "".join(found.groups(""))).lower() if found else "")
    return _Known(letters, True) if 0 < len(letters) <= _WIDEST_CLASS else _ANYTHING


def _repeated(repeat: Repeat) -> list[_Known]:
    part, least, most = repeat
    words, exact = once = _sequence([part])
    if not least:
        return [_Known(words | _NOTHING, True) if exact and most == 1 else _ANYTHING]
    if exact and len(words) == 1 and len(word := min(words)) * least <= _LONGEST_WORD:
        once = _Known(frozenset([word * least]), True)
        if most == least:
            return [once]
    # It both begins and ends with the words, so they join what comes before as well as what follows.
    return [once, _ANYTHING, once]


def _sequence(parts: Iterable[Part]) -> _Known:
    stretches = _stretches(parts)
    return _Known(max(stretches, key=_rarity), len(stretches) == 1)


def _stretches(parts: Iterable[Part]) -> list[Words]:
    """Join neighbouring words."""
    stretches = [_NOTHING]
    for part in parts:
        for words, exact in _pieces(part):
            if exact and len(stretches[-1]) * len(words) <= _MOST_SPELLINGS:
                stretches[-1] = frozenset(start + end for start in stretches[-1] for end in words)
            else:
                stretches += [words] if exact else [words, _NOTHING]
    return stretches


def _pieces(part: Part) -> list[_Known]:
    if isinstance(part, Repeat):
        return _repeated(part)
    return [_letters(part.token) if isinstance(part, Letter) else _alternatives(part)]


def _rarity(words: Words) -> tuple[int, int]:
    return min(_LONG_ENOUGH, *map(len, words)), -len(words)
