"""A rule names a cause by the lines that show it. Users write their own; the rest are in the catalogue."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import yaml

from trainwatch_widgets.errors import BadOptionError
from trainwatch_widgets.logs.filter import check_regex
from trainwatch_widgets.model import SEVERITIES


@dataclass(frozen=True)
class Rule:
    """Raise a finding when a line of a log, or a platform's message, fits a pattern.

    Parameters
    ----------
    cause
        A short name, such as ``"stale-cohort"``.
    pattern
        A regular expression, or several, looked for in the whole line in any letter case.
    summary, advice
        What happened and what to do. ``{site}`` and the pattern's named groups are filled in.
    severity
        ``"error"``, ``"warning"`` or ``"info"``.
    unless
        The rule does not count on a line that also fits this.
    cleared_by
        The finding goes once the same site logs a line that fits this.
    """

    cause: str
    pattern: str | Sequence[str]
    _: KW_ONLY
    summary: str = ""
    advice: str = ""
    severity: str = "error"
    unless: str | Sequence[str] = ()
    cleared_by: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        if not (isinstance(self.cause, str) and self.cause):
            raise BadOptionError(
                f"Rule({self.cause!r}, ...) needs a name for its cause, such as 'stale-cohort'."
            )
        if not (isinstance(self.summary, str) and isinstance(self.advice, str)):
            raise BadOptionError(f"The summary and the advice of the rule for {self.cause} must be text.")
        if self.severity not in SEVERITIES:
            raise BadOptionError(f"severity={self.severity!r} is not one of {', '.join(SEVERITIES)}.")
        if not all(_as_tuple(self.pattern) or [""]):
            raise BadOptionError(f"The rule for {self.cause} has an empty pattern, which fits every line.")
        for pattern in (*_as_tuple(self.pattern), *_as_tuple(self.unless), *_as_tuple(self.cleared_by)):
            check_regex(pattern)
            check_regex(f"(?:{pattern})", pattern, " End a comment in it with a line break.")


class Standing(IntEnum):
    """How well a rule explains a run's trouble. The catalogue's head says what each means."""

    OWN = 0  # a user's rule
    ROOT = 1
    CONSEQUENCE = 2
    HINT = 3
    ENDING = 4
    ASIDE = 5


@dataclass(frozen=True, eq=False)
class CompiledRule:
    """A user's rule or one of the catalogue, ready for use. `common.yaml` explains the attributes."""

    cause: str
    summary: str
    advice: str
    severity: str = "error"
    detail: Literal["missing sites", "resources"] | None = None
    name: str | None = None
    seen: str | None = None
    pattern: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    only: Literal["server", "site"] | None = None
    any_exception: bool = False
    in_state: bool = False
    at_any_level: bool = False
    topic: tuple[str, ...] = ()
    vague: bool = False
    raised: tuple[str, ...] = ()
    matches: tuple[str, ...] = ()
    never: tuple[str, ...] = ()
    cleared_by: tuple[str, ...] = ()
    lasts: bool = False
    patience: float = 0
    only_if_failed: bool = False
    expected_after: tuple[str, ...] = ()
    until_joined: bool = False
    restart_explains: bool = False
    standing: Standing = Standing.ROOT
    harms: Literal["run", "model", "pace"] = "run"

    @property
    def may_be_the_jobs(self) -> bool:
        """Whether the job is at fault, and no one site, when every site's log has this."""
        # A spoilt model spreads from one site to the others' logs. What the server refuses does not.
        spreads = self.harms != "run" and self.only != "server"
        return bool(self.pattern or self.raised) and not spreads and self.standing is not Standing.OWN


# In the order in which their rules are tried. A cause may have rules in several.
_FILES = (
    "machines",
    "learning",
    "platforms/access",
    "platforms/packages",
    "platforms/submitting",
    "platforms/nodes",
    "../../sources/*/rules",  # what a platform's own package adds
    "nvflare/refusals",
    "nvflare/sites",
    "nvflare/rounds",
    "nvflare/timeouts",
    "nvflare/setup",
    "nvflare/exchange",
    "nvflare/workflows",
    "libraries/versions",
    "libraries/models",
    "libraries/training",
    "libraries/usage",
    "exceptions",
)


class Catalogue(NamedTuple):
    rules: Sequence[CompiledRule]
    benign: tuple[str, ...]  # patterns of lines on which none of these rules counts
    titles: Mapping[str, str]  # by cause


def read_catalogue_files(pattern: str) -> list[Any]:
    paths = sorted(Path(__file__).with_name("catalogue").glob(f"{pattern}.yaml"))
    return [yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)) for path in paths]


@cache
def catalogue() -> Catalogue:
    (data,) = read_catalogue_files("common")

    def patterns(lines: str) -> tuple[str, ...]:
        while phrase := re.search(rf"(?<!\?P)<({'|'.join(data['phrases'])})>", lines):
            written_out = "|".join(data["phrases"][phrase[1]].splitlines())
            lines = f"{lines[: phrase.start()]}(?:{written_out}){lines[phrase.end() :]}"
        return tuple(lines.splitlines())

    def compiled(cause: str, written: dict[str, Any]) -> CompiledRule:
        rule = {"cleared_by": "<progress>", **written}
        rule["standing"] = Standing[rule.get("standing", "root").upper()]
        for key in rule.keys() & {
            "pattern",
            "unless",
            "cleared_by",
            "expected_after",
            "without",
            "topic",
            "raised",
        }:
            rule[key] = patterns(rule[key])
        for key in rule.keys() & {"matches", "never"}:
            rule[key] = tuple(rule[key].splitlines())
        return CompiledRule(cause, **rule)

    causes = [pair for name in _FILES for file in read_catalogue_files(name) for pair in file.items()]
    rules = [compiled(cause, rule) for cause, section in causes for rule in section["rules"]]
    return Catalogue(
        rules,
        patterns(data["benign"]),
        {cause: section["title"] for cause, section in causes if "title" in section},
    )


@cache
def named(name: str) -> CompiledRule:
    """Return the rule of the catalogue that a detector raises by this name."""
    return next(rule for rule in catalogue().rules if rule.name == name)


def title_of(cause: str) -> str:
    """Return a cause in a few words that quote no log. A user's own has only its name."""
    return catalogue().titles.get(cause, cause)


def compile_user_rules(rules: object) -> tuple[CompiledRule, ...]:
    """Check what was passed as `rules=`, and return it ready for use."""
    given: list[Any] = [] if rules is None else list(rules) if isinstance(rules, list | tuple) else [rules]
    if strange := [rule for rule in given if not isinstance(rule, Rule)]:
        raise BadOptionError(f"rules= takes a list of Rule(cause, pattern, ...), and not {strange[0]!r}.")
    return tuple(map(_compile_user_rule, given))


def _compile_user_rule(rule: Rule) -> CompiledRule:
    fields = asdict(rule)
    fields |= {key: _as_tuple(fields[key]) for key in ("pattern", "unless", "cleared_by")}
    fields["summary"] = rule.summary or f"{{Site}} shows {rule.cause}{{when}}."
    return CompiledRule(**fields, standing=Standing.OWN, lasts=True)


def _as_tuple(patterns: str | Sequence[str] | None) -> tuple[str, ...]:
    return tuple(patterns) if isinstance(patterns, list | tuple) else () if patterns is None else (patterns,)  # type: ignore[return-value]
