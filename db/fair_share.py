"""Whose turn it is."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from accgap.db import usage
from accgap.db.models import Job, User
from accgap.shared.plan.jobs import lane_of
from accgap.shared.views import Lane

# A job counts this much from its start, or one user would take all the workers that fall free together.
ADVANCE_SECONDS = 60


@dataclass
class Standing:
    name: str
    weight: float
    cap: int | None
    ended_seconds: float  # of recent attempts
    running_seconds: float = 0
    running: int = 0

    @property
    def seconds(self) -> float:
        return self.ended_seconds + self.running_seconds

    @property
    def share(self) -> float:
        return (self.seconds + ADVANCE_SECONDS * self.running) / self.weight

    @property
    def is_at_cap(self) -> bool:
        return self.cap is not None and self.running >= self.cap


def standings(session: Session, lane: Lane, now: datetime) -> dict[str, Standing]:
    recent = usage.seconds_since(session, lane, now - usage.RECENT)
    users = {
        name: Standing(name, weight, cap if lane == "compute" else None, recent.get(name, 0))
        for name, weight, cap in session.execute(select(User.name, User.weight, User.max_workers))
    }
    running = select(Job.user, Job.skill, Job.started_at).where(Job.status == "running")
    for user, skill, started_at in session.execute(running):
        if user and started_at and lane_of(skill) == lane:
            users[user].running_seconds += (now - started_at).total_seconds()
            users[user].running += 1
    return users
