"""What a script learns from the exit status. Typer gives 2 for a wrong command line, and 130 after Ctrl-C."""

from accgap.client.errors import ExperimentFailedError, OutOfBudgetError
from accgap.shared.errors import (
    AccgapError,
    ConflictError,
    ForbiddenError,
    InputError,
    NotFoundError,
    UnauthorizedError,
    UnavailableError,
)

EXIT_CODES: dict[type, int] = {
    AccgapError: 1,
    InputError: 2,
    ExperimentFailedError: 3,
    OutOfBudgetError: 4,
    UnauthorizedError: 5,
    ForbiddenError: 5,
    NotFoundError: 6,
    ConflictError: 7,
    UnavailableError: 8,
}


def exit_code(error: AccgapError) -> int:
    return next(EXIT_CODES[kind] for kind in type(error).__mro__ if kind in EXIT_CODES)
