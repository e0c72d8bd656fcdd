"""Make lines fit to show: no control sequence, no secret, a progress bar's last state, a bounded length."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trainwatch_widgets import masking
from trainwatch_widgets.logs.headers import CONTEXT, HEADER
from trainwatch_widgets.logs.index import Index, index_of, narrowed
from trainwatch_widgets.logs.ribbon import Ribbon

MAX_LINE_BYTES = 2**20
CUT_MARK = " [line cut at 1 MiB]"

_NO_BREAK_SPACE = "\xa0"  # what mail and chat make of spaces in a pasted log
_UNPRINTABLE = f"{masking.CONTROL}|{_NO_BREAK_SPACE}"
_SECRET = "|".join(f"(?:{pattern})" for pattern in (*masking.SECRETS, masking.URL_PASSWORD))
_TEXT = pl.col("text")


def tidy(lines: Ribbon, maybe_unprintable: NDArray[np.bool_]) -> tuple[Ribbon, Index | None]:
    """Few lines need any of it, so each step touches only those that do. The index helps to find them."""
    if maybe_unprintable.any():
        odd = _numbered(lines.text).filter(maybe_unprintable).filter(_TEXT.str.contains(_UNPRINTABLE))
        lines = Ribbon.of(_changed(lines.text, odd, _printable())) if odd.height else lines
    text, index, amended = lines.text, index_of(lines), []
    suspects = narrowed(_numbered(text), index, _SECRET)
    if (hinted := suspects["text"].str.contains(masking.SECRET_HINT)).any():
        secret = suspects.filter(hinted).filter(_TEXT.str.contains(_SECRET))
        text = _changed(text, secret, _masked())
        amended += secret["row"].to_list()
    if (too_long := text.str.len_bytes() > MAX_LINE_BYTES).any():
        long = _numbered(text).filter(too_long)
        text = _changed(text, long, _TEXT.map_elements(_cut, return_dtype=pl.String))
        amended += long["row"].to_list()
    if amended:
        lines = Ribbon.of(text)
        if index:
            index.amend(lines, np.array(amended))
    return lines, index


def _numbered(text: pl.Series) -> pl.DataFrame:
    return text.to_frame("text").with_row_index("row")


def _changed(text: pl.Series, lines: pl.DataFrame, change: pl.Expr) -> pl.Series:
    return text.scatter(lines["row"], lines.select(change).to_series()) if lines.height else text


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
