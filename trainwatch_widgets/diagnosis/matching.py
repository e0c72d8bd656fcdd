"""Find the rule that each line fits, for many lines and many rules at once."""

import itertools
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache

import numpy as np
import polars as pl

from trainwatch_widgets.diagnosis.prefilter import required_literals
from trainwatch_widgets.diagnosis.rules import CompiledRule, Standing, catalogue
from trainwatch_widgets.logs.headers import LEVELS, message
from trainwatch_widgets.logs.parse import among, without_prefixes
from trainwatch_widgets.logs.tracebacks import PROCESS_TAG

_GROUP = re.compile(r"\(\?P?<(\w+)>")
_TEXT = pl.col("text")
_SHORTEST_LITERAL = 3
# What these parts of NVFlare log at INFO is most of a healthy run's lines, and never tells of trouble.
_ROUTINE = """
    ServerRunner ClientRunner ClientTaskWorker AuxRunner Communicator FederatedClient InProcessClientAPI
    FedAvg ScatterAndGather IntimeModelSelector NPModelPersistor PTFileModelPersistor GetTaskCommand
    SubmitUpdateCommand ReliableMessage ArrayDownloadable TensorDownloadable _Transaction function
    ClientAPIExecutor WFCommServer
""".split()  # noqa: SIM905  a list would take a line for each
# An exception may have any name. In a traceback, its line is the one that is not indented.
_EXCEPTIONS_NAME = r"[A-Za-z_][\w.]*(?:[a-z][A-Z]\w*|\._?[A-Z][a-z]+|\.(?:\w*error|timeout))"
_RAISED = pl.col("traceback") & message(_TEXT).str.contains(
    rf"^(?:\[\w+\]: |{PROCESS_TAG})?{_EXCEPTIONS_NAME}(?:: |:?\s*$)"
)


@lru_cache(maxsize=512)
def fits(patterns: tuple[str, ...], without: tuple[str, ...] = ()) -> pl.Expr:
    """Return a test of whether `text` fits any of the patterns, once the `without` words are taken out."""
    text = _TEXT.str.replace_all(_any_of(without), "…") if without else _TEXT
    return text.str.contains(_any_of(patterns)) if patterns else pl.lit(False)


def names_a_site(pattern: str) -> bool:
    return "site" in _GROUP.findall(pattern)


def group(patterns: Iterable[str], name: str) -> pl.Expr:
    """Return what the named group captures in `text`, by the first pattern that has it and fits."""
    having = (pattern for pattern in patterns if name in _GROUP.findall(pattern))
    found = (_TEXT.str.extract_groups(_for_polars(pattern)).struct.field(name) for pattern in having)
    return pl.coalesce(*found, pl.lit(None, pl.String)).alias(name)


@lru_cache(maxsize=1024)
def words_in(patterns: tuple[str, ...], text: str) -> dict[str, str]:
    """Return what the patterns' named groups capture in a text."""
    names = {name for pattern in patterns for name in _GROUP.findall(pattern)}
    found = pl.DataFrame({"text": [text]}).select(group(patterns, name) for name in names)
    return {name: found[name][0] for name in names if found[name][0]}


