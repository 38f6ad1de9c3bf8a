import gzip
import io
import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from accgap.shared.datasets import hub_rows
from accgap.shared.datasets.hub import pin_hub_dataset
from accgap.shared.datasets.presets import PRESETS
from accgap.shared.datasets.spare import spare_texts
from accgap.shared.errors import InputError, UnavailableError
from accgap.shared.plan.params import Source
from accgap.shared.spec.domains import HubDataset
from tests.support.corpora import prepared, prose
from tests.support.fake_hub import COMMIT, Repository, fake_hub


@pytest.fixture
def hub():
    with fake_hub() as server:
        yield server


def parquet(rows, row_group_size=50):
    stream = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), stream, row_group_size=row_group_size, write_statistics=False)
    return stream.getvalue()


def json_lines(rows):
    return gzip.compress("".join(json.dumps(row) + "\n" for row in rows).encode(), 1)


def serve_preset(hub, preset, files):
    hub.repositories[PRESETS[preset].name] = Repository(files, commit=PRESETS[preset].revision)
    return {"hub": pin_hub_dataset(PRESETS[preset])}


def serve(hub, files):
    hub.repositories["lab/set"] = Repository(files)
    return {"hub": pin_hub_dataset(HubDataset(name="lab/set"))}


def share_served(hub, files):
    return hub.served.total() / sum(map(len, files.values()))


def test_realnews_reads_a_few_shards_and_records_file_and_row(hub):
    files = {
        f"realnewslike/c4-train.{shard:05}-of-00512.json.gz": json_lines(
            {"text": prose((shard, row)), "timestamp": "2019", "url": "u"} for row in range(30)
        )
        for shard in range(100)
    }
    others = {
        "realnewslike/c4-validation.00000-of-00001.json.gz": b"",
        "en/c4-train.00000-of-01024.json.gz": b"",
    }
    source = serve_preset(hub, "realnews", files | others)
    assert set(source["hub"].files) == set(files)
    result = prepared(None, source=source, samples=100)
    assert share_served(hub, files) < 0.1
    places = [source_id.split(":") for source_id in result.documents["source_id"].to_pylist()]
    assert [prose((int(file[22:27]), int(row)), 30) for file, row in places] == result.documents[
        "text"
    ].to_pylist()
    assert len({file for file, _ in places}) == 8
    assert prepared(None, source=source, samples=100) == result
    assert prepared(None, source=source, samples=100, seed=1).documents != result.documents


