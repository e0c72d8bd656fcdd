"""The index may only ever save work: whatever it rules out, a pass over all lines does not find either."""

import uuid
from dataclasses import replace
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.patterns import PATTERNS, SHORT_TEXTS
from tests.support import append, line
from trainwatch_widgets import Job
from trainwatch_widgets.logs import candidates, index, search, store
from trainwatch_widgets.logs.filter import LineFilter
from trainwatch_widgets.logs.grams import Grams
from trainwatch_widgets.logs.headers import LEVELS
from trainwatch_widgets.logs.index import Index
from trainwatch_widgets.logs.lines import MERGE_ORDER, SEARCHED, merged_ids
from trainwatch_widgets.logs.ribbon import Ribbon
from trainwatch_widgets.masking import MASK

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
PHRASES = ["INFO - round", "000 - TRAINER", "Task0.25", "0.25round"]
TEXTS = st.lists(st.sampled_from(WORDS), max_size=4).map("".join)


@pytest.fixture
def small_blocks():
    with (
        mock.patch.multiple(index, _FEWEST_LINES=5, _STRETCH_LINES=4, _LINES_AT_ONCE=7, PAGE_LINES=2),
        mock.patch.multiple(candidates, SLICE_LINES=5, PAGE_LINES=2, _FAIR_TRIAL=3),
        mock.patch("trainwatch_widgets.logs.lines.SLICE_LINES", 5),
        mock.patch.multiple(search, _FIRST_STEP=7, _SCREENFUL=2),
        mock.patch.multiple(store, BLOCK_LINES=8, _SMALL_BLOCKS=4),
    ):
        yield


@pytest.fixture(scope="module", params=["blurred", "sharp"])
def indexed_short_texts(request):
    """Few enough for each shape to be kept. Some lines that are not ASCII have the shape of one that is."""
    texts = SHORT_TEXTS.sort().sample(200, seed=0).to_list()
    texts += ["\N{KELVIN SIGN}", "a\N{ARABIC-INDIC DIGIT ONE}", "a\N{NO-BREAK SPACE}b", "ßß"]
    texts += [bytes(code & 0x7F for code in text.encode()).decode() for text in texts[-4:]]
    text = pl.Series(texts * 2)
    held = Index(Ribbon.of(text))
    if request.param == "sharp":
        held.sharpen()
    return text, held


@settings(max_examples=600)
@given(PATTERNS, st.sampled_from(["", "(?i)"]))
def test_no_line_that_a_regex_fits_is_ruled_out(indexed_short_texts, pattern, flags):
    text, held = indexed_short_texts
    fitting = text.str.contains(flags + pattern, strict=False).arg_true()
    assert fitting.is_empty() or held.candidates(flags + pattern)[fitting].all()


@pytest.mark.parametrize(
    ("pattern", "sentence"),
    [(r"(\d+\.){3}\d+", 0), (r"\b\d{6,}$", 1), (r"(?i)[r-z]{3}\W", 2), (r"\w+\.\d \w", 3)],
)
def test_a_regex_with_no_word_is_tried_on_the_sentences(pattern, sentence):
    sentences = ["peer 10.0.0.{}", "got 100000{}", "{} TRY: on", "loss=0.{} mean"]
    held = Index(Ribbon.of(pl.Series([one.format(n) for n in range(9) for one in sentences])))
    assert np.flatnonzero(held.candidates(pattern)).tolist() == list(range(sentence, 36, 4))


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("(?i)rc=[^O]", ["rc=ERR"]),
        ("(?i)rc=(?-i:[^O])", ["rc=ok", "rc=ERR"]),
        ("rc=[^O]", ["rc=ok", "rc=ERR"]),
    ],
)
def test_a_negated_letter_rules_out_both_its_cases_only_if_case_is_ignored(pattern, left):
    text = pl.Series(["rc=ok", "rc=ERR"] * 2)
    assert text.filter(Index(Ribbon.of(text)).candidates(pattern)).to_list() == left * 2


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("site-[^123]", []),
        ("site-[^13]", ["site-"]),
        ("elapsed=[^0]|site-4", []),
        (r"elapsed=0\.[5-9]", ["elapsed="]),
        (r"\bsite-\d\B", []),
        ("^[^se]", []),
        ("ELAPSED", []),
        ("(?i)ELAPSED", ["elapsed="]),
    ],
)
def test_a_sharp_index_knows_which_characters_each_place_of_a_sentence_has(pattern, left):
    text = pl.Series([said for n in range(30) for said in (f"site-{n % 3 + 1} up", f"elapsed=0.{n % 10}")])
    held = Index(Ribbon.of(text))
    held.sharpen()
    assert (
        text.filter(held.candidates(pattern)).str.strip_chars_end("0123456789. up").unique().to_list() == left
    )


def test_lines_that_share_no_shape_are_all_candidates():
    held = Index(Ribbon.of(pl.Series(["x" * n for n in range(9)])))
    held.sharpen()
    assert held.candidates("y").all()


