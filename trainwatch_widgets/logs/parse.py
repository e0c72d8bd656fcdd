"""Turn the bytes of many logs into one table of lines.

A line that has no time of its own, such as a row of a traceback, takes the time, level and logger
of the line before it. `Carry` takes those across the boundary between two reads.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from trainwatch_widgets import masking

MAX_LINE_BYTES = 2**20
CUT_MARK = " [line cut at 1 MiB]"

LEVELS = {"DEBUG": 10, "INFO": 20, "WARNING": 30, "ERROR": 40, "CRITICAL": 50}
LEVEL_SPELLINGS = {**LEVELS, "WARN": 30, "FATAL": 50}
NO_LEVEL = 0

_LEVEL = "|".join(LEVEL_SPELLINGS)
_TIME = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[ T][0-9]{2}:[0-9]{2}:[0-9]{2}"
_HEADER = (
    rf"^\[?(?P<time>{_TIME})(?:[.,](?P<fraction>[0-9]+))?(?P<zone>Z|[+-][0-9]{{2}}:?[0-9]{{2}})?\]?:?"
    rf"(?:(?: - (?P<logger>[^ ]+))? (?:[-|] )?\[?(?P<level>{_LEVEL})(?:\]:?|:| +[-|]|(?-u:\b)))? ?"
)
_CONTEXT = r"(?:\[identity=[^\]]*\](?::| -) ?)?"
_JSON_FIELDS = ("asctime", "name", "levelname", "fl_ctx", "message")
_NO_BREAK_SPACE = "\xa0"  # what mail and chat make of spaces in a pasted log
_NEEDS_MASK = "|".join(f"(?:{pattern})" for pattern in (*masking.SECRETS, masking.URL_PASSWORD))


class Carry(NamedTuple):
    """What the last line of a log hands on.

    `stamp` counts milliseconds: of UTC if `zoned`, else of the writer's wall clock. A log is `formal`
    once it has had a header with a level. A bare time in it is then data, such as a table's index.
    """

    stamp: int | None = None
    zoned: bool = False
    level: int = NO_LEVEL
    logger: str = ""
    formal: bool = False


@dataclass(frozen=True)
class Piece:
    """Whole lines of one file, without the last line break."""

    log: int
    file: int
    first_line: int
    data: bytes
    carry: Carry
    written: int  # when the file last changed: the only hint of time for a log that prints none


def parse(pieces: Sequence[Piece]) -> pl.DataFrame:
    """Parse all pieces in one pass, which costs far less than a pass for each.

    The columns are log, file, line, text, `head` (the line has a header of its own), `timed` (it or
    a line before it has), and the fields of `Carry`.
    """
    lines = _expand_json(_split(pieces))
    lines = lines.with_columns(_tidy(lines["text"]))
    before = _before(pieces)[lines["piece"]]
    starts_piece = pl.col("piece").diff().fill_null(1) != 0
    has_level = pl.col("level").is_not_null()

    def inherited(name: str, own: pl.Expr, where: pl.Expr | str = "head") -> pl.Expr:
        return pl.when(where).then(own).when(starts_piece).then(before[name]).forward_fill().alias(name)

    level = pl.col("level").replace_strict(LEVEL_SPELLINGS, default=NO_LEVEL, return_dtype=pl.UInt8)
    return (
        lines.lazy()
        .with_columns(pl.col("text").str.extract_groups(_HEADER).struct.unnest())
        .with_columns(inherited("formal", pl.lit(True), has_level), own_stamp=_stamp())
        .with_columns(head=pl.col("own_stamp").is_not_null() & (has_level | ~pl.col("formal")))
        .select(
            *before.select("log", "file"),
            *("line", "text", "head", "formal"),
            inherited("timed", pl.lit(True)),
            inherited("stamp", pl.col("own_stamp")),
            inherited("zoned", pl.col("zone").is_not_null()),
            inherited("level", level),
            inherited("logger", pl.col("logger").fill_null("")).cast(pl.Categorical),
        )
        .collect(engine="in-memory")
    )


def carries(lines: pl.DataFrame) -> dict[int, Carry]:
    """Return what each log in a parsed table hands on to its next piece."""
    last = lines.filter(pl.col("log").ne_missing(pl.col("log").shift(-1)), "timed")
    return {log: Carry(*rest) for log, *rest in last.select("log", *Carry._fields).iter_rows()}


def among(column: str, numbers: Iterable[int]) -> pl.Expr:
    """Whether a line's log, file or id is one of these. There may be none."""
    return pl.col(column).is_in(pl.Series(list(numbers), dtype=pl.UInt32).implode())


