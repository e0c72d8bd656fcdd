"""Take a regular expression apart, as far as the everyday syntax of polars' goes."""

import re
from typing import NamedTuple

# Anything else is an empty token.
_TOKEN = re.compile(
    r"""( \\[^0-9A-Za-z<>] | \\[AbBdDnrsStwWz] | \[(?!\^\])\^?(?:\\.|[^][\\])+\]
        | \(\?[-imsu]*[:)] | \(\?P?<\w+> | \((?!\?)
        | (?:\{[\d,]+\}|[*+?])\?? | [^][({\\] ) | .""",
    re.VERBOSE | re.DOTALL,
)
_TIMES = {"?": "0,1", "*": "0,", "+": "1,"}
_DEEPEST, _ANYTHING = 30, "(?s).*"
ENDS = {"^": "^", r"\A": "^", "$": "$", r"\z": "$"}


class Letter(NamedTuple):
    """A character, a class or an anchor, and the flags in force there, such as `(?i)`."""

    token: str
    flags: str


class Repeat(NamedTuple):
    part: "Part"
    least: int
    most: int | None


class Choice(NamedTuple):
    branches: list[list["Part"]]


Part = Letter | Repeat | Choice


def parsed(pattern: str) -> Choice:
    """A valid pattern of unusual syntax comes out as one that fits anything."""
    whole = group = Choice([[]])
    around: list[tuple[Choice, str]] = []
    flags = ""
    for token in _TOKEN.findall(pattern):
        parts = group.branches[-1]
        if not token or len(around) > _DEEPEST:
            return parsed(_ANYTHING)
        if token == "|":
            group.branches.append([])
        elif token == ")":
            group, flags = around.pop()
        elif token[0] == "(":
            if token[-1] != ")":
                around.append((group, flags))
                parts.append(group := Choice([[]]))
            if token[-1] in ":)" and token[2:-1]:
                flags += token[:-1] + ")"
        elif token[0] in "?*+{":
            least, comma, most = _TIMES.get(token[0], token.strip("{}?")).partition(",")
            most = most if comma else least
            parts[-1] = Repeat(parts[-1], int(least or 0), int(most) if most else None)
        else:
            parts.append(Letter(token, flags))
    return whole


def goes_on_from(pattern: str, start: str) -> bool:
    """Whether a pattern begins with all the parts of another, and so fits no line that the other does not."""
    ours, theirs = parsed(pattern), parsed(start)
    comparable = theirs != parsed(_ANYTHING) and len(ours.branches) == len(theirs.branches)
    return comparable and all(map(_begins_with, ours.branches, theirs.branches))


def _begins_with(parts: list[Part], start: list[Part]) -> bool:
    own = parts[: len(start)]
    if own != start and own and isinstance(last := own[-1], Repeat) and last.least:  # as `a+` does with `a`
        own[-1] = last.part
    return own == start


def written(part: Part) -> str:
    """As a pattern again, in which a line's start and end are those of any line of a text."""
    if isinstance(part, Letter):
        return f"(?m:{ENDS[part.token]})" if part.token in ENDS else f"(?:{part.flags}{part.token})"
    if isinstance(part, Repeat):
        return f"(?:{written(part.part)}){{{part.least},{'' if part.most is None else part.most}}}"
    return "(?:" + "|".join("".join(map(written, parts)) for parts in part.branches) + ")"
