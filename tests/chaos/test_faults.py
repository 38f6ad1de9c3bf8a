"""Studies come through faults unchanged, on real Postgres, Redis, API and workers.

The short form lands each fault once, and a kill in each kind of job. CHAOS_FAULTS=200 lands that many, drawn
with CHAOS_SEED. The seed fixes what is aimed where; how the workers interleave is up to the machine.
"""

import os
import random
import shutil
from collections import Counter
from typing import get_args

import pytest

from accgap.shared.plan.params import Params
from tests.support import chaos_faults as faults
from tests.support.chaos_pool import gated_pool
from tests.support.chaos_study import Rounds
from tests.support.deployments import is_gone
from tests.support.servers import wait_for
from tests.support.tiny_models import save_tiny_classifier

FAULTS = int(os.environ.get("CHAOS_FAULTS") or 0)
SEED = int(os.environ.get("CHAOS_SEED") or 0)
FAULTS_PER_ROUND = 25

KINDS = [params.model_fields["kind"].default for params in get_args(get_args(Params)[0])]
ANY_MOMENT = ("start", "storing", "first-file-stored")
# Each fault with the moments at which it can strike, and the job that the short form aims it at.
OTHER_FAULTS = {
    faults.freeze_worker: (ANY_MOMENT, "generate"),
    faults.flush_redis: (ANY_MOMENT, "corpus"),
    faults.stop_redis: (ANY_MOMENT, "train"),
    faults.restart_postgres: (ANY_MOMENT, "evaluate"),
    faults.kill_api_during_submit: (ANY_MOMENT, "evaluate"),
    faults.fill_the_store: (["storing"], "corpus"),
    faults.limit_file_size: (["start"], "collect"),
    faults.corrupt_input: (["start"], "collect"),
    faults.remove_input: (["start"], "overlap"),
}
KILLS = (faults.kill_runner, faults.kill_worker)
MAY_READ_NO_INPUT = ("corpus", "detect")  # a detector stays loaded
WORKER_KILLS = ("collect", "train")  # in the short form, since a worker is slow to start


@pytest.fixture(scope="module")
def rounds(tmp_path_factory, model_root, postgres, redis):
    models = shutil.copytree(model_root, tmp_path_factory.mktemp("chaos") / "models")
    save_tiny_classifier(models / "classifier")
    with gated_pool(models.with_name("home"), models, postgres, redis) as pool:
        yield Rounds(pool, models)


def plan_faults(rng, *, store_can_fill):
    """Each is a fault, the kind of job to strike, and the moment."""
    others = {
        fault: aim for fault, aim in OTHER_FAULTS.items() if store_can_fill or fault != faults.fill_the_store
    }
    plan = [(fault, kind, rng.choice(moments)) for fault, (moments, kind) in others.items()]
    if not FAULTS:
        kills = {kind: faults.kill_worker if kind in WORKER_KILLS else faults.kill_runner for kind in KINDS}
        return plan + [(kill, kind, rng.choice(ANY_MOMENT)) for kind, kill in kills.items()]
    plan += [(kill, kind, moment) for kill in KILLS for kind in KINDS for moment in ANY_MOMENT]
    plan.append((faults.stop_redis_for_a_minute, "corpus", "start"))
    while len(plan) < FAULTS:
        fault, kind = rng.choice(list(others)), rng.choice(KINDS)
        if kind not in MAY_READ_NO_INPUT or fault not in (faults.corrupt_input, faults.remove_input):
            plan.append((fault, kind, rng.choice(others[fault][0])))
    rng.shuffle(plan)
    return plan


def strike(rounds, rng, due, landed):
    """A job that has suffered already is spared, so that it keeps tries for what strikes its neighbours."""

    def at_gate(gate, job):
        aimed = next((each for each in due if each[1:] == (job.kind, gate.moment)), None)
        is_fit = job.losses < 2 and job.errors == 0 and not rounds.pool.awaits(f"thaw {job.worker}")
        if aimed and is_fit and not rounds.has_frail_job() and aimed[0](rounds.pool, gate, job, rng):
            due.remove(aimed)
            landed[aimed[0].__name__] += 1
            rounds.gc()  # at the worst of times: strays lie about, and other attempts are half stored

    return at_gate


@pytest.mark.timeout(900 + 30 * FAULTS)
def test_results_come_through_faults_unchanged(rounds):
    rng, pool, landed = random.Random(SEED), rounds.pool, Counter()
    undisturbed = rounds.run()
    assert {kind for kind, _key in undisturbed["files"]} == set(KINDS)
    pool.wait_for_listeners()
    plan, due, fruitless = plan_faults(rng, store_can_fill=pool.store_can_fill), [], 0
    while plan or due:
        room, before = FAULTS_PER_ROUND - len(due), landed.total()
        due, plan = due + plan[:room], plan[room:]
        crashing = bool(FAULTS or not before)
        assert rounds.run(strike(rounds, rng, due, landed), with_crashing_job=crashing) == undisturbed
        fruitless = 0 if landed.total() > before or pool.awaits("redis") else fruitless + 1
        assert fruitless < 6, f"these faults would not land: {due}"
        print(f"{landed.total()} faults have landed: {dict(landed)}")
    assert landed.total() >= FAULTS
    assert not list(pool.gates(until=lambda: not pool.awaits()))
    pool.wait_for_listeners()


def test_cancelling_frees_the_device_within_five_seconds(rounds):
    pool, service = rounds.pool, rounds.service
    experiment = service.submit(rounds.plain)
    for gate in pool.gates(until=lambda: False):
        if (job := pool.job_at(gate)) and job.kind == "generate":
            break
        gate.open()
    assert service.http.post(f"/experiments/{experiment}/cancel").is_success
    wait_for(lambda: is_gone(gate.runner), seconds=5)
    assert pool.ending(gate).startswith("interrupted")
    rounds.clear()
