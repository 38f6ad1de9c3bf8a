"""Paid answers and budgets. An answer is stored on arrival, whatever became of the attempt that asked."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from accgap.db import transitions
from accgap.db.database import Transaction
from accgap.db.models import Experiment, ExperimentJob, Payment
from accgap.shared.errors import ConflictError


def recall(session: Session, provider: str, requests: Sequence[str]) -> dict[str, dict[str, Any]]:
    answered = select(Payment.request, Payment.answer).where(
        Payment.provider == provider, Payment.request.in_(requests), Payment.answer.is_not(None)
    )
    # Should a request have been answered twice, its first answer stands.
    return {
        request: answer for request, answer in session.execute(answered.order_by(Payment.id.desc())) if answer
    }


def cost_of(session: Session, provider: str, requests: Collection[str]) -> float:
    """What these answers cost, whoever paid for them."""
    paid = select(func.sum(Payment.usd)).where(
        Payment.provider == provider, Payment.request.in_(requests), Payment.answer.is_not(None)
    )
    return session.scalar(paid) or 0.0


def reserve(
    transaction: Transaction, claim: transitions.Claim, provider: str, request: str, worst_usd: float
) -> int | None:
    """Charges the oldest experiment that needs the job and has room; None if none has."""
    if transitions.held(transaction, claim) is None:
        raise ConflictError("the job was cancelled or given to another worker")
    payer = transaction.scalar(
        select(Experiment)
        .join(ExperimentJob)
        .where(ExperimentJob.job_id == claim.job_id, Experiment.cancelled_at.is_(None))
        .where(Experiment.spent_usd + worst_usd <= Experiment.budget_usd)
        .order_by(Experiment.id)
        .limit(1)
    )
    if payer is None:
        return None
    _charge(payer, worst_usd)
    payment = Payment(
        provider=provider,
        request=request,
        experiment_id=payer.id,
        user=payer.owner,
        usd=worst_usd,
        created_at=transaction.now,
    )
    transaction.add(payment)
    transaction.flush()
    return payment.id


def settle(transaction: Transaction, payment_id: int, usd: float, answer: dict[str, Any] | None) -> None:
    payment = transaction.get_one(Payment, payment_id)
    if payment.experiment_id:
        _charge(transaction.get_one(Experiment, payment.experiment_id), usd - payment.usd)
    payment.usd, payment.answer = usd, answer


def _charge(experiment: Experiment, usd: float) -> None:
    # Rounded, so that a reservation given back leaves no trace.
    experiment.spent_usd = round(experiment.spent_usd + usd, 12)
