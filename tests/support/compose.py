"""The compose file as Compose reads it, and its services as local processes."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.servers import free_port, wait_for

CHECKOUT = Path(__file__).parents[2]
PASSWORDS = {"POSTGRES_PASSWORD": "first-secret", "REDIS_PASSWORD": "second-secret"}
PATH = os.pathsep.join(
    map(str, [Path(sys.executable).parent, *Path("/usr/lib/postgresql").glob("*/bin"), os.environ["PATH"]])
)


def compose_config(folder, **variables):
    """In a folder of its own, away from the checkout's .env."""
    assert shutil.which("docker-compose"), "put docker-compose on PATH; conda-forge has it"
    shutil.copy(CHECKOUT / "docker-compose.yml", folder)
    command = ["docker-compose", "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **variables}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def services_of(folder, **variables):
    done = compose_config(folder, **variables)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


class LocalCompose:
    """Hosts become loopback ports, and volumes temporary folders. All else is the file's."""

    def __init__(self, services, folder, stack):
        self.services, self.folder, self._stack = services, folder, stack
        self.ports = {name: str(free_port()) for name in ("postgres", "redis", "api")}
        self.processes = {}
        self._addresses = {
            "postgres:5432": f"127.0.0.1:{self.ports['postgres']}",
            "redis:6379": f"127.0.0.1:{self.ports['redis']}",
            "0.0.0.0": "127.0.0.1",
            "8000": self.ports["api"],
        }

    def up(self, name):
        service = self.services[name]
        if name in self.processes:
            return
        for needed, dependency in service.get("depends_on", {}).items():
            self.up(needed)
            if dependency["condition"] == "service_healthy":
                wait_for(lambda needed=needed: self.is_healthy(needed))
            else:
                assert self.processes[needed].wait() == 0, self.log(needed)
        (self.folder / name).mkdir()
        with (self.folder / f"{name}.log").open("w") as log:
            options = self._options(name) | (self._prepare_postgres() if name == "postgres" else {})
            command = self._local(name, service["command"])
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log, **options)
        self._stack.callback(self.stop, name)

    def stop(self, name):
        self.processes[name].terminate()
        return self.processes[name].wait()

    def exec(self, name, *command):
        return subprocess.run(self._local(name, command), capture_output=True, text=True, **self._options(name))

    def is_healthy(self, name):
        return self.exec(name, *self.services[name]["healthcheck"]["test"][1:]).returncode == 0

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def volume(self, source):
        return self.folder / "volumes" / Path(source).name

    def environment(self, name):
        given = self.services[name]["environment"]
        own = {key: self._translate(name, value) for key, value in given.items() if value is not None}
        return own | {
            "PATH": PATH,
            "HOME": str(self.folder / name),
            "OMP_NUM_THREADS": "1",
            "HF_HUB_OFFLINE": "1",
        }

    def _options(self, name):
        in_place_of_the_socket = {"PGHOST": "127.0.0.1", "PGPORT": self.ports["postgres"]}
        extra = (
            in_place_of_the_socket | {"PGPASSWORD": PASSWORDS["POSTGRES_PASSWORD"]}
            if name == "postgres"
            else {}
        )
        return {"env": self.environment(name) | extra, "cwd": self.folder / name}

    def _local(self, name, command):
        program, *arguments = (self._translate(name, word) for word in command)
        ports = {
            "redis-server": ["--port", self.ports["redis"], "--bind", "127.0.0.1"],
            "redis-cli": ["-p", self.ports["redis"]],
            "postgres": ["-D", ".", "-h", "127.0.0.1", "-k", "", "-F"],
        }
        return [program, *ports.get(program, []), *arguments]

    def _translate(self, name, text):
        for volume in self.services[name].get("volumes", []):
            if Path(text).is_relative_to(volume["target"]):
                return str(self.volume(volume["source"]) / Path(text).relative_to(volume["target"]))
        return re.sub("|".join(map(re.escape, self._addresses)), lambda found: self._addresses[found[0]], text)

    def _prepare_postgres(self):
        """What the image's entry point does on first use."""
        given = self.environment("postgres")
        folder = self._stack.enter_context(tempfile.TemporaryDirectory())
        user = "nobody" if os.geteuid() == 0 else None  # Postgres will not run as root
        data, password = Path(folder, "data"), Path(folder, "password")
        password.write_text(given["POSTGRES_PASSWORD"])
        for path in (folder, password) if user else ():
            shutil.chown(path, user)
        options = {"user": user, "env": given, "check": True, "capture_output": True, "cwd": folder}
        initdb = ["initdb", "-N", "-E", "UTF8", "-A", "scram-sha-256", "--pwfile", password]
        subprocess.run([*initdb, "-U", given["POSTGRES_USER"], data], **options)
        create = f"CREATE DATABASE {given['POSTGRES_DB']}".encode()
        subprocess.run(["postgres", "--single", "-F", "-D", data, "postgres"], input=create, **options)
        return {"user": user, "cwd": data}


@contextmanager
def local_compose(folder, profile):
    with ExitStack() as stack:
        yield LocalCompose(services_of(folder, COMPOSE_PROFILES=profile, **PASSWORDS), folder, stack)
