"""The workers, the queue, the users' shares and the disk. Changing them takes an admin's token."""

from accgap.client.transport import Transport, route
from accgap.shared.views import GcView, Page, QueueEntry, QueueView, UsageView, UserView, WorkerView


class Pool:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def workers(self) -> list[WorkerView]:
        return Page[WorkerView](**self._transport.json("GET", "/workers")).items

    def drain(self, worker: str, *, at_once: bool = False) -> WorkerView:
        """Takes it out of use once its job is finished, or `at_once` by handing the job back."""
        return WorkerView(
            **self._transport.json("POST", route("workers", worker, "drain"), {"at_once": at_once})
        )

    def resume(self, worker: str) -> WorkerView:
        return WorkerView(**self._transport.json("POST", route("workers", worker, "resume")))

    def queue(self) -> list[QueueEntry]:
        return QueueView(**self._transport.json("GET", "/queue")).items

    def usage(self, days: int = 30) -> UsageView:
        return UsageView(**self._transport.json("GET", "/usage", {"days": days}))

    def set_user(self, name: str, **changes: float | None) -> UserView:
        """`weight`, and `max_workers`, for which None lifts the cap."""
        return UserView(**self._transport.json("PATCH", route("users", name), json=changes))

    def gc(self, *, dry_run: bool = True) -> GcView:
        """Counts what no experiment needs. Only `dry_run=False` removes it."""
        return GcView(**self._transport.json("POST", "/gc", {"dry_run": dry_run}))
