from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from accgap.shared.artifacts.schemas import TEXTS
from accgap.shared.datasets import imported as importing
from accgap.shared.datasets.corpus import check
from accgap.shared.datasets.sizes import most_documents
from accgap.shared.errors import InputError
from accgap.shared.importing.summary import Count, DatasetSummary
from tests.support.corpora import (
    SHORT,
    are_near_duplicates,
    human,
    machine,
    params,
    prepared,
    prose,
    reworded,
    store,
)


@pytest.fixture
def load(tmp_path):
    return lambda rows, **changes: prepared(store(tmp_path / "texts.parquet", rows), imported=True, **changes)


def pairs(count, split="", generators=("a",), name=None):
    ids = [f"{name or split}{n}" for n in range(count)]
    return [machine(generator, source, split) for generator in ("human", *generators) for source in ids]


def sizes(table):
    return Counter(table["split"].to_pylist())


RELEASE = pairs(20, "train") + pairs(6, "val", "ab") + pairs(5, "test", "ab")


def test_the_datas_own_splits_are_used_and_a_generator_may_lack_one(load):
    result = load(RELEASE + pairs(3, "ood"))
    assert sizes(result.documents) == sizes(result.imported["a"]) == {"train": 20, "dev": 6, "test": 5}
    assert sizes(result.imported["b"]) == {"dev": 6, "test": 5}
    assert result.summary["left_out"] == {"unused_split": 3}
    assert result.left_out == {"a": {"unused_split": 3}, "b": {}}
    assert result.imported["a"].schema == TEXTS
    for text, document in zip(result.imported["a"].to_pylist(), result.documents.to_pylist(), strict=True):
        assert text["raw"] == prose(("a", document["source_id"], ""))
        assert text["text"] == prose(("a", document["source_id"], ""), 30)
        assert text["group"] == document["group"]
        assert document["prompt"] == prose(("human", document["source_id"], ""), 5)


def test_splits_can_be_renamed(load):
    result = load(RELEASE, splits={"train": "Validation", "test": "test"})
    assert sizes(result.documents) == sizes(result.imported["b"]) == {"train": 6, "test": 5}
    assert result.left_out["a"] == {"unused_split": 20}


@pytest.mark.parametrize("split", ["", "test"])
def test_splits_are_made_where_there_is_only_one(load, split):
    result = load(pairs(50, split))
    assert sizes(result.imported["a"]) == {"train": 40, "dev": 5, "test": 5}
    assert result.summary["own_splits"] is False


def test_what_is_in_two_splits_is_dropped_from_train(load):
    leaks = [
        human("near", "train", text=reworded(prose(("human", "test0", "")), 0)),
        machine("a", "near", "train"),
        human("kin", "train", group="thread"),
        human("kin in test", "test", group="thread"),
        machine("b", "train0", "train", text=prose(("a", "test1", ""))),
    ]
    result = load(leaks + RELEASE)
    assert sizes(result.documents) == {"train": 20, "dev": 6, "test": 6}
    assert result.summary["left_out"] == {"in_two_splits": 2}
    assert result.left_out == {"a": {"human_not_used": 1}, "b": {"in_two_splits": 1}}
    assert sizes(result.imported["a"])["test"] == 5


def test_the_cut_is_nine_tenths_of_the_human_fifth_percentile(load):
    rows = [human(f"h{n}", text=prose(n, 45 + n)) for n in range(101)]
    rows += [machine("a", f"h{n}", text=prose(-n, words)) for n, words in ((1, 19), (2, 20), (3, 200))]
    result = load(rows, text={})
    assert (result.rule.length_tokens, result.rule.min_tokens) == (45, 20)
    assert sorted(len(text.split()) for text in result.imported["a"]["text"].to_pylist()) == [20, 45]
    assert result.left_out["a"] == {"too_short": 1}
    assert load(rows, text={}, samples=10, seed=3).rule == result.rule
    assert load([human(f"h{n}", text=prose(n, 500)) for n in range(5)], text={}).rule.length_tokens == 120


