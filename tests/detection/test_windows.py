import itertools
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from accgap.shared.datasets.row_runs import read_run
from accgap.shared.text.cleaning import clean
from accgap.shared.text.rule import TextRule
from accgap.shared.text.tokens import count_tokens
from accgap.shared.text.windows import cover, windows_by_rule

PIECES = [
    "film",
    "It",
    "Mr.",
    "can't",
    "3.5",
    ".",
    ". ",
    "!",
    " ",
    " ",
    "\n",
    "<br />",
    "“",
    "猫",
    "example.com",
]
texts = st.lists(st.sampled_from(PIECES), min_size=2, max_size=150).map("".join)


@given(st.integers(1, 400), st.integers(1, 50))
def test_the_fewest_full_windows_hold_every_token(count, length):
    windows = cover([(number, number + 1) for number in range(count)], length)
    assert len(windows) == math.ceil(count / length)
    assert {end - start for start, end in windows} == {min(count, length)}
    assert {token for start, end in windows for token in range(start, end)} == set(range(count))


@given(texts, st.sampled_from(["token", "sentence"]), st.booleans())
def test_the_first_window_is_the_text_that_a_study_would_keep(raw, cut, cleans):
    rule = TextRule(prompt_tokens=2, length_tokens=12, min_tokens=4, cut=cut, clean=cleans)
    text = clean(raw) if cleans else raw
    if count_tokens(text) >= 2:
        windows = [text[start:end] for start, end in windows_by_rule(text, rule)]
        assert rule.finish(raw) in (windows[0], None)
        assert all(2 <= count_tokens(window) <= 12 for window in windows)


@pytest.fixture(scope="module")
def upload(tmp_path_factory):
    path = tmp_path_factory.mktemp("upload") / "rows.parquet"
    rows = {"id": [f"id {n}" for n in range(700)], "body": [None, *(f"text {n}" for n in range(1, 700))]}
    pq.write_table(pa.table(rows), path, row_group_size=150)
    return path


@given(st.integers(0, 699), st.integers(1, 700))
def test_a_run_of_rows_is_read_whatever_the_row_groups(upload, start, count):
    stop = min(start + count, 700)
    rows = itertools.chain.from_iterable(read_run(upload, "body", start, stop))
    expected = [(n, f"text {n}" if n else "", f"id {n}", None, None) for n in range(start, stop)]
    assert list(rows) == expected
