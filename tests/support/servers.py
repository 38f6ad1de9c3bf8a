"""Throwaway Postgres and Redis servers, from the installed binaries."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import redis

HOW_TO_GET = (
    "`apt install postgresql redis-server`, `brew install postgresql redis`, or the same from conda-forge"
)


def wait_for(condition, seconds=120, ignoring=()):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
        except ignoring:
            pass
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _binary(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := shutil.which(name) or (debian and debian[-1]):
        return found
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(
        f"left out the Postgres and Redis variant: no `{name}` is installed. Get it with {HOW_TO_GET}"
    )


class Postgres:
    def __init__(self, folder):
        initdb, port = _binary("initdb"), free_port()
        self._url = f"postgresql://accgap@127.0.0.1:{port}"
        self._command = [_binary("postgres"), "-D", folder, "-p", str(port), "-h", "127.0.0.1", "-k", "", "-F"]
        user = "nobody" if os.geteuid() == 0 else None  # Postgres will not run as root
        if user:
            shutil.chown(folder, user)
        self._options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        command = [initdb, "-D", folder, "-U", "accgap", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(command, check=True, **self._options)

    def start(self):
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL, **self._options)
        wait_for(self.connect, ignoring=psycopg.OperationalError).close()

    def stop(self, *, crash=False):
        self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._process.wait()

    def connect(self):
        return psycopg.connect(f"{self._url}/postgres", autocommit=True)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self._url}/{name}"


@contextmanager
def postgres_server():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder)
        try:
            server.start()
            yield server
        finally:
            server.stop()


class Redis:
    def __init__(self):
        self._binary, self._port = _binary("redis-server"), free_port()
        self.url = f"redis://127.0.0.1:{self._port}"

    def start(self):
        command = [self._binary, "--port", str(self._port), "--bind", "127.0.0.1", "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        with redis.Redis.from_url(self.url) as client:
            wait_for(client.ping, ignoring=redis.ConnectionError)

    def stop(self):
        self._process.kill()
        self._process.wait()
