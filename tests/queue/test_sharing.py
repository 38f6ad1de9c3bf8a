"""Fair share, caps, priority, memory, draining and forecasts, on Postgres and on SQLite."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from accgap.db import experiments, pool, transitions, usage
from accgap.db.forecast import Forecast
from accgap.db.models import Attempt, Job, Usage, User
from accgap.shared.plan.jobs import loaded_model
from accgap.shared.plan.workload import Workload
from tests.support.queue import of_kind

COMPUTE = {"skills": ["compute"]}


@pytest.fixture(autouse=True)
def small_shards_only(monkeypatch):
    monkeypatch.setattr("accgap.shared.plan.shards.LARGE_SHARD", 256)


def with_shards(queue, user, shards, **options):
    """An experiment of the user's own generator, whose shards are ready."""
    experiment = queue.submit([options.pop("model", user)], samples=256 * shards, user=user, **options)
    while corpus := queue.claim("light", skills=["light"]):
        queue.succeed(corpus)
    return experiment


def model_of(claim):
    return claim.params.writer.model.name.removeprefix("lab/")


def set_user(queue, name, **values):
    queue.do(lambda transaction: transaction.execute(update(User).where(User.name == name).values(values)))


def finish_after(queue, claim, seconds):
    def backdate(transaction):
        started_at = transaction.now - timedelta(seconds=seconds)
        transaction.execute(update(Attempt).filter_by(job_id=claim.job_id).values(started_at=started_at))

    queue.do(backdate)
    assert queue.succeed(claim, seconds=seconds)


def test_a_second_users_first_job_takes_the_next_free_slot(queue):
    with_shards(queue, "ada", 208)
    running = [queue.claim(f"w{number}", **COMPUTE) for number in range(8)]
    with_shards(queue, "bob", 1)
    queue.succeed(running[0])
    # Neither the 200 older jobs nor the loaded model come first.
    assert model_of(queue.claim("w0", loaded=loaded_model(running[0].params), **COMPUTE)) == "bob"


def test_time_is_shared_by_weight_and_not_by_the_number_of_jobs(queue):
    set_user(queue, "ada", weight=2)
    durations, served = {"ada": 100, "bob": 25}, Counter()
    for user in durations:
        with_shards(queue, user, 40)
    for _ in range(30):
        claim = queue.claim(**COMPUTE)
        finish_after(queue, claim, durations[model_of(claim)])
        served[model_of(claim)] += durations[model_of(claim)]
    assert served == {"ada": 1000, "bob": 500}


def test_workers_that_fall_free_together_are_split_between_users(queue):
    for user in ("ada", "bob"):
        with_shards(queue, user, 10)
    taken = Counter(model_of(queue.claim(f"w{number}", **COMPUTE)) for number in range(8))
    assert taken == {"ada": 4, "bob": 4}


def test_only_recent_time_counts(queue):
    for user in ("ada", "bob"):
        with_shards(queue, user, 3)
    finish_after(queue, queue.claim(**COMPUTE), 5000)
    queue.do(
        lambda t: t.execute(
            update(Usage).filter_by(user="ada", lane="compute").values(hour=t.now - 2 * usage.RECENT)
        )
    )
    finish_after(queue, queue.claim(**COMPUTE), 10)
    finish_after(queue, second := queue.claim(**COMPUTE), 20)
    assert (model_of(second), model_of(queue.claim(**COMPUTE))) == ("bob", "ada")


def test_a_cap_holds_under_eight_concurrent_claimers(queue):
    set_user(queue, "ada", max_workers=2)
    with_shards(queue, "ada", 30)
    together = threading.Barrier(8)

    def claim(worker):
        together.wait()
        return queue.claim(worker, **COMPUTE)

    with ThreadPoolExecutor(8) as threads:
        for _ in range(10):
            claims = list(filter(None, threads.map(claim, "12345678")))
            assert len(claims) == 2
            assert all(map(queue.succeed, claims))


def test_a_capped_user_does_not_hold_up_a_job_that_another_needs(queue):
    set_user(queue, "ada", max_workers=0)
    capped = with_shards(queue, "ada", 1, model="same")
    assert queue.claim(**COMPUTE) is None
    assert "max_workers" in queue.summary(capped).waits_for
    with_shards(queue, "bob", 1, model="same")
    finish_after(queue, queue.claim(**COMPUTE), 50)
    spent = queue.do(
        lambda transaction: usage.seconds_since(transaction, "compute", transaction.now - usage.RECENT)
    )
    assert spent == {"bob": pytest.approx(50, abs=5)}