def test_a_prompt_leaves_something_to_generate_in_short_imports(load):
    rule = load([human(f"h{n}", text=prose(n, 20)) for n in range(5)], text={}).rule
    assert (rule.length_tokens, rule.prompt_tokens) == (18, 9)


def test_uncleaned_imports_stay_untouched(load):
    rows = [row | {"text": f" {row['text']} ,\n<br />do n't "} for row in pairs(10)]
    result = load(rows, text=SHORT | {"clean": False})
    kept = result.documents["text"].to_pylist() + result.imported["a"]["text"].to_pylist()
    assert sorted(kept) == sorted(row["text"] for row in rows)
    assert result.rule.length_tokens == 30


def test_unpaired_texts_take_free_human_texts_and_the_surplus_is_counted(load):
    rows = pairs(20, generators=(), name="h") + [machine("a", "h0", text=prose(("again", n))) for n in range(3)]
    rows += [machine("a", None, text=prose(n)) for n in range(100)]
    rows += [machine("b", None, text=prose(-n)) for n in range(1, 11)]
    result = load(rows)
    assert result.imported["a"]["source_id"] == result.documents["source_id"]
    assert result.left_out == {"a": {"surplus": 83}, "b": {}}
    assert sizes(result.imported["b"]) == {"train": 8, "dev": 1, "test": 1}
    assert (
        len(set(result.imported["b"]["group"].to_pylist()) - set(result.documents["group"].to_pylist())) == 10
    )


def test_a_sample_keeps_the_splits_in_proportion_and_favours_paired_texts(load):
    rows = pairs(40, "train", "ab", "both") + pairs(30, "train", "c", "own") + pairs(90, "train", (), "alone")
    rows += pairs(40, "test", "abc")
    result = load(rows, samples=50)
    assert sizes(result.documents) == {"train": 40, "test": 10}
    assert [sizes(result.imported[generator]) for generator in "abc"] == [{"train": 20, "test": 10}] * 3
    assert load(rows[::-1], samples=50) == result
    assert load(rows, samples=50, seed=1).documents != result.documents


def test_more_rows_are_examined_until_enough_are_usable(load, monkeypatch):
    monkeypatch.setattr(importing, "FEWEST_EXAMINED", 40)
    rows = [human(f"h{n}", text=prose(n, 40 if n % 20 == 0 else 3)) for n in range(200)]
    assert len(load(rows, samples=10).documents) == 10
    with pytest.raises(InputError, match="only 10 human texts are usable: 190 are shorter"):
        load(rows, samples=11)


def test_only_the_named_domain_is_read(load):
    rows = [row | {"domain": "news"} for row in pairs(10)] + [
        row | {"domain": "wiki"} for row in pairs(5, "", "z")
    ]
    result = load(rows, source={"domain": "news"})
    assert (len(result.documents), list(result.imported)) == (10, ["a"])


TEXT = st.tuples(
    st.sampled_from(["human", "human", "a", "b"]),
    st.sampled_from(["train", "val", "test"]),
    st.integers(0, 30),
    st.none() | st.integers(0, 5),
    st.none() | st.sampled_from("xyz"),
)


