"""A study on the compose file's own commands and environment, then its backup. The tests run in order."""

import json
import shutil

import httpx
import psycopg
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families

from accgap.shared.settings import Settings
from tests.support.api_thread import api_thread, upload
from tests.support.compose import PASSWORDS, local_compose
from tests.support.deployments import as_jsonl, human_rows, tiny_spec
from tests.support.servers import wait_for

OURS = ("api", "light-worker", "cpu-worker")


@pytest.fixture(scope="module")
def compose(tmp_path_factory, model_root):
    with local_compose(tmp_path_factory.mktemp("compose"), "cpu") as compose:
        shutil.copytree(model_root, compose.volume("models"))
        for name in compose.services:
            compose.up(name)
        wait_for(lambda: compose.is_healthy("api"))
        yield compose


@pytest.fixture(scope="module")
def ada(compose):
    token = compose.exec("api", "accgap", "token", "create", "ada", "--role", "admin").stdout.strip()
    url = f"http://127.0.0.1:{compose.ports['api']}"
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=120) as client:
        yield client


@pytest.fixture(scope="module")
def study(compose, ada):
    spec = tiny_spec(compose.volume("models"), upload(ada, as_jsonl(human_rows(120))))
    path = ada.post("/v1/experiments", json=spec).raise_for_status().headers["Location"]
    wait_for(lambda: ada.get(path).json()["status"] not in ("queued", "running"), seconds=280)
    assert ada.get(path).json()["status"] == "succeeded", ada.get(path).json()["failures"]
    return path


def test_a_study_gives_its_matrix(ada, study):
    matrix = ada.get(f"{study}/acc-gap").json()
    assert matrix["generators"] == ["a", "b"]
    assert min(matrix["accuracy"][0][0], matrix["accuracy"][1][1]) > 0.6


def test_every_health_check_passes(compose, ada, study):
    assert all(compose.is_healthy(name) for name in compose.services if name != "migrate")
    assert set(ada.get("/readyz").json()["checks"].values()) == {"ok"}


def test_both_servers_need_their_password(compose):
    settings = compose.environment("api")
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(settings["ACCGAP_DATABASE_URL"].replace(PASSWORDS["POSTGRES_PASSWORD"], "wrong"))
    with redis.Redis("127.0.0.1", compose.ports["redis"]) as client, pytest.raises(redis.AuthenticationError):
        client.ping()


def test_the_metrics_count_the_study(ada, study):
    families = {
        family.name: family.samples for family in text_string_to_metric_families(ada.get("/metrics").text)
    }
    jobs = ada.get(f"{study}/jobs").json()["items"]
    assert sum(job.value for job in families["accgap_jobs"] if job.labels["status"] == "succeeded") == len(jobs)
    assert sum(worker.value for worker in families["accgap_workers"]) == 2
    assert {used.labels["lane"] for used in families["accgap_user_seconds"] if used.value} == {
        "compute",
        "light",
    }


def test_logs_are_json_and_hold_no_secret(compose, ada, study):
    for name in OURS:
        log = compose.log(name)
        records = [json.loads(line) for line in log.splitlines()]
        assert all({"time", "level", "logger", "message"} <= record.keys() for record in records)
        assert any(
            record["logger"] == "uvicorn.error" if name == "api" else "job" in record for record in records
        )
        assert not any(secret in log for secret in (*PASSWORDS.values(), ada.headers["Authorization"][7:]))


def test_a_backup_restores_results_and_tokens(compose, ada, study, tmp_path):
    dump = str(tmp_path / "accgap.dump")
    for command in (
        ["pg_dump", "--username", "accgap", "--format", "custom", "--file", dump, "accgap"],
        ["createdb", "--username", "accgap", "restored"],
        ["pg_restore", "--username", "accgap", "--dbname", "restored", "--single-transaction", dump],
    ):
        assert compose.exec("postgres", *command).returncode == 0
    settings = Settings(
        home=tmp_path / "home",
        database_url=compose.environment("api")["ACCGAP_DATABASE_URL"].removesuffix("accgap") + "restored",
        artifact_url=str(shutil.copytree(compose.volume("artifacts"), tmp_path / "artifacts")),
    )
    with api_thread(settings) as restored:
        client = restored.client({"Authorization": ada.headers["Authorization"]})
        for route in ("acc-gap", "scores", "texts"):
            assert (
                client.get(f"{study}/{route}").raise_for_status().content == ada.get(f"{study}/{route}").content
            )


def test_a_stopped_worker_leaves_and_turns_unhealthy(compose, ada, study):
    assert compose.stop("cpu-worker") == 0
    assert not compose.is_healthy("cpu-worker")
    assert [worker["lane"] for worker in ada.get("/v1/workers").json()["items"]] == ["light"]
