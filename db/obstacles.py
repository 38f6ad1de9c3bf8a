"""Why a ready job does not start."""

from functools import cached_property

from sqlalchemy.orm import Session

from accgap.db import pool
from accgap.db.models import User, Worker
from accgap.shared.plan.jobs import COMPUTE, PROVIDER, VLLM, lane_of
from accgap.shared.settings import GIB


class Obstacles:
    def __init__(self, session: Session) -> None:
        self._session = session

    def to(self, skill: str, memory_bytes: int, owner: str) -> str | None:
        """None if the job only has to wait for its turn."""
        if lane_of(skill) == COMPUTE and self._session.get_one(User, owner).max_workers == 0:
            return f"an admin to raise the `max_workers` of {owner} above 0"
        skilled = [(worker, is_drained) for worker, is_drained in self._workers if skill in worker.skills]
        if not skilled:
            return _worker_with(skill)
        largest = max(worker.memory_bytes for worker, _ in skilled)
        if largest < memory_bytes:
            return f"a worker with {memory_bytes / GIB:.1f} GiB of memory; the largest has {largest / GIB:.1f}"
        if all(is_drained for worker, is_drained in skilled if worker.memory_bytes >= memory_bytes):
            return "a drained worker to be resumed"
        return None

    @cached_property
    def _workers(self) -> list[tuple[Worker, bool]]:
        return pool.live_workers(self._session)


def _worker_with(skill: str) -> str:
    if skill.startswith(PROVIDER):
        return f"a worker that has the provider `{skill.removeprefix(PROVIDER)}` and its API key"
    return "a worker that has vLLM installed" if skill == VLLM else f"a {skill} worker to start"
