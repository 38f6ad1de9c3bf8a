"""The queue's promises, on Postgres and on SQLite."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic import command
from sqlalchemy import select, text, update

from accgap.db import experiments, payments, pool, reclaiming, status, transitions
from accgap.db.graph import inputs_are_done
from accgap.db.models import Attempt, Experiment, Job
from accgap.db.schema import alembic_config, migrate
from accgap.shared.errors import ConflictError, UnavailableError
from accgap.shared.spec.experiment import Spec
from tests.support.plans import pinned_spec, plan_of
from tests.support.queue import of_kind, output_of


def test_the_migrations_make_the_models_schema(queue):
    with queue.database.read() as session:
        command.check(alembic_config(session.connection()))
    migrate(queue.database)
    assert queue.statuses() == {}


def test_a_schema_from_an_unknown_version_is_refused(queue):
    with queue.database.write() as transaction:
        transaction.execute(text("UPDATE alembic_version SET version_num = 'other'"))
    with pytest.raises(UnavailableError, match="cannot read"):
        migrate(queue.database)


def test_concurrent_workers_run_each_job_once_and_after_its_inputs(queue):
    experiment = queue.submit("abcd", samples=600)
    started = []

    def work(worker):
        while queue.summary(experiment).status != "succeeded":
            if claim := queue.claim(worker):
                assert claim.inputs.keys() <= set(started)
                started.append(claim.key)
                assert queue.succeed(claim)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, "12345678"))
    assert sorted(started) == sorted(plan_of(pinned_spec("abcd", 600)).jobs)


def test_a_read_is_whole_though_its_experiment_is_deleted_meanwhile(queue):
    experiment = queue.submit()
    before = queue.summary(experiment)
    with queue.database.read() as session:
        row = experiments.get(session, experiment)
        queue.steer(reclaiming.delete_experiment, experiment)
        assert (status.summarise(session, row), list(row.layout)) == (before, ["d"])
    assert queue.statuses() == {}


def test_a_worker_takes_only_what_it_can_run(queue):
    queue.submit()
    assert queue.claim(skills=["compute"]) is None
    assert queue.claim(skills=["light"]).params.kind == "corpus"


def test_an_attempt_that_outlived_its_lease_is_fenced_off(queue):
    queue.submit()
    frozen = queue.claim("frozen", lease=0.01)
    time.sleep(0.02)
    second = queue.claim("second")
    assert (second.job_id, second.attempt) == (frozen.job_id, 2)
    assert second.artifact_path != frozen.artifact_path
    assert not queue.succeed(frozen)
    assert queue.succeed(second)
    assert not queue.succeed(second)


def test_a_renewed_lease_holds(queue):
    queue.submit()
    claim = queue.claim(lease=0.01)
    queue.end(claim, transitions.renew, 0.5, 60)
    time.sleep(0.02)
    assert queue.claim("other") is None
    assert queue.succeed(claim)


def test_losses_and_errors_are_bounded_apart(queue):
    experiment = queue.submit()
    for _ in range(transitions.MAX_LOSSES - 1):
        queue.end(queue.claim(), transitions.lose, "gone")
    for _ in range(20):
        queue.end(queue.claim(), transitions.hand_back)
    for _ in range(transitions.MAX_ERRORS):
        assert queue.summary(experiment).status == "queued"
        queue.end(queue.claim(), transitions.fail, "a bug", retryable=True)
        assert queue.claim() is None
        queue.do(lambda transaction: transaction.execute(update(Job).values(not_before=None)))
    assert queue.summary(experiment).status == "failed"

    queue.steer(experiments.retry, experiment)
    for _ in range(transitions.MAX_LOSSES):
        queue.end(queue.claim(), transitions.lose, "gone")
    assert queue.summary(experiment).status == "failed"


def test_a_failure_blocks_its_dependants_in_every_experiment_until_a_retry(queue):
    small, large = queue.submit("a"), queue.submit("ab")
    queue.end(queue.drain(of_kind("generate")), transitions.fail, "bad", retryable=False)
    assert len(queue.drain()) == 5
    assert queue.statuses() == {"succeeded": 6, "failed": 1, "blocked": 6}
    assert [queue.summary(experiment).status for experiment in (small, large)] == ["failed", "failed"]
    queue.steer(experiments.retry, small)
    assert len(queue.drain()) == 7
    assert queue.summary(large).status == "succeeded"


@pytest.mark.parametrize("way_back", ["lost", "handed back", "unpaused", "made again"])
def test_a_job_that_returns_to_the_queue_behind_a_failed_input_is_blocked(queue, way_back):
    experiment = queue.submit("a")
    queue.succeed(corpus := queue.claim())
    shard = queue.claim()
    if way_back == "made again":
        queue.succeed(shard)
    queue.do(transitions.remake, output_of(corpus).artifact)
    queue.end(queue.claim("other"), transitions.fail, "its upload is gone", retryable=False)
    match way_back:
        case "lost":
            queue.end(shard, transitions.lose, "its input was missing")
        case "handed back":
            queue.end(shard, transitions.hand_back)
        case "unpaused":
            queue.end(shard, transitions.pause)
            queue.do(transitions.unpause, experiment)
        case "made again":
            queue.do(transitions.remake, output_of(shard).artifact)
    assert (queue.summary(experiment).status, queue.statuses()) == ("failed", {"failed": 1, "blocked": 5})
    queue.steer(experiments.retry, experiment)
    assert len(queue.drain()) == 6


def test_cancelling_spares_what_another_experiment_needs(queue):
    small, large = queue.submit("a"), queue.submit("ab")
    shared = queue.claim()
    queue.steer(experiments.cancel, large)
    assert queue.succeed(shared)
    queue.drain()
    assert queue.statuses() == {"succeeded": 6, "cancelled": 7}
    assert [queue.summary(experiment).status for experiment in (small, large)] == ["succeeded", "cancelled"]
    queue.submit("ab")
    assert len(queue.drain()) == 7


@pytest.mark.parametrize(("content", "again"), [("same", 0), ("other", 6)])
def test_texts_that_come_out_differently_void_what_was_made_from_them(queue, content, again):
    experiment = queue.submit()
    shard = next(filter(of_kind("generate"), queue.drain()))
    queue.do(transitions.remake, output_of(shard).artifact)
    queue.succeed(queue.claim(), content)
    queue.do(transitions.remake, output_of(shard).artifact)  # a late report of the same loss
    with queue.database.read() as session:
        assert not session.scalars(select(Job.id).where(Job.is_ready != inputs_are_done())).all()
    assert len(queue.drain()) == again
    assert queue.summary(experiment).status == "succeeded"


def test_a_detectors_scores_are_left_to_the_worker_that_holds_it(queue):
    queue.submit("a")
    training = queue.drain(of_kind("train"))
    queue.succeed(training)
    assert queue.claim("other") is None
    queue.do(pool.leave, "w")
    assert queue.claim("other").params.detector == training.key


def test_the_oldest_experiment_with_room_pays(queue):
    generators = {"paid": {"provider": "p", "model": "m", "instruction": "{prompt}", "sampling": {}}}
    values = pinned_spec(samples=600) | {"generators": generators}
    first, second = (
        queue.do(
            lambda t, usd=usd: (
                experiments.submit(t, experiments.Submission("ada", Spec(**values), plan_of(values), usd)).id
            )
        )
        for usd in (1, 2)
    )
    claim = queue.drain(of_kind("generate"))
    assert queue.claim("other") is None
    reservations = [queue.do(payments.reserve, claim, "p", str(number), 1) for number in range(4)]
    assert reservations[-1] is None
    queue.steer(experiments.cancel, first)
    queue.steer(experiments.cancel, second)
    with pytest.raises(ConflictError):
        queue.do(payments.reserve, claim, "p", "late", 0)
    queue.do(payments.settle, reservations[0], 0.25, {"text": "kept\0"})
    assert [queue.summary(experiment).spent_usd for experiment in (first, second)] == [0.25, 2]
    assert queue.do(payments.recall, "p", ["0", "1"]) == {"0": {"text": "kept\0"}}


@pytest.mark.parametrize("seed", range(4))
def test_any_history_ends_with_one_accepted_result_per_job(queue, seed):
    rng = random.Random(seed)
    submitted, claims = [queue.submit()], []
    for _ in range(120):
        match rng.choice(["claim"] * 5 + ["succeed"] * 5 + ["fail", "lose", "submit", "cancel", "retry"]):
            case "claim":
                claims += filter(None, [queue.claim(rng.choice("xyz"), lease=rng.choice([0, 60, 60]))])
            case "succeed" if claims:
                queue.succeed(rng.choice(claims[-3:]))
            case "fail" if claims:
                queue.end(rng.choice(claims[-3:]), transitions.fail, "bad", retryable=False)
            case "lose" if claims:
                queue.end(rng.choice(claims[-3:]), transitions.lose, "gone")
            case "submit":
                submitted.append(queue.submit(rng.sample("abc", 2)))
            case "cancel" if queue.summary(experiment := rng.choice(submitted)).status != "succeeded":
                queue.steer(experiments.cancel, experiment)
            case "retry":
                queue.steer(experiments.retry, rng.choice(submitted))
        with queue.database.read() as session:
            assert not session.scalars(select(Job.id).where(Job.is_ready != inputs_are_done())).all()
    for claim in claims:
        queue.succeed(claim)
    for worker in "xyz":
        queue.do(pool.leave, worker)
    queue.drain()
    assert all(queue.summary(experiment).is_over for experiment in submitted)

    for experiment in submitted:
        queue.steer(experiments.retry, experiment)
    queue.drain()
    with queue.database.read() as session:
        accepted = session.scalars(select(Attempt.job_id).where(Attempt.outcome == "succeeded"))
        assert sorted(accepted) == sorted(session.scalars(select(Job.id)))
        assert not session.scalars(select(Experiment).where(Experiment.cancelled_at.is_not(None))).all()