def test_priority_orders_a_users_own_experiments_and_nobody_elses(queue):
    with_shards(queue, "ada", 3, model="low")
    with_shards(queue, "ada", 3, model="high", priority=100)
    with_shards(queue, "bob", 3, priority=-100)
    assert [model_of(queue.claim(worker, **COMPUTE)) for worker in "xy"] == ["high", "bob"]


def test_the_loaded_model_goes_before_an_older_job(queue):
    with_shards(queue, "ada", 1, model="older")
    with_shards(queue, "ada", 1, model="newer")
    with queue.database.read() as session:
        loaded = session.scalars(select(Job.model).filter_by(kind="generate").order_by(Job.id.desc())).first()
    assert model_of(queue.claim(loaded=loaded, **COMPUTE)) == "newer"


def test_workers_spread_over_the_generators_before_they_share_one(queue):
    queue.submit("ab", samples=512)
    queue.succeed(queue.claim("light", skills=["light"]))
    assert [model_of(queue.claim(worker, **COMPUTE)) for worker in "wxyz"] == ["a", "b", "a", "b"]


def test_a_job_goes_only_to_a_worker_that_it_fits_and_says_what_it_waits_for(queue):
    def needs(params):
        return Workload(params.kind, memory_bytes=30 * 2**30 if params.kind == "generate" else 0)

    experiment = with_shards(queue, "ada", 1, workload=needs)
    assert queue.claim("small", gib=24, **COMPUTE) is None
    assert queue.summary(experiment).waits_for == "a worker with 30.0 GiB of memory; the largest has 24.0"
    assert queue.claim("large", gib=80, **COMPUTE).params.kind == "generate"


@pytest.mark.parametrize("at_once", [False, True])
def test_a_drained_gpu_takes_no_job_even_under_a_new_worker(queue, at_once):
    experiment = with_shards(queue, "ada", 3)
    running = queue.claim("first", gpu="GPU-1", **COMPUTE)
    queue.do(pool.drain, "first", at_once=at_once)
    assert queue.succeed(running) != at_once
    queue.do(pool.leave, "first")
    assert queue.claim("second", gpu="GPU-1", **COMPUTE) is None
    assert queue.summary(experiment).waits_for == "a drained worker to be resumed"
    queue.do(pool.resume, "second")
    assert queue.claim("second", gpu="GPU-1", **COMPUTE).attempt == 1 + at_once


def test_every_attempt_is_charged_however_it_ends(queue):
    experiment = with_shards(queue, "ada", 1)
    queue.end(queue.claim(**COMPUTE), transitions.lose, "gone")
    queue.end(queue.claim(**COMPUTE), transitions.hand_back)
    queue.claim(**COMPUTE)
    queue.steer(experiments.cancel, experiment)
    with queue.database.read() as session:
        held = sum(
            (one.finished_at - one.started_at).total_seconds() for one in session.scalars(select(Attempt))
        )
        assert session.scalar(select(func.sum(Usage.seconds))) == pytest.approx(held)


def forecast(queue):
    with queue.database.read() as session:
        made = Forecast(session)
    return made.positions, {key: made.eta_seconds(backlog) for key, backlog in made.backlogs.items()}


def test_the_forecast_agrees_with_the_run_that_follows(queue):
    """One worker on a simulated clock, on which a shard takes 100 s and all else nothing."""
    first = with_shards(queue, "cy", 1)
    assert forecast(queue) == ({first: 1}, {first: None})
    finish_after(queue, queue.drain(of_kind("generate")), 100)
    queue.drain()
    long, short = with_shards(queue, "ada", 12), with_shards(queue, "bob", 3)
    later = with_shards(queue, "bob", 2, model="later")
    queue.do(pool.check_in, pool.Member("w", ["compute"], 60, pool.Device("card", 1)), None)
    positions, etas = forecast(queue)
    assert positions[short] < positions[later]

    clock, ended = 0, {}
    while claim := queue.claim("light", skills=["light"]) or queue.claim(**COMPUTE):
        finish_after(queue, claim, seconds := 100 if claim.params.kind == "generate" else 0)
        clock += seconds
        ended |= {key: clock for key in etas.keys() - ended.keys() if queue.summary(key).is_over}
    assert etas == {long: 1700, short: 600, later: 1000}
    assert ended == pytest.approx(etas, abs=200)
