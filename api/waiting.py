"""Holding a request until a study or a detection is over."""

import asyncio
import time

from fastapi.concurrency import run_in_threadpool

from accgap.api.service import Service
from accgap.db import status

# Of the work's age. Waiting then adds about a fortieth to its time, and long work costs the database little.
POLL_SHARE = 1 / 20
FASTEST_POLL_SECONDS, SLOWEST_POLL_SECONDS = 0.005, 0.5


async def wait_for_end(service: Service, kind: str, experiment_id: str, seconds: float) -> None:
    """Holds no thread and no connection between looks."""

    def look() -> float | None:
        with service.database.read() as session:
            return status.seconds_under_way(session, kind, experiment_id)

    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if (age := await run_in_threadpool(look)) is None:
            service.tallies.forget_one(experiment_id)  # a count from before the end
            return
        pause = min(max(age * POLL_SHARE, FASTEST_POLL_SECONDS), SLOWEST_POLL_SECONDS)
        await asyncio.sleep(min(pause, deadline - time.monotonic()))
