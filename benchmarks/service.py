"""A study of two generators on an idle service with nothing stored, from the upload to the results."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
from sqlalchemy import select

from accgap.client.client import Client
from accgap.db.database import Database
from accgap.db.models import Job
from accgap.db.transitions import Claim
from accgap.shared.artifacts.outputs import Output
from accgap.shared.artifacts.store import ArtifactStore
from accgap.shared.plan.jobs import COMPUTE, LIGHT, input_keys
from accgap.shared.plan.params import PARAMS
from accgap.shared.settings import load_settings
from accgap.workers.handlers.context import Context
from accgap.workers.handlers.table import handler_for
from accgap.workers.model_slot import ModelSlot
from accgap.workers.preloading import preload
from benchmarks.texts import DOCUMENT_TOKENS, STUDY_TEXT, TRAIN_SHARE, make_texts
from benchmarks.trial import Timing, Trial, ignore, timed

ACCGAP = [sys.executable, "-m", "accgap.cli"]
POLL_SECONDS = 0.25
START_SECONDS = 300
IDLE_SHARE = 0.1  # of a core


def one_worker(trial: Trial) -> Timing:
    return _through_the_api(trial, ["light", "compute"])


def one_small_worker(trial: Trial) -> Timing:
    os.environ["OMP_NUM_THREADS"] = "1"
    return one_worker(trial)


def two_small_workers(trial: Trial) -> Timing:
    os.environ["OMP_NUM_THREADS"] = "1"
    return _through_the_api(trial, ["light", "compute", "compute"])


def in_one_process(trial: Trial) -> Timing:
    """The jobs alone: the upload, the planning and the analysis count as the service's overhead."""
    with running_service(trial, lanes=[]) as http:
        _submit(trial, http)
        for lane in (LIGHT, COMPUTE):
            preload(lane)
        return timed(lambda: _call_handlers() or trial.texts)


def _through_the_api(trial: Trial, lanes: list[str]) -> Timing:
    def study() -> int:
        experiment = client.wait(_submit(trial, http), progress=False)
        http.get(f"/experiments/{experiment.id}/results").raise_for_status()
        return trial.texts

    with running_service(trial, lanes) as http, Client() as client:
        return timed(study)


def _submit(trial: Trial, http: httpx.Client) -> str:
    rows = "".join(
        json.dumps({"text": text}) + "\n" for text in make_texts(trial.texts, tokens=DOCUMENT_TOKENS)
    )
    dataset = http.post("/datasets", files={"files": ("corpus.jsonl", rows.encode())}).raise_for_status().json()
    domain = {
        "corpus": {"dataset": dataset["id"]},
        "samples": trial.texts,
        "split": [TRAIN_SHARE, 0, 1 - TRAIN_SHARE],
    }
    detector, *generators = ({"model": str(trial.folder(number))} for number in range(len(trial.models)))
    spec = {
        "domains": {"words": domain},
        "text": STUDY_TEXT,
        "generators": dict(zip(trial.models[1:], generators, strict=True)),
        "detector": detector,
        "ensembles": [],
    }
    return http.post("/experiments", json=spec).raise_for_status().json()["id"]


def _call_handlers() -> None:
    settings = load_settings()
    database, store, slot = Database(settings), ArtifactStore.from_settings(settings), ModelSlot()
    with database.read() as session:
        jobs = session.execute(select(Job.id, Job.key, Job.params).order_by(Job.id)).all()
    outputs: dict[str, Output] = {}
    for number, key, stored in jobs:
        params = PARAMS.validate_python(stored)
        claim = Claim(number, 1, key, params, {name: outputs[name] for name in input_keys(params)})
        context = Context(claim, settings, database, store, slot, settings.folder(f"job-{number}"), ignore)
        context.output.mkdir()
        summary = handler_for(params.kind)(params, context).summary
        outputs[key] = Output(artifact=context.store_output(), summary=summary, provenance={}, seconds=0)


@contextmanager
def running_service(trial: Trial, lanes: list[str]) -> Iterator[httpx.Client]:
    with ExitStack() as stack:
        for name in [name for name in os.environ if name.startswith("ACCGAP_")]:
            del os.environ[name]  # they may name a lab's real database
        home = stack.enter_context(tempfile.TemporaryDirectory())
        os.environ |= {"ACCGAP_HOME": home, "ACCGAP_MODEL_ROOTS": trial.root}
        subprocess.run([*ACCGAP, "migrate"], check=True)
        token = subprocess.check_output([*ACCGAP, "token", "create", "benchmark"], text=True).strip()
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        for arguments in (["api", "--port", str(port)], *(["worker", "--lane", lane] for lane in lanes)):
            stack.callback(stack.enter_context(subprocess.Popen([*ACCGAP, *arguments])).terminate)
        url = f"http://127.0.0.1:{port}"
        os.environ |= {"ACCGAP_URL": url, "ACCGAP_TOKEN": token}
        access = {"base_url": f"{url}/v1", "headers": {"Authorization": f"Bearer {token}"}}
        http = stack.enter_context(httpx.Client(**access, timeout=None, trust_env=False))
        _wait_until(lambda: len(http.get("/workers").json()["items"]) == len(lanes))
        _wait_until(_is_idle)
        yield http


def _is_idle() -> bool:
    def busy_seconds() -> float:
        return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))

    before = busy_seconds()
    time.sleep(1)
    return busy_seconds() - before < IDLE_SHARE


def _wait_until(is_up: Callable[[], bool]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, psutil.NoSuchProcess):
            if is_up():
                return
        time.sleep(POLL_SECONDS)
    raise TimeoutError("the service did not start")
