"""Paid generation through the whole service: Postgres, Redis and two light workers."""

import json
import os
import signal

import psycopg
import pytest
import yaml

from tests.support.deployments import as_jsonl, environment, human_rows, lab, tiny_spec
from tests.support.fake_provider import MODEL, FakeProvider
from tests.support.servers import wait_for

KEY = "sk-not-a-real-key-0123456789"
CONCURRENCY = 8


@pytest.fixture(scope="module")
def provider():
    with FakeProvider(key=KEY) as server:
        yield server


@pytest.fixture(scope="module")
def service(tmp_path_factory, model_root, postgres, redis, provider):
    """With no compute worker: these studies stop once their texts are written."""
    home = tmp_path_factory.mktemp("home")
    config = provider.config(api_key_env="FAKE_KEY", concurrency=CONCURRENCY, timeout_seconds=3)
    (home / "providers.yaml").write_text(yaml.safe_dump({"fake": config}))
    env = environment(home, model_root, FAKE_KEY=KEY, ACCGAP_LEASE_SECONDS=6)
    with lab(env, postgres, redis, lanes=("light", "light")) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def corpus(service):
    return service.upload(as_jsonl(human_rows(5000)))


@pytest.fixture(autouse=True)
def _fresh_provider(provider):
    provider.faults, provider.delay, provider.out_of_quota, provider.key = {}, 0, False, KEY
    provider.billed.clear()
    provider.requests.clear()


@pytest.fixture
def paid_spec(model_root, corpus):
    def spec(seed, samples, **overrides):
        spec = tiny_spec(model_root, corpus, seed=seed, **overrides)
        spec["domains"]["salad"]["samples"] = samples
        return spec | {"generators": {"paid": {"provider": "fake", "model": MODEL}}}

    return spec


def written(service, experiment):
    wait_for(lambda: service.view(experiment)["stages"]["collect"]["done"], seconds=240)
    return [
        json.loads(line)
        for line in service.get(f"/experiments/{experiment}/texts", format="jsonl").iter_lines()
    ]


def repeats(provider):
    return len(provider.billed) - len({(prompt, seed) for prompt, seed, _usd in provider.billed})


def test_two_workers_share_one_concurrency_limit(service, provider, paid_spec):
    provider.delay = 0.05
    written(service, service.submit(paid_spec(2, 600)))
    assert 1 < provider.peak_concurrency <= CONCURRENCY


def test_5000_prompts_survive_faults_and_a_killed_worker(service, provider, paid_spec):
    provider.faults = {"429": 0.02, "500": 0.02, "timeout": 0.002, "null": 0.02, "preamble": 0.05}
    experiment = service.submit(paid_spec(1, 5000))
    wait_for(lambda: len(provider.billed) > 2500, seconds=240)
    [job] = wait_for(lambda: service.jobs(experiment, status="running"))
    os.kill(next(w.pid for w in service.workers if job["worker"] in w.args), signal.SIGKILL)

    texts = written(service, experiment)
    paid = sorted(row["source_id"] for row in texts if row["generator"] == "paid")
    assert paid == sorted(row["source_id"] for row in texts if row["generator"] == "human")
    assert len(set(paid)) == 5000
    assert repeats(provider) <= CONCURRENCY
    assert set(provider.injected) == set(provider.faults)
    results = service.get(f"/experiments/{experiment}/results").json()
    counts = results["domains"]["salad"]["generators"]["paid"]["counts"]
    assert counts["preambles"] > 0
    assert counts["redraws"] == counts["empty"] > 0
    # Requests that timed out, or were in flight at the kill, stay charged at their worst case.
    assert provider.billed_usd <= results["spend"]["usd"] < provider.billed_usd * 1.05


def test_the_budget_is_a_hard_stop_that_can_be_raised(service, provider, paid_spec):
    spec = paid_spec(3, 200, budget={"usd": 0.05})
    estimate = service.http.post("/experiments/plan", json=spec).json()["estimated_usd"]
    experiment = service.submit(spec)
    stopped = wait_for(lambda: (view := service.view(experiment))["out_of_budget"] and view)
    assert 0.04 < provider.billed_usd <= 0.05
    assert stopped["spent_usd"] == pytest.approx(provider.billed_usd)
    assert service.http.post("/experiments", json=spec, params={"resume": True}).json()["id"] == experiment
    wait_for(lambda: service.view(experiment)["out_of_budget"])
    assert provider.billed_usd <= 0.05

    assert service.http.patch(f"/experiments/{experiment}", json={"budget": {"usd": 1}}).is_success
    written(service, experiment)
    assert len(provider.billed) == 200
    assert service.view(experiment)["spent_usd"] == pytest.approx(provider.billed_usd)
    assert estimate == pytest.approx(provider.billed_usd, rel=0.25)


def test_a_billing_error_fails_at_once_and_can_be_retried(service, provider, paid_spec):
    provider.out_of_quota = True
    experiment = service.submit(paid_spec(4, 20))
    [failure] = service.finish(experiment, "failed")["failures"]
    assert "quota" in failure["error"]
    assert len(provider.requests) <= CONCURRENCY
    provider.out_of_quota = False
    service.http.post(f"/experiments/{experiment}/retry")
    assert len(written(service, experiment)) == 40


def test_a_key_that_the_provider_echoes_is_stored_nowhere(service, provider, paid_spec):
    provider.key = "another"
    experiment = service.submit(paid_spec(5, 20))
    [failure] = service.finish(experiment, "failed")["failures"]
    assert "Incorrect API key" in failure["error"]
    with psycopg.connect(service.env["ACCGAP_DATABASE_URL"]) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        rows = [connection.execute(f"SELECT t::text FROM {name} t").fetchall() for [name] in tables]
    shown = [service.view(experiment), service.get(f"/jobs/{failure['id']}/logs").text, service.log.read_text()]
    assert "Incorrect API key" in str(rows)
    assert KEY not in str([rows, shown])
