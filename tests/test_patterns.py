"""What is worked out from a pattern holds for every text that the regex engine fits it to."""

from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.patterns import PATTERNS, SHORT_TEXTS, USUAL_PATTERNS
from trainwatch_widgets.logs import pages, skims
from trainwatch_widgets.logs.clues import clue_sets, clues, phrases
from trainwatch_widgets.logs.filter import LineFilter
from trainwatch_widgets.logs.ribbon import Ribbon
from trainwatch_widgets.logs.shapes import blurred_word, not_ascii, sharp_stencils
from trainwatch_widgets.logs.streaks import streaks
from trainwatch_widgets.logs.syntax import goes_on_from, parsed, written

ASCII_TEXTS = SHORT_TEXTS.filter(~SHORT_TEXTS.str.contains("ß")).sort().sample(250, seed=0)


def fitting(texts, pattern):
    """None for a pattern that is not valid."""
    fits = texts.str.contains(pattern, strict=False)
    return None if fits.has_nulls() else fits.to_list()


def skimmed_pages(texts, skim, picked=slice(None)):
    """Each text is a page of its own."""
    lines, numbers = Ribbon.of(texts), np.arange(len(texts))[picked]
    held = pages.Pages(lines, 1, not_ascii(lines))
    return pages.skimmed([(held, numbers)], skim).tolist() if len(numbers) else []


def stencils_of(*texts):
    """Each text is a shape of its own, so that nothing is blurred."""
    lines = pl.Series(texts), np.arange(len(texts), dtype=np.uint8)
    return sharp_stencils([blurred_word(text + "\n") for text in texts], [lines])


@settings(max_examples=300)
@given(USUAL_PATTERNS)
@example("(a(?i)b|k)s")
def test_a_pattern_that_is_taken_apart_and_written_again_fits_the_same(pattern):
    if fits := fitting(SHORT_TEXTS, pattern):
        assert fitting(SHORT_TEXTS, written(parsed(pattern))) == fits


@settings(max_examples=600)
@given(PATTERNS, PATTERNS | st.sampled_from(["", "+", "?", "*", "{0}", "{2}", "|", "|1", "+1"]))
def test_a_pattern_that_goes_on_from_another_fits_nothing_more(start, more):
    before, after = fitting(SHORT_TEXTS, start), fitting(SHORT_TEXTS, start + more)
    if before and after and goes_on_from(start + more, start):
        assert not any(np.greater(after, before))


@pytest.mark.parametrize(
    ("start", "pattern", "goes_on"),
    [
        ("", "a", True),
        (r"id=\w+8", r"id=\w+8f", True),
        (r"id=\d", r"id=\d+", True),
        ("a+", "a+b", True),
        ("one|tw", "one|two", True),
        ("ab", "ab?", False),
        ("ab", "ab{0,2}", False),
        ("ab", "ab|c", False),
        ("ab", "a+b", False),
        ("ab", "a", False),
        ("ab", "(?i)abc", False),
        (r"\x61", r"\x61|b", False),
    ],
)
def test_typing_on_narrows_a_regex_unless_it_adds_a_choice(start, pattern, goes_on):
    assert goes_on_from(pattern, start) == goes_on


@settings(max_examples=600)
@given(PATTERNS)
def test_whatever_a_regex_finds_holds_one_of_its_clues(pattern):
    if (found := SHORT_TEXTS.filter(SHORT_TEXTS.str.contains(pattern, strict=False))).len():
        for words in (clues(pattern), *clue_sets(pattern)):
            assert found.str.to_lowercase().str.contains_any(list(words)).all()


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("(?i)Got result", {"got result"}),
        (r"loss=0\.\d+|site-[23] for", {"loss=0.", "site-2 for", "site-3 for"}),
        ("colou?r", {"color", "colour"}),
        ("Größenordnung", {"enordnung"}),
        (r"\d+", {""}),
        ("id=0{3}7", {"id=0007"}),
        ("(ab){2,}c", {"ababc"}),
        (r"\b0+7-", {"07-"}),
        ("round [1-3] ", {"round 1 ", "round 2 ", "round 3 "}),
        ("round [0-9]", {"round "}),
        ("[ab]{2}", {"a", "b"}),
        ("a{900}", {"a"}),
        ("[^]one class!-[^]", {""}),
    ],
)
def test_the_clues_are_the_longest_plain_words(pattern, words):
    assert clues(pattern) == words


