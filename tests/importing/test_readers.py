import gzip
import io
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from accgap.shared.errors import InputError, TooLargeError
from accgap.shared.importing.readers import FORMATS, read_rows
from accgap.shared.importing.rows import as_text
from accgap.shared.importing.streams import Budget
from tests.support.uploads import as_csv, as_lines

RECORDS = [{"text": 'Café; "open", late|early\nagain', "label": "1"}, {"text": "Rain, fell", "label": "0"}]
ROWS = [list(record.values()) for record in RECORDS]
CLEAN = as_csv(["text", "label"], *ROWS)
FRAME = pd.DataFrame(RECORDS, index=[5, 9])


def read(name, content, budget=None):
    file = io.BytesIO(content if isinstance(content, bytes) else content.encode())
    rows = read_rows(file, name, budget)
    return [{column: as_text(value) for column, value in row.values.items()} for row in rows]


def as_parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


SAVED_FORMS = {
    "semicolons.csv": as_csv(["text", "label"], *ROWS, separator=";"),
    "bars.csv": as_csv(["text", "label"], *ROWS, separator="|"),
    "tabs.tsv": as_csv(["text", "label"], *ROWS, separator="\t"),
    "bom.CSV": "\ufeff" + CLEAN,
    "headers.csv": as_csv([" Text", "LABEL "], *ROWS),
    "empty-rows.csv": as_csv([], ["text", "label"], ["", ""], ROWS[0], [], ROWS[1], [" ", ""]),
    "empty-columns.csv": as_csv(["text", "label", "", ""], *([*row, "", ""] for row in ROWS)),
    "title.csv": "Our texts, second round\n\n" + CLEAN,
    "declared.csv": "sep=^\r\n" + as_csv(["text", "label"], *ROWS, separator="^"),
    "joined.csv": as_csv(["text", "label"], ROWS[0], ["text", "label"], ROWS[1]),
    "index.csv": FRAME.to_csv(),
    "index-twice.csv": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "lines.jsonl": "\ufeff" + as_lines(*RECORDS).replace("\n", "\r\n\r\n"),
    "lines.json": as_lines(*RECORDS),
    "records.json": "\ufeff" + json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "tags": ["a"], "data": RECORDS}, indent=2),
    "wrapped-by-line.json": '{"data": [\n' + ",\n".join(map(json.dumps, RECORDS)) + "\n]}",
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "columns.json": FRAME.to_json(),
    "frame.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_every_saved_form_gives_the_same_rows_plain_or_gzipped(name):
    content = SAVED_FORMS[name]
    assert read(name, content) == RECORDS
    assert (
        read(f"{name}.gz", gzip.compress(content if isinstance(content, bytes) else content.encode()))
        == RECORDS
    )


def test_a_space_after_each_separator_is_padding_only_if_the_header_has_it():
    assert read("a.csv", 'id, text\n1, "One, two"\n') == [{"id": "1", "text": "One, two"}]
    assert read("a.csv", "id,text\n1, One\n") == [{"id": "1", "text": " One"}]


def test_unusual_names_are_found_below_a_title():
    assert read("a.csv", "Essays\nessay;who\nOne, two;Ann\n") == [{"essay": "One, two", "who": "Ann"}]


def test_a_single_column_keeps_other_separators_in_its_texts():
    assert read("a.csv", "essay\nOne; two\nThree; four\nFive\n")[0] == {"essay": "One; two"}
    assert read("a.tsv", "essay\nOne, two\nThree, four\nFive, six\n")[0] == {"essay": "One, two"}


def test_a_column_of_objects_does_not_hide_the_texts_beside_it():
    columns = {"Text": ["One", "Two"], "meta": [{"page": 1}, {"page": 2}]}
    assert [row["text"] for row in read("a.json", json.dumps(columns))] == ["One", "Two"]
    assert read("a.json", json.dumps({"review": RECORDS})) == RECORDS


def test_a_text_file_is_one_row():
    assert read("in/a.txt", "\ufeffOne\r\n\r\nTwo\r\n") == [{"id": "in/a", "text": "One\n\nTwo"}]


BROKEN = [
    ("a.csv", 'text,label\n"two\nlines",1\none,two,0\n', "line 4: 3 cells"),
    ("a.csv", "Title\ntext,label\none,1\ntwo\n", "line 4: 1 cells"),
    ("a.csv", 'text,label\none,1\n"open,0\nmore,1\n', "line 3: broken quoting"),
    ("a.csv", "text,Text\na,b\n", "line 1: two columns are named 'text'"),
    ("a.csv", f"{'long ' * 30},pos\nshort,neg\n{'long ' * 30},pos\n", "line 1: no header"),
    ("a.csv", ("text\n" + "plain\n" * 5000 + "café\n").encode("cp1252"), "line 5002: the text is not UTF-8"),
    ("a.csv", CLEAN.encode("utf-16"), "line 1: the text is not UTF-8"),
    ("a.csv", "text\none\n".encode("utf-16-le"), "line 1: the text is not UTF-8"),
    ("a.jsonl", '{"text": "a"}\n\n{"text": \n', "line 3: not valid JSON"),
    ("a.jsonl", '{"text": "a"}\n7\n', "line 2: not an object"),
    ("a.jsonl", '{"text": "\\ud83d"}\n', "line 1: half of a surrogate pair"),
    ("a.jsonl", '{"a": ' + "[" * 30 + "]" * 30 + "}", "line 1: values are nested"),
    ("a.jsonl", "[" * 100_000, "line 1: values are nested"),
    ("a.json", "[" * 100_000, "values are nested"),
    ("a.json", '[{"text": "a"}, {"text": ', "after record 1: not valid JSON"),
    ("a.json", '[{"text": "a"}] [', "not valid JSON"),
    ("a.json", '["café"]'.encode("cp1252"), "not UTF-8"),
    ("a.json", '{"original": ["a", "b"], "sampled": ["c"]}', "lists differ in length"),
    ("a.json", FRAME.to_json(orient="split"), 'orient="records"'),
    ("a.json", FRAME.to_json(orient="index"), 'orient="records"'),
    ("a.parquet", FRAME.to_parquet()[:-20], "not readable as Parquet"),
    ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
    ("a.xlsx", "PK", "unknown format"),
]


