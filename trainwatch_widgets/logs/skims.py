"""Things that are quick to look for, and that any text has in which a line fits the filter's pattern."""

import itertools
import re
from collections.abc import Callable, Sequence, Set

import polars as pl

from trainwatch_widgets.logs.clues import clue_sets, is_plain, phrases
from trainwatch_widgets.logs.filter import LineFilter
from trainwatch_widgets.logs.pages import Skim
from trainwatch_widgets.logs.streaks import streaks

_NUMBER = re.compile(r"[ -/:-@]?[0-9][ -@]*")  # with the punctuation around it
_SHORTEST_PART, _LONGEST_PART = 4, 16
_NEVER_LOGGED = "\x7f" * 4


def for_pages(wanted: LineFilter, may_have_capitals: Callable[[str], bool]) -> Sequence[Skim]:
    """The most promising come first. `may_have_capitals` tells of a clue if the log may spell it so."""
    if wanted.regex:
        best, *others = clue_sets(wanted.pattern)
        sets = [best, *(words for words in others if min(map(len, words)) > 1)]
        skims = [one for words in sets for one in _for_words(words, may_have_capitals)]
        # With nothing before its clue, the regex engine leaps from one place that has it to the next.
        return [*skims, *phrases(wanted.pattern), *streaks(wanted.pattern)]
    if wanted.case_sensitive or not wanted.grep.isascii():
        return _for_words({wanted.grep}, lambda word: not wanted.case_sensitive)
    return _for_words({wanted.grep.lower()}, may_have_capitals)


def for_lines(wanted: LineFilter) -> list[str]:
    """Those that are quicker than the filter's own pattern."""
    words = clue_sets(wanted.pattern)[0] if wanted.regex else {wanted.grep}
    skims = _for_words(words, lambda word: True)
    # Nearly every line has one of a class's letters, and finding it still takes a call.
    is_quicker = (
        wanted.regex and not is_plain(wanted.pattern) and (len(words) == 1 or min(map(len, words)) > 1)
    )
    return skims if is_quicker else skims[:-1]


def _for_words(words: Set[str], may_have_capitals: Callable[[str], bool]) -> list[str]:
    if not all(words):
        return []
    # A log repeats its words, so a number rules out as much, and with no letter case it is found far faster.
    numbers = {max(_NUMBER.findall(word), key=len, default="") for word in words}
    parts = (part for part in (_shared(words), numbers) if min(map(len, part)) >= _SHORTEST_PART)
    return list(dict.fromkeys(_any_of(one, may_have_capitals) for one in (*parts, words)))


def _shared(words: Set[str]) -> set[str]:
    """The longest piece that they all have. One word is found twice as fast as one of several."""
    first = min(words)[:_LONGEST_PART] if len(words) > 1 else ""
    pieces = (first[start:stop] for start, stop in itertools.combinations(range(len(first) + 1), 2))
    return {max((piece for piece in pieces if all(piece in word for word in words)), key=len, default="")}


def _any_of(words: Set[str], may_have_capitals: Callable[[str], bool]) -> str:
    caseless = any(not _NUMBER.fullmatch(word) and may_have_capitals(word) for word in words)
    if caseless or len(words) > 1:
        # Where all spellings begin with one digit, the regex engine stops at each such digit in the log.
        words = {*words, _NEVER_LOGGED}
    return "(?i)" * caseless + "|".join(map(pl.escape_regex, sorted(words)))
