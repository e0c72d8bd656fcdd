"""Pick values out of a service's JSON, in which any field may be missing, null or of another type."""

import email.utils
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from trainwatch_widgets.errors import BadOptionError
from trainwatch_widgets.masking import sanitize
from trainwatch_widgets.times import UTC, from_millis, parse_time

Json = dict[str, Any]

_LONGEST_TEXT = 2_000


def fields(value: Any, *keys: str) -> Mapping[str, Any]:
    """The object at this path of keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, Mapping) else {}


def items(value: Any) -> list[Mapping[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: Any) -> str | None:
    words = " ".join(sanitize(str(value or "")).split())
    return (words if len(words) <= _LONGEST_TEXT else f"{words[:_LONGEST_TEXT]}…") or None


def moment(value: Any) -> datetime | None:
    """Parse a time, or return None. That includes the years 1, 1970 and 9999, which mean "never"."""
    try:
        return parse_time(value, UTC) if isinstance(value, str) and "1971" <= value < "2200" else None
    except BadOptionError:
        return None


def epoch_time(value: Any, millis: int = 1) -> datetime | None:
    """Return the time of a count from 1970 in units of so many `millis`, or None. Zero stands for never."""
    count = (number(value) or 0) * millis
    return from_millis(round(count)) if 10**12 < count < 7 * 10**12 else None


def http_date(header: str | None) -> datetime | None:
    try:
        return moment(email.utils.parsedate_to_datetime(header or "").isoformat())
    except (ValueError, OverflowError):
        return None


def number(value: Any) -> float | None:
    """Return a number, or None for anything else, including NaN and integers too large for a table."""
    return value if isinstance(value, int | float) and abs(value) < 2**48 else None


def whole_number(value: Any, *, digits: int = 15) -> int | None:
    """Return a count, which many services write as text, or None. More `digits` would not fit a table."""
    return int(value) if re.fullmatch(f"[0-9]{{1,{digits}}}", str(value)) else None


def link(value: Any) -> str | None:
    try:
        return value if isinstance(value, str) and urlsplit(value).hostname else None
    except ValueError:
        return None
