"""The ledger of paid answers, on the database."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from sqlalchemy.exc import OperationalError
from tenacity import retry, retry_if_exception_type, wait_fixed

from accgap.db import payments
from accgap.db.database import Database
from accgap.db.transitions import Claim
from accgap.workers.generators.engine import Completion


@dataclass(frozen=True)
class DatabaseLedger:
    database: Database
    claim: Claim
    provider: str
    asked: set[str] = field(default_factory=set)

    def recall(self, keys: Sequence[str]) -> dict[str, Completion]:
        self.asked.update(keys)
        with self.database.read() as session:
            return {
                key: Completion(**answer)
                for key, answer in payments.recall(session, self.provider, keys).items()
            }

    def usd(self) -> float:
        """What this job's answers cost, now or when they were first paid for."""
        with self.database.read() as session:
            return payments.cost_of(session, self.provider, self.asked)

    def reserve(self, key: str, worst_usd: float) -> int | None:
        with self.database.write() as transaction:
            return payments.reserve(transaction, self.claim, self.provider, key, worst_usd)

    # An answer in hand has been paid for, so it waits for the database.
    @retry(retry=retry_if_exception_type(OperationalError), wait=wait_fixed(1))
    def settle(self, reservation: int, usd: float, answer: Completion | None) -> None:
        with self.database.write() as transaction:
            payments.settle(transaction, reservation, usd, asdict(answer) if answer else None)
