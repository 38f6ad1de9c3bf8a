"""One Celery worker, with its work loop."""

import secrets
import socket
import threading

from accgap.db.pool import Member
from accgap.db.schema import open_database
from accgap.shared.broker import WAKE_TASK, create_celery, queue_of
from accgap.shared.logs import configure_logs
from accgap.shared.plan.jobs import COMPUTE, LIGHT, PROVIDER, VLLM
from accgap.shared.provider_file import load_providers
from accgap.shared.settings import Settings
from accgap.shared.views import Lane
from accgap.workers import devices
from accgap.workers.generators.choice import installed_engines
from accgap.workers.worker import Worker


def run_worker(settings: Settings, lane: Lane, name: str | None) -> None:
    """Until SIGTERM or SIGINT, which hand the running job back."""
    configure_logs(settings)
    name = name or f"{socket.gethostname()}-{lane}-{secrets.token_hex(3)}"
    gpus = devices.visible_gpus() if lane == COMPUTE else []
    member = Member(name, _skills(settings, lane), settings.lease_seconds, gpus[0] if gpus else devices.host())
    worker = Worker(settings, open_database(settings), member)
    celery = create_celery(settings)

    @celery.task(name=WAKE_TASK)  # type: ignore[untyped-decorator]
    def wake() -> None:
        worker.wake()

    consumer = celery.Worker(
        hostname=name,
        queues=[queue_of(name)],
        pool="solo",
        loglevel="WARNING",
        quiet=True,
        without_mingle=True,
        without_gossip=True,
        without_heartbeat=True,
    )
    # Jobs run beside Celery's loop, so that it keeps answering signals and the broker during a long one.
    loop = threading.Thread(target=worker.run, name="work")
    loop.start()
    try:
        consumer.start()
    finally:
        worker.stop()
        loop.join()


def _skills(settings: Settings, lane: Lane) -> list[str]:
    if lane == COMPUTE:
        return [COMPUTE, *([VLLM] if VLLM in installed_engines() else [])]
    providers = load_providers(settings.providers)
    return [LIGHT, *(PROVIDER + name for name, provider in providers.items() if provider.usable())]
