"""Celery, set up in one place. Its only message is a wake-up, which may be lost or doubled."""

import json
import os
import select
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from celery import Celery
from kombu.transport import virtual

from accgap.shared.digests import digest
from accgap.shared.settings import FOLDER_BROKER, Settings

WAKE_TASK = "accgap.wake"
LOOK_SECONDS = 0.5  # for a message that rang no bell, as on a file system without named pipes


def queue_of(worker: str) -> str:
    """A queue each, since a worker that cannot run a job would swallow a shared message."""
    return f"accgap-{digest(worker)[:16]}"


def create_celery(settings: Settings) -> Celery:
    celery = Celery("accgap", set_as_current=False)
    celery.conf.update(
        broker_url=settings.broker_url,
        # Publishers give up at once, as idle workers also look by themselves; workers reconnect for ever.
        broker_transport_options={"socket_timeout": 5, "socket_connect_timeout": 2, "max_retries": 0},
        broker_connection_max_retries=None,
        task_publish_retry=False,
        task_ignore_result=True,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    if settings.broker_url == FOLDER_BROKER:
        celery.conf.update(
            broker_url="filesystem://localhost",  # Kombu warns of a URL without a host
            broker_transport=f"{__name__}:FolderTransport",
            broker_transport_options={"folder": str(settings.folder("broker"))},
        )
    return celery


class FolderChannel(virtual.Channel):
    """Kombu's filesystem transport lets a worker read half a message.

    Here a message is written and then renamed. A queue is one file, since wake-ups are all alike.
    Its reader sleeps on a named pipe, the bell, as polling would take a hundredth of a core from the jobs.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)  # type: ignore[no-untyped-call]
        self._bells: dict[str, int] = {}

    def close(self) -> None:
        while self._bells:
            os.close(self._bells.popitem()[1])
        super().close()  # type: ignore[no-untyped-call]

    def _file(self, name: str) -> Path:
        return Path(self.connection.client.transport_options["folder"], name)

    def _put(self, queue: str, message: dict[str, Any], **_options: Any) -> None:
        draft = self._file(uuid.uuid4().hex)
        draft.write_text(json.dumps(message))
        draft.replace(self._file(queue))
        with suppress(OSError), os.fdopen(self._open_bell(queue, os.O_WRONLY), "wb", buffering=0) as bell:
            bell.write(b".")

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        self._wait(queue)
        try:
            message = self._file(queue).read_text()
        except FileNotFoundError:
            raise Empty from None
        self._purge(queue)
        return json.loads(message)

    def _wait(self, queue: str) -> None:
        if queue not in self._bells:
            with suppress(OSError):
                os.mkfifo(self._file(f"{queue}.bell"))
            with suppress(OSError):
                self._bells[queue] = self._open_bell(queue, os.O_RDWR)  # with no writer it would ring for ever
        if not self._file(queue).exists():
            for bell in select.select(self._bells.values(), [], [], LOOK_SECONDS)[0]:
                os.read(bell, select.PIPE_BUF)

    def _open_bell(self, queue: str, mode: int) -> int:
        return os.open(self._file(f"{queue}.bell"), mode | os.O_NONBLOCK)

    def _purge(self, queue: str) -> int:
        self._file(queue).unlink(missing_ok=True)
        return 0


class FolderTransport(virtual.Transport):
    Channel = FolderChannel
    polling_interval = 0  # the channel waits
    driver_type = driver_name = "folder"
