"""Queue positions and finishing times, from the jobs that are open and the throughput measured so far."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from accgap.db import pool
from accgap.db.database import database_time
from accgap.db.fair_share import standings
from accgap.db.models import Experiment, ExperimentJob, Job
from accgap.db.throughput import Rates
from accgap.shared.plan.jobs import lane_of
from accgap.shared.views import ExperimentKind, Lane


@dataclass
class Backlog:
    """What one experiment has left. Both counters are by lane and kind of job."""

    id: str
    name: str
    owner: str
    priority: int
    kind: ExperimentKind = "study"
    seconds: defaultdict[tuple[Lane, str], float] = field(default_factory=lambda: defaultdict(float))
    jobs: Counter[tuple[Lane, str]] = field(default_factory=Counter)
    is_timed: bool = True
    has_ready_job: bool = False

    def add(self, skill: str, kind: str, jobs: int, seconds: float | None) -> None:
        stage = lane_of(skill), kind
        self.jobs[stage] += jobs
        self.seconds[stage] += seconds or 0
        self.is_timed &= seconds is not None

    @property
    def compute_seconds(self) -> float:
        return sum(seconds for (lane, _), seconds in self.seconds.items() if lane == "compute")

    @property
    def rank(self) -> tuple[int, str]:
        """Among its owner's."""
        return -self.priority, self.id


class Forecast:
    """The pool at one moment."""

    def __init__(self, session: Session) -> None:
        self.rates = Rates(session)
        self.backlogs = _backlogs(session, self.rates)
        self._users = standings(session, "compute", database_time(session))
        self._workers = Counter(lane_of(worker.skills[0]) for worker in pool.workers_on_duty(session))

    @cached_property
    def positions(self) -> dict[str, int]:
        def turn(backlog: Backlog) -> tuple[object, ...]:
            user = self._users[backlog.owner]
            return user.is_at_cap, user.share, backlog.rank

        waiting = sorted((backlog for backlog in self.backlogs.values() if backlog.has_ready_job), key=turn)
        return {backlog.id: position for position, backlog in enumerate(waiting, 1)}

    def eta_seconds(self, backlog: Backlog) -> float | None:
        """If nothing more is submitted."""
        cap = self._users[backlog.owner].cap
        compute = self._workers["compute"]
        usable = {"compute": compute if cap is None else min(cap, compute), "light": self._workers["light"]}
        if not backlog.is_timed or not all(usable[lane] for lane, _ in backlog.jobs):
            return None
        alone: dict[Lane, float] = {"compute": 0, "light": 0}
        for (lane, kind), seconds in backlog.seconds.items():
            alone[lane] += seconds / min(usable[lane], backlog.jobs[lane, kind])
        if alone["compute"]:
            own, others = self._served_by_the_end(backlog)
            alone["compute"] = max(alone["compute"], own / usable["compute"], (own + others) / compute)
        return math.ceil(sum(alone.values()))

    def _served_by_the_end(self, backlog: Backlog) -> tuple[float, float]:
        """The seconds that its owner, and the others, get until it ends: they rise to the owner's share."""
        wanted: defaultdict[str, float] = defaultdict(float)
        for other in self.backlogs.values():
            if other.owner != backlog.owner or other.rank < backlog.rank:
                wanted[other.owner] += other.compute_seconds
        own = wanted.pop(backlog.owner, 0) + backlog.compute_seconds
        owner = self._users[backlog.owner]
        level = (owner.seconds + own) / owner.weight
        room = {name: max(level * user.weight - user.seconds, 0) for name, user in self._users.items()}
        return own, sum(min(seconds, room[name]) for name, seconds in wanted.items())


def _backlogs(session: Session, rates: Rates) -> dict[str, Backlog]:
    stage = (ExperimentJob.experiment_id, Job.skill, Job.kind, Job.workload)
    ready = func.max(case(((Job.status == "queued") & Job.is_ready, 1), else_=0))
    open_jobs = (
        select(*stage, func.count(), func.sum(Job.work * (1 - Job.progress)), ready)
        .join_from(Job, ExperimentJob)
        .where(Job.status.in_(["queued", "running"]))
    )
    rows = session.execute(open_jobs.group_by(*stage)).all()
    live = select(Experiment.id, Experiment.name, Experiment.owner, Experiment.priority, Experiment.kind).where(
        Experiment.id.in_({row[0] for row in rows}), Experiment.cancelled_at.is_(None)
    )
    backlogs = {row.id: Backlog(*row) for row in session.execute(live)}
    for experiment_id, skill, kind, workload, jobs, work, has_ready_job in rows:
        if backlog := backlogs.get(experiment_id):
            backlog.add(skill, kind, jobs, rates.seconds(kind, workload, work))
            backlog.has_ready_job |= bool(has_ready_job)
    return backlogs
