"""The recommendation and its follow-up through the service, with two local generators and a provider's."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
import yaml

from tests.support.coverings import every_set
from tests.support.deployments import as_jsonl, embedded, environment, human_rows, tiny_spec
from tests.support.fake_provider import MODEL, FakeProvider

NAMES = ["a", "b", "paid"]
GIVEN = ["a=5", "b=2.5", "paid=1e3"]


@pytest.fixture(scope="module")
def provider():
    with FakeProvider(key="sk-not-a-real-key") as server:
        yield server


@pytest.fixture(scope="module")
def service(tmp_path_factory, model_root, provider):
    home = tmp_path_factory.mktemp("home")
    (home / "providers.yaml").write_text(yaml.safe_dump({"fake": provider.config(api_key_env="FAKE_KEY")}))
    with embedded(environment(home, model_root, FAKE_KEY=provider.key)) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def local_spec(service, model_root):
    spec = tiny_spec(model_root, service.upload(as_jsonl(human_rows(160))))
    spec["domains"]["salad"]["split"] = [2, 1, 1]
    spec["generators"]["b"]["finetune"] = {"samples": 10}
    return spec


@pytest.fixture(scope="module")
def study(service, local_spec):
    generators = local_spec["generators"] | {"paid": {"provider": "fake", "model": MODEL}}
    return service.finish(service.submit(local_spec | {"generators": generators, "recommend": {}}))["id"]


def route(experiment):
    return f"/experiments/{experiment}/recommendation"


def recorded_seconds(service, experiment, name):
    jobs = [job for job in service.jobs(experiment) if job["label"].split(" / ")[1:2] == [name]]
    query = "select json_extract(output, '$.seconds') from jobs where key = ?"
    with closing(sqlite3.connect(service.home / "accgap.db")) as database:
        made = [job["key"] for job in jobs if job["kind"] in ("generate", "finetune")]
        return [database.execute(query, [key]).fetchone()[0] for key in made]


def test_seconds_and_dollars_are_added_only_at_a_rate(service, study, provider):
    found = service.get(route(study)).json()
    assert (found["status"], found["split"], found["threshold"]) == ("ready", "dev", 0.02)
    assert found["costs"]["basis"] == "count"
    assert "usd_per_gpu_hour" in found["summary"]

    costs = service.get(route(study), usd_per_gpu_hour=3600).json()["costs"]
    seconds = {name: recorded_seconds(service, study, name) for name in "ab"}
    assert (costs["basis"], len(seconds["a"]), len(seconds["b"])) == ("usd", 1, 2)
    expected = {name: sum(each) for name, each in seconds.items()} | {"paid": provider.billed_usd}
    assert costs["generators"] == pytest.approx(expected, rel=1e-3)


def test_without_dev_scores_the_set_is_the_best_for_the_test_matrix(service, study, local_spec):
    generators = service.view(study)["spec"]["generators"]
    experiment = service.finish(service.submit(local_spec | {"generators": generators}))["id"]
    matrix = service.get(f"/experiments/{experiment}/acc-gap").json()
    assert not matrix["learned_nothing"]
    ranked = every_set(np.array(matrix["gap"]).round(12), [5, 2.5, 1000])
    for threshold in (0, 0.1, 1):
        found = service.get(route(experiment), cost=GIVEN, threshold=threshold).json()
        cost, gap, _, members = next(entry for entry in ranked if entry[1] <= threshold)
        names = [NAMES[member] for member in sorted(members)]
        assert found["recommended"] == {"generators": names, "cost": cost, "worst_gap": gap}
    assert found["split"] == "test"
    assert "flatters" in found["warnings"][0]


def test_local_generators_cost_seconds(service, study, local_spec):
    experiment = service.finish(service.submit(local_spec | {"recommend": {"threshold": 0.3}}))["id"]
    found = service.get(route(experiment)).json()
    assert (found["threshold"], found["costs"]["basis"]) == (0.3, "seconds")
    assert found["costs"]["generators"]["a"] == pytest.approx(
        sum(recorded_seconds(service, study, "a")), rel=1e-3
    )


def test_the_follow_up_trains_only_the_two_mixes(service, study):
    def submit(threshold):
        query = {"cost": GIVEN, "threshold": threshold}
        return service.http.post(route(study), params=query, headers={"Idempotency-Key": "once"})

    response = submit(1)
    assert response.status_code == 202, response.text
    experiment = service.finish(response.json()["id"])["id"]
    assert response.headers["Location"] == f"/v1/experiments/{experiment}"
    assert (submit(1).json()["id"], submit(0).status_code) == (experiment, 409)

    new = [job for job in service.jobs(experiment) if not job["cached"]]
    assert {job["label"].split(" on ")[0] for job in new} == {"salad / all", "salad / recommended"}
    results = service.get(f"/experiments/{experiment}/results").json()["domains"]["salad"]
    assert results["mixes"] == {"all": NAMES, "recommended": ["b"]}
    assert results["detectors"]["recommended"]["change"]["worst"] is not None
    assert "Train on b: 1 of 3 generators" in service.get(f"/experiments/{experiment}/report.html").text


@pytest.mark.parametrize(("format", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_the_frontier_is_drawn(service, study, format, start):
    assert service.get(f"{route(study)}/frontier.{format}", cost=GIVEN).content.startswith(start)


def test_an_unfinished_matrix_gives_no_set(service, study, local_spec):
    stuck = {"paid": {"provider": "fake", "model": MODEL, "sampling": {"temperature": 0.5}}}
    spec = local_spec | {"generators": local_spec["generators"] | stuck, "budget": {"usd": 0}, "recommend": {}}
    experiment = service.submit(spec)
    found = service.get(route(experiment)).json()
    assert (found["status"], found["recommended"], found["frontier"]) == ("unfinished", None, [])
    assert service.http.post(route(experiment)).status_code == 409
    assert service.http.get(f"{route(experiment)}/frontier.svg").status_code == 404


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ({"cost": "a=1"}, 422, "`b` has no cost"),
        ({"cost": "a"}, 422, "GENERATOR=NUMBER"),
        ({"cost": ["a=1", "a=2"]}, 422, "once for each"),
        ({"cost": "z=1"}, 422, "`z` is no generator"),
        ({"cost": ["a=-1", "b=1", "paid=1"]}, 422, "cost.a"),
        ({"cost": ["a=nan", "b=1", "paid=1"]}, 422, "cost.a"),
        ({"cost": ["a=1e308", "b=1e308", "paid=1"]}, 422, "cost.a"),
        ({"threshold": 2}, 422, "threshold"),
        ({"domain": "news"}, 404, "choose from salad"),
    ],
)
def test_bad_requests_name_their_fault(service, study, query, status, words):
    response = service.http.get(route(study), params=query)
    assert response.status_code == status
    assert words in response.text


def test_a_viewer_reads_but_cannot_submit(service, study):
    viewer = service.client_for("vera", "viewer")
    assert (viewer.get(route(study)).status_code, viewer.post(route(study)).status_code) == (200, 403)
