"""Listing, downloading and using the detectors of one tiny study, on Postgres and Redis."""

import io
import json
import random
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from transformers import pipeline

from tests.support.deployments import ACCGAP, as_jsonl, environment, lab
from tests.support.tiny_models import WORDS

ODD_NAME = "b|<img src=x>: [x](y) {id}"
HABITS = {"human": WORDS[:60], "a": WORDS[20:80], ODD_NAME: WORDS[40:100]}
LENGTH, MAX_LENGTH = 24, 48


def salad(writer, words, seed):
    return " ".join(random.Random(f"{writer} {seed}").choices(HABITS[writer], k=words))


def labelled(seeds, domain, words=30):
    return [
        {"text": salad(writer, words, seed), "generator": writer, "source_id": f"doc-{seed}", "domain": domain}
        for seed in seeds
        for writer in HABITS
    ]


@pytest.fixture(scope="module")
def service(tmp_path_factory, model_root, postgres, redis):
    with lab(environment(tmp_path_factory.mktemp("home"), model_root), postgres, redis) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def study(service, model_root):
    domain = {"texts": service.upload(as_jsonl(labelled(range(100), "salad"))), "split": [6, 0, 4]}
    spec = {
        "name": "tiny",
        "domains": {"cut": domain, "whole": domain | {"text": {"clean": False}}},
        "text": {"prompt_tokens": 5, "length_tokens": LENGTH},
        "detector": {"model": str(model_root / "encoder"), "learning_rate": 3e-3, "epochs": 4},
        "ensembles": ["weight-avg", "vote"],
        "mixes": {"all": {"epochs": 2}},
    }
    spec["detector"] |= {"max_length": MAX_LENGTH, "dtype": "float32"}  # `auto` is bfloat16 on some CPUs
    return service.finish(service.submit(spec))["id"]


@pytest.fixture(scope="module")
def ids(service, study):
    listed = service.get("/detectors", experiment=study).json()["items"]
    return {(detector["domain"], detector["name"]): detector["id"] for detector in listed}


@pytest.fixture(scope="module")
def scored(service, study):
    """The study's own texts, with the scores of those in the test split."""
    texts, scores = (
        pd.read_parquet(io.BytesIO(service.get(f"/experiments/{study}/{route}").content))
        for route in ("texts", "scores")
    )
    return texts.merge(scores.drop(columns="domain"), how="left", left_on="id", right_on="text_id")


def detect(service, detector, **body):
    response = service.http.post(f"/detectors/{detector}/detect", json={"wait": 60, **body})
    assert response.status_code == 200, response.text
    assert response.json()["status"] == "succeeded", response.json()["error"]
    return response.json()


def download(service, detector, into):
    with tarfile.open(fileobj=io.BytesIO(service.get(f"/detectors/{detector}/download").content)) as archive:
        archive.extractall(into, filter="data")
    return into / f"detector-{detector}"


def every_page(service, path, **query):
    page = service.get(path, **query).json()
    return page["items"] + (
        every_page(service, path, **query | {"cursor": page["next"]}) if page["next"] else []
    )


def test_trained_detectors_are_listed_in_pages(service, ids):
    names = ("a", ODD_NAME, "weight-avg", "all")
    assert set(ids) == {(domain, name) for domain in ("cut", "whole") for name in names}
    assert [each["id"] for each in every_page(service, "/detectors", limit=3)] == list(ids.values())


def test_a_detectors_results_are_the_studys(service, study, ids):
    results = service.get(f"/experiments/{study}/results").json()["domains"]["cut"]
    mix, mean = (service.get(f"/detectors/{ids['cut', name]}").json() for name in ("all", "weight-avg"))
    for detail in (mix, mean):
        accuracy = {name: found["accuracy"] for name, found in detail["results"].items()}
        assert accuracy == results["detectors"][detail["name"]]["accuracy"]
    assert (mix["training"]["epochs"], mix["training_texts"]) == (2, {"a": 30, ODD_NAME: 30})
    assert (mean["training"]["epochs"], mean["training_texts"]) == (4, {"a": 60, ODD_NAME: 60})


