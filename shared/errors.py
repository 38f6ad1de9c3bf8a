"""Errors that a user can act on. Each message names the cause and the fix."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager


class AccgapError(Exception):
    """The API answers with `status`; a job that raises one fails at once, without a retry."""

    status = 500
    faults: Sequence[tuple[str, str]] = ()
    """Each field at fault, with its message."""

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.message = message
        self.field = field
        if field:
            self.faults = [(field, message)]


class InputError(AccgapError):
    status = 422


class TooLargeError(InputError):
    status = 413


class UnauthorizedError(AccgapError):
    status = 401


class ForbiddenError(AccgapError):
    status = 403


class NotFoundError(AccgapError):
    status = 404


class ConflictError(AccgapError):
    status = 409


class UnavailableError(AccgapError):
    """Something outside is down for now. A job that raises it is tried again."""

    status = 503


@contextmanager
def at_field(field: str) -> Iterator[None]:
    """Places the input errors raised inside at a field of the spec, or below it if they name one."""
    try:
        yield
    except (InputError, NotFoundError) as error:
        raise InputError(error.message, field=f"{field}.{error.field}" if error.field else field) from None
