"""Find the plain words without which a pattern cannot fit.

One search for hundreds of regular expressions takes milliseconds a line. One for hundreds of words takes
well under a microsecond, and then tells which few expressions are worth trying. An index, too, knows
only words.
"""

import itertools
import re
from collections.abc import Iterable, Iterator

# The everyday syntax of polars' regular expressions. Anything else is an empty token.
_TOKEN = re.compile(
    r"""( \\[^0-9A-Za-z<>] | \\[AbBdDnrsStwWz] | \[(?!\^\])\^?(?:\\.|[^][\\])+\]
        | \(\?[-imsu]*[:)] | \(\?P?<\w+> | \((?!\?)
        | (?:\{[\d,]+\}|[*+?])\?? | [^][({\\] ) | .""",
    re.VERBOSE | re.DOTALL,
)
_SPELLED_OUT = re.compile(r"(?![.^$])([ -~])|\\(?![A-Za-z])([ -~])|\[((?:\w-\w|\w)+)\]", re.ASCII)
_RANGE, _WIDEST_CLASS = re.compile("(.)-(.)"), 9  # one of all ten digits rules out nothing
_MOST_SPELLINGS = 12
_LONG_ENOUGH = 12
_MOST_WORDS, _LONGEST_WORD, _MOST_SETS = 64, 100, 4

Words = frozenset[str]
_Part = tuple[Words, bool]  # and whether the words are all that it can match
_NOTHING: Words = frozenset([""])
_ANYTHING: _Part = (_NOTHING, False)


def tokens_of(pattern: str) -> list[str]:
    """A pattern of unusual syntax has none."""
    tokens = _TOKEN.findall(pattern)
    return tokens if all(tokens) else []


def clues(pattern: str) -> Words:
    """Every match of a valid pattern holds one of these. They are ASCII in lower case, and can be empty."""
    return _alternatives(iter(tokens_of(pattern)))[0]


def is_plain(pattern: str) -> bool:
    """Whether its clues tell all about it."""
    tokens = tokens_of(pattern)
    return bool(tokens) and _alternatives(iter(tokens))[1]


def clue_sets(pattern: str) -> list[Words]:
    """Every match holds a word of each. The first looks rarest, but only a log's index can tell."""
    first, *others = _branches(iter(tokens_of(pattern)))
    sets = [clues(pattern)] if others else _stretches(first)
    return [_few(words) for words in sorted(dict.fromkeys(sets), key=_rarity, reverse=True)[:_MOST_SETS]]


def _few(words: Words) -> Words:
    """None where they are too many to save time. Users paste whole lists."""
    words = frozenset(word[:_LONGEST_WORD] for word in words)
    return words if len(words) <= _MOST_WORDS else _NOTHING


def _alternatives(tokens: Iterator[str]) -> _Part:
    found = list(map(_sequence, _branches(tokens)))
    return frozenset().union(*(words for words, _ in found)), all(exact for _, exact in found)


def _branches(tokens: Iterator[str]) -> list[Iterable[_Part]]:
    """Read up to the end of a group."""
    branches: list[list[list[_Part]]] = [[]]
    for token in tokens:
        items = branches[-1]
        if token == ")":
            break
        if token == "|":
            branches.append([])
        elif token[0] == "(":
            items.append([(_NOTHING, True) if token[-1] == ")" else _alternatives(tokens)])
        elif token[0] == "?":
            words, exact = _sequence(items[-1])
            items[-1] = [(words | _NOTHING, True) if exact else _ANYTHING]
        elif token[0] in "*+{":
            times = {"*": "0,", "+": "1,"}.get(token[0], token.strip("{}?"))
            items[-1] = _repeated(*_sequence(items[-1]), times)
        else:
            items.append([_letters(token)])
    return [itertools.chain.from_iterable(items) for items in branches]


def _letters(token: str) -> _Part:
    def spelled(span: re.Match[str]) -> str:
        return "".join(map(chr, range(ord(span[1]), ord(span[2]) + 1)))

    found = _SPELLED_OUT.fullmatch(token)
    letters = frozenset(_RANGE.sub(spelled, "".join(found.groups(""))).lower() if found else "")
    return (letters, True) if 0 < len(letters) <= _WIDEST_CLASS else _ANYTHING


def _repeated(words: Words, exact: bool, times: str) -> list[_Part]:
    least, or_more, _ = times.partition(",")
    if not (fewest := int(least or 0)):
        return [_ANYTHING]
    if exact and len(words) == 1 and len(word := min(words)) * fewest <= _LONGEST_WORD:
        words = frozenset([word * fewest])
        if not or_more:
            return [(words, True)]
    # It both begins and ends with the words, so they join what comes before as well as what follows.
    return [(words, exact), _ANYTHING, (words, exact)]


def _sequence(parts: Iterable[_Part]) -> _Part:
    stretches = _stretches(parts)
    return max(stretches, key=_rarity), len(stretches) == 1


def _stretches(parts: Iterable[_Part]) -> list[Words]:
    """Join neighbouring words."""
    stretches = [_NOTHING]
    for words, exact in parts:
        if exact and len(stretches[-1]) * len(words) <= _MOST_SPELLINGS:
            stretches[-1] = frozenset(start + end for start in stretches[-1] for end in words)
        else:
            stretches += [words] if exact else [words, _NOTHING]
    return stretches


def _rarity(words: Words) -> tuple[int, int]:
    return min(_LONG_ENOUGH, *map(len, words)), -len(words)
