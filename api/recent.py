"""A costly reading of the database, shared by all the clients that poll within a moment."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from accgap.db.database import Database

Value = TypeVar("Value")
REFRESH_SHARE = 0.75  # of its life, after which a reading is renewed ahead of need


class Recent(Generic[Value]):
    def __init__(self, database: Database, read: Callable[[Session], Value], seconds: float) -> None:
        self._database, self._read, self._seconds = database, read, seconds
        self._latest: tuple[float, Value] | None = None
        self._reading, self._refreshing = threading.Lock(), threading.Lock()

    @property
    def is_over(self) -> bool:
        return self._latest is not None and self._age() >= self._seconds

    def get(self, session: Session, serves: Callable[[Value], bool] = lambda _value: True) -> Value:
        """A reading under `seconds` old that `serves`, or else a new one."""
        if (latest := self._latest) and not self.is_over and serves(latest[1]):
            if self._age() > REFRESH_SHARE * self._seconds and self._refreshing.acquire(blocking=False):
                threading.Thread(target=self._refresh, name="refresh").start()
            return latest[1]
        with self._reading:
            # Whoever waited here takes the reading that was being made.
            if (latest := self._latest) and not self.is_over and serves(latest[1]):
                return latest[1]
            return self._renew(session)

    def _age(self) -> float:
        return time.monotonic() - self._latest[0] if self._latest else 0

    def _refresh(self) -> None:
        try:
            # The connection comes first: those who wait for the lock may hold all the others.
            with suppress(SQLAlchemyError), self._database.read() as session, self._reading:
                self._renew(session)
        finally:
            self._refreshing.release()

    def _renew(self, session: Session) -> Value:
        self._latest = latest = time.monotonic(), self._read(session)
        return latest[1]
