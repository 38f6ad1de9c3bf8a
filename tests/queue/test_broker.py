"""The embedded service's broker, in a folder."""

import os
import threading
from contextlib import ExitStack

import pytest

from accgap.shared import broker
from accgap.shared.settings import Settings

QUEUE = broker.queue_of("ada")


@pytest.fixture
def ends(tmp_path):
    """A queue's reader and its writer, each on a connection of its own."""
    with ExitStack() as stack:
        celery = stack.enter_context(broker.create_celery(Settings(home=tmp_path)))
        connections = [stack.enter_context(celery.connection_for_read()) for _ in range(2)]
        yield [stack.enter_context(each.SimpleQueue(QUEUE, no_ack=True)) for each in connections]


def receive_later(reader, writer):
    sending = threading.Timer(0.1, writer.put, ["wake"])
    sending.start()
    try:
        return reader.get(timeout=60).payload
    finally:
        sending.join()


@pytest.mark.timeout(60)
def test_a_message_rings_for_a_reader_that_would_not_look_again(ends, monkeypatch):
    monkeypatch.setattr(broker, "LOOK_SECONDS", 3600)
    reader, writer = ends
    writer.put("before the reader listened")
    assert reader.get(timeout=60).payload == "before the reader listened"
    assert [receive_later(reader, writer) for _ in range(3)] == ["wake"] * 3


def test_a_message_arrives_where_there_are_no_named_pipes(ends, monkeypatch):
    def refuse(_path):
        raise PermissionError

    monkeypatch.setattr(os, "mkfifo", refuse)
    assert receive_later(*ends) == "wake"


def test_a_writer_never_waits_for_a_reader_that_is_busy(ends):
    reader, writer = ends
    receive_later(reader, writer)
    bell = reader.channel._open_bell(QUEUE, os.O_WRONLY)
    os.write(bell, bytes(2**20))  # as much as fits
    os.close(bell)
    writer.put("last")
    assert reader.get(timeout=60).payload == "last"
