"""Connections, and the one lock under which every write happens."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session

from accgap.shared.errors import InputError
from accgap.shared.settings import Settings

WRITE_LOCK = 0xACC6A9
BUSY_SECONDS = 60
CONNECTIONS = 15  # to Postgres, opened as they are needed


class Transaction(Session):
    """A session that holds the write lock."""

    @cached_property
    def now(self) -> datetime:
        return database_time(self)


def database_time(session: Session) -> datetime:
    """Leases run on one clock, whatever the hosts' say."""
    if session.get_bind().dialect.name == "sqlite":
        return datetime.now(UTC)
    now: datetime = session.execute(select(func.clock_timestamp())).scalar_one()
    return now


class Database:
    def __init__(self, settings: Settings) -> None:
        self._engine = _create_engine(settings)

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Sees the database at one moment, whatever is written meanwhile."""
        with self._engine.connect() as connection:
            _take_snapshot(connection)
            with Session(connection) as session:
                yield session

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Commits at the end. Writes are short, so taking turns costs little and rules out races."""
        with self._engine.begin() as connection:
            _lock(connection)
            with Transaction(connection) as transaction:
                yield transaction
                transaction.flush()

    def close(self) -> None:
        self._engine.dispose()


def _take_snapshot(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN")
    else:
        connection.execution_options(isolation_level="REPEATABLE READ")


def _lock(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        # A process that freezes while it holds the lock must not stop the pool.
        timeout = func.set_config("idle_in_transaction_session_timeout", f"{BUSY_SECONDS // 2}s", True)
        connection.execute(select(timeout, func.pg_advisory_xact_lock(WRITE_LOCK)))


def _create_engine(settings: Settings) -> Engine:
    try:
        url = make_url(settings.database_url)
    except ArgumentError:
        url = None
    if url and url.get_backend_name() in ("postgres", "postgresql"):
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            pool_size=CONNECTIONS,
            max_overflow=0,  # an overflow connection is closed after use, so each burst would connect anew
            connect_args={"connect_timeout": 10},
        )
    if url and url.get_backend_name() == "sqlite":
        settings.folder()
        engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS}, max_overflow=-1)
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    raise InputError("give a URL such as postgresql://USER:PASSWORD@HOST/NAME", field="ACCGAP_DATABASE_URL")


def _configure_sqlite(connection: sqlite3.Connection, _record: Any) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
