"""Blur a line into its shape, which it shares with all that say the same with other numbers and ids."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets.logs.ribbon import ASCII, Ribbon, bytes_of, end_to_end
from trainwatch_widgets.logs.stencils import Stencils

_CODES, _BITS = np.arange(ASCII, dtype=np.uint8), 64
_LOWER_CASE, _LAST_CODE = np.uint8(0x20), np.uint8(ASCII - 1)
_FIRST_BLURRED, _BLURRED = np.uint8(ord("0")), np.uint8(ord("f") - ord("0"))


def blurred(codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Make both cases one, and all from `0` to `f`, and so all numbers and hexadecimal ids of one length."""
    folded = codes | _LOWER_CASE
    folded -= _FIRST_BLURRED  # spaces and most punctuation wrap around to the top
    folded &= _LAST_CODE
    return folded.clip(_BLURRED, _LAST_CODE, out=folded)


def blurred_word(word: str) -> str:
    return blurred(np.frombuffer(word.encode(), np.uint8)).tobytes().decode()


def blurred_stencils(shapes: list[str]) -> Stencils:
    """Until the lines are read, a place can have any character that is blurred into the shape's."""
    return Stencils(list(map(len, shapes)), _blurred_into(shapes))


def sharp_stencils(shapes: list[str], stretches: Iterable[tuple[pl.Series, NDArray[np.uint8]]]) -> Stencils:
    """From the lines, and the number of each one's shape. Any higher number is passed over."""
    lengths = list(map(len, shapes))
    seen = np.zeros(sum(lengths), "<u8")
    by_shape = np.split(seen, np.cumsum(lengths))[:-1]
    for lines, numbers in stretches:
        left = bytes_of(end_to_end(lines.gather(np.argsort(numbers, kind="stable"))))
        for own, count in zip(by_shape, np.bincount(numbers).tolist(), strict=False):
            width = len(own) - 1  # without the break
            table, left = left[: count * width].reshape(count, width), left[count * width :]
            if count:
                varying = np.flatnonzero(table.min(axis=0) != table.max(axis=0))
                own[:-1] |= _bit_of(table[0])
                own[varying] |= np.bitwise_or.reduce(_bit_of(table[:, varying]))
    bits = np.unpackbits(seen.view(np.uint8), bitorder="little").reshape(-1, _BITS).T.astype(bool)
    return Stencils(lengths, _blurred_into(shapes) & bits[_CODES % _BITS])


def _blurred_into(shapes: list[str]) -> NDArray[np.bool_]:
    """For each ASCII code, the places where it is blurred into what the shapes have."""
    return np.equal(blurred(_CODES)[:, None], np.frombuffer("".join(shapes).encode(), np.uint8))


def _bit_of(codes: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Two characters that share a bit are not blurred into the same."""
    return np.uint64(1) << (codes & _BITS - 1).astype(np.uint64)


def not_ascii(lines: Ribbon) -> NDArray[np.intp]:
    """The rows of which stencils tell nothing."""
    if lines.codes.max() < ASCII:
        return np.empty(0, np.intp)
    return np.flatnonzero(np.maximum.reduceat(lines.codes, lines.offsets[:-1]) >= ASCII)
