"""What a submission checks of its baselines' models."""

import json
import re
import shutil
from contextlib import nullcontext
from itertools import product
from pathlib import Path

import pytest
import yaml

from accgap import examples
from accgap.api.baseline_models import check_vocabularies, machine_label
from accgap.shared.errors import InputError
from accgap.shared.plan.params import PinnedModel
from accgap.shared.settings import Settings
from tests.support.api_thread import api_thread, detail, upload
from tests.support.corpora import prose
from tests.support.deployments import as_jsonl, human_rows, tiny_spec
from tests.support.tiny_models import save_tiny_classifier
from tests.support.uploads import write_files


@pytest.fixture(scope="module")
def models(tmp_path_factory, model_root):
    root = shutil.copytree(model_root, tmp_path_factory.mktemp("own") / "models")
    save_tiny_classifier(root / "unnamed")
    config = shutil.copytree(root / "unnamed", root / "named") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"id2label": {"0": "Fake", "1": "Real"}}))
    return root


@pytest.fixture(scope="module")
def client(tmp_path_factory, models):
    with api_thread(Settings(home=tmp_path_factory.mktemp("home"), model_roots=(models,))) as api:
        yield api.client_for("ada")


@pytest.fixture(scope="module")
def plan(client, models):
    corpus = upload(client, as_jsonl(human_rows(200)))

    def post(**baseline):
        folders = {key: str(models / name) for key, name in baseline.items() if key.endswith("model")}
        spec = tiny_spec(models, corpus, baselines={"x": baseline | folders})
        return client.post("/v1/experiments/plan", json=spec)

    return post


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        ({"method": "binoculars", "model": "a", "second_model": "c"}, "second_model: .*different vocabularies"),
        ({"method": "fast-detectgpt", "model": "a", "second_model": "encoder"}, "second_model: .*no causal"),
        ({"method": "rank", "model": "encoder"}, "model: .*no causal language model"),
        ({"method": "classifier", "model": "encoder"}, "model: .*no sequence classifier"),
        ({"method": "classifier", "model": "unnamed"}, r"machine_label: .*do not say.*0 \(LABEL_0\)"),
        ({"method": "classifier", "model": "named", "machine_label": 2}, "machine_label: .*no single label"),
    ],
)
def test_models_that_cannot_give_the_scores_are_refused(plan, baseline, message):
    assert re.match(f"baselines.x.{message}", detail(plan(**baseline), 422))


@pytest.mark.parametrize(("stated", "expected"), [(None, 0), ("Real", 1), (1, 1)])
def test_the_resolved_spec_states_the_machine_class(plan, stated, expected):
    spec = plan(method="classifier", model="named", machine_label=stated).json()["spec"]
    assert spec["baselines"]["x"]["machine_label"] == expected


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["Human", "ChatGPT"], 1),
        (["AI-generated", "human_written"], 0),
        (["LABEL_0", "LABEL_1"], None),
        (["not AI", "AI"], None),
        (["negative", "human"], None),
        (["human", "machine", "mixed"], None),
        (["fake", "generated"], None),
        (["AI"], None),
    ],
)
def test_the_machine_class_is_read_only_from_names_that_leave_no_doubt(names, expected):
    if expected is None:
        with pytest.raises(InputError, match="do not say which class is machine"):
            machine_label(dict(enumerate(names)), None)
    else:
        assert machine_label(dict(enumerate(names)), None) == expected


UNIGRAM = {"tokenizer.json": {"model": {"vocab": [["a", -1.0], ["b", -2.0]]}}}


@pytest.mark.parametrize(
    ("first", "second", "refusal"),
    [
        (UNIGRAM, {"vocab.json": {"b": 1, "a": 0}}, None),
        (UNIGRAM, {"vocab.json": {"b": 0, "a": 1}}, "different vocabularies"),
        (UNIGRAM, UNIGRAM | {"added_tokens.json": {"c": 2}}, "different vocabularies"),
        (UNIGRAM | {"tokenizer.model": "x"}, {"tokenizer.model": "x"}, None),
        ({"tokenizer.model": "x"}, {"tokenizer.model": "y"}, "different vocabularies"),
        ({}, {}, "no tokenizer files"),
        (UNIGRAM, {"tokenizer.json": {"model": 1}}, "damaged"),
    ],
)
def test_vocabularies_are_compared_whichever_files_hold_them(tmp_path, first, second, refusal):
    for folder, files in {"first": first, "second": second}.items():
        write_files(tmp_path / folder, {name: json.dumps(content) for name, content in files.items()})
    with pytest.raises(InputError, match=refusal) if refusal else nullcontext():
        check_vocabularies(*(PinnedModel(name=str(tmp_path / n), revision="1") for n in ("first", "second")))


def test_the_example_plans_one_forward_pass_for_all_seven_methods(client, models):
    text = Path(examples.__file__).with_name("baselines.yaml").read_text()
    stand_ins = {
        "sentence-transformers/all-MiniLM-L6-v2": "encoder",
        "openai-community/gpt2": "a",
        "distilbert/distilgpt2": "b",
    }
    for name, folder in stand_ins.items():
        text = text.replace(name, str(models / folder))
    spec, files = yaml.safe_load(text), []
    for domain, generator in product(("xsum", "writing"), spec["generators"].values()):
        name = f"{domain}_{generator['imported']}.raw_data.json"
        rows = {
            "original": [prose((domain, n)) for n in range(12)],
            "sampled": [prose((name, n)) for n in range(12)],
        }
        files.append(("files", (f"modern/{name}", json.dumps(rows).encode())))
    dataset = client.post("/v1/datasets", files=files).json()["id"]
    for domain in spec["domains"].values():
        domain["texts"] = {"dataset": dataset, "domain": domain["texts"]["domain"]}
    stages = client.post("/v1/experiments/plan", json=spec).json()["stages"]
    totals = [stages[kind]["total"] for kind in ("train", "evaluate", "zero_shot", "overlap")]
    assert totals == [2 * 4, 2 * (4 + 3) * 4, 2 * 2 * 4, 2]
    del spec["domains"]["news"]["texts"]["domain"]
    assert "choose from writing, xsum" in detail(client.post("/v1/experiments/plan", json=spec), 422)