def message(text: pl.Expr) -> pl.Expr:
    """A line's text without its time, logger, level and NVFlare's `[identity=...]` bracket."""
    return pl.when("head").then(text.str.replace(_HEADER + _CONTEXT, "")).otherwise(text)


def _before(pieces: Sequence[Piece]) -> pl.DataFrame:
    """What the first line of each piece inherits. Until a log prints a time, its file's stands in."""
    rows = []
    for piece in pieces:
        timed = piece.carry.stamp is not None
        carry = piece.carry if timed else Carry(piece.written, zoned=True)
        rows.append({"log": piece.log, "file": piece.file, "timed": timed, **carry._asdict()})
    return pl.DataFrame(rows, schema_overrides={"log": pl.UInt32, "file": pl.UInt32, "level": pl.UInt8})


def _split(pieces: Sequence[Piece]) -> pl.DataFrame:
    texts = pl.DataFrame(
        {
            "text": [piece.data.decode("utf-8-sig", errors="replace") for piece in pieces],
            "line": [piece.first_line for piece in pieces],
        },
        schema={"text": pl.String, "line": pl.UInt32},
    )
    text = pl.col("text").str.split("\n")
    return (
        texts.with_row_index("piece")
        .with_columns(text)
        .with_columns(pl.int_ranges("line", pl.col("line") + pl.col("text").list.len(), dtype=pl.UInt32))
        .explode("text", "line")
    )


def _expand_json(lines: pl.DataFrame) -> pl.DataFrame:
    """Rewrite the records of NVFlare's `log.json` as the lines that `log.txt` has for them."""
    text = pl.col("text")
    is_record = text.str.starts_with('{"asctime"')
    if not lines.select(is_record.any()).item():
        return lines
    # A path query gives null for a damaged record, where decoding would raise for the whole table.
    fields = [text.str.json_path_match(f"$.{field}").replace("", None) for field in _JSON_FIELDS]
    as_text = pl.concat_str(fields, separator=" - ", ignore_nulls=True)
    rewritten = pl.when(is_record & fields[0].is_not_null()).then(as_text).otherwise(text)
    return lines.with_columns(text=rewritten.str.split("\n")).explode("text")


def _tidy(text: pl.Series) -> pl.Series:
    """Clean, mask and cut lines. Few need any of it, so each step touches only those that do."""
    line = pl.col("text")
    # Of a progress bar that redraws itself, keep the header and the last state.
    printable = (
        line.str.strip_chars_end("\r")
        .str.replace_all(masking.ESCAPE_SEQUENCE, "")
        .str.replace(rf"^(?P<kept>(?:{_HEADER[1:]}{_CONTEXT})?).*\r", "${kept}")
        .str.replace_all(masking.CONTROL, "")
        .str.replace_all(_NO_BREAK_SPACE, " ")
    )
    masked = line.str.replace_all(masking.URL_PASSWORD, f"${{1}}${{2}}{masking.MASK}@")
    for secret in masking.SECRETS:
        masked = masked.str.replace_all(secret, f"${{1}}{masking.MASK}")
    cut = line.map_elements(_cut, return_dtype=pl.String)
    for needed, change in (
        (line.str.contains(f"{masking.CONTROL}|{_NO_BREAK_SPACE}"), printable),
        (line.str.contains(_NEEDS_MASK), masked),
        (line.str.len_bytes() > MAX_LINE_BYTES, cut),
    ):
        rows = text.to_frame().select(needed).to_series().arg_true()
        if len(rows):
            text = text.scatter(rows, text.gather(rows).to_frame().select(change).to_series())
    return text


def _cut(line: str) -> str:
    return line.encode()[:MAX_LINE_BYTES].decode(errors="ignore") + CUT_MARK


def _stamp() -> pl.Expr:
    time = pl.col("time").str.replace_many({"/": "-", "T": " "})
    seconds = time.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="ms", strict=False).dt.epoch("ms")
    millis = pl.col("fraction").str.head(3).str.pad_end(3, "0").cast(pl.Int64).fill_null(0)
    zone = pl.col("zone").str.replace(":", "", literal=True).cast(pl.Int64, strict=False).fill_null(0)
    zone_minutes = zone.sign() * (zone.abs() // 100 * 60 + zone.abs() % 100)
    # A year that no computer has run in is a damaged line, and would overflow a date later on.
    return pl.when(seconds.is_between(2 * 86_400_000, 2**43)).then(seconds + millis - zone_minutes * 60_000)
