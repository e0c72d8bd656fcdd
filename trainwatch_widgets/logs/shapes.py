"""Blur a line into its shape, which it shares with all that say the same with other numbers and ids."""

from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.logs.clues import tokens_of
from trainwatch_widgets.logs.ribbon import Ribbon

_LOWER_CASE, _ASCII = np.uint8(0x20), np.uint8(0x7F)
_FIRST_BLURRED, _BLURRED = np.uint8(ord("0")), np.uint8(ord("f") - ord("0"))
_IN_NO_SHAPE = 0  # a class may not be empty
_ANCHORS = ("^", "$", r"\A", r"\z", r"\b", r"\B")
_MOST_TOKENS = 200
_CHARACTERS = pl.Series([chr(code) for code in range(128)])


def blurred(codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Make both cases one, and all from `0` to `f`, and so all numbers and hexadecimal ids of one length."""
    folded = codes | _LOWER_CASE
    folded -= _FIRST_BLURRED  # spaces and most punctuation wrap around to the top
    folded &= _ASCII
    return folded.clip(_BLURRED, _ASCII, out=folded)


def blurred_word(word: str) -> str:
    return blurred(np.frombuffer(word.encode(), np.uint8)).tobytes().decode()


def blurred_pattern(pattern: str) -> str:
    """It fits the shape of every ASCII line that a valid pattern fits. If in doubt, it is empty."""
    tokens = tokens_of(pattern)
    if len(tokens) > _MOST_TOKENS:
        return ""
    caseless = pattern.startswith("(?i)") and not any(token[0] == "(" and "-" in token for token in tokens)
    return "".join(_blurred_token(token, caseless) for token in tokens)


def not_ascii(lines: Ribbon) -> NDArray[np.intp]:
    """The rows of whose shapes a blurred pattern tells nothing."""
    if lines.codes.max() <= _ASCII:
        return np.empty(0, np.intp)
    return np.flatnonzero(np.maximum.reduceat(lines.codes, lines.offsets[:-1]) > _ASCII)


@lru_cache(maxsize=1024)
def _blurred_token(token: str, caseless: bool) -> str:
    if token[0] in "|)?*+{":
        return token
    if token in _ANCHORS:
        return "(?:)"
    if token[0] == "(":
        return "" if token[-1] == ")" else "(?:"
    # Unless case is sure to be ignored, `[^O]` can fit an `o`.
    fits = _CHARACTERS.str.contains(f"(?is){token}" if caseless else f"(?s){token}|(?i){token}")
    codes = {_IN_NO_SHAPE, *blurred(np.flatnonzero(fits).astype(np.uint8)).tolist()}
    return "[" + "".join(rf"\x{code:02x}" for code in sorted(codes)) + "]"