def test_imdb_is_sampled_across_its_sorted_labels(hub):
    files = {
        f"plain_text/{split}-00000-of-00001.parquet": parquet(
            [{"text": prose((split, row)), "label": row // 500} for row in range(1000)], 100
        )
        for split in ("train", "test", "unsupervised")
    }
    documents = prepared(None, source=serve_preset(hub, "imdb", files), samples=400).documents.to_pylist()
    halves = Counter()
    for document in documents:
        file, row = document["source_id"].removeprefix("plain_text/").split(":")
        assert document["text"] == prose((file.split("-")[0], int(row)), 30)
        halves[file, int(row) // 500] += 1
    assert len(halves) == 4
    assert all(70 < count < 130 for count in halves.values())


def test_wikipedia_gives_few_rows_from_each_of_many_row_groups(hub):
    files = {
        f"20231101.en/train-{shard:05}-of-00041.parquet": parquet(
            [
                {
                    "id": f"{shard}-{row // 50}-{row}",
                    "title": "T",
                    "text": prose((shard, row), 30 if row % 3 else 9),
                }
                for row in range(5000)
            ]
        )
        for shard in range(8)
    }
    source = serve_preset(hub, "wikipedia", files | {"20231101.de/train-00000-of-00020.parquet": b""})
    result = prepared(None, source=source, samples=100)
    groups = Counter(source_id.rsplit("-", 1)[0] for source_id in result.documents["source_id"].to_pylist())
    assert len(groups) > 25
    assert len({group.split("-")[0] for group in groups}) >= 6
    assert result.summary["left_out"]["too_short"] > 200
    assert share_served(hub, files) < 0.2


@pytest.mark.parametrize(("name", "encode"), [("train.parquet", parquet), ("train.jsonl.gz", json_lines)])
def test_reading_goes_on_until_every_usable_row_is_found(hub, monkeypatch, name, encode):
    monkeypatch.setattr(hub_rows, "FEWEST_ROWS", 100)
    source = serve(hub, {name: encode([{"Body": prose(n) if n % 100 == 0 else "Stub."} for n in range(2000)])})
    texts = prepared(None, source=source, samples=20).documents["text"].to_pylist()
    assert sorted(texts) == sorted(prose(n, 30) for n in range(0, 2000, 100))
    with pytest.raises(InputError, match="only 20 are usable: of 2,000 rows examined, 1,980 are shorter"):
        prepared(None, source=source, samples=21)


def test_a_set_of_short_texts_is_not_read_to_its_end(hub, monkeypatch):
    monkeypatch.setattr(hub_rows, "FEWEST_ROWS", 20)
    source = serve(hub, {f"train-{shard}.jsonl.gz": json_lines([{"text": "Hi."}] * 200) for shard in range(99)})
    with pytest.raises(InputError, match="of 1,000 rows examined"):
        prepared(None, source=source, samples=10)
    assert len(hub.served) < 50


def test_a_list_of_texts_is_not_taken_for_one(hub):
    source = serve(hub, {"data.parquet": parquet([{"text": [prose(n), prose(-n)]} for n in range(20)])})
    with pytest.raises(InputError, match=r"`text` is not a string in data\.parquet:0") as error:
        prepared(None, source=source, samples=10)
    assert error.value.field == "corpus.text_field"


def test_hub_columns_name_the_text_and_the_groups(hub):
    rows = [{"story": prose(n), "Author": n // 2} for n in range(100)]
    source = serve(hub, {"data.parquet": parquet(rows)})
    with pytest.raises(InputError, match="name one of: story, Author") as error:
        prepared(None, source=source, samples=10)
    assert error.value.field == "corpus.text_field"
    source |= {"text_field": "story", "group_by": "author"}
    study = prepared(None, source=source, samples=30)
    authors = {prose(n, 30): n // 2 for n in range(100)}
    studied = {authors[text] for text in study.documents["text"].to_pylist()}
    assert study.summary["groups"] == len(studied) < 30
    spare = spare_texts(Source(**source), None, study.documents, study.rule, 40, 0, lambda _: None)
    assert len(spare) == 40
    assert not studied & {authors[text] for text in spare}


def test_a_damaged_file_is_named(hub):
    with pytest.raises(InputError, match=r"train\.parquet"):
        prepared(None, source=serve(hub, {"train.parquet": b"not Parquet at all"}), samples=10)


EN = {
    "config_name": "en",
    "data_files": [{"split": "train", "path": "en/train-*"}, {"split": "test", "path": ["en/t?st-*"]}],
}
DE = {"config_name": "de", "data_dir": "de"}
FILES = [
    "README.md",
    "en/train-0.parquet",
    "en/train-1.parquet",
    "en/test-0.parquet",
    "de/train.csv",
    "de/dev.csv",
]


def pin(hub, files, configs, /, **dataset):
    hub.repositories["lab/set"] = Repository(dict.fromkeys(files, b""), {"configs": list(configs)})
    return pin_hub_dataset(HubDataset(**{"name": "lab/set"} | dataset))


@pytest.mark.parametrize(
    ("files", "configs", "dataset", "expected"),
    [
        (FILES, [EN], {}, FILES[1:3]),
        (FILES, [EN, DE], {"config": "en", "split": "test"}, ["en/test-0.parquet"]),
        (FILES, [EN, DE | {"default": True}], {}, ["de/train.csv"]),
        (FILES, [EN, DE], {"config": "de", "split": "validation"}, ["de/dev.csv"]),
        (FILES, [EN, {"config_name": "default", "data_files": "de/*"}], {}, ["de/dev.csv", "de/train.csv"]),
        (FILES, [], {"config": "en"}, FILES[1:3]),
        (FILES, [EN, DE], {"files": "**/train.csv"}, ["de/train.csv"]),
        (["a.csv", "old/b.csv"], [], {"files": "*.csv"}, ["a.csv"]),
        (["constraints.jsonl", "dataset_infos.json", "notes.txt"], [], {}, ["constraints.jsonl"]),
    ],
)
def test_pinning_selects_the_files(hub, files, configs, dataset, expected):
    pinned = pin(hub, files, configs, **dataset)
    assert (pinned.revision, list(pinned.files)) == (COMMIT, expected)


@pytest.mark.parametrize(
    ("files", "configs", "dataset", "field", "words"),
    [
        (FILES, [], {"name": "lab/other"}, "corpus.hub", "no data set 'lab/other'"),
        (FILES, [], {"name": "not a name"}, "corpus.hub", "no data set"),
        (FILES, [], {"revision": "v9"}, "corpus.hub.revision", "no such revision"),
        (FILES, [EN, DE], {}, "corpus.hub.config", "'en', 'de'"),
        (FILES, [EN], {"split": "dev"}, "corpus.hub.split", "'train', 'test'"),
        (FILES, [], {}, "corpus.hub.files", "which files"),
        (FILES, [], {"files": "fr/*"}, "corpus.hub", "matches 'fr/"),
        (FILES, [], {"files": "../en/*"}, "corpus.hub", "matches"),
        (FILES, [{"data_files": [{"train": "en/*"}]}], {}, "corpus.hub.files", "card"),
        (["set.py", "README.md"], [], {}, "corpus.hub", "script"),
    ],
)
def test_pinning_says_what_to_change(hub, files, configs, dataset, field, words):
    with pytest.raises(InputError, match=words) as error:
        pin(hub, files, configs, **dataset)
    assert error.value.field == field


def test_a_gated_set_needs_access(hub):
    hub.repositories["lab/set"] = repository = Repository({"train.csv": b""}, gated=True)
    assert pin_hub_dataset(HubDataset(name="lab/set")).files == ("train.csv",)
    repository.access = False
    with pytest.raises(InputError, match=r"gated.*HF_TOKEN"):
        pin_hub_dataset(HubDataset(name="lab/set"))


def test_an_outage_is_not_the_users_error(hub):
    source = serve(hub, {"train.csv": b"text\n"})
    hub.fail_with = 503
    with pytest.raises(UnavailableError, match="503"):
        pin_hub_dataset(HubDataset(name="lab/set"))
    with pytest.raises(UnavailableError, match="503"):
        prepared(None, source=source, samples=10)
    hub.shutdown()
    hub.server_close()
    with pytest.raises(UnavailableError, match="ConnectError"):
        pin_hub_dataset(HubDataset(name="lab/set"))
