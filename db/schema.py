"""Making and checking the schema, through the migrations alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from accgap.db.database import Database
from accgap.shared.errors import UnavailableError
from accgap.shared.settings import Settings


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "accgap.db:migrations")
    return config


def migrate(database: Database) -> None:
    with _explain_connection_errors(), database.write() as transaction:
        stored = MigrationContext.configure(transaction.connection()).get_current_revision()
        if stored and stored not in (script.revision for script in _scripts().walk_revisions()):
            raise UnavailableError(
                f"the database was made by a version of accgap that this one cannot read (schema {stored}); "
                "install that version or a newer one, or use a new ACCGAP_HOME or database"
            )
        command.upgrade(alembic_config(transaction.connection()), "head")


def is_current(session: Session) -> bool:
    return MigrationContext.configure(session.connection()).get_current_revision() == _newest_revision()


def open_database(settings: Settings) -> Database:
    """The embedded database migrates by itself. A lab's is shared, so there the operator says when."""
    database = Database(settings)
    with _explain_connection_errors(), database.read() as session:
        if is_current(session):
            return database
        is_embedded = session.get_bind().dialect.name == "sqlite"
    if not is_embedded:
        database.close()
        raise UnavailableError("the database's schema is not this version's; run `accgap migrate`")
    migrate(database)
    return database


@cache
def _newest_revision() -> str | None:
    return _scripts().get_current_head()


def _scripts() -> ScriptDirectory:
    return ScriptDirectory.from_config(alembic_config())


@contextmanager
def _explain_connection_errors() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        raise UnavailableError(
            f"the database cannot be used; check ACCGAP_DATABASE_URL: {error.orig}"
        ) from None
