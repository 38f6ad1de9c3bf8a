"""Where a provider's paid answers are kept and its spending is held to a budget."""

from collections.abc import Sequence
from typing import Protocol

from accgap.shared.errors import AccgapError
from accgap.workers.generators.engine import Completion


class OutOfBudgetError(AccgapError):
    """It pauses the job."""


class Ledger(Protocol):
    """Called from several threads at once."""

    def recall(self, keys: Sequence[str]) -> dict[str, Completion]:
        """The answers already paid for."""

    def reserve(self, key: str, worst_usd: float) -> int | None:
        """Hold the most that one attempt can cost: a reservation id, or None when the budget has no room."""

    def settle(self, reservation: int, usd: float, answer: Completion | None) -> None:
        """Replace a reservation by what it cost, and keep the answer under its key."""
