import pytest

from accgap.shared.datasets.overlap import find_overlap
from accgap.shared.datasets.prepared import Text, texts_table
from tests.support.corpora import prose, reworded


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