def test_a_pattern_is_tried_again_once_the_index_is_sharp():
    held = Index(Ribbon.of(pl.Series(["site-1", "site-2"])))
    assert held.candidates("site-4").all()
    held.sharpen()
    assert not held.candidates("site-4").any()


@settings(max_examples=200)
@given(
    st.lists(st.text("aAbB1-", max_size=6), min_size=1, max_size=6), st.text("ab1-", min_size=1, max_size=4)
)
def test_a_word_is_sought_in_lower_case_alone_only_if_no_line_spells_it_otherwise(texts, word):
    grams = Grams([(pl.Series(texts), np.zeros(len(texts), np.uint8))])
    pieces = {text[at : at + len(word)] for text in texts for at in range(len(text))}
    assert grams.may_have_capitals(word) or {one for one in pieces if one.lower() == word} <= {word}


def test_an_id_is_known_to_have_no_capitals_once_the_index_is_sharp():
    held = Index(Ribbon.of(pl.Series(["ERROR in 39e-51", "Task 77B-0"])))
    assert held.may_have_capitals("39e-51")
    held.sharpen()
    assert [held.may_have_capitals(word) for word in ("39e-51", "7b-0", "error")] == [False, True, True]


def test_only_two_other_letters_are_ascii_ones_in_another_case():
    letters = pl.Series([chr(code) for code in range(128, 0x110000) if not 0xD800 <= code < 0xE000])
    assert set(letters.filter(letters.str.contains(r"(?i)[\x00-\x7f]"))) == set(index._FOLDS_TO_ASCII)


def fitting_pages(held, text):
    return held.shares(LineFilter(grep=text).pattern) > 0


