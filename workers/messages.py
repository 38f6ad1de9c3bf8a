"""What a runner tells its worker about the job it was sent."""

from dataclasses import dataclass

from accgap.shared.artifacts.disk import disk_full
from accgap.shared.artifacts.outputs import Output
from accgap.shared.artifacts.store import Artifact


@dataclass(frozen=True)
class Succeeded:
    output: Output


@dataclass(frozen=True)
class Failed:
    error: str
    retryable: bool


def failure(error: Exception) -> Failed:
    """For an error that no code expected."""
    return Failed(str(disk_full(error) or f"{type(error).__name__}: {error}"), retryable=True)


@dataclass(frozen=True)
class Lost:
    """The runner died or hung."""

    error: str


@dataclass(frozen=True)
class InputLost:
    artifact: Artifact


@dataclass(frozen=True)
class OutOfBudget:
    pass


@dataclass(frozen=True)
class Interrupted:
    """The worker is stopping, or the job is no longer its own."""


@dataclass(frozen=True)
class NeedsFreshRunner:
    pass


Ending = Succeeded | Failed | Lost | InputLost | OutOfBudget | Interrupted
Message = float | NeedsFreshRunner | Ending  # a float is the share done
