import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from accgap.shared.errors import InputError, TooLargeError
from accgap.shared.importing.rows import as_key
from tests.support.uploads import as_csv, as_lines, counterparts, counts, generators, imported

PROSE = "The harbour was quiet that night."


def two_rows(column, human, machine):
    return {"a.csv": as_csv(["text", column], ["m", machine], ["h", human])}


def test_a_corpus_keeps_its_columns_as_strings(tmp_path):
    lines = as_lines({"Essay ": PROSE, "Year": 2020.0}, {"Essay ": PROSE, "Year": None, "Tags": ["é"]})
    summary, rows = imported(tmp_path, {"a.jsonl": lines})
    assert (summary.kind, summary.text_field, summary.rows) == ("corpus", "essay", 2)
    assert rows == [{"essay": PROSE, "year": "2020", "tags": ""}, {"essay": PROSE, "year": "", "tags": '["é"]'}]


@pytest.mark.parametrize("text", [[PROSE, PROSE], PROSE.encode()], ids=["list", "bytes"])
def test_a_corpus_text_that_is_no_string_is_refused(tmp_path, text):
    with pytest.raises(InputError, match=r"a\.parquet, row 1: `text` is not a string"):
        imported(tmp_path, {"a.parquet": pd.DataFrame({"text": [text]}).to_parquet()})


def test_two_prose_columns_leave_the_choice_to_the_user(tmp_path):
    files = {"a.csv": as_csv(["question", "answer"], [PROSE, PROSE])}
    assert imported(tmp_path, files)[0].text_field is None
    assert imported(tmp_path, files, text_field="Answer")[0].text_field == "answer"
    with pytest.raises(InputError, match="no column 'reply', only 'answer', 'question'"):
        imported(tmp_path, files, text_field="reply")


def test_a_folder_of_text_files_is_a_corpus(tmp_path):
    _, rows = imported(tmp_path, {"wiki/human.txt": "One\n", "wiki/sub/cat.txt": "Two", "wiki/none.txt": ""})
    assert rows == [{"id": "wiki/human", "text": "One"}, {"id": "wiki/sub/cat", "text": "Two"}]


def test_a_folder_or_table_named_human_labels_its_neighbours(tmp_path):
    _, rows = imported(tmp_path, {"a/Human/1.txt": "h1", "a/Human/2.txt": "h2", "a/gpt2/2.txt": "m2"})
    assert (generators(rows)["m2"], counterparts(rows)) == ("gpt2", {"m2": "h2"})
    _, rows = imported(tmp_path, {"b/human.csv": "text\nh\n", "b/opt.jsonl": as_lines({"text": "m"})})
    assert generators(rows) == {"h": "human", "m": "opt"}


@pytest.mark.parametrize("labels", [(0, 1), ("1.0", "0.0"), ("TRUE", "FALSE"), ("no", "yes")])
def test_a_bare_label_asks_which_value_is_human_and_takes_either_answer(tmp_path, labels):
    files = two_rows("label", *labels)
    with pytest.raises(InputError, match=r"a\.csv.*Which value means human.*--human-label.*--corpus"):
        imported(tmp_path, files)
    assert generators(imported(tmp_path, files, human_label=labels[0])[1]) == {"h": "human", "m": "machine"}
    _, rows = imported(tmp_path, files, human_label=labels[1], generator="opt")
    assert generators(rows) == {"h": "opt", "m": "human"}
    assert imported(tmp_path, files, corpus=True)[0].kind == "corpus"


def test_sentiment_in_words_is_no_class(tmp_path):
    assert imported(tmp_path, two_rows("label", "pos", "neg"))[0].kind == "corpus"
    with pytest.raises(InputError, match="Which value means human"):
        imported(tmp_path, two_rows("label", "real", "fake"))


@pytest.mark.parametrize(
    ("column", "human", "machine", "generator"),
    [
        ("Generator", " HUMAN", "GPT-4", "GPT-4"),
        ("label", "Human", "AI", "machine"),
        ("label", "human-written", "opt", "opt"),
        ("source", "human", "opt", "opt"),
        ("generated", "0.0", "1.0", "machine"),
        ("is_human", "True", "False", "machine"),
    ],
)
def test_a_column_that_names_the_human_rows_settles_it_even_for_a_corpus(
    tmp_path, column, human, machine, generator
):
    _, rows = imported(tmp_path, two_rows(column, human, machine), corpus=True)
    assert generators(rows) == {"h": "human", "m": generator}


def test_a_mapping_names_unusual_columns(tmp_path):
    files = {"a.csv": as_csv(["essay", "notes", "by"], ["h", "x", "student"], ["m", "y", "opt"])}
    _, rows = imported(tmp_path, files, text_field="essay", label_field="By", human_label="Student")
    assert generators(rows) == {"h": "human", "m": "opt"}
    with pytest.raises(InputError, match="holds 'opt', 'student' and is never 'pupil'"):
        imported(tmp_path, files, text_field="essay", label_field="by", human_label="pupil")


def test_machine_text_alone_is_not_taken_for_a_corpus(tmp_path):
    with pytest.raises(InputError, match="Which value means human"):
        imported(tmp_path, two_rows("model", "opt", "gpt2"))


