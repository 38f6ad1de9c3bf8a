import pytest

from accgap.shared.datasets.overlap import find_overlap
from accgap.shared.datasets.prepared import Text, texts_table
from tests.support.corpora import prepared, prose, reworded, store


def texts(*rows):
    return texts_table(Text(source, split, group or source, text, text) for source, split, group, text in rows)


@pytest.mark.parametrize("same_source", [False, True])
def test_what_the_other_domain_trains_on_is_found(same_source):
    trained = {
        "human": texts(
            *((f"d{n}", "train", None, prose(n)) for n in range(4)),
            ("d4", "train", "group:film", prose(4)),
            ("d5", "test", None, prose(5)),
            ("d6", "dev", None, prose(6)),
        ),
        "old": texts(("d0", "train", "unpaired:0", prose("machine"))),
    }
    tested = {
        "human": texts(
            ("shorter", "test", None, prose(0, 15).upper()),
            ("reworded", "test", "pair", reworded(prose(1), 0)),
            ("its sibling", "test", "pair", prose("sibling")),
            ("same prompt", "test", None, f"{prose(2, 12)} {prose('other', 60)}"),
            ("trained here too", "train", None, prose(3)),
            ("same film", "test", "group:film", prose("review")),
            ("tested there", "test", None, prose(5)),
            ("dev there", "test", None, prose(6)),
            ("new", "test", None, prose("new")),
        ),
        "older": texts(("new", "test", "unpaired:0", prose("machine")), ("dev there", "test", None, prose(9))),
    }
    found = find_overlap(trained, tested, same_source=same_source).to_pylist()
    humans = ["shorter", "reworded", "its sibling", "same prompt", *["same film"] * same_source]
    expected = {("human", source) for source in humans} | {("older", "new")}
    assert {(row["generator"], row["source_id"]) for row in found} == expected


def test_other_passages_of_a_training_document_are_found(tmp_path):
    def sample(name, seed):
        rows = [{"id": f"book{n // 2}", "text": prose((name, n))} for n in range(40)]
        documents = prepared(store(tmp_path / name, rows), samples=40, split=(1, 0, 1), seed=seed).documents
        books = {prose((name, n), 30): n // 2 for n in range(40)}
        return documents, [row | {"book": books[row["text"]]} for row in documents.to_pylist()]

    (trained, trained_rows), (tested, tested_rows) = sample("first", 0), sample("second", 1)
    seen = {row["book"] for row in trained_rows if row["split"] == "train"}
    expected = {row["source_id"] for row in tested_rows if row["split"] == "test" and row["book"] in seen}
    found = find_overlap({"human": trained}, {"human": tested}, same_source=True)
    assert set(found["source_id"].to_pylist()) == expected != set()
