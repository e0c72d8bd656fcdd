"""Hard filters: the log has a screenful of their matches, and the browser's tail has not."""

import itertools
import random
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from benchmarks.runs import logs_in
from trainwatch_widgets.panels.log_view import TAIL_LINES

SCREEN_LINES = 21


def old_texts(workspace: Path) -> Iterator[str]:
    return _hard(workspace, _piece, pl.escape_regex)


def old_regexes(workspace: Path) -> Iterator[str]:
    return _hard(workspace, _regex, str)


def _hard(
    workspace: Path, make: Callable[[random.Random, str], str], as_regex: Callable[[str], str]
) -> Iterator[str]:
    dice, logs, oldest, newest = random.Random(2), logs_in(workspace), [], []
    for log in logs:
        with log.open() as file:
            oldest += itertools.islice(file, TAIL_LINES)
        newest += subprocess.check_output(
            ["tail", f"-{TAIL_LINES // len(logs)}", log], text=True
        ).splitlines()
    tail = pl.Series(newest)
    while True:
        typed = make(dice, dice.choice(oldest).lower())
        if typed and tail.str.contains(f"(?i){as_regex(typed)}").sum() < SCREEN_LINES:
            counts = subprocess.check_output(["rg", "-ciI", "--", as_regex(typed), *logs], text=True)
            if sum(map(int, counts.split())) >= SCREEN_LINES:
                yield typed


def _piece(dice: random.Random, line: str) -> str:
    return line[dice.randrange(len(line)) :][: dice.randint(1, 20)].strip()


def _regex(dice: random.Random, line: str) -> str:
    """A piece of a line, in which each word is spelled out or else loosened in one of the everyday ways."""
    words = re.findall(r"\d+|[a-z]+|.", _piece(dice, line))
    return "".join(
        dice.choice(_loosened(dice, word)) if dice.random() < 0.4 else _escaped(word) for word in words
    )


def _loosened(dice: random.Random, word: str) -> list[str]:
    if not word.isalnum():
        return [".", r"\W" if word != "_" else r"\w", ".*"]
    ways = [r"\w+", rf"\w{{{len(word)}}}", ".*", f"(?:{word}|none)", f"{word}?"]
    if word.isdigit():
        digit, start = int(word[-1]), word[:-1]
        other = (digit + dice.randint(1, 9)) % 10
        ways += [r"\d+", f"{start}[{dice.randint(0, digit)}-{dice.randint(digit, 9)}]", f"{start}[^{other}]"]
    return ways


def _escaped(word: str) -> str:
    """In a way that both polars and JavaScript read."""
    return re.sub(r"[][\\^$.*+?(){}|]", r"\\\g<0>", word)
