"""Every rule against the examples that stand beside it."""

import re

import polars as pl
import pytest

from tests.support import line
from trainwatch_widgets.diagnosis.matching import RuleMatcher, by_exception, by_topic, fits, words_in
from trainwatch_widgets.diagnosis.rules import catalogue, read_catalogue_files

MATCHER = RuleMatcher()
RULES = [rule for rule in catalogue().rules if rule.pattern or rule.raised or rule.topic]
GIVEN = {"site", "at", "when", "detail", "exception", "where", "libraries"}


def rule_for(text, *, is_fatal):
    """The rule that a line gets. One that is known to be fatal is also tried by topic, and as a traceback."""
    text = text.replace("\\n", "\n") if is_fatal else text
    last = text.splitlines()[-1]
    rule = MATCHER.of_text(last + "  ")
    if is_fatal and (rule is None or rule.vague):
        rule = by_exception(text) or rule
    if is_fatal and (rule is None or rule.vague):
        rule = by_topic(last) or rule
    return rule


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: f"{rule.cause}: {rule.summary[:40]}")
def test_a_rule_fits_its_examples_and_each_of_its_patterns_is_needed(rule):
    is_fatal = bool(rule.raised or rule.topic)
    assert rule.matches
    assert rule.never
    assert [text for text in rule.matches if rule_for(text, is_fatal=is_fatal) != rule] == []
    assert [text for text in rule.never if rule_for(text, is_fatal=bool(rule.raised)) == rule] == []
    texts = pl.DataFrame(
        {"text": [text.replace("\\n", "\n") if rule.raised else text for text in rule.matches]}
    )
    patterns = (*rule.pattern, *rule.raised, *rule.topic)
    assert [one for one in patterns if texts.filter(fits((one,))).is_empty()] == []


@pytest.mark.parametrize("level", ["INFO", "ERROR"])
def test_a_lines_header_changes_no_rule(level):
    """Left out are the rules for a platform's own message, and those that pass over a line for its level."""
    texts = [
        text
        for rule in RULES
        if not all(one.startswith("^") for one in rule.pattern) and level not in "".join(rule.unless)
        for text in rule.matches
    ]
    columns = {"log": 0, "traceback": False, "head": False, "headed": False, "prefixed": False, "level": 0}
    bare, headed = (
        MATCHER.classify(pl.DataFrame({"text": some}).with_columns(**columns, logger=pl.lit("")), None)
        for some in (texts, [line(text, level=level).strip() for text in texts])
    )
    assert [text for text, one, other in zip(texts, bare, headed, strict=True) if one != other] == []


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule.raised], ids=lambda rule: rule.cause)
def test_a_rule_for_a_traceback_has_all_its_words(rule):
    slots = {slot.lower() for slot in re.findall(r"\{(\w+)\}", rule.summary + rule.advice)}
    assert not rule.pattern
    for text in rule.matches:
        assert slots <= GIVEN | set(words_in(rule.raised, text.replace("\\n", "\n"))), text


def test_no_rule_fits_a_harmless_line():
    assert [
        text for text in read_catalogue_files("common")[0]["harmless"].splitlines() if MATCHER.of_text(text)
    ] == []
