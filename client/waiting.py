"""Following an experiment to its end."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator

from accgap.client.errors import ExperimentFailedError, OutOfBudgetError
from accgap.client.wording import outlook, printable
from accgap.shared.errors import UnavailableError
from accgap.shared.views import ExperimentView

LONG_POLL_SECONDS = 1.0  # within the time that a stopping service gives its open requests
OUTAGE_SECONDS = 300


def polls(read: Callable[[float], ExperimentView], timeout: float | None) -> Iterator[ExperimentView]:
    """Until it is over, or out of budget. `read` takes seconds to wait. A restart is outlasted."""
    answered_at = time.monotonic()
    for wait in _waits(timeout):
        try:
            experiment = read(wait)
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


def _waits(timeout: float | None) -> Iterator[float]:
    """None at first. What the service does not wait itself, as when it is down, is slept here."""
    deadline, wait = time.monotonic() + (math.inf if timeout is None else timeout), 0.0
    while True:
        due = time.monotonic() + wait
        yield wait
        time.sleep(max(due - time.monotonic(), 0))
        if (wait := min(LONG_POLL_SECONDS, deadline - time.monotonic())) <= 0:
            raise TimeoutError(f"not finished after {timeout:g} s; it goes on in the service")