@given(st.lists(TEXT, max_size=40), st.booleans(), st.integers(0, 99))
def test_sets_are_one_to_one_nothing_spans_splits_and_every_text_is_counted(tmp_path_factory, drawn, own, seed):
    rows = pairs(3, "train", ()) + pairs(3, "test", ())
    for n, (generator, split, story, counterpart, group) in enumerate(drawn):
        humans = [row["source_id"] for row in rows if row["generator"] == "human"]
        source = f"h{n}" if generator == "human" else None if counterpart is None else humans[-counterpart]
        text = reworded(prose(story), n % 3)
        rows.append(machine(generator, source, split, text=text, group=group))
    rows = rows if own else [row | {"split": ""} for row in rows]
    result = prepared(store(tmp_path_factory.getbasetemp() / "any.parquet", rows), imported=True, seed=seed)

    documents = result.documents.to_pylist()
    splits = {document["source_id"]: document["split"] for document in documents}
    given_rows = Counter(row["generator"] for row in rows)
    assert len(splits) + sum(result.summary["left_out"].values()) == given_rows["human"]
    for generator, table in result.imported.items():
        assert len(set(table["source_id"].to_pylist())) == len(table)
        assert all(splits[text["source_id"]] == text["split"] for text in table.to_pylist())
        assert len(table) + sum(result.left_out[generator].values()) == given_rows[generator]

    texts = documents + [text for table in result.imported.values() for text in table.to_pylist()]
    for one, other in combinations(texts, 2):
        if one["split"] != other["split"]:
            assert one["group"] != other["group"]
            assert one["text"] != other["text"]
            if all("prompt" in text or text["group"].startswith("unpaired") for text in (one, other)):
                assert not are_near_duplicates(one["text"], other["text"])
    keys = {row["source_id"]: row["group"] for row in rows if row["generator"] == "human" and row["group"]}
    assert all(len({splits[kin] for kin in splits if keys.get(kin) == key}) <= 1 for key in "xyz")


@pytest.mark.parametrize(
    ("rows", "changes", "field", "words"),
    [
        (pairs(5, "val") + pairs(5, "test"), {}, "splits", "no train split, only 'test', 'val'"),
        (RELEASE, {"splits": {"train": "extra", "test": "test"}}, "splits.train", "'test', 'train', 'val'"),
        (RELEASE, {"splits": {"train": "val", "test": "dev"}}, "splits.test", "serves as train"),
        (pairs(5), {"splits": {"train": "val", "test": "test"}}, "splits.train", "give `split` instead"),
        (RELEASE, {"samples": 32}, "samples", "hold 31 human texts"),
        (RELEASE, {"source": {"domain": "news"}}, "texts", "no human text"),
        ([machine("a", None)], {}, "texts", "no human text"),
        (RELEASE, {"text": SHORT | {"min_tokens": 31}}, "text.min_tokens", "cut at 30"),
    ],
)
def test_the_check_refuses_without_reading_a_text(tmp_path, monkeypatch, rows, changes, field, words):
    monkeypatch.setattr(importing, "MOST_ROWS_TRIED", 0)
    upload = store(tmp_path / "texts.parquet", rows)
    with pytest.raises(InputError, match=words) as error:
        check(params(imported=True, **changes), upload)
    assert error.value.field == field


@pytest.mark.parametrize(
    ("rows", "samples", "words"),
    [
        ([human(f"h{n}", group="one") for n in range(5)], None, "in 1 groups, leave one empty"),
        ([*pairs(9), human("h", text="Short.")], 10, "only 9 human texts are usable: 1 are shorter"),
    ],
)
def test_a_small_upload_is_checked_in_full(tmp_path, rows, samples, words):
    with pytest.raises(InputError, match=words):
        check(params(imported=True, samples=samples), store(tmp_path / "texts.parquet", rows))


def test_most_documents_counts_the_domains_human_rows():
    rows = [
        ("news", "human", "train", 70),
        ("news", "human", "test", 9),
        ("news", "a", "", 5),
        ("", "human", "", 3),
    ]
    counts = [Count(**dict(zip(Count.model_fields, row, strict=True))) for row in rows]
    summary = DatasetSummary(kind="texts", layout="own", rows=87, columns=[], text_field="text", counts=counts)
    assert most_documents(params(imported=True, source={"domain": "news"}), summary) == 79
    assert most_documents(params(imported=True, source={"domain": "news"}, samples=20), summary) == 20
    assert most_documents(params(), None) == 5000
