"""A lab whose runners wait at gates (tests/chaos/gate), so that a test can strike a job at a known moment."""

import os
import secrets
import select
import shutil
import socket
import subprocess
import time
from collections import Counter, deque
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from redis import Redis

from accgap.db.database import Database
from accgap.db.models import Attempt, Job
from accgap.shared.settings import Settings
from tests.support.deployments import environment, is_gone, lab
from tests.support.servers import wait_for

GATE_FOLDER = Path(__file__).parents[1] / "chaos" / "gate"
LEASE_SECONDS = 6
STUCK_SECONDS = 120


@dataclass
class Gate:
    connection: socket.socket
    moment: str
    runner: psutil.Process
    attempt: tuple[int, int]  # the job's id, and the attempt's number

    def open(self):
        self.connection.close()


class Pool:
    def __init__(self, service, listener, postgres, redis, *, store_can_fill):
        self.service, self.postgres, self.redis = service, postgres, redis
        self.store, self.store_can_fill = service.home / "artifacts", store_can_fill
        self.database = Database(Settings(home=service.home, database_url=service.env["ACCGAP_DATABASE_URL"]))
        self.workers, self.runners, self.damaged = {}, set(), Counter()
        self._listener, self._waiting, self._connections, self._timers = listener, deque(), [], {}
        for lane in ("light", "compute", "compute"):
            self.start_worker(lane)

    def start_worker(self, lane, name=None):
        name = name or f"{lane}-{secrets.token_hex(3)}"
        self.workers[name] = self.service.start("worker", "--lane", lane, "--name", name)

    def job_at(self, gate):
        """None if the runner there is no longer the job's."""
        with self.database.read() as session:
            job = session.get(Job, gate.attempt[0])
        is_held = job and (job.status, job.attempt) == ("running", gate.attempt[1])
        return job if is_held and not is_gone(gate.runner) else None

    def ending(self, gate):
        """The attempt's outcome and log, once it has ended."""
        with self.database.read() as session:
            attempt = session.get(Attempt, gate.attempt)
        return attempt.outcome and f"{attempt.outcome}\n{attempt.log}"

    def gates(self, until):
        """Each gate as it is reached. `until` is asked only when no runner waits."""
        heard_at = time.monotonic()
        while True:
            self._ring_timers()
            if gate := self._waiting.popleft() if self._waiting else self._accept():
                yield gate
                heard_at = time.monotonic()
            elif until():
                return
            assert time.monotonic() - heard_at < STUCK_SECONDS, "the pool is stuck"

    def follow(self, gate, until):
        """Lets this attempt run, and keeps the others waiting. Returns the first true value of `until`."""
        gate.open()

        def step():
            if (other := self._accept()) and other.attempt == gate.attempt:
                other.open()
            elif other:
                self._waiting.append(other)
            return until()

        return wait_for(step)

    def later(self, name, seconds, action):
        self._timers[name] = (time.monotonic() + seconds, action)

    def awaits(self, prefix=""):
        return any(name.startswith(prefix) for name in self._timers)

    def wait_for_listeners(self):
        """Until every worker can be woken through Redis."""
        with Redis.from_url(self.redis.url) as client:
            wait_for(lambda: sum(each["cmd"] == "brpop" for each in client.client_list()) == len(self.workers))

    def close(self):
        self._ring_timers(now=float("inf"))
        for connection in self._connections:
            connection.close()
        self.database.close()

    def _ring_timers(self, now=None):
        for name, (due, action) in list(self._timers.items()):
            if due <= (now or time.monotonic()):
                del self._timers[name]
                action()

    def _accept(self):
        if not select.select([self._listener], [], [], 0.2)[0]:
            return None
        connection, _ = self._listener.accept()
        self._connections = [*(each for each in self._connections if each.fileno() >= 0), connection]
        with connection.makefile() as stream, suppress(psutil.NoSuchProcess, ConnectionError):
            if line := stream.readline():
                moment, pid, job, attempt = line.split()
                self.runners.add(runner := psutil.Process(int(pid)))
                return Gate(connection, moment, runner, (int(job), int(attempt)))
        return None


@contextmanager
def small_disk(folder):
    """Yields whether this user may mount one."""
    folder.mkdir(parents=True)
    command = ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder]
    is_mounted = (
        bool(shutil.which("mount"))
        and subprocess.run(command, capture_output=True, check=False).returncode == 0
    )
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "-l", folder], check=True)


@contextmanager
def gated_pool(home, models, postgres, redis):
    with ExitStack() as stack:
        can_fill = stack.enter_context(small_disk(home / "artifacts"))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        path = os.pathsep.join(filter(None, [str(GATE_FOLDER), os.environ.get("PYTHONPATH")]))
        gating = {"PYTHONPATH": path, "GATE_PORT": listener.getsockname()[1]}
        # Under a limit on file size, some Pythons write half a .pyc file, and later imports fail.
        env = environment(home, models, ACCGAP_LEASE_SECONDS=LEASE_SECONDS, PYTHONDONTWRITEBYTECODE=1, **gating)
        service = stack.enter_context(lab(env, postgres, redis, lanes=()))
        pool = stack.enter_context(closing(Pool(service, listener, postgres, redis, store_can_fill=can_fill)))
        yield pool
    wait_for(lambda: all(map(is_gone, pool.runners)), seconds=10)
