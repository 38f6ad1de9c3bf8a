"""Processes and the broker fail under a running study."""

import os
import signal

import psutil
import pytest
from redis import Redis

from tests.support.deployments import as_jsonl, environment, human_rows, lab, tiny_spec
from tests.support.servers import wait_for


@pytest.fixture(scope="module")
def service(tmp_path_factory, model_root, postgres, redis):
    with lab(environment(tmp_path_factory.mktemp("home"), model_root), postgres, redis) as deployment:
        yield deployment


@pytest.fixture
def spec(service, model_root):
    return tiny_spec(model_root, service.upload(as_jsonl(human_rows(150))), "a")


def test_a_killed_runner_costs_one_attempt(service, spec):
    experiment = service.submit(spec | {"detector": spec["detector"] | {"epochs": 12, "batch_size": 4}})
    wait_for(lambda: any(job["kind"] == "train" for job in service.jobs(experiment, status="running")))
    [runner] = psutil.Process(service.workers[0].pid).children()
    os.kill(runner.pid, signal.SIGKILL)
    service.finish(experiment)
    [job] = [job for job in service.jobs(experiment) if job["attempt"] > 1]
    assert "its runner was killed" in service.get(f"/jobs/{job['id']}/logs").text


def test_a_study_finishes_while_redis_is_down_and_wake_ups_resume(service, spec, redis):
    redis.stop()
    try:
        service.finish(service.submit(spec | {"seed": 1}))
    finally:
        redis.start()
    with Redis.from_url(redis.url) as client:
        wait_for(lambda: sum(found["cmd"] == "brpop" for found in client.client_list()) == len(service.workers))
        service.finish(service.submit(spec | {"seed": 2}))
        assert client.info("commandstats")["cmdstat_lpush"]["calls"] > 0
        wait_for(lambda: not client.keys("accgap-*"))
