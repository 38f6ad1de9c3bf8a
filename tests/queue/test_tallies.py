import pytest

from accgap.api import tallies
from accgap.db import experiments


@pytest.mark.parametrize(
    ("large", "fresh_seconds", "is_shared"), [(1, 60, True), (1, 0, False), (999, 60, False)]
)
def test_only_a_large_experiments_count_is_shared_and_only_briefly(
    queue, monkeypatch, large, fresh_seconds, is_shared
):
    monkeypatch.setattr(tallies, "LARGE_JOBS", large)
    monkeypatch.setattr(tallies, "FRESH_SECONDS", fresh_seconds)
    experiment, kept = queue.submit("ab"), tallies.Tallies(queue.database)

    def statuses():
        with queue.database.read() as session:
            return {tally.status for tally in kept.of(session, experiment)}

    assert statuses() == {"queued"}
    queue.claim("worker")
    assert ("running" not in statuses()) == is_shared
    for action, status in ((experiments.cancel, "cancelled"), (experiments.retry, "queued")):
        with queue.database.write() as transaction:
            action(transaction, experiments.get(transaction, experiment))
        if status == "cancelled":
            kept.forget()
        assert statuses() == {status}
