"""Lines as the browser gets them. `js/src/log/rows.ts` reads them."""

from collections.abc import Collection

import polars as pl

from trainwatch_widgets.logs.headers import message
from trainwatch_widgets.logs.parse import among

SHOWN_CHARACTERS = 4_000


def encoded(lines: pl.DataFrame, unfinished: Collection[int] = ()) -> str:
    """JSON with a list for each field. polars writes it, so that a running cell is not held up."""
    text = pl.col("text")
    rows = lines.select(
        *("id", "log", "order", "level", "head", "traceback", "alarm", "file", "line"),
        logger=pl.col("logger").cast(pl.String),
        time=pl.when("timed").then("time"),
        unfinished=among("id", unfinished),
        header=text.str.len_chars() - message(text).str.len_chars(),
        cut=text.str.len_chars() > SHOWN_CHARACTERS,
        text=text.str.head(SHOWN_CHARACTERS),
    )
    return rows.select(pl.all().implode()).write_ndjson()
