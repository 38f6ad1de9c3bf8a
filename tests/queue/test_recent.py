import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace

import pytest

from accgap.api import recent
from tests.support.servers import wait_for


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(recent, "time", clock)
    return clock


def test_pollers_that_come_together_share_one_reading(queue, clock):
    readings, together = count(), threading.Barrier(8)

    def read(_session):
        threading.Event().wait(0.05)
        return next(readings)

    def poll(_number):
        together.wait()
        return shared.get(None)

    shared = recent.Recent(queue.database, read, seconds=4)
    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(poll, range(8))) == {0}
        clock.now = 4
        assert set(threads.map(poll, range(8))) == {1}


def test_an_ageing_reading_is_served_while_it_is_renewed(queue, clock):
    readings = count()
    shared = recent.Recent(queue.database, lambda _session: next(readings), seconds=4)
    assert shared.get(None) == 0
    clock.now = 3.5
    assert shared.get(None) == 0
    wait_for(lambda: shared.get(None) == 1)
    assert shared.get(None, serves=lambda reading: reading > 1) == 2
