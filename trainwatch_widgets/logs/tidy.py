"""Make lines fit to show: no control sequence, no secret, a progress bar's last state, a bounded length."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets import masking
from trainwatch_widgets.logs.headers import CONTEXT, HEADER
from trainwatch_widgets.logs.index import Index, index_of, narrowed

MAX_LINE_BYTES = 2**20
CUT_MARK = " [line cut at 1 MiB]"

_NO_BREAK_SPACE = "\xa0"  # what mail and chat make of spaces in a pasted log
_UNPRINTABLE = f"{masking.CONTROL}|{_NO_BREAK_SPACE}"
_SECRET = "|".join(f"(?:{pattern})" for pattern in (*masking.SECRETS, masking.URL_PASSWORD))
_TEXT = pl.col("text")


def tidy(text: pl.Series, maybe_unprintable: NDArray[np.bool_]) -> tuple[pl.Series, Index | None]:
    """Few lines need any of it, so each step touches only those that do. The index helps to find them."""
    size = int(text.str.len_bytes().sum())
    if maybe_unprintable.any():
        odd = _numbered(text).filter(maybe_unprintable)
        text = _changed(text, odd.filter(_TEXT.str.contains(_UNPRINTABLE)), _printable())
    index = index_of(text)
    suspects = narrowed(_numbered(text), index, _SECRET)
    if (hinted := suspects["text"].str.contains(masking.SECRET_HINT)).any():
        text = _changed(text, suspects.filter(hinted).filter(_TEXT.str.contains(_SECRET)), _masked(), index)
    if (too_long := text.str.len_bytes() > MAX_LINE_BYTES).any():
        cut = _TEXT.map_elements(_cut, return_dtype=pl.String)
        text = _changed(text, _numbered(text).filter(too_long), cut, index)
    # polars' strings are views, which would keep all that was taken out in memory.
    return text + "" if text.str.len_bytes().sum() < 0.95 * size else text, index


def _numbered(text: pl.Series) -> pl.DataFrame:
    return text.to_frame("text").with_row_index("row")


def _changed(text: pl.Series, lines: pl.DataFrame, change: pl.Expr, index: Index | None = None) -> pl.Series:
    if not lines.height:
        return text
    changed = lines.with_columns(change)
    if index:
        index.amend(changed)
    return text.scatter(changed["row"], changed["text"])


def _printable() -> pl.Expr:
    """Of a progress bar that redraws itself, keep the header and the last state."""
    return (
        _TEXT.str.strip_chars_end("\r")
        .str.replace_all(masking.ESCAPE_SEQUENCE, "")
        .str.replace(rf"^(?P<kept>(?:{HEADER}{CONTEXT})?).*\r", "${kept}")
        .str.replace_all(masking.CONTROL, "")
        .str.replace_all(_NO_BREAK_SPACE, " ")
    )


def _masked() -> pl.Expr:
    masked = _TEXT.str.replace_all(masking.URL_PASSWORD, f"${{1}}${{2}}{masking.MASK}@")
    for secret in masking.SECRETS:
        masked = masked.str.replace_all(secret, f"${{1}}{masking.MASK}")
    return masked


def _cut(line: str) -> str:
    return line.encode()[:MAX_LINE_BYTES].decode(errors="ignore") + CUT_MARK