@pytest.mark.parametrize(("name", "content", "message"), BROKEN, ids=[case[2] for case in BROKEN])
def test_a_broken_file_names_itself_and_the_place(name, content, message):
    with pytest.raises(InputError, match=message) as raised:
        read(name, content)
    assert str(raised.value).startswith(name)


@pytest.mark.parametrize(
    ("name", "start", "piece"),
    [
        ("a.csv", "text\n", "x"),
        ("a.csv", 'text\n"', "x" * 999 + "\n"),
        ("a.json", '["', "x"),
        ("a.txt", "", "x"),
    ],
    ids=["line", "open-quote", "json", "text"],
)
def test_an_endless_row_is_refused_before_its_end(name, start, piece):
    file = io.BytesIO((start + piece * (20 * 2**20 // len(piece))).encode())
    with pytest.raises(InputError, match="larger than 8 MiB"):
        list(read_rows(file, name))
    assert file.tell() < 12 * 2**20


def test_the_row_limit_holds_for_parquet_and_is_not_a_limit_on_the_file():
    with pytest.raises(InputError, match="row 2: a row is larger"):
        read("a.parquet", as_parquet({"text": ["short", "x" * 9 * 2**20]}))
    texts = ["x" * 2**20] * 12
    assert len(read("a.csv", "\n".join(["text", *texts]))) == 12
    assert len(read("a.json", json.dumps({"text": texts}))) == 12


def test_a_parquet_file_of_huge_values_is_refused_before_most_are_decoded():
    repeated = pa.DictionaryArray.from_arrays([0] * 64, ["x" * 9 * 2**20])
    budget = Budget()
    with pytest.raises(InputError, match="row 1: a row is larger"):
        read("a.parquet", as_parquet({"text": repeated}, store_schema=False), budget)
    assert budget.used < 80 * 2**20
    budget = Budget()
    with pytest.raises(InputError, match="rows 1 to 2: a row is larger"):
        read("a.parquet", as_parquet({"text": [letter * 9 * 2**20 for letter in "ab"]}), budget)
    assert budget.used == 0


def test_a_categorical_column_counts_its_rows_and_not_its_categories():
    texts = pa.array([f"text number {n}" for n in range(1000)])
    content = as_parquet({"text": texts.dictionary_encode()})
    assert len(read("a.parquet", content, Budget(2 * texts.nbytes))) == 1000


def test_a_parquet_value_that_python_cannot_hold_is_refused_by_name():
    twins = pa.StructArray.from_arrays([pa.array([1]), pa.array([2])], ["page", "page"])
    with pytest.raises(InputError, match=r"a\.parquet: not readable as Parquet"):
        read("a.parquet", as_parquet({"text": ["One"], "meta": twins}))


def test_the_budget_counts_decompressed_bytes():
    for name, content in (
        ("a.csv.gz", gzip.compress(b"text\n" + b"many words\n" * 20_000)),
        ("a.parquet", as_parquet({"text": ["many words"] * 20_000})),
    ):
        assert len(content) < 10_000
        with pytest.raises(TooLargeError, match="ACCGAP_MAX_DATASET_BYTES"):
            read(name, content, Budget(10_000))


TEXTS = st.text(st.sampled_from('ab é中,;|\t"\n\r\\'), min_size=1).filter(str.strip)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=5), st.sampled_from(",;|\t"))
def test_texts_come_back_untouched(rows, separator):
    records = [{"text": text, "note": note} for text, note in rows]
    assert read("a.csv", as_csv(["text", "note"], *rows, separator=separator)) == records
    assert read("a.jsonl", as_lines(*records)) == records
    assert read("a.json", json.dumps(records)) == records


@given(
    st.sampled_from(list(SAVED_FORMS)),
    st.integers(0, 3000),
    st.binary(max_size=3),
    st.sampled_from(list(FORMATS)),
)
def test_a_damaged_file_is_read_or_refused_by_name(form, place, junk, other_format):
    content = SAVED_FORMS[form] if isinstance(SAVED_FORMS[form], bytes) else SAVED_FORMS[form].encode()
    place %= len(content)
    for name in (form, f"a{other_format}"):
        try:
            outcome = name if all(read(name, content[:place] + junk + content[place + 1 :])) else "empty row"
        except InputError as error:
            outcome = str(error)
        assert outcome.startswith(name)
