"""Check what a user passes to a source, before any request is made."""

import re
from collections.abc import Mapping

from trainwatch_widgets.errors import BadValueError
from trainwatch_widgets.sources.replies import link

Endpoints = Mapping[str, str] | str | None


def matching(option: str, value: object, pattern: str, problem: str) -> str:
    """Return the value if it is text that fits the pattern. Otherwise raise, with `problem` after it."""
    if not (isinstance(value, str) and re.fullmatch(pattern, value)):
        raise BadValueError(option, value, problem)
    return value


def base_urls(endpoints: Endpoints, usual: Mapping[str, str]) -> dict[str, str]:
    """Return each service's URL: the usual one, unless `endpoints` has one for it, or one for all."""
    given = dict.fromkeys(usual, endpoints) if isinstance(endpoints, str) else endpoints or {}
    if not (isinstance(given, Mapping) and given.keys() <= usual.keys() and all(map(link, given.values()))):
        raise BadValueError("endpoints", endpoints, f"is neither a URL nor URLs by {', '.join(usual)}.")
    return {service: url.rstrip("/") for service, url in {**usual, **given}.items()}