@settings(max_examples=300)
@given(st.lists(TEXTS, min_size=1, max_size=9), st.data())
def test_no_line_that_holds_a_text_is_ruled_out(small_blocks, sentences, data):
    text = pl.Series(data.draw(st.lists(st.sampled_from(sentences), min_size=1, max_size=30)))
    holder = data.draw(st.sampled_from(sentences))
    piece = holder[data.draw(st.integers(0, 6)) :][: data.draw(st.integers(1, 20))]
    typed = data.draw(st.sampled_from([str, str.upper, str.casefold]))(piece)
    held, sought = Index(Ribbon.of(text)), LineFilter(grep=typed).pattern
    held.sharpen()
    holders = np.flatnonzero(text.str.contains(sought))
    assert held.candidates(sought)[holders].all()
    assert fitting_pages(held, typed)[holders // index.PAGE_LINES].all()


@settings(max_examples=200)
@given(st.lists(st.tuples(st.text("aZ1", max_size=7), st.integers(0, 1)), min_size=1, max_size=12))
def test_every_piece_of_every_line_is_among_the_grams_whatever_the_shapes(rows):
    texts, shapes = zip(*rows, strict=True)
    grams = Grams([(pl.Series(texts), np.array(shapes, np.uint8))] * 2)
    for piece in {text[start:stop] for text in texts for stop in range(8) for start in range(stop)}:
        assert grams.may_hold(frozenset([piece.lower(), "elsewhere"])).all()


def test_a_word_is_looked_for_in_its_sentences():
    steps = index._STRETCH_LINES
    held = Index(
        Ribbon.of(pl.Series([said for n in range(steps) for said in (f"sent {n:05}", f"loss={n:05}")]))
    )
    assert held.candidates("loss").tolist() == [False, True] * steps
    assert not held.candidates("traceback").any()


def fitting_stretches(held, pattern):
    return (held.shares(pattern) > 0).reshape(-1, index._STRETCH_LINES // index.PAGE_LINES).any(axis=1)


@pytest.mark.parametrize("typed", ["@", "7@", "-7@", "0.75", "=0.75", "LOSS=0.75-7@"])
def test_a_piece_of_any_length_is_looked_for_in_its_stretch(typed):
    text = pl.Series(["loss=0.25-1a"] * 8 * index._STRETCH_LINES).scatter(5, "loss=0.75-7@")
    held, pattern = Index(Ribbon.of(text)), LineFilter(grep=typed).pattern
    assert fitting_stretches(held, pattern).all()
    held.sharpen()
    assert fitting_stretches(held, pattern).tolist() == [True] + [False] * 7


@pytest.fixture(scope="module")
def log_full_of_ids():
    """Its ids set about 40% of the bits, so that by chance one bit would leave 20 of the 50 stretches."""
    ids = [uuid.uuid5(uuid.NAMESPACE_OID, str(n)) for n in range(index._STRETCH_LINES // 4)]
    lines = [f"controller gave {task} to site-1" for task in ids] * 4 * 50
    held = Index(Ribbon.of(pl.Series(lines).scatter(5, lines[5].replace("site-1", "site-4"))))
    held.sharpen()
    return held


@pytest.mark.parametrize("pattern", ["site-4", "(?i)controller.*SITE-4", r"gave \S+ to site-[45]$"])
def test_a_word_with_one_rare_gram_stands_out_among_ids(log_full_of_ids, pattern):
    first, *others = fitting_stretches(log_full_of_ids, pattern)
    assert first
    assert sum(others) < 12


def test_secrets_and_tracebacks_are_found_as_in_a_log_too_short_for_an_index(tmp_path):
    secrets = [
        "DB_PASSWORD=hunter2hunter2",
        "Authorization: Bearer hunter2hunter2",
        "authorization: basic hunter2hunter2",
        "https://store/blob?sv=1&SIG=hunter2hunter2",
        "postgresql://me:hunter2@db/runs",
        "AccountKey=hunter2hunter2",
        "Namespace(password='hunter2')",
        "fit.py --api-key hunter2hunter2",
    ]
    trouble = 'Traceback (most recent call last):\n  File "train.py", line 3, in main\nValueError: no data\n'

    def found(filler):
        before, after = (line("sent a task", second) * filler for second in (0, 5))
        log = tmp_path / str(filler) / "a.log"
        append(log, before + "".join(line(f"using {secret}") for secret in secrets) * 2 + trouble + after)
        lines = Job(log)._watch.read_logs().lines
        texts = dict(row for block in lines.blocks for row in block["id", "text"].iter_rows())
        filters = LineFilter(grep="hunter2"), LineFilter(grep=MASK), LineFilter(level=LEVELS["ERROR"])
        return bool(lines.indexes), [[texts[at] for at in search.search(lines, one).ids] for one in filters]

    indexed, (leaked, masked, errors) = found(index._FEWEST_LINES)
    assert indexed
    assert (leaked, len(masked), errors) == ([], 2 * len(secrets), trouble.splitlines())
    assert found(1) == (False, [leaked, masked, errors])


def test_a_saved_run_is_searched_through_an_index_too(tmp_path):
    said = [f"step {n} done" for n in range(2 * index._FEWEST_LINES)]
    append(tmp_path / "a.log", "".join(map(line, said)))
    Job(tmp_path / "a.log").save(tmp_path / "run.zip")
    saved = Job(tmp_path / "run.zip")
    for text in ("step 777 done", "1234"):
        assert saved.logs(grep=text).message.tolist() == [one for one in said if text in one]
    assert saved._watch.reading.lines.indexes


def test_large_blocks_with_different_loggers_are_filtered_together(tmp_path):
    job, many = Job(tmp_path / "a.log"), 2 * index._FEWEST_LINES
    for loggers in (["Trainer", "Loader"], ["Saver", "Trainer"]):
        append(tmp_path / "a.log", "".join(line("busy", logger=name) for name in loggers) * many)
        job.status()
    assert job.logs(logger="trainer").logger.tolist() == ["Trainer"] * 2 * many
    assert job.logs(tail=2).logger.tolist() == ["Saver", "Trainer"]


def test_a_pasted_list_of_ids_is_searched_for(tmp_path):
    append(tmp_path / "a.log", "".join(line(f"task {n:06}") for n in range(2 * index._FEWEST_LINES)))
    listed = "|".join(f"task {n:06}" for n in range(0, 30_000, 30))
    job = Job(tmp_path)
    assert len(job.logs(grep=listed, regex=True, case_sensitive=True)) == 1000
    assert job._watch.reading.lines.indexes


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), max_size=20), st.randoms())
def test_matches_are_merged_as_a_plain_sort_would(keys, random):
    rows = [(order * 2**47, log, at) for at, (order, log) in enumerate(keys)]
    random.shuffle(rows)
    found = pl.DataFrame(rows, schema={name: SEARCHED[name] for name in MERGE_ORDER}, orient="row")
    assert merged_ids(found).tolist() == [at for *_, at in sorted(rows)]


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.lists(TEXTS, max_size=6), st.booleans()), max_size=9),
    st.lists(
        st.sampled_from(
            [
                *WORDS,
                *PHRASES,
                "site-[12]|killed",
                r"\d\.\d",
                r"\d\w\d\w{5}-",
                r"\w{5}$",
                "^2026.*k$",
                r"\Around",
                r"k0\.25|5E7F0{2}a1",
                r"d0\.25|1-7{2}\[",
                r"info.*site-[^1]",
                r"0\.25\w+$",
                "[0-1]{3}[ a]",
            ]
        ),
        min_size=1,
        max_size=4,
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
        for held in list(lines.indexes.values())[at % 2 :: 2]:
            held.sharpen()
        for text in searches:
            wanted = LineFilter(grep=text, regex=text not in WORDS + PHRASES)
            plain = search.search(replace(lines, indexes={}), wanted).ids.tolist()
            assert search.search(lines, wanted).ids.tolist() == plain
            assert search.search(lines, wanted, 2).ids.tolist() == plain[-2:]
