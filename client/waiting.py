"""Following an experiment to its end."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator

from accgap.client.errors import ExperimentFailedError, OutOfBudgetError
from accgap.client.wording import outlook, printable
from accgap.shared.errors import UnavailableError
from accgap.shared.views import ExperimentView

FIRST_POLL_SECONDS = 0.05
POLL_SECONDS = 1.0
OUTAGE_SECONDS = 300


def polls(read: Callable[[], ExperimentView], timeout: float | None) -> Iterator[ExperimentView]:
    """Until it is over, or out of budget. A restart of the service is outlasted."""
    answered_at = time.monotonic()
    for _ in _pauses(timeout):
        try:
            experiment = read()
        except UnavailableError:
            if time.monotonic() - answered_at > OUTAGE_SECONDS:
                raise
            continue
        answered_at = time.monotonic()
        yield experiment
        if experiment.is_over or experiment.out_of_budget:
            return


def with_bar(states: Iterable[ExperimentView]) -> Iterator[ExperimentView]:
    """A line of text that redraws itself, which a notebook shows without widgets."""
    from tqdm import tqdm

    # A notebook paints standard error red.
    file = sys.stdout if "ipykernel" in sys.modules else sys.stderr
    with tqdm(total=1, file=file, bar_format="{percentage:3.0f}% |{bar:24}| {desc}") as bar:
        for experiment in states:
            jobs = f"{experiment.progress.done}/{experiment.progress.total} jobs"
            shown = (round(experiment.progress.fraction, 2), printable(f"{jobs}, {outlook(experiment)}"))
            if shown != (bar.n, bar.desc):
                bar.n = shown[0]
                bar.set_description_str(shown[1])
            yield experiment


def require_success(experiment: ExperimentView) -> ExperimentView:
    if experiment.status == "succeeded":
        return experiment
    raise ExperimentFailedError(experiment) if experiment.is_over else OutOfBudgetError(experiment)


def _pauses(timeout: float | None) -> Iterator[None]:
    """Yields at once, and then after ever longer sleeps."""
    began, pause = time.monotonic(), FIRST_POLL_SECONDS
    while True:
        yield
        if timeout is not None and time.monotonic() - began >= timeout:
            raise TimeoutError(f"not finished after {timeout:g} s; it goes on in the service")
        time.sleep(pause)
        pause = min(POLL_SECONDS, pause * 1.2)
