import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import text, update

from accgap.api import readiness
from accgap.db.models import Job, Payment, Usage
from accgap.shared.settings import Settings
from tests.support.api_thread import api_thread
from tests.support.queue import Queue
from tests.support.servers import Redis


@pytest.fixture(params=["sqlite", "postgres"])
def api(request, tmp_path):
    is_lab = request.param == "postgres"
    database = {"database_url": request.getfixturevalue("postgres").new_database()} if is_lab else {}
    with api_thread(Settings(home=tmp_path, **database)) as api:
        yield api


def scrape(client, name):
    families = text_string_to_metric_families(client.get("/metrics").raise_for_status().text)
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return {
        tuple(value for _, value in sorted(sample.labels.items())): sample.value
        for sample in samples
        if sample.value
    }


def test_jobs_and_workers_are_counted_by_lane(api):
    viewer, queue = api.client_for("prometheus", "viewer"), Queue(api.database)
    assert scrape(viewer, "accgap_jobs") == scrape(viewer, "accgap_oldest_ready_job_seconds") == {}
    queue.submit("a")
    queue.succeed(queue.claim("light", skills=["light"]))
    queue.claim("gpu", skills=["compute"])
    jobs = scrape(viewer, "accgap_jobs")
    assert (jobs["light", "succeeded"], jobs["compute", "running"]) == (1, 1)
    assert sum(jobs.values()) == queue.statuses().total()
    assert scrape(viewer, "accgap_workers") == {("light", "idle"): 1, ("compute", "busy"): 1}


def test_a_job_waits_from_when_its_last_input_finished(api):
    viewer, queue = api.client_for("prometheus", "viewer"), Queue(api.database)

    def backdate(column, hours):
        with api.database.write() as transaction:
            moment = transaction.now - timedelta(hours=hours)
            transaction.execute(update(Job).where(column.is_not(None)).values({column: moment}))

    queue.submit("a")
    backdate(Job.created_at, 5)
    assert scrape(viewer, "accgap_oldest_ready_job_seconds") == {("light",): pytest.approx(5 * 3600, abs=60)}
    queue.succeed(queue.claim())
    backdate(Job.finished_at, 2)
    assert scrape(viewer, "accgap_oldest_ready_job_seconds") == {("compute",): pytest.approx(2 * 3600, abs=60)}


def test_seconds_and_dollars_are_summed_by_user_whatever_the_name(api):
    name = 'a "b" \\} 1'
    viewer = api.client_for(name, "viewer")
    with api.database.write() as transaction:
        for days in (0, 400):
            then = transaction.now - timedelta(days=days)
            transaction.add(Usage(hour=then, user=name, lane="compute", seconds=30))
            transaction.add(Payment(provider="p", request="r", user=name, usd=0.25, created_at=then))
    assert scrape(viewer, "accgap_user_seconds_total") == {("compute", name): 60}
    assert scrape(viewer, "accgap_user_usd") == {(name,): 0.5}


def test_requests_are_labelled_by_template_and_never_by_what_a_caller_chose(tmp_path):
    with api_thread(Settings(home=tmp_path)) as api:
        viewer = api.client_for("prometheus", "viewer")
        for word in ("one", "two"):
            for path in (f"/v1/experiments/{word}", f"/{word}", f"/ui/static/{word}", "/healthz"):
                viewer.get(path)
            viewer.request("PUT", "/healthz")
        with api.database.write() as transaction:
            transaction.execute(text("INSERT INTO users VALUES ('x', 'heavy', NULL, 'no date')"))
        viewer.get("/v1/usage")
        assert scrape(api.client_for("again", "viewer"), "accgap_request_seconds_count") == {
            ("GET /v1/experiments/{experiment_id}", "404"): 2,
            ("GET /healthz", "200"): 2,
            ("GET /v1/usage", "500"): 1,
            ("other", "404"): 4,
            ("other", "405"): 2,
        }


def failures(api):
    answer = api.anonymous.get("/readyz")
    assert answer.status_code == (200 if answer.json()["ready"] else 503)
    assert answer.json().keys() == {"ready", "checks"}
    return answer.json()["ready"], [name for name, state in answer.json()["checks"].items() if state != "ok"]


def test_readiness_follows_each_part_and_only_the_broker_is_optional(tmp_path, postgres, monkeypatch):
    monkeypatch.setattr(readiness, "FRESH_SECONDS", 0)
    monkeypatch.setattr(readiness, "PATIENCE_SECONDS", 60)
    broker, url, artifacts = Redis(), postgres.new_database(), tmp_path / "artifacts"
    with api_thread(Settings(home=tmp_path, database_url=url, broker_url=broker.url)) as api:
        assert failures(api) == (True, ["broker"])
        broker.start()
        try:
            assert failures(api) == (True, [])
        finally:
            broker.stop()
        assert not [path for path in artifacts.rglob("*") if path.is_file()]
        shutil.rmtree(artifacts)
        artifacts.touch()
        assert failures(api) == (False, ["artifacts", "broker"])
        artifacts.unlink()
        with api.database.write() as transaction:
            transaction.execute(text("UPDATE alembic_version SET version_num = 'newer'"))
        assert failures(api) == (False, ["schema", "broker"])
        with postgres.connect() as connection:
            connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
        assert failures(api) == (False, ["database", "schema", "broker"])
        assert api.anonymous.get("/healthz").is_success


def test_a_check_that_hangs_fails_and_is_started_once(tmp_path, monkeypatch):
    release, calls = threading.Event(), []
    monkeypatch.setattr(readiness, "PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr(readiness, "CHECKS", {"artifacts": lambda _: (calls.append(1), release.wait(60))})
    with api_thread(Settings(home=tmp_path)) as api, ThreadPoolExecutor(5) as threads:
        answers = list(threads.map(failures, [api] * 10))
        release.set()
    assert answers == [(False, ["artifacts"])] * 10
    assert calls == [1]
