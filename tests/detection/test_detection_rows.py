"""Detections in the queue, with no worker."""

from contextlib import closing

import pytest
from sqlalchemy import select

from accgap.db import detections, experiments, reclaiming, status, transitions
from accgap.db.database import Database
from accgap.db.graph import belongs_to
from accgap.db.models import Job
from accgap.db.schema import migrate
from accgap.shared.errors import ConflictError, NotFoundError
from accgap.shared.plan.detection import detector_id
from accgap.shared.settings import Settings
from tests.support.queue import Queue


@pytest.fixture(params=["sqlite", "postgres"])
def queue(request, tmp_path):
    url = (
        {}
        if request.param == "sqlite"
        else {"database_url": request.getfixturevalue("postgres").new_database()}
    )
    with closing(Database(Settings(home=tmp_path, **url))) as database:
        migrate(database)
        yield Queue(database)


def first_detector(queue):
    return detector_id(queue.do(lambda t: t.scalar(select(Job.key).filter_by(kind="train").order_by(Job.id))))


def detect(queue, text="some words"):
    return queue.do(detections.submit, "ada", first_detector(queue), [text], 0.01)


def test_a_detection_keeps_all_that_its_detector_was_made_from(queue):
    study = queue.submit(samples=300)
    queue.drain()
    detection = detect(queue)
    queue.steer(reclaiming.delete_experiment, study)
    kept = queue.do(lambda t: sorted(t.scalars(select(Job.kind).where(belongs_to(detection)))))
    assert kept == ["collect", "corpus", "detect", "evaluate", "generate", "generate", "train"]
    assert queue.statuses() == {"succeeded": 6, "queued": 1}


def test_a_detector_that_is_kept_only_as_a_part_of_another_is_not_found(queue):
    study = queue.submit(ensembles=["weight-avg"])
    [average] = (claim for claim in queue.drain() if claim.params.kind == "average")
    queue.do(detections.submit, "ada", detector_id(average.key), ["some words"], 0.01)
    queue.steer(reclaiming.delete_experiment, study)
    with pytest.raises(NotFoundError, match="no detector"):
        detect(queue)


def test_a_few_texts_go_before_their_owners_studies(queue):
    queue.submit("a")
    queue.drain()
    queue.submit("b", priority=100)
    detect(queue)
    assert queue.claim().params.texts == ("some words",)


def test_asking_again_revives_what_failed_or_was_cancelled_and_repeats_nothing_else(queue):
    queue.submit("a")
    queue.drain()
    cancelled = detect(queue)
    queue.do(lambda transaction: experiments.cancel(transaction, detections.get(transaction, cancelled)))
    assert queue.claim() is None
    failed = detect(queue)
    assert 0 <= queue.do(status.seconds_under_way, "detection", failed) < 60
    assert queue.do(status.seconds_under_way, "study", failed) is None
    queue.end(queue.claim(), transitions.fail, "it broke", retryable=False)
    assert queue.do(detections.first_error, failed) == "it broke"
    detect(queue)
    assert len(queue.drain()) == 1
    assert queue.do(status.seconds_under_way, "detection", detect(queue)) is None


def test_an_untrained_detector_is_refused(queue):
    queue.submit("a")
    with pytest.raises(ConflictError, match="not trained yet"):
        detect(queue)