@pytest.mark.parametrize("which", [("cut", "a"), ("cut", "weight-avg"), ("whole", "all")])
def test_the_download_gives_the_services_scores_and_the_studys(service, ids, scored, tmp_path, which):
    tested = scored[(scored.domain == which[0]) & (scored.detector == which[1])]
    answers = detect(service, ids[which], texts=[*tested.text, salad("a", 100, "long")])["results"]["items"]
    assert [answer["score"] for answer in answers[:-1]] == pytest.approx(list(tested.score), abs=1e-5)
    windows = [window for answer in answers for window in answer["windows"]]
    classify = pipeline("text-classification", str(download(service, ids[which], tmp_path)))
    found = classify(
        [window["text"] for window in windows], top_k=None, function_to_apply="none", truncation=True
    )
    logits = [{each["label"]: each["score"] for each in pair} for pair in found]
    margins = [each["machine"] - each["human"] for each in logits]
    assert margins == pytest.approx([window["score"] for window in windows], abs=1e-5)
    assert np.std(margins) > 1e-3


def test_names_stay_text_in_the_model_card(service, ids, tmp_path):
    card = (download(service, ids["cut", ODD_NAME], tmp_path) / "README.md").read_text()
    _, metadata, body = card.split("---\n", 2)
    assert yaml.safe_load(metadata)["pipeline_tag"] == "text-classification"
    assert r"| name | b\|\<img src=x\>: \[x\](y) {id} |" in body
    assert " <img" not in body
    assert "40 held-out human texts are too few" in body


def test_the_threshold_is_fitted_on_the_held_out_human_texts(service, ids, scored):
    human = scored[(scored.domain == "cut") & (scored.detector == "a") & (scored.generator == "human")]
    found = detect(service, ids["cut", "a"], texts=[salad("a", 30, n) for n in "vwxyz"], fpr=0.1)
    threshold = found["threshold"]
    assert threshold["score"] == sorted(human.score)[-5]
    assert (threshold["achieved"]["value"], threshold["humans"], threshold["warning"]) == (0.1, 40, None)
    for answer in found["results"]["items"]:
        assert answer["prediction"] == ("machine" if answer["score"] > threshold["score"] else "human")


def test_texts_are_cleaned_and_those_too_short_get_no_score(service, ids):
    plain = salad("human", LENGTH, "plain")
    texts = ["", " <br />\u200b\0", "Hello", "two words", plain, f"<p>{plain.replace(' ', '  ')}</p>\n"]
    found = detect(service, ids["cut", "a"], texts=texts)
    *unanswered, short, clean, marked_up = found["results"]["items"]
    assert [(each["score"], each["prediction"], each["windows"]) for each in unanswered] == [
        (None, None, [])
    ] * 3
    assert ["empty" in each["no_answer"] for each in unanswered] == [True, True, False]
    assert (short["short"], clean["short"], short["no_answer"]) == (True, False, None)
    assert marked_up["windows"][0]["text"] == plain
    assert marked_up["score"] == pytest.approx(clean["score"], abs=1e-5)
    assert (found["counts"]["no_answer"], found["counts"]["short"], found["domains"]) == (3, 1, None)


@pytest.mark.parametrize(("domain", "lengths"), [("cut", [LENGTH] * 5), ("whole", [MAX_LENGTH - 2] * 3)])
def test_a_long_text_gets_the_mean_of_windows_of_the_training_length(service, ids, domain, lengths):
    text = salad("human", 50, "first") + " " + salad("a", 50, "second")
    (answer,) = detect(service, ids[domain, "a"], texts=[text])["results"]["items"]
    windows = answer["windows"]
    assert [len(window["text"].split()) for window in windows] == lengths
    assert (windows[0]["start"], windows[-1]["end"]) == (0, len(text))
    assert answer["score"] == pytest.approx(np.mean([window["score"] for window in windows]), abs=1e-6)