def test_a_stray_label_never_becomes_a_generator(tmp_path):
    rows = [["text", "label"], ["h", 0], ["m", 1], ["x", "NaN"], ["y", "#N/A"], ["z", ""], [" ", 1]]
    summary, _ = imported(tmp_path, {"a.csv": as_csv(*rows)}, human_label=0)
    assert (summary.rows, summary.left_out) == (2, {"empty text": 1, "no label": 3})
    with pytest.raises(InputError, match="line 8: `label` is 'unsure'"):
        imported(tmp_path, {"a.csv": as_csv(*rows, ["w", "unsure"])}, human_label=0)
    with pytest.raises(InputError, match="several values"):
        imported(tmp_path, {"a.csv": as_csv(*rows, ["w", 2])}, human_label=0)


def test_names_and_ids_match_however_they_are_spelt(tmp_path):
    table = as_csv(
        ["ID", "Text", "Model", "Domain", "Split", "Source ID"],
        [7, "h", "human", "News", "Train", ""],
        [8, "m1", "GPT2", "news", "TRAIN", "7.0"],
        [9, "m2", "gpt2", "NEWS ", "train", "404"],
    )
    summary, rows = imported(tmp_path, {"a.csv": table}, domain="unused")
    assert counts(summary) == {("News", "GPT2", "train"): 2, ("News", "human", "train"): 1}
    assert counterparts(rows) == {"m1": "h", "m2": None}


def test_ids_that_start_again_pair_within_their_file(tmp_path):
    header = ["id", "text", "generator"]
    files = {f"a/{n}.csv": as_csv(header, [1, f"m{n}", "opt"], [1, f"h{n}", "human"]) for n in (1, 2)}
    assert counterparts(imported(tmp_path, files)[1]) == {"m1": "h1", "m2": "h2"}


def test_a_pair_never_spans_splits(tmp_path):
    table = as_csv(
        ["source_id", "text", "generator", "split"],
        *([1, "twice", "human", "train"], [1, "m1", "opt", "train"]),
        *([2, "twice", "human", "test"], [2, "m2", "opt", "test"]),
        *([3, "once", "human", "train"], [3, "m3", "opt", "test"]),
    )
    summary, rows = imported(tmp_path, {"a.csv": table})
    assert {row["text"]: row["split"] for row in rows} == {
        "twice": "test",
        "m2": "test",
        "once": "train",
        "m3": "train",
    }
    assert summary.left_out == {
        "human text also in another split": 1,
        "its human text is kept in another split": 1,
    }
    assert (summary.paired, summary.moved) == (2, 1)


def test_unlike_files_are_refused(tmp_path):
    labelled = as_csv(["text", "generator"], ["h", "human"])
    with pytest.raises(InputError, match=r"a/2\.csv has no column 'generator'"):
        imported(tmp_path, {"a/1.csv": labelled, "a/2.csv": "text\nwhose\n"})
    with pytest.raises(InputError, match="Import them separately"):
        imported(tmp_path, {"b/1.csv": "human_text,machine_text\nh,m\n", "b/2.csv": "text\nwhose\n"})


def test_a_failed_import_leaves_nothing(tmp_path):
    pairs = "human_text,machine_text\n" + "h,m\n" * 100
    with pytest.raises(InputError, match=r"a/2\.csv, line 102"):
        imported(tmp_path, {"a/1.csv": pairs, "a/2.csv": pairs + "h,m,x\n"})
    with pytest.raises(TooLargeError):
        imported(tmp_path, {"a/1.csv": pairs, "a/2.csv": pairs}, max_bytes=2 * len(pairs) - 1)
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
    assert imported(tmp_path, {"a/1.csv": pairs}, max_bytes=2 * len(pairs))[0].paired == 200


ANY_ROW = st.tuples(
    *map(st.sampled_from, (["1", "2", ""], "abc ", ["human", "opt"], ["x", "y"], ["train", "test", ""]))
)


@given(st.lists(ANY_ROW, max_size=20))
def test_every_row_is_stored_or_counted_and_pairs_hold(tmp_path_factory, given_rows):
    given_rows = [("1", "a", "human", "x", "train"), *given_rows]
    table = as_csv(["source_id", "text", "generator", "domain", "split"], *given_rows)
    summary, rows = imported(tmp_path_factory.mktemp("any"), {"a.csv": table})
    assert len(rows) == summary.rows == sum(counts(summary).values())
    assert len(rows) + sum(summary.left_out.values()) == len(given_rows)
    humans = {(row["domain"], row["source_id"]): row for row in rows if row["generator"] == "human"}
    distinct = {(domain, text) for _, text, by, domain, _ in given_rows if by == "human" and text.strip()}
    assert sorted((row["domain"], row["text"]) for row in humans.values()) == sorted(distinct)
    paired = [row for row in rows if row["generator"] != "human" and row["source_id"]]
    assert len(paired) == summary.paired
    assert all(humans[row["domain"], row["source_id"]]["split"] == row["split"] for row in paired)


def test_an_id_with_a_thousands_separator_stays_apart():
    assert [as_key(key) for key in ("1.0", "1,00", "1,000", "1.000")] == ["1", "1", "1,000", "1.000"]
