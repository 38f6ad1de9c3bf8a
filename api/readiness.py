"""Whether the service can do its work. Anyone may ask, so the reasons go to the log alone."""

import asyncio
import logging
import secrets
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select

from accgap.api.service import Service
from accgap.db import schema
from accgap.shared.broker import create_celery
from accgap.shared.errors import UnavailableError

FRESH_SECONDS = 2
PATIENCE_SECONDS = 3
OPTIONAL = {"broker"}  # idle workers also look for jobs unasked

logger = logging.getLogger(__name__)


class ReadinessView(BaseModel):
    ready: bool
    checks: dict[str, Literal["ok", "failed"]]


class Readiness:
    """Callers share each check, so neither many of them nor a server that hangs can use up the threads."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._latest: dict[str, tuple[float, asyncio.Task[bool]]] = {}

    async def view(self) -> ReadinessView:
        tasks = {name: self._task(name) for name in CHECKS}
        await asyncio.wait(tasks.values(), timeout=PATIENCE_SECONDS)
        failed = {name for name, task in tasks.items() if not (task.done() and task.result())}
        return ReadinessView(
            ready=failed <= OPTIONAL, checks={name: "failed" if name in failed else "ok" for name in CHECKS}
        )

    def _task(self, name: str) -> asyncio.Task[bool]:
        started, task = self._latest.get(name, (0, None))
        if task is None or (task.done() and time.monotonic() - started > FRESH_SECONDS):
            task = asyncio.create_task(asyncio.to_thread(self._passes, name))
            self._latest[name] = time.monotonic(), task
        return task

    def _passes(self, name: str) -> bool:
        try:
            CHECKS[name](self._service)
        except Exception as error:
            logger.warning("the %s check failed: %s", name, error, extra={"check": name})
            return False
        return True


def _database(service: Service) -> None:
    with service.database.read() as session:
        session.execute(select(1))


def _schema(service: Service) -> None:
    with service.database.read() as session:
        is_current = schema.is_current(session)
    if not is_current:
        raise UnavailableError("the schema is not this version's; run `accgap migrate`, or upgrade this API")


def _artifacts(service: Service) -> None:
    """Only a write shows a full disk or read-only keys."""
    path = f"readiness/{secrets.token_hex(8)}"
    with tempfile.TemporaryDirectory(dir=service.settings.folder("scratch")) as folder:
        Path(folder, "probe").write_text(path)
        service.store.put(Path(folder), path)
    service.store.remove(path)


def _broker(service: Service) -> None:
    with create_celery(service.settings) as celery, celery.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)


CHECKS: dict[str, Callable[[Service], None]] = {
    "database": _database,
    "schema": _schema,
    "artifacts": _artifacts,
    "broker": _broker,
}