def test_another_data_set_is_tested_without_the_training_texts(service, ids, scored):
    rows = [*labelled(range(100), "old"), *labelled(range(100, 700), "new", words=20)]
    dataset = service.upload(as_jsonl(rows))
    found = detect(service, ids["cut", "a"], **dataset, fpr=0.1)
    table = pd.read_parquet(io.BytesIO(service.get(f"/detections/{found['id']}/scores").content))
    paged = every_page(service, f"/detections/{found['id']}/results", limit=900)
    assert [each["row"] for each in paged] == list(table.row) == list(range(2100))
    assert [each["score"] for each in paged] == list(table.score)
    trained = scored[(scored.domain == "cut") & (scored.split == "train") & (scored.generator != ODD_NAME)]
    marked = table[table.trained_on]
    assert sorted(marked.generator) == sorted(trained.generator)
    assert found["counts"]["trained_on"] == 120
    for domain, kept in table[~table.trained_on].groupby("domain"):
        human = kept[kept.generator == "human"]
        accused = binomtest(int((human.prediction == "machine").sum()), len(human))
        fpr = found["domains"][domain]["fpr"]
        assert list(fpr.values()) == pytest.approx([accused.statistic, *accused.proportion_ci()])
        for name in ("a", ODD_NAME):
            both, test = (
                kept[kept.generator.isin(["human", name])],
                found["domains"][domain]["generators"][name],
            )
            assert test["auroc"] == pytest.approx(roc_auc_score(both.generator == name, both.score))
            assert test["accuracy"] == pytest.approx(
                balanced_accuracy_score(both.generator == name, both.score > 0)
            )


def test_several_detectors_are_tested_on_human_text_alone(service, ids):
    dataset = service.upload(as_jsonl({"id": f"h{n}", "text": salad("human", 30, -n)} for n in range(1, 51)))
    asked = [ids["cut", "a"], ids["cut", "all"]]
    response = service.http.post("/detections", json={"detectors": asked, **dataset, "fpr": 0.2})
    assert response.status_code == 202
    for detector, started in zip(asked, response.json()["items"], strict=True):
        found = service.get(f"/detections/{started['id']}", wait=60).json()
        test, answers = found["domains"][""], found["results"]["items"]
        assert (found["detector"], test["humans"], test["generators"]) == (detector, 50, {})
        assert test["fpr"]["value"] == np.mean([answer["prediction"] == "machine" for answer in answers])
        assert answers[7]["id"] == "h8"


def test_a_data_set_without_a_usable_row_has_answers_but_no_rates(service, ids):
    rows = [{"text": "first", "note": "x" * 1_000_001}, {"text": "second", "note": "word"}]
    found = detect(service, ids["cut", "a"], **service.upload(as_jsonl(rows)), text_field="note")
    lines = service.get(f"/detections/{found['id']}/scores", format="jsonl").text.splitlines()
    too_long, too_short = (json.loads(line)["no_answer"] for line in lines)
    assert "1,000,000 characters" in too_long
    assert "single token" in too_short
    assert (found["domains"], found["counts"]["no_answer"]) == ({}, 2)


def test_lost_scores_are_made_again(service, ids):
    before = set(service.home.glob("artifacts/detect/*"))
    found = detect(service, ids["cut", "all"], texts=[salad("a", 30, "lost")])
    (folder,) = set(service.home.glob("artifacts/detect/*")) - before
    (folder / "scores.parquet").unlink()
    assert service.get(f"/detections/{found['id']}").json()["status"] == "queued"
    assert service.get(f"/detections/{found['id']}", wait=60).json()["results"] == found["results"]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b"{}", 422, "either `texts` or `dataset`"),
        (b"[", 422, "Invalid JSON"),
        (b'{"texts": []}', 422, "at least 1"),
        (b'{"texts": ["\\ud800"]}', 422, "Invalid JSON"),
        (b'{"texts": ["a b"], "fpr": 1}', 422, "fpr"),
        (b'{"texts": ["a b"], "wait": 61}', 422, "wait"),
        (b'{"dataset": "none"}', 422, "there is no data set"),
        (b'{"texts": [' + b'"a",' * 10_000 + b'"a"]}', 422, "upload more as a data set"),
        (b" " * (8 * 2**20 + 1), 413, "8 MiB"),
    ],
    ids=range(9),
)
def test_bad_requests_are_refused_with_the_cause(service, ids, body, status, words):
    response = service.http.post(f"/detectors/{ids['cut', 'a']}/detect", content=body)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_a_repeated_idempotency_key_gives_the_first_detection(service, ids):
    first, again, other = (
        service.http.post(
            f"/detectors/{ids['cut', 'all']}/detect", json={"texts": [text]}, headers={"Idempotency-Key": "k"}
        )
        for text in ("the same", "the same", "another one")
    )
    assert first.json()["id"] == again.json()["id"]
    assert other.status_code == 409


