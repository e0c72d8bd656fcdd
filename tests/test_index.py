"""The index may only ever save work: whatever it rules out, a pass over all lines does not find either."""

import uuid
from dataclasses import replace
from unittest import mock

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import append, line
from trainwatch_widgets import Job
from trainwatch_widgets.logs import index, search, store
from trainwatch_widgets.logs.clues import clues
from trainwatch_widgets.logs.filter import LineFilter
from trainwatch_widgets.logs.index import Index

WORDS = [
    "round",
    "Task",
    "KILLED",
    "\N{KELVIN SIGN}illed",
    "ta\N{LATIN SMALL LETTER LONG S}k",
    "größe",
    "損失",
]
WORDS += ["site-1", "site-2", "0.25", "5e7f00a1-77", "[x]", "a|b", "{~}", " ", "\t", "\\"]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=4).map("".join)
ATOMS = [
    "a",
    "B",
    "ab",
    "k",
    "s",
    " ",
    "ß",
    "-",
    ".",
    "^",
    "$",
    r"\.",
    r"\d",
    r"\b",
    r"\x61",
    r"\pL",
    "(?i)",
    "(?x)",
]
ATOMS += [
    "[ab]",
    "[^a]",
    "[a-k]",
    "[]a]",
    "[a[b]]",
    "[ab&&b]",
    "[[:alpha:]]",
    r"\<",
    r"\b{end}",
    "]",
    "}",
    "#",
]
PATTERNS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.one_of(
        st.lists(inner, min_size=2, max_size=4).map("".join),
        st.lists(inner, min_size=2, max_size=3).map("|".join),
        st.builds(
            str.format,
            st.sampled_from(
                ["({})", "(?:{})", "(?i:{})", "{}?", "{}*", "{}+", "{}+?", "{}{{0}}", "{}{{1,2}}"]
            ),
            inner,
        ),
    ),
    max_leaves=7,
)
LETTERS = pl.DataFrame({"letter": ["", *"abBks -.ß1]"]})
SHORT_TEXTS = (
    LETTERS.join(LETTERS, how="cross", suffix="2")
    .join(LETTERS, how="cross", suffix="3")
    .join(LETTERS, how="cross", suffix="4")
    .select(pl.concat_str(pl.all()).unique())
    .to_series()
)


@pytest.fixture
def small_blocks():
    with (
        mock.patch.object(index, "SLICE_LINES", 5),
        mock.patch.multiple(search, SLICE_LINES=5, _FIRST_STEP=7),
        mock.patch.multiple(store, BLOCK_LINES=8, _SMALL_BLOCKS=4),
    ):
        yield


@settings(max_examples=600)
@given(PATTERNS)
def test_whatever_a_regex_finds_holds_one_of_its_clues(pattern):
    if (found := SHORT_TEXTS.filter(SHORT_TEXTS.str.contains(pattern, strict=False))).len():
        assert found.str.to_lowercase().str.contains_any(list(clues(pattern))).all()


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("(?i)Got result", {"got result"}),
        (r"loss=0\.\d+|site-[23] for", {"loss=0.", "site-2 for", "site-3 for"}),
        ("colou?r", {"color", "colour"}),
        ("Größenordnung", {"enordnung"}),
        (r"\d+", {""}),
    ],
)
def test_the_clues_are_the_longest_plain_words(pattern, words):
    assert clues(pattern) == words


def test_only_two_other_letters_are_ascii_ones_in_another_case():
    letters = pl.Series([chr(code) for code in range(128, 0x110000) if not 0xD800 <= code < 0xE000])
    assert set(letters.filter(letters.str.contains(r"(?i)[\x00-\x7f]"))) == set(index._FOLDS_TO_ASCII)


@settings(max_examples=300)
@given(st.lists(TEXTS, min_size=1, max_size=9), st.data())
def test_no_line_that_holds_a_text_is_ruled_out(small_blocks, sentences, data):
    text = pl.Series(data.draw(st.lists(st.sampled_from(sentences), min_size=1, max_size=30)))
    holder = data.draw(st.sampled_from(sentences))
    typed = data.draw(st.sampled_from([str, str.upper, str.casefold]))(holder[data.draw(st.integers(0, 6)) :])
    held, sought = Index(text), LineFilter(grep=typed).pattern
    for row in text.str.contains(f"(?i){pl.escape_regex(typed)}").arg_true():
        assert held.may_hold(sought, row)
        assert held.candidates(sought, row, row + 1).all()


def test_a_word_is_looked_for_in_its_sentences_and_an_id_in_its_slice():
    rounds = index.SLICE_LINES
    tasks = (uuid.uuid5(uuid.NAMESPACE_OID, str(n // 16)) for n in range(rounds))
    text = pl.Series([said for n, task in enumerate(tasks) for said in (f"sent {task}", f"loss={n:05}")])
    held = Index(text)
    assert held.candidates("loss", 0, len(text)).tolist() == [False, True] * rounds
    assert not held.candidates("traceback", 0, len(text)).any()
    for at in (0, rounds):
        assert [held.may_hold(text[at], row) for row in (0, rounds)] == [at == 0, at == rounds]


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.lists(TEXTS, max_size=6), st.booleans()), max_size=9),
    st.lists(
        st.sampled_from([*WORDS, "INFO - round", "site-[12]|killed", r"\d\.\d"]), min_size=1, max_size=4
    ),
    st.sampled_from([2000, 10**6]),
)
def test_a_search_finds_the_same_without_the_index_as_lines_come_and_go(
    small_blocks, tmp_path_factory, writes, searches, limit
):
    folder = tmp_path_factory.mktemp("logs")
    append(folder / "a.log", line("first") * 9)
    job = Job(folder, max_log_bytes=limit)
    assert job._watch.read_logs().lines.indexes
    for at, (site, texts, replaced) in enumerate(writes):
        if replaced and site != "a":
            (folder / f"{site}.log").unlink(missing_ok=True)
        append(folder / f"{site}.log", "".join(line(text, at) for text in texts) * 3)
        lines = job._watch.read_logs().lines
        for text in searches:
            wanted = LineFilter(grep=text, regex=text not in WORDS)
            plain = search.search(replace(lines, indexes={}), wanted).ids.tolist()
            assert search.search(lines, wanted).ids.tolist() == plain
            assert search.search(lines, wanted, 2).ids.tolist() == plain[-2:]
