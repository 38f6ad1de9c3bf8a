"""The service as real processes, started with the commands that users run."""

import json
import os
import random
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import psutil

from tests.support.servers import free_port, wait_for
from tests.support.tiny_models import WORDS

ACCGAP = str(Path(sys.executable).with_name("accgap"))


def environment(home, models, **extra):
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith(("ACCGAP_", "OPENAI_"))
    }
    own = {"ACCGAP_HOME": home, "ACCGAP_MODEL_ROOTS": models, "OMP_NUM_THREADS": 1, "COLUMNS": 200, **extra}
    return inherited | {name: str(value) for name, value in own.items()}


def human_rows(count, seed=0):
    """Word salad with a habit that the tiny generators lack, so that a detector has something to learn."""
    rng = random.Random(seed)
    return [
        {"id": f"doc-{number}", "text": " ".join(rng.choice(WORDS[:60]) for _ in range(60))}
        for number in range(count)
    ]


def as_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def tiny_spec(models, corpus, generators=("a", "b"), **overrides):
    return {
        "name": "tiny",
        "domains": {"salad": {"corpus": corpus, "samples": 120, "split": [6, 1, 3]}},
        "text": {"prompt_tokens": 5, "length_tokens": 24},
        "generators": {name: {"model": str(models / name)} for name in generators},
        "detector": {"model": str(models / "encoder"), "learning_rate": 3e-3, "epochs": 6},
        **overrides,
    }


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Deployment:
    def __init__(self, env, stack):
        self.env, self._stack = env, stack
        self.home = Path(env["ACCGAP_HOME"])
        self.home.mkdir(exist_ok=True)
        self.log = self.home / "processes.log"
        self.processes = []

    def command(self, *arguments):
        return subprocess.run(
            [ACCGAP, *arguments], env=self.env, capture_output=True, text=True, check=True
        ).stdout

    def start(self, *arguments, **variables):
        env = self.env | {name: str(value) for name, value in variables.items()}
        with self.log.open("ab") as log:
            process = subprocess.Popen([ACCGAP, *arguments], env=env, stdout=log, stderr=log)
        self._stack.callback(process.wait)
        self._stack.callback(process.terminate)
        self.processes.append(process)
        return process

    def listen(self, command):
        port = free_port()
        self.url, self._api_command = f"http://127.0.0.1:{port}", (command, "--port", str(port))
        self.start_api()
        self.http = self.client_for("ada")

    def start_api(self):
        self.api = self.start(*self._api_command)
        with httpx.Client(base_url=self.url) as http:
            wait_for(
                lambda: self.api.poll() is not None or http.get("/healthz").is_success,
                ignoring=httpx.TransportError,
            )
        assert self.api.poll() is None, self.log.read_text()

    def client_for(self, user, role="member"):
        token = self.command("token", "create", user, "--role", role).strip()
        client = httpx.Client(
            base_url=f"{self.url}/v1", headers={"Authorization": f"Bearer {token}"}, timeout=120
        )
        return self._stack.enter_context(client)

    def get(self, path, **query):
        response = self.http.get(path, params=query)
        assert response.is_success, response.text
        return response

    def upload(self, content, name="corpus.jsonl", **fields):
        response = self.http.post("/datasets", files={"files": (name, content.encode())}, data=fields)
        assert response.status_code == 201, response.text
        return {"dataset": response.json()["id"]}

    def submit(self, spec):
        response = self.http.post("/experiments", json=spec)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def view(self, experiment):
        return self.get(f"/experiments/{experiment}").json()

    def jobs(self, experiment, **query):
        return self.get(f"/experiments/{experiment}/jobs", limit=1000, **query).json()["items"]

    def finish(self, experiment, expected="succeeded"):
        wait_for(lambda: self.view(experiment)["status"] not in ("queued", "running"), seconds=240)
        view = self.view(experiment)
        assert view["status"] == expected, view["failures"]
        return view


@contextmanager
def embedded(env):
    with ExitStack() as stack:
        deployment = Deployment(env, stack)
        deployment.listen("serve")
        yield deployment


@contextmanager
def lab(env, postgres, redis, lanes=("compute", "light")):
    with ExitStack() as stack:
        urls = {"ACCGAP_DATABASE_URL": postgres.new_database(), "ACCGAP_BROKER_URL": redis.url}
        deployment = Deployment(env | urls, stack)
        deployment.command("migrate")
        deployment.workers = [
            deployment.start("worker", "--lane", lane, "--name", f"{lane}-{number}")
            for number, lane in enumerate(lanes)
        ]
        deployment.listen("api")
        yield deployment