def test_a_repeated_idempotency_key_gives_all_the_first_detections(service, ids):
    dataset = service.upload(as_jsonl({"text": salad("human", 30, f"twice {n}")} for n in range(5)))
    asked = [ids["cut", "a"], ids["cut", "all"]]
    first, again, fewer, more = (
        service.http.post(
            "/detections", json={"detectors": each, **dataset}, headers={"Idempotency-Key": "all"}
        )
        for each in (asked, asked, asked[:1], [*asked, ids["whole", "a"]])
    )
    made = [each["id"] for each in first.json()["items"]]
    assert [each["id"] for each in again.json()["items"]] == made
    assert (len(set(made)), fewer.status_code, more.status_code) == (2, 409, 409)


def test_unknown_ids_are_not_found(service, study, ids):
    for path in ("/detectors/0123456789abcdef", f"/detectors/{ids['cut', 'a'][:15]}", f"/detections/{study}"):
        assert service.http.get(path).status_code == 404


@pytest.fixture
def drained(service, ids):
    admin = service.client_for("root", "admin")
    (worker,) = (each["name"] for each in service.get("/workers").json()["items"] if each["lane"] == "compute")
    assert admin.post(f"/workers/{worker}/drain").is_success
    yield
    assert admin.post(f"/workers/{worker}/resume").is_success


def test_without_a_free_worker_there_is_a_detection_to_poll_and_cancel(service, ids, drained):
    response = service.http.post(
        f"/detectors/{ids['cut', 'a']}/detect", json={"texts": ["not yet"], "wait": 0.1}
    )
    assert (response.status_code, response.json()["results"]) == (202, None)
    assert response.json()["waits_for"]
    path = response.headers["Location"].removeprefix("/v1")
    assert service.http.get(f"{path}/results").status_code == 409
    with ThreadPoolExecutor(45) as threads:  # more than the API has threads
        waiting = [threads.submit(service.get, path, wait=60) for _ in range(45)]
        assert service.get(path, wait=1).json()["status"] == "queued"
        assert not any(each.done() for each in waiting)
        assert service.http.post(f"{path}/cancel").json()["status"] == "cancelled"
        assert {each.result().json()["status"] for each in waiting} == {"cancelled"}


def test_a_detector_that_learned_nothing_is_marked(service, model_root, tmp_path):
    domain = {"texts": service.upload(as_jsonl(labelled(range(100), "salad"))), "split": [6, 0, 4]}
    detector = {"model": str(model_root / "encoder"), "learning_rate": 1e-9}
    study = service.finish(service.submit({"domains": {"cut": domain}, "detector": detector}))["id"]
    marks = service.get(f"/experiments/{study}/results").json()["domains"]["cut"]["acc_gap"]["learned_nothing"]
    assert marks
    listed = service.get("/detectors", experiment=study).json()["items"]
    for each in listed:
        assert service.get(f"/detectors/{each['id']}").json()["learned_nothing"] == marks.get(each["name"])
        card = (download(service, each["id"], tmp_path) / "README.md").read_text()
        assert ("learned nothing" in card) == (each["name"] in marks)
        assert detect(service, each["id"], texts=["the river"])["learned_nothing"] == marks.get(each["name"])
    marked = next(each["id"] for each in listed if each["name"] in marks)
    access = {"ACCGAP_URL": service.url, "ACCGAP_TOKEN": service.http.headers["Authorization"].split()[1]}
    for command in (["detectors", "show", marked], ["detect", marked, "the river"]):
        assert "learned nothing" in subprocess.check_output(
            [ACCGAP, *command], env=service.env | access, text=True
        )
