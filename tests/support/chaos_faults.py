"""The faults. Each strikes while a runner waits at a gate, and returns whether it was seen to land."""

import os
import resource
import secrets
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
from redis import Redis
from sqlalchemy import func, select, text

from accgap.db.models import Edge, Experiment, Job
from tests.support.deployments import is_gone
from tests.support.servers import wait_for

LOADED_FROM_DISK = ("finetune", "train", "average")
BLOCKED_INSERT = text(
    "SELECT count(*) FROM pg_locks WHERE relation = 'experiment_jobs'::regclass AND NOT granted"
)


def kill_runner(pool, gate, job, rng):
    gate.runner.kill()
    return "its runner was killed" in wait_for(lambda: pool.ending(gate))


def kill_worker(pool, gate, job, rng):
    """Its successor has the same name, as under a supervisor, or another, so that the lease must run out."""
    worker = pool.workers.pop(job.worker)
    worker.kill()
    worker.wait()
    wait_for(lambda: is_gone(gate.runner), seconds=30)
    pool.start_worker(job.worker.partition("-")[0], rng.choice([job.worker, job.worker, None]))
    return f"lost: its worker {job.worker}" in wait_for(lambda: pool.ending(gate))


def freeze_worker(pool, gate, job, rng):
    """Its runner finishes only after the lease, and the worker wakes later still with a result in hand."""
    worker = pool.workers[job.worker]
    worker.send_signal(signal.SIGSTOP)
    try:
        return "stopped answering" in wait_for(lambda: pool.ending(gate))
    finally:
        pool.later(f"thaw {job.worker}", rng.uniform(1, 6), lambda: worker.send_signal(signal.SIGCONT))


def flush_redis(pool, gate, job, rng):
    if pool.awaits("redis"):
        return False
    with Redis.from_url(pool.redis.url) as client:
        return client.flushall()


def stop_redis(pool, gate, job, rng, seconds=5):
    """The study goes on meanwhile, and so do other faults."""
    if pool.awaits("redis"):
        return False
    pool.redis.stop()
    pool.later("redis", seconds, pool.redis.start)
    return True


def stop_redis_for_a_minute(pool, gate, job, rng):
    return stop_redis(pool, gate, job, rng, seconds=60)


def restart_postgres(pool, gate, job, rng):
    """The job runs on, and may finish while the database is down."""
    pool.postgres.stop(crash=rng.random() < 0.5)
    try:
        back_at = time.monotonic() + rng.uniform(1, 3)
        return pool.follow(gate, until=lambda: time.monotonic() > back_at)
    finally:
        pool.postgres.start()


def kill_api_during_submit(pool, gate, job, rng):
    """A table lock holds the submit's transaction between its first rows and its last."""
    service, name = pool.service, secrets.token_hex(8)
    with pool.database.read() as session:
        oldest = select(Experiment.spec).filter_by(kind="study").order_by(Experiment.id).limit(1)
        request = {"json": session.scalar(oldest) | {"name": name}, "headers": {"Idempotency-Key": name}}
    with ThreadPoolExecutor(1) as thread, pool.database.read() as session:
        session.execute(text("LOCK TABLE experiment_jobs IN EXCLUSIVE MODE"))
        answer = thread.submit(service.http.post, "/experiments", **request)
        wait_for(lambda: answer.done() or session.scalar(BLOCKED_INSERT))
        service.api.kill()
        assert isinstance(answer.exception(), httpx.TransportError), answer.result().text
    service.api.wait()
    service.start_api()
    assert _experiments_named(pool, name) == 0
    assert [service.http.post("/experiments", **request).status_code for _ in range(2)] == [202, 202]
    assert _experiments_named(pool, name) == 1
    return True


def fill_the_store(pool, gate, job, rng):
    ballast = pool.store / "ballast"
    try:
        with ballast.open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(2**20))
        return "is full (No space left on device)" in pool.follow(gate, until=lambda: pool.ending(gate))
    finally:
        ballast.unlink()


def limit_file_size(pool, gate, job, rng):
    """As a quota does. It hits the handler's own writes and the runner's log."""
    limits = gate.runner.rlimit(resource.RLIMIT_FSIZE)
    gate.runner.rlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    ending = pool.follow(gate, until=lambda: pool.ending(gate))
    assert not ending.startswith("succeeded")
    return "is full (File too large)" in ending


def corrupt_input(pool, gate, job, rng):
    def flip_a_bit(file, content):
        damaged = bytearray(content)
        damaged[rng.randrange(len(content))] ^= 1
        file.write_bytes(damaged)

    return _damage_input(pool, gate, job, rng, flip_a_bit)


def remove_input(pool, gate, job, rng):
    return _damage_input(pool, gate, job, rng, lambda _file, _content: None)


def crash(gate):
    gate.runner.rlimit(resource.RLIMIT_CORE, (0, 0))
    os.kill(gate.runner.pid, signal.SIGSEGV)
    wait_for(lambda: is_gone(gate.runner))


def _damage_input(pool, gate, job, rng, replace):
    if not (inputs := _inputs_to_damage(pool, job)):
        return False
    victim = rng.choice(inputs)
    path = victim.output["artifact"]["path"]
    contents = {file: file.read_bytes() for file in sorted((pool.store / path).iterdir())}
    for file, content in contents.items():
        file.unlink()  # a loaded model may have the old file mapped
        replace(file, content)
    pool.damaged[victim.key] += 1
    if f"{path} was missing or damaged" in pool.follow(gate, until=lambda: pool.ending(gate)):
        return True
    for file, content in contents.items():  # the job had no need to read it
        file.write_bytes(content)
    return False


def _inputs_to_damage(pool, job):
    """Not weights that another job may have checked and be about to load, which no checksum can guard."""
    others = select(Job.id).where(Job.status == "running", Job.id != job.id)
    in_use = Job.kind.in_(LOADED_FROM_DISK) & Job.id.in_(select(Edge.input_id).where(Edge.job_id.in_(others)))
    inputs = select(Job).join(Edge, Edge.input_id == Job.id).where(Edge.job_id == job.id, ~in_use)
    with pool.database.read() as session:
        return session.scalars(inputs.where(Job.status == "succeeded").order_by(Job.key)).all()


def _experiments_named(pool, name):
    with pool.database.read() as session:
        return session.scalar(select(func.count(Experiment.id)).filter_by(name=name))
