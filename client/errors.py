"""The service's refusals as the errors that caused them, and the errors that only a client meets."""

import json

import httpx

from accgap.shared.errors import (
    AccgapError,
    ConflictError,
    ForbiddenError,
    InputError,
    NotFoundError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
)
from accgap.shared.views import ExperimentView, JobView

_KINDS = (InputError, TooLargeError, UnauthorizedError, ForbiddenError, NotFoundError, ConflictError)
_BY_STATUS: dict[int, type[AccgapError]] = {
    400: InputError,
    **{kind.status: kind for kind in _KINDS},
    **dict.fromkeys((502, 503, 504), UnavailableError),  # a proxy gives 502 or 504 while the API restarts
}


class UnreachableError(UnavailableError):
    """The request got no answer, and may or may not have been carried out."""


class ExperimentFailedError(AccgapError):
    """It failed or was cancelled. Its finished jobs are kept."""

    def __init__(self, experiment: ExperimentView) -> None:
        super().__init__("\n".join([self._ending(experiment), *map(describe_failure, experiment.failures)]))
        self.experiment = experiment

    @staticmethod
    def _ending(experiment: ExperimentView) -> str:
        failed = f"has {experiment.progress.failed} failed job(s)"
        ending = "was cancelled" if experiment.status == "cancelled" else failed
        return f"the experiment {ending}; `accgap retry {experiment.id}` queues only what is missing"


class OutOfBudgetError(ExperimentFailedError):
    @staticmethod
    def _ending(experiment: ExperimentView) -> str:
        return (
            f"out of budget (${experiment.spent_usd:.4g} of ${experiment.budget_usd:g} is spent); "
            f"raise it with `accgap set {experiment.id} --budget USD`, or raise `budget.usd` and run it again"
        )


def describe_failure(job: JobView) -> str:
    return f"  {job.kind} {job.label}: {job.error} (see `accgap logs {job.id}`)"


def refusal(response: httpx.Response) -> AccgapError:
    kind = _BY_STATUS.get(response.status_code, AccgapError)
    try:
        problem = json.loads(response.read())
        error = kind(problem["detail"])
        error.faults = [(fault["field"], fault["message"]) for fault in problem["errors"]]
    except (ValueError, KeyError, TypeError):
        # Not the service's own word, so a 404 here must not pass for a missing experiment.
        answer = f"{response.url.netloc.decode()} answered {response.status_code} {response.reason_phrase}"
        error = (AccgapError if kind is NotFoundError else kind)(f"{answer}; is an accgap service up there?")
    return error
