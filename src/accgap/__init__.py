"""Cross-generator generalization studies of machine-generated-text detectors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from accgap.client.client import Client
    from accgap.client.errors import ExperimentFailedError, OutOfBudgetError, UnreachableError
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

__version__ = "0.1.0"
__all__ = [
    "AccgapError",
    "Client",
    "ConflictError",
    "ExperimentFailedError",
    "ForbiddenError",
    "InputError",
    "NotFoundError",
    "OutOfBudgetError",
    "TooLargeError",
    "UnauthorizedError",
    "UnavailableError",
    "UnreachableError",
]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `accgap --help` is instant."""
    if name not in __all__:
        raise AttributeError(f"module 'accgap' has no attribute {name!r}")
    return getattr(import_module("accgap.client.client" if name == "Client" else "accgap.client.errors"), name)
