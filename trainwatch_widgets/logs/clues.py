"""Find the plain words without which a pattern cannot fit.

One search for hundreds of regular expressions takes milliseconds a line. One for hundreds of words takes
well under a microsecond, and then tells which few expressions are worth trying. An index, too, knows
only words.
"""

import re
from collections.abc import Iterator

# The everyday syntax of polars' regular expressions. Anything else is an empty token.
_TOKEN = re.compile(
    r"""( \\[^0-9A-Za-z<>] | \\[AbBdDnrsStwWz] | \[(?!\^\])\^?(?:\\.|[^][\\])+\]
        | \(\?[-imsu]*[:)] | \(\?P?<\w+> | \((?!\?)
        | (?:\{[\d,]+\}|[*+?])\?? | [^][({\\] ) | .""",
    re.VERBOSE | re.DOTALL,
)
_SPELLED_OUT = re.compile(r"(?![.^$])([ -~])|\\(?![A-Za-z])([ -~])|\[(\w+)\]", re.ASCII)
_MOST_SPELLINGS = 12
_LONG_ENOUGH = 12
_MOST_WORDS, _LONGEST_WORD = 64, 100

Words = frozenset[str]
_NOTHING: Words = frozenset([""])


def clues(pattern: str) -> Words:
    """Every match of a valid pattern holds one of these. They are ASCII in lower case, and can be empty."""
    tokens = _TOKEN.findall(pattern)
    return _alternatives(iter(tokens))[0] if all(tokens) else _NOTHING


def few_clues(pattern: str) -> Words:
    """The same, but none where they are too many to save time. Users paste whole lists."""
    words = frozenset(word[:_LONGEST_WORD] for word in clues(pattern))
    return words if len(words) <= _MOST_WORDS else _NOTHING


def _alternatives(tokens: Iterator[str]) -> tuple[Words, bool]:
    """Read up to the end of a group. Also returns whether the words are all that it can match."""
    branches: list[list[tuple[Words, bool]]] = [[]]
    for token in tokens:
        parts = branches[-1]
        if token == ")":
            break
        if token == "|":
            branches.append([])
        elif token[0] == "(":
            parts.append((_NOTHING, True) if token[-1] == ")" else _alternatives(tokens))
        elif token[0] == "?":
            words, exact = parts[-1]
            parts[-1] = (words | _NOTHING, True) if exact else (_NOTHING, False)
        elif token[0] in "*+{":
            parts[-1] = _repeated(*parts[-1], {"*": "0,", "+": "1,"}.get(token[0], token.strip("{}?")))
        elif spelled := _SPELLED_OUT.fullmatch(token):
            parts.append((frozenset("".join(spelled.groups("")).lower()), True))
        else:
            parts.append((_NOTHING, False))
    found = list(map(_sequence, branches))
    return frozenset().union(*(words for words, _ in found)), all(exact for _, exact in found)


def _repeated(words: Words, exact: bool, times: str) -> tuple[Words, bool]:
    fewest, or_more, _ = times.partition(",")
    if exact and len(words) == 1 and (length := int(fewest or 0) * len(min(words))) <= _LONGEST_WORD:
        return frozenset([min(words) * int(fewest) if length else ""]), not or_more
    return words if int(fewest or 0) else _NOTHING, False


def _sequence(parts: list[tuple[Words, bool]]) -> tuple[Words, bool]:
    """Join neighbouring words, and keep the rarest stretch."""
    stretches = [_NOTHING]
    for words, exact in parts:
        if exact and len(stretches[-1]) * len(words) <= _MOST_SPELLINGS:
            stretches[-1] = frozenset(start + end for start in stretches[-1] for end in words)
        else:
            stretches += [words] if exact else [words, _NOTHING]
    rarest = max(stretches, key=lambda words: (min(_LONG_ENOUGH, *map(len, words)), -len(words)))
    return rarest, len(stretches) == 1