@settings(max_examples=400)
@given(st.lists(PATTERNS | st.just("ab"), min_size=1, max_size=3).map("".join), st.booleans())
@example("ab$", True)
@example("(?:[ab]{3,}|1)[ab]{0,4}", False)
@example("([ab]{3}){1,2}", False)
@example("[ß-ÿ]{4}", True)
@example(r"(?:^|\A1)?ab\b", False)
def test_every_skim_fits_a_page_with_a_line_that_passes(pattern, case_sensitive):
    if fitting(SHORT_TEXTS, pattern):
        wanted = LineFilter(grep=pattern, regex=True, case_sensitive=case_sensitive)
        texts = "before\n" + SHORT_TEXTS.filter(SHORT_TEXTS.str.contains(wanted.pattern)) + "\nafter\n"
        for skim in (*skims.for_pages(wanted, lambda word: True), *skims.for_lines(wanted)):
            # A search lets a pattern that does not compile fit everything, which would hide one here.
            assert all(texts.str.contains(skim) if isinstance(skim, str) else skimmed_pages(texts, skim))


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("[a-f]{12}", [("abcdef", 12)]),
        ("(?i)id=(?:[ab]{4,9}x)+", [("ABab", 4)]),
        (r"[0-3]{5}.*\d{99}", [("0123456789", 17), ("0123", 5)]),
        (r"\d{4}-[0-9a-f]{12}", []),
        ("(?:[ab]{9})?|[ab]{9}", []),
        ("(?:[ab]{9})?c", []),
        ("a{9}", []),
    ],
)
def test_a_streak_is_a_repeated_class_that_every_match_has_and_few_ids_do(pattern, found):
    assert [(bytes(sorted(one.codes)).decode(), one.length) for one in streaks(pattern)] == found


@settings(max_examples=300)
@given(
    st.sampled_from(["[ab]", "(?i)[a-b]", "[A-B]", "[a1]", r"[^\W\da-zA-Z_]", "(?i)[k]"]),
    st.integers(4, 20),
    st.lists(st.tuples(st.integers(0, 60), st.sampled_from("aAb1ß\N{KELVIN SIGN}"), st.integers(0, 21))),
    st.data(),
)
def test_a_streak_is_found_wherever_it_lies_and_nowhere_else(letter, length, rows, data):
    # The filler keeps a streak from passing for one of the next page.
    texts = [("-" * (50 + indent) + char * times).ljust(140 + indent, "-") for indent, char, times in rows]
    picked = sorted(data.draw(st.sets(st.integers(0, len(texts)), min_size=1)))
    (streak,), texts = streaks(f"{letter}{{{length}}}"), pl.Series([*texts, ""])
    expected = texts.str.contains(f"(?:{letter}{{{streak.length}}})|[^ -~]")[picked]
    with mock.patch.object(pages, "_BATCH_BYTES", 500):
        assert skimmed_pages(texts, streak, picked) == expected.to_list()


def test_each_phrase_of_a_pattern_is_sought_from_its_clue_on():
    texts = pl.Series(["loss=1", "loss=x", "site-a", "site-1", "other"])
    found = [
        texts.filter(texts.str.contains(one)).to_list() for one in phrases(r"\w+ ?loss=\d.*other.*\dsite-\D")
    ]
    assert found == [["loss=1"], ["site-a"]]


@pytest.fixture(scope="module")
def exact_stencils():
    return stencils_of(*ASCII_TEXTS)


@settings(max_examples=600)
@given(USUAL_PATTERNS)
def test_the_stencil_of_one_line_fits_what_that_line_fits(exact_stencils, pattern):
    if fits := fitting(ASCII_TEXTS, pattern):
        assert exact_stencils.fitting(parsed(pattern)).tolist() == fits


@pytest.mark.parametrize(
    "pattern",
    [
        "(?:a?){2000}b$",
        "^(?:a|aa)*b",
        "(?:(?:(?:a*)+a?)*a{0,50})*b",
        "(" * 200 + "b" + ")" * 200,
        "b" + "+" * 200,
    ],
    ids=["often", "long", "nested", "deep", "stacked"],
)
def test_a_pattern_that_is_too_much_work_is_taken_to_fit(pattern):
    text = "a" * 3000 + "b"
    assert fitting(pl.Series([text]), pattern) == [True]
    assert stencils_of(text).fitting(parsed(pattern)).all()
    assert any(word in text for word in clues(pattern))