class RuleMatcher:
    def __init__(self, own: Sequence[CompiledRule] = ()) -> None:
        """`own` are the user's rules, which come before the catalogue's."""
        self._own = own
        self.of_text = lru_cache(maxsize=2048)(self._of_text)

    @cached_property
    def rules(self) -> Sequence[CompiledRule]:
        return [*self._own, *_built_in()]

    def classify(
        self, lines: pl.DataFrame, server_logs: Collection[int] | None, *, may_be_benign: bool = True
    ) -> pl.Series:
        """Return for each line the index of the first of the `rules` that it fits, or null."""
        best = np.full(lines.height, -1)
        lines = without_prefixes(lines)
        lines = lines.select("text", "log", "traceback", "head", "headed", "level", "logger").with_row_index()
        to_try = {**self._prefilter_own(lines), **self._prefilter(lines)}
        for index in sorted(to_try, reverse=True):  # so an earlier rule overwrites a later one
            rule = self.rules[index]
            test = fits(rule.pattern, rule.without)
            fitting = to_try[index].filter(test | _RAISED if rule.any_exception else test)
            if fitting.height:
                always_counts = rule.standing is Standing.OWN or rule.at_any_level or not may_be_benign
                benign = () if always_counts else catalogue().benign
                tests = [~fits(rule.unless), _RAISED | ~fits(benign)]
                if rule.only and server_logs is not None:
                    tests.append(among("log", server_logs) == (rule.only == "server"))
                best[fitting.filter(tests)["index"].to_numpy()] = index
        return pl.Series("rule", best).replace(-1, None)

    @cached_property
    def _own_literals(self) -> dict[int, frozenset[str]]:
        """The literals of those of the user's rules that have long enough ones."""
        each = (_literals_of(rule.pattern) for rule in self._own)
        return {index: texts for index, texts in enumerate(each) if min(map(len, texts)) >= _SHORTEST_LITERAL}

    def _prefilter_own(self, lines: pl.DataFrame) -> dict[int, pl.DataFrame]:
        """Return the lines that each of the user's rules may fit, routine ones too."""
        literals = sorted(frozenset().union(*self._own_literals.values()))
        some = (
            lines.filter(_TEXT.str.contains_any(literals, ascii_case_insensitive=True)) if literals else lines
        )
        to_try = {index: some if index in self._own_literals else lines for index in range(len(self._own))}
        return {index: rows for index, rows in to_try.items() if rows.height}

    def _prefilter(self, lines: pl.DataFrame) -> dict[int, pl.DataFrame]:
        """Return the lines that each built-in rule may fit."""
        col = pl.col
        routine = col("head") & (col("level") == LEVELS["INFO"]) & col("logger").is_in(_ROUTINE)
        literals = _literals()["literal"].unique().to_list()
        by_literal = (
            lines.lazy()
            .select("index", "text", routine=routine)
            .filter(~col("routine"))
            .select("index", literal=_TEXT.str.to_lowercase().str.extract_many(literals, overlapping=True))
            .filter(col("literal").list.len() > 0)
            .explode("literal")
            .join(_literals().lazy(), on="literal")
            .select("index", "rule")
        )
        for_exceptions = next(index for index, rule in enumerate(_built_in()) if rule.any_exception)
        raised = lines.lazy().filter("traceback").select("index", rule=pl.lit(for_exceptions, pl.Int64))
        pairs = pl.concat([by_literal, raised]).group_by("rule").agg(col("index").unique())
        by_rule = zip(*pairs.collect(engine="in-memory"), strict=True)
        return {len(self._own) + index: lines[rows] for index, rows in by_rule}

    def _of_text(self, text: str, *, may_be_benign: bool = True) -> CompiledRule | None:
        """Return the rule that a platform's message fits."""
        line = pl.DataFrame({"text": [text]}).with_columns(
            log=0, traceback=False, head=False, headed=False, prefixed=False, level=0, logger=pl.lit("")
        )
        index = self.classify(line, None, may_be_benign=may_be_benign)[0]
        return None if index is None else self.rules[index]


@lru_cache(maxsize=256)
def by_topic(text: str) -> CompiledRule | None:
    """Return the first rule whose `topic` fits a line that is already known to be fatal."""
    return _first_fitting({rule: rule.topic for rule in catalogue().rules if rule.topic}, text)


@lru_cache(maxsize=256)
def by_exception(traceback: str) -> CompiledRule | None:
    """Return the first rule whose `raised` fits the traceback of a fatal exception."""
    return _first_fitting({rule: rule.raised for rule in catalogue().rules if rule.raised}, traceback)


def _first_fitting(patterns: Mapping[CompiledRule, tuple[str, ...]], text: str) -> CompiledRule | None:
    lower = text.lower()  # to compile every rule's patterns would take ten times as long
    likely = {
        rule: some for rule, some in patterns.items() if any(one in lower for one in _literals_of(some))
    }
    tests = [fits(some).alias(str(index)) for index, some in enumerate(likely.values())]
    results = pl.DataFrame({"text": [text]}).select(tests).row(0) if tests else ()
    return next(itertools.compress(likely, results), None)


@lru_cache(maxsize=1024)
def _literals_of(patterns: tuple[str, ...]) -> frozenset[str]:
    return frozenset().union(*map(required_literals, patterns))


@cache
def _built_in() -> list[CompiledRule]:
    """Return the catalogue's rules that have patterns, in the order in which they are tried."""
    with_patterns = (rule for rule in catalogue().rules if rule.pattern)
    return sorted(with_patterns, key=lambda rule: (rule.standing, rule.any_exception))


@cache
def _literals() -> pl.DataFrame:
    """Return pairs of a literal and the index of a built-in rule that a line with it may fit."""
    pairs = [(one, index) for index, rule in enumerate(_built_in()) for one in _literals_of(rule.pattern)]
    return pl.DataFrame(sorted(pairs), ["literal", "rule"], orient="row")


def _any_of(patterns: Iterable[str]) -> str:
    return _for_polars("|".join(f"(?:{_GROUP.sub('(?:', pattern)})" for pattern in patterns))


def _for_polars(pattern: str) -> str:
    """Ignore case, and make word boundaries ASCII: Unicode ones are 200 times slower on a progress bar."""
    return "(?i)" + re.sub(r"\\.", lambda escape: r"(?-u:\b)" if escape[0] == r"\b" else escape[0], pattern)
