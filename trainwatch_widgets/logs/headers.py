"""Read the time, level and logger at the start of a line, in each format that training jobs write."""

from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from trainwatch_widgets.logs.ribbon import START_BYTES, Ribbon

LEVELS = {"DEBUG": 10, "INFO": 20, "WARNING": 30, "ERROR": 40, "CRITICAL": 50}
LEVEL_SPELLINGS = {**LEVELS, "WARN": 30, "FATAL": 50}
NO_LEVEL = 0

_LETTERS = {"I": 20, "W": 30, "E": 40, "F": 50}
_LEVEL = "|".join(LEVEL_SPELLINGS)
_CLOCK = r"[ 0-9][0-9]:[0-9]{2}:[0-9]{2}"
_DAY = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}"
_ZONE = r"Z|[+-][0-9]{2}:?[0-9]{2}"
_NAME = r"[A-Za-z_][A-Za-z0-9_.]*"
# What Kubernetes, Docker or Azure ML puts in front of a line that may have a header of its own.
_PLATFORM = (
    rf"\[?(?P<outer_time>{_DAY}T{_CLOCK})(?:\.(?P<outer_fraction>[0-9]+))?(?:(?P<outer_zone>{_ZONE})\]?|\]) "
)
# NVFlare's, the usual ones of Python's `logging`, TensorFlow's, or a time alone.
_TIMED = (
    rf"(?P<bracket>\[)?(?P<time>{_DAY}[ T]{_CLOCK})(?:[.,:](?P<fraction>[0-9]+))?(?P<zone>{_ZONE})?\]?:?(?:"
    rf" (?P<letter>[IWEF]) (?P<source>[^ :]+):[0-9]+\]"
    rf"|(?:(?: - (?P<logger>[^ ]+)| ?\[(?P<bracketed>{_NAME})\])?(?: (?:[-|] )?\[?|\[)"
    rf"| (?P<bare_logger>{_NAME}) +)(?P<level>{_LEVEL})(?:\](?::| -)?|:| +[-|]|(?-u:\b))"
    r")? ?"
)
# Before it is set up, abseil writes the seconds since 1970 in the place of a time.
_GLOG = (
    rf"(?P<g_letter>[IWEF])(?P<g_year>[0-9]{{4}})?(?P<g_day>[0-9]{{4}}) "
    rf"(?:00:00:(?P<g_epoch>[0-9]{{10}})|(?P<g_clock>{_CLOCK}))\.(?P<g_fraction>[0-9]+) +[0-9]+ "
    r"(?P<g_source>[^ :]+):[0-9]+\] ?"
)
_BASIC = rf"(?P<b_level>{_LEVEL}):(?P<b_logger>{_NAME}):"  # what `logging.basicConfig()` writes
_PAIR = r"^ - (?P<logger>[^ ]+) - (?P<level>[A-Z]+)(?: - ?)?$"  # cut to the length that it has with INFO
_IN_CACHE = 65_536  # lines
_MILLIS_AT, _PAIR_AT, _LOGGER_AT = 20, 23, 26
# Row n keeps what is between the time and byte n of a line's start.
_PAIR_MASKS = np.tri(START_BYTES + 1, START_BYTES, -1, np.uint8) * np.uint8(0xFF)
_PAIR_MASKS[:, :_PAIR_AT] = 0

HEADER = rf"(?:{_PLATFORM})?(?:{_TIMED}|{_GLOG}|{_BASIC})"
CONTEXT = r"(?:\[identity=[^\]]*\](?::| -) ?)?"

FIELDS = pl.Schema(
    {
        "stamp": pl.Int64(),  # milliseconds: of UTC if `zoned`, else of the writer's wall clock
        "zoned": pl.Boolean(),
        "level": pl.UInt8(),
        "logger": pl.Categorical(),
        "one_line": pl.Boolean(),  # a record in this format has no further lines
        "platform": pl.Boolean(),  # the platform wrote the time, and not the program
        "own_record": pl.Boolean(),  # the platform wrote the whole line
    }
)


def read_headers(lines: Ribbon, written: pl.Series) -> pl.DataFrame:
    """Return the `FIELDS` of each line. `written` is when its file last changed, which tells a year."""
    text, parts = lines.text, (slice(at, at + _IN_CACHE) for at in range(0, len(lines), _IN_CACHE))
    fields = pl.concat((_nvflare_fields(text[rows], lines.starts(rows)) for rows in parts), rechunk=True)
    others = fields["stamp"].is_null().arg_true()
    others = others.filter(text.gather(others).str.contains(f"^{HEADER}"))
    if len(others) == len(text):
        return _any_fields(text, written)
    if len(others):
        slow = _any_fields(text.gather(others), written.gather(others))
        fields = pl.DataFrame([fields[name].rechunk().scatter(others, slow[name]) for name in FIELDS])
    return fields


def message(text: pl.Expr) -> pl.Expr:
    """A line's text without its header and NVFlare's `[identity=...]` bracket."""
    return pl.when("headed").then(text.str.replace(f"^{HEADER}{CONTEXT}", "")).otherwise(text)


@lru_cache(maxsize=256)
def message_of(text: str) -> str:
    return str(pl.Series([text]).str.replace(f"^{HEADER}{CONTEXT}", "")[0])


