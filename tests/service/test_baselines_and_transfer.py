"""Baselines and transfer through the whole service, checked against the exported texts and scores."""

import io
import shutil
from contextlib import closing
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
import transformers

from accgap.db import experiments
from accgap.db.database import Database
from accgap.shared.datasets.mixes import training_set
from accgap.shared.settings import Settings
from tests.support.deployments import as_jsonl, embedded, environment, human_rows, tiny_spec
from tests.support.tiny_models import save_tiny_classifier

BASELINES = ["likelihood", "entropy", "two", "ready"]
ONE_TOKEN = "a"


def imported_rows():
    """Every third test document is also in the other domain's corpus."""
    fresh, shared, machine = human_rows(60, seed=1), human_rows(60), human_rows(60, seed=2)
    for number in range(60):
        split = "train" if number < 30 else "test"
        text = (shared if split == "test" and number % 3 == 0 else fresh)[number]["text"]
        old = ONE_TOKEN if number == 31 else machine[number]["text"].replace(" the ", " river ")
        for generator, written in (("human", text), ("old", old)):
            yield {"text": written, "generator": generator, "source_id": f"row-{number}", "split": split}


@pytest.fixture(scope="module")
def models(tmp_path_factory, model_root):
    root = shutil.copytree(model_root, tmp_path_factory.mktemp("own") / "models")
    save_tiny_classifier(root / "classifier")
    return root


@pytest.fixture(scope="module")
def service(tmp_path_factory, models):
    with embedded(environment(tmp_path_factory.mktemp("home"), models)) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def experiment(service, models):
    a, b, classifier = (str(models / name) for name in ("a", "b", "classifier"))
    spec = tiny_spec(models, service.upload(as_jsonl(human_rows(120))), transfer=True, recommend={})
    spec["domains"]["other"] = {"texts": service.upload(as_jsonl(imported_rows())), "text": {"min_tokens": 1}}
    spec["generators"]["old"] = {"imported": "old"}
    spec["detector"]["epochs"] = 3
    spec["baselines"] = {
        "likelihood": {"method": "log-likelihood", "model": a},
        "entropy": {"method": "entropy", "model": a},
        "two": {"method": "binoculars", "model": a, "second_model": b},
        "ready": {"method": "classifier", "model": classifier, "machine_label": 0, "fit_samples": 20},
    }
    for name in ("likelihood", "entropy", "two"):  # one is compared with a calculation in float32
        spec["baselines"][name]["dtype"] = "float32"
    submitted = service.submit(spec)
    assert service.get(f"/experiments/{submitted}/results").json()["transfer"]["gap"] == [[None] * 5] * 5
    service.finish(submitted)
    return submitted


@pytest.fixture(scope="module")
def get(service, experiment):
    return lambda route, **query: service.get(f"/experiments/{experiment}/{route}", **query)


@pytest.fixture(scope="module")
def results(get):
    return get("results").json()


@pytest.fixture(scope="module")
def texts(get):
    return pd.read_parquet(io.BytesIO(get("texts").content))


@pytest.fixture(scope="module")
def scores(get, texts):
    found = pd.read_parquet(io.BytesIO(get("scores").content))
    assert not found.duplicated(["detector", "trained_domain", "text_id"]).any()
    return found.merge(texts.drop(columns="domain"), left_on="text_id", right_on="id")


def predictions(scores, detector, trained, domain, generator):
    """A row for each pair in which both texts have one."""
    rows = scores[
        (scores.detector == detector) & (scores.trained_domain == trained) & (scores.domain == domain)
    ]
    return rows.pivot(index="source_id", columns="generator", values="prediction")[
        ["human", generator]
    ].dropna()


def accuracy(pairs):
    return (pairs.to_numpy(bool) == [False, True]).mean()


def test_table_two_is_what_the_exported_predictions_give(results, scores):
    for (name, domain), baseline in product(results["domains"].items(), BASELINES):
        for generator, found in domain["detectors"][baseline]["accuracy"].items():
            assert found == pytest.approx(accuracy(predictions(scores, baseline, name, name, generator)))
        rows = scores[(scores.detector == baseline) & (scores.domain == name)].dropna(subset="score")
        assert (rows.prediction == (rows.score > domain["baselines"][baseline]["fit"]["threshold"])).all()
    assert results["domains"]["salad"]["baselines"]["ready"]["fit"]["pairs"] == 20


