"""Regular expressions at random, and every short text to try them on."""

import polars as pl
from hypothesis import strategies as st

ATOMS = ["a", "B", "ab", "k", "s", " ", "ß", "-", "1", ".", ".*", "^", "$", r"\.", r"\d", r"\b", r"\B", r"\w"]
ATOMS += ["[ab]", "[^a]", "[a-k]", "[0-2a-b]", "[Z-a]", r"[^\d\s]"]
# A browser reads these differently or not at all.
RUST_ATOMS = ["(?i)", "(?-i)", r"\A", r"\z", "[ab&&b]", "}", "#"]
UNUSUAL_ATOMS = [r"\x61", r"\pL", "(?x)", "]", "[]a]", "[a[b]]", "[[:alpha:]]", r"\<", r"\b{end}"]
FORMS = ["({})", "(?:{})", "{}?", "{}*", "{}+", "{}+?", "{}{{0}}", "{}{{2}}", "{}{{1,2}}", "{}{{2,}}"]


def patterns(atoms, forms=FORMS):
    return st.recursive(
        st.sampled_from(atoms),
        lambda inner: st.one_of(
            st.lists(inner, min_size=2, max_size=4).map("".join),
            st.lists(inner, min_size=2, max_size=3).map("|".join),
            st.builds(str.format, st.sampled_from(forms), inner),
        ),
        max_leaves=7,
    )


USUAL_PATTERNS = patterns(ATOMS + RUST_ATOMS, [*FORMS, "(?i:{})"])
PATTERNS = USUAL_PATTERNS | patterns(ATOMS + RUST_ATOMS + UNUSUAL_ATOMS, [*FORMS, "(?i:{})"])
LETTERS = pl.DataFrame({"letter": ["", *"abBks -.ß1]"]})
SHORT_TEXTS = (
    LETTERS.join(LETTERS, how="cross", suffix="2")
    .join(LETTERS, how="cross", suffix="3")
    .join(LETTERS, how="cross", suffix="4")
    .select(pl.concat_str(pl.all()).unique())
    .to_series()
)