def _nvflare_fields(text: pl.Series, starts: NDArray[np.uint8]) -> pl.DataFrame:
    """Nearly all lines are `2026-03-01 12:00:00,250 - logger - LEVEL - ...`.

    Comparing their bytes in place is ten times as fast as a regular expression with groups. A logger
    whose name does not fit into the `starts` of its lines is left to that.
    """
    stamp = _nvflare_stamps(text, starts)
    ends = (starts[:, _LOGGER_AT:] == ord(" ")).argmax(axis=1) + (_LOGGER_AT + len(" - INFO - "))
    ends[(ends > START_BYTES) | (stamp == 0)] = _PAIR_AT
    # A run has few loggers, so each pair of a logger and a level is taken apart once.
    starts &= _PAIR_MASKS.take(ends, axis=0)
    examples, kinds = _distinct(starts)
    pairs = text.gather(examples).str.slice(_PAIR_AT, pl.Series(ends[examples] - _PAIR_AT))
    told = pairs.str.extract_groups(_PAIR).struct.unnest()
    level = told["level"].replace_strict(LEVELS | {"CRITICA": 50}, default=None, return_dtype=pl.UInt8)
    logger = pl.when(level.is_not_null()).then(pl.col("logger").cast(pl.Categorical))
    fields = told.select(level, logger)[kinds]
    fields = fields.select(pl.when(pl.col("level").is_not_null()).then(pl.Series("stamp", stamp)), pl.all())
    return fields.with_columns(
        pl.repeat(False, pl.len()).alias(name) for name in FIELDS if name not in fields
    )


def _nvflare_stamps(text: pl.Series, starts: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Zero where there is none. Lines come in bursts, so a second is read only where it changes."""
    written = starts[:, : _MILLIS_AT - 1].view(f"S{_MILLIS_AT - 1}")[:, 0]
    firsts = np.flatnonzero(np.append(True, written[1:] != written[:-1]))
    second = _plausible(_seconds(pl.first().str.head(_MILLIS_AT - 1), "%Y-%m-%d %H:%M:%S")).fill_null(0)
    read = text.gather(firsts).to_frame().select(second).to_series().to_numpy()
    seconds = np.repeat(read, np.diff(firsts, append=len(starts)))
    digits = np.ascontiguousarray(starts[:, _MILLIS_AT:_PAIR_AT].T) - np.uint8(ord("0"))
    millis = np.array([100, 10, 1], np.uint16) @ digits
    return np.where((seconds > 0) & (digits.max(axis=0) < 10), seconds + millis, 0)


def _distinct(rows: NDArray[np.uint8]) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """One row of each kind, and the kind of each row."""
    values = pa.Array.from_buffers(pa.binary(rows.shape[1]), len(rows), [None, pa.py_buffer(rows)])
    kinds = values.dictionary_encode().indices.to_numpy().view(np.uint32)
    examples = np.empty(kinds.max() + 1, np.uint32)
    examples[kinds] = np.arange(len(kinds), dtype=np.uint32)
    return examples, kinds


def _any_fields(text: pl.Series, written: pl.Series) -> pl.DataFrame:
    col = pl.col
    letter, word = pl.coalesce("letter", "g_letter"), pl.coalesce("level", "b_level")
    # The program's time comes second: the platform's names its zone, and is on every line.
    outer = col("outer_time").is_not_null() & (col("outer_zone").is_not_null() | col("time").is_null())

    def chosen(name: str, *inner: str) -> pl.Expr:
        return pl.when(outer).then(f"outer_{name}").otherwise(pl.coalesce(name, *inner))

    time, zone = chosen("time"), chosen("zone")
    seconds = _seconds(time.str.replace_many({"/": "-", "T": " "}), "%Y-%m-%d %H:%M:%S")
    millis = chosen("fraction", "g_fraction").str.head(3).str.pad_end(3, "0").cast(pl.Int64).fill_null(0)
    hhmm = zone.str.replace(":", "", literal=True).cast(pl.Int64, strict=False).fill_null(0)
    ahead = hhmm.sign() * (hhmm.abs() // 100 * 60 + hhmm.abs() % 100) * 60_000
    is_iso = time.str.contains("T", literal=True)
    return (
        pl.DataFrame({"text": text, "written": written})
        .lazy()
        .select("written", col("text").str.extract_groups(f"^{HEADER}").struct.unnest())
        .select(
            stamp=_plausible(pl.coalesce(seconds, _glog_seconds()) + millis - ahead),
            zoned=zone.is_not_null() | col("g_epoch").is_not_null(),
            level=pl.coalesce(word, letter).replace_strict(
                LEVEL_SPELLINGS | _LETTERS, default=None, return_dtype=pl.UInt8
            ),
            logger=pl.coalesce("logger", "bracketed", "bare_logger", "source", "g_source", "b_logger").cast(
                pl.Categorical
            ),
            one_line=letter.is_not_null() | col("b_level").is_not_null(),
            platform=(is_iso & zone.is_not_null()).fill_null(False),
            own_record=(is_iso & col("bracket").is_not_null()).fill_null(False),
        )
        .collect()
    )


def _glog_seconds() -> pl.Expr:
    """glog leaves out the year. It is the one that does not put the line after its file's last change."""
    written = pl.col("written")

    def in_year(year: pl.Expr) -> pl.Expr:
        return _seconds(pl.concat_str(year.cast(pl.String), "g_day", "g_clock"), "%Y%m%d%H:%M:%S")

    latest = written + 2 * 86_400_000
    year = latest.cast(pl.Datetime("ms")).dt.year()
    guessed = pl.when(in_year(year) <= latest).then(in_year(year)).otherwise(in_year(year - 1))
    return pl.coalesce(pl.col("g_epoch").cast(pl.Int64) * 1000, in_year(pl.col("g_year")), guessed)


def _seconds(time: pl.Expr, spelling: str) -> pl.Expr:
    return time.str.to_datetime(spelling, time_unit="ms", strict=False).dt.epoch("ms")


def _plausible(stamp: pl.Expr) -> pl.Expr:
    """A year that no computer has run in is a damaged line, and would overflow a date later on."""
    return pl.when(stamp.is_between(2 * 86_400_000, 2**43)).then(stamp)