def test_a_one_token_text_has_no_score_and_is_counted(results, scores):
    rows = scores[scores.detector.isin(BASELINES)]
    assert list(rows[rows.score.isna() & rows.prediction.isna()].text) == [ONE_TOKEN] * len(BASELINES)
    for found in results["domains"]["other"]["baselines"].values():
        assert found["unscored"] == {"a": 0, "b": 0, "old": 1}


def test_the_threshold_is_the_best_on_the_full_mixs_training_set(service, experiment, results, texts, models):
    with closing(Database(Settings(home=service.home))) as database, database.read() as session:
        keys = experiments.get(session, experiment).layout["salad"]["texts"]
    tables = {name: pa.table(rows) for name, rows in texts[texts.domain == "salad"].groupby("generator")}
    machine = {key: tables[name] for name, key in keys.items()}
    mix = training_set(tables["human"], machine, dict.fromkeys(machine, 1.0), "train", False, 0)
    model = transformers.AutoModelForCausalLM.from_pretrained(models / "a")
    tokenizer = transformers.AutoTokenizer.from_pretrained(models / "a")

    @torch.no_grad()
    def likelihood(text):
        ids = tokenizer(text, return_tensors="pt").input_ids
        return model(ids).logits[0, :-1].log_softmax(1).gather(1, ids[0, 1:, None]).mean().item()

    found = np.array([list(map(likelihood, mix.human)), list(map(likelihood, mix.machine))])
    fit = results["domains"]["salad"]["baselines"]["likelihood"]["fit"]
    right = [((found > cut) == [[False], [True]]).sum() for cut in [fit["threshold"], *found.ravel()]]
    assert (right[0], fit["pairs"]) == (max(right), 72)
    either_side = found[found <= fit["threshold"]].max(), found[found > fit["threshold"]].min()
    assert fit["threshold"] == pytest.approx(np.mean(either_side), abs=1e-4)


def test_transfer_is_what_the_exported_predictions_give(results, scores):
    found = results["transfer"]
    assert found["labels"] == ["salad / a", "salad / b", "other / a", "other / b", "other / old"]
    rows = list(enumerate(zip(found["domains"], found["generators"], strict=True)))
    for (m, (trained, detector)), (n, (domain, generator)) in product(rows, repeat=2):
        pairs = predictions(scores, detector, trained, domain, generator)
        own = predictions(scores, generator, domain, domain, generator)
        assert found["accuracy"][m][n] == pytest.approx(accuracy(pairs))
        assert found["gap"][m][n] == pytest.approx(accuracy(own.loc[pairs.index]) - accuracy(pairs))
        assert found["left_out"][m][n] == len(own) - len(pairs)


def test_no_detector_is_judged_on_a_document_that_it_trained_on(results, texts, scores):
    humans = texts[texts.generator == "human"]
    trained = set(humans[(humans.domain == "salad") & (humans.split == "train")].text)
    seen = humans[(humans.domain == "other") & (humans.split == "test") & humans.text.isin(trained)]
    assert results["transfer"]["left_out"][0][2] == len(seen) > 0
    assert not scores[scores.trained_domain == "salad"].source_id.isin(seen.source_id).any()
    assert f"documents of {3 * len(seen)} of the 90 test pairs" in results["transfer"]["warnings"][0]


def test_the_routes_show_a_baseline_and_transfer(service, experiment, get, results):
    found = results["domains"]["salad"]["baselines"]["two"]
    assert get("acc-gap", domain="salad", baseline="two").json() == found["acc_gap"]
    assert get("graph", domain="salad", baseline="two").json() == found["graph"]
    assert "Fitted on" in get("figures/heatmap.svg", domain="salad", baseline="two").text
    assert "other / old" in get("figures/transfer.svg").text
    for table in ("detectors", "baselines", "metrics"):
        assert "likelihood" in get(f"tables/{table}.csv", domain="salad").text
    assert "salad / a" in get("tables/transfer.csv").text
    assert 'id="transfer"' in get("report.html").text
    missing = service.http.get(f"/experiments/{experiment}/acc-gap?domain=salad&baseline=x")
    assert (missing.status_code, "likelihood, entropy" in missing.text) == (404, True)
