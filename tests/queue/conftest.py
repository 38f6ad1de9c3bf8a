from contextlib import closing

import pytest

from accgap.db.database import Database
from accgap.db.schema import migrate
from accgap.shared.settings import Settings
from tests.support.queue import Queue


@pytest.fixture(params=["sqlite", "postgres"])
def queue(request, tmp_path):
    url = (
        {"database_url": request.getfixturevalue("postgres").new_database()}
        if request.param == "postgres"
        else {}
    )
    with closing(Database(Settings(home=tmp_path, **url))) as database:
        migrate(database)
        yield Queue(database)
