"""The API and the queue with many jobs stored, on real Postgres and Redis: python -m benchmarks.pool"""

import random
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import yaml
from sqlalchemy import func, select, text, update

from accgap import examples
from accgap.db import experiments, pool, transitions
from accgap.db.database import Database
from accgap.db.models import Job
from accgap.db.stored import pinned
from accgap.shared.datasets.presets import PRESETS
from accgap.shared.settings import Settings
from accgap.shared.spec.experiment import Spec
from benchmarks.polling import poll
from tests.support.deployments import Deployment, as_jsonl, environment, human_rows, lab, tiny_spec
from tests.support.plans import pinned_spec, plan_of
from tests.support.queue import output_of
from tests.support.servers import Redis, postgres_server
from tests.support.tiny_models import save_tiny_encoder, save_tiny_generator

SIZES = [(10_000, 5), (100_000, 50)]  # jobs stored, and clients
OPEN_EXPERIMENTS = 5
GPUS = 8
JOB_SECONDS = 3
SEEDS = count(1)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        models = Path(folder, "models")
        paper = paper_spec(models)
        for jobs, clients in SIZES:
            with service(Path(folder, str(jobs)), models) as (deployment, database):
                print(f"{store_finished_jobs(database, jobs):,} jobs stored, {clients} clients")
                report("ready to running", waits_on_an_idle_pool(deployment, models))
                measure_a_busy_pool(deployment, database, paper, clients)


def measure_a_busy_pool(
    deployment: Deployment, database: Database, paper: dict[str, Any], clients: int
) -> None:
    for worker in deployment.workers:
        worker.terminate()
        worker.wait()
    deployment.http.post("/experiments/plan", json=paper).raise_for_status()  # pins the models
    answers = [
        deployment.http.post("/experiments", json=paper | {"seed": next(SEEDS)})
        for _ in range(OPEN_EXPERIMENTS)
    ]
    views = [answer.raise_for_status().json() for answer in answers]
    report(f"submitting {views[0]['progress']['total']:,} jobs", [a.elapsed.total_seconds() for a in answers])
    paths = [f"/experiments/{random.choice(views)['id']}" for _ in range(clients)]
    with busy_workers(database) as claims:
        report("status", poll(deployment.http, paths))
        report("status after a 1 s wait", poll(deployment.http, paths, wait=1))
    report("claim", claims)


def report(name: str, seconds: list[float]) -> None:
    cuts = statistics.quantiles(seconds, n=20, method="inclusive")
    print(f"  {name:24} median {cuts[9] * 1000:7.1f} ms   p95 {cuts[18] * 1000:7.1f} ms   n = {len(seconds)}")


def paper_spec(models: Path) -> dict[str, Any]:
    """With three seeds, and a tiny model in each one's place."""
    spec: dict[str, Any] = yaml.safe_load(
        Path(examples.__file__).with_name("paper-regenerated.yaml").read_text()
    )
    for seed, (name, generator) in enumerate(spec["generators"].items()):
        if "provider" not in generator:
            generator["model"] = str(save_tiny_generator(models / name, "gpt2", seed))
    return spec | {"detector": {"model": str(save_tiny_encoder(models / "encoder")), "seeds": [0, 1, 2]}}


@contextmanager
def service(home: Path, models: Path) -> Iterator[tuple[Deployment, Database]]:
    with ExitStack() as stack:
        redis = Redis()
        redis.start()
        stack.callback(redis.stop)
        env = environment(home, models, HF_HUB_OFFLINE=1)
        deployment = stack.enter_context(lab(env, stack.enter_context(postgres_server()), redis))
        settings = Settings(home=home, database_url=deployment.env["ACCGAP_DATABASE_URL"])
        database = stack.enter_context(closing(Database(settings)))
        for preset in PRESETS.values():
            files = {"name": preset.name, "revision": preset.revision, "files": ["shard.parquet"]}
            pinned(database, ["dataset", preset.model_dump(exclude_defaults=True)], files.copy)
        yield deployment, database


def store_finished_jobs(database: Database, wanted: int) -> int:
    stored = 0
    while stored < wanted:
        values = pinned_spec([f"g{number}" for number in range(30)], samples=5000, seed=next(SEEDS))
        with database.write() as transaction:
            experiments.submit(transaction, experiments.Submission("ada", Spec(**values), plan_of(values), 0))
            finished = {"status": "succeeded", "progress": 1, "is_ready": True}
            transaction.execute(update(Job).where(Job.status == "queued").values(finished))
            stored = transaction.execute(select(func.count(Job.id))).scalar_one()
    with database.write() as transaction:
        transaction.execute(text("ANALYZE"))  # as autovacuum would have by now
    return stored


def waits_on_an_idle_pool(deployment: Deployment, models: Path) -> list[float]:
    """In these studies each stage waits for one job, in the other lane, so each start needs a wake-up."""
    spec = tiny_spec(models, deployment.upload(as_jsonl(human_rows(150))), ["gpt1"])
    waits = []
    for _ in range(10):
        view = deployment.finish(deployment.submit(spec | {"seed": next(SEEDS)}))
        ready_at = view["created_at"]
        for job in deployment.jobs(view["id"])[:4]:
            waits.append(
                (datetime.fromisoformat(job["started_at"]) - datetime.fromisoformat(ready_at)).total_seconds()
            )
            ready_at = job["finished_at"]
    return waits


@contextmanager
def busy_workers(database: Database) -> Iterator[list[float]]:
    """They claim, renew and finish jobs as workers do, and sleep where a GPU would work."""
    stopping, claim_seconds = threading.Event(), []

    def work(number: int) -> None:
        skills = ["compute"] if number < GPUS else ["light", "provider:openai"]
        member = pool.Member(f"w{number}", skills, 60, pool.Device("none", 2**37))
        while not stopping.wait(random.uniform(0, 0.5)):
            started = time.perf_counter()
            with database.write() as transaction:
                claim = pool.claim(transaction, member, None)
            claim_seconds.append(time.perf_counter() - started)
            for second in range(1, JOB_SECONDS + 1) if claim else ():
                time.sleep(1)
                with database.write() as transaction:
                    pool.check_in(transaction, member, None)
                    job = transitions.held(transaction, claim)
                    transitions.renew(transaction, job, second / JOB_SECONDS, 60)
                    if second == JOB_SECONDS:
                        transitions.succeed(transaction, job, output_of(claim, seconds=JOB_SECONDS))

    with ThreadPoolExecutor(GPUS + 1) as threads:
        workers = [threads.submit(work, number) for number in range(GPUS + 1)]
        try:
            time.sleep(2 * JOB_SECONDS)
            yield claim_seconds
        finally:
            stopping.set()
        for worker in workers:
            worker.result()


if __name__ == "__main__":
    main()
