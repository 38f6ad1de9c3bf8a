"""A client for a command. Where no service is named or running, the command runs the embedded one."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from accgap.cli.terminal import notice
from accgap.client.client import Client
from accgap.client.home import Home
from accgap.shared.settings import load_settings
from accgap.shared.views import ExperimentSummary


@contextmanager
def connect(*, with_workers: bool = False) -> Iterator[Client]:
    """The client comes here for each request, and so takes over from an owner that has left."""
    with ExitStack() as stack, Client(embedded=partial(_find_or_start, stack, with_workers)) as client:
        yield client


def say_how_to_run(experiment: ExperimentSummary) -> None:
    """After a command that queued jobs has let go of the service."""
    settings = load_settings()
    if not (experiment.is_over or settings.url or Home(settings).live_url()):
        notice(f"No service is running: `accgap watch {experiment.id}` or `accgap serve` runs it.")


def _find_or_start(stack: ExitStack, with_workers: bool, home: Home) -> str:
    while True:
        with ExitStack() as owned:
            if owned.enter_context(home.try_to_own()):
                from accgap.cli.embedded import embedded_service

                url = owned.enter_context(embedded_service(home, with_workers=with_workers))
                stack.push(owned.pop_all())
                return url
        if url := home.url():
            return url
        time.sleep(0.05)  # the owner is starting or stopping
