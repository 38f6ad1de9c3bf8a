"""The test texts of one domain that another domain trains on, as when both are drawn from one corpus."""

from collections.abc import Mapping

import pyarrow as pa

from accgap.shared.artifacts.schemas import OVERLAP
from accgap.shared.artifacts.tables import in_split
from accgap.shared.datasets.splitting import find_groups
from accgap.shared.spec.base import HUMAN
from accgap.shared.text.tokens import opening_key


def find_overlap(
    trained: Mapping[str, pa.Table], tested: Mapping[str, pa.Table], *, same_source: bool
) -> pa.Table:
    """Each side has its `human` and its imported texts. Generated ones share their documents' fate."""
    train = {name: in_split(texts, "train") for name, texts in trained.items()}
    test = {name: in_split(texts, "test") for name, texts in tested.items()}
    openings = {opening_key(text) for texts in train.values() for text in texts["text"].to_pylist()} - {""}
    found = {name: _opening_with(texts, openings) for name, texts in test.items()}
    found[HUMAN] |= _related(train[HUMAN], test[HUMAN], same_source)
    return pa.Table.from_pylist(
        [{"generator": name, "source_id": source} for name, ids in found.items() for source in sorted(ids)],
        OVERLAP,
    )


def _opening_with(texts: pa.Table, openings: set[str]) -> set[str]:
    rows = zip(texts["source_id"].to_pylist(), texts["text"].to_pylist(), strict=True)
    return {source for source, text in rows if opening_key(text) in openings}


def _related(train: pa.Table, test: pa.Table, same_source: bool) -> set[str]:
    """The test documents that one domain would have put in a group with a training document."""
    names = [
        (side if not same_source else "", group)
        for side, texts in (("train", train), ("test", test))
        for group in texts["group"].to_pylist()
    ]
    groups = find_groups([*train["text"].to_pylist(), *test["text"].to_pylist()], names)
    # A group is numbered by its first text, and the training texts come first.
    rows = zip(test["source_id"].to_pylist(), groups[len(train) :], strict=True)
    return {source for source, group in rows if group < len(train)}
