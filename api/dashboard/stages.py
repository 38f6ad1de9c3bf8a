"""How far each generator and detector of a domain has come, stage by stage."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from statistics import fmean
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from accgap.db.graph import belongs_to
from accgap.db.models import Edge, Job
from accgap.shared.plan.layout import DomainLayout
from accgap.shared.spec.base import HUMAN
from accgap.shared.views import JobStatus

STAGES = ("Fine-tune", "Generate", "Texts", "Train", "Evaluate")
_MOST_TELLING: list[JobStatus] = ["failed", "running", "paused", "blocked", "queued", "cancelled", "succeeded"]


class _Job(NamedTuple):
    id: int
    key: str
    kind: str
    status: JobStatus
    progress: float


@dataclass(frozen=True)
class Stage:
    job_id: int  # the job whose log says most
    status: JobStatus
    done: int
    total: int
    fraction: float


class _Jobs:
    def __init__(self, session: Session, experiment_id: str) -> None:
        columns = select(Job.id, Job.key, Job.kind, Job.status, Job.progress).where(belongs_to(experiment_id))
        by_id = {row.id: _Job(*row) for row in session.execute(columns)}
        self._by_key = {job.key: job for job in by_id.values()}
        self._inputs = defaultdict(list)
        writing = select(Job.id).where(belongs_to(experiment_id), Job.kind.in_(["generate", "collect"]))
        for reader, read in session.execute(select(Edge.job_id, Edge.input_id).where(Edge.job_id.in_(writing))):
            self._inputs[reader].append(by_id[read])

    def named(self, keys: Iterable[str]) -> set[_Job]:
        return {self._by_key[key] for key in keys}

    def inputs(self, readers: set[_Job], kind: str) -> set[_Job]:
        return {job for reader in readers for job in self._inputs[reader.id] if job.kind == kind}


def stage_grid(session: Session, experiment_id: str, layout: DomainLayout) -> dict[str, dict[str, Stage]]:
    """By row and stage. A stage that a row does not have is absent."""
    jobs = _Jobs(session, experiment_id)
    rows: dict[str, dict[str, set[_Job]]] = defaultdict(dict, {HUMAN: {"Texts": jobs.named([layout.corpus])}})
    for name, key in layout.texts.items():
        collect = jobs.named([key])
        shards = jobs.inputs(collect, "generate")
        rows[name] = {"Fine-tune": jobs.inputs(shards, "finetune"), "Generate": shards, "Texts": collect}
    for name, detector in layout.detectors.items():
        scoring = chain(*detector.scores.values(), *detector.dev_scores.values())
        rows[name] |= {"Train": jobs.named(detector.made_by), "Evaluate": jobs.named(scoring)}
    for name, baseline in layout.baselines.items():
        rows[name] = {"Evaluate": jobs.named([*baseline.train.values(), *baseline.test.values()])}
    for name, visitors in layout.transfer.items():
        scoring = chain(*(keys for row in visitors.scores.values() for keys in row.values()))
        rows[f"detectors of {name}"] = {"Evaluate": jobs.named([visitors.overlap, *scoring])}
    return {name: {stage: _stage(found) for stage, found in row.items() if found} for name, row in rows.items()}


def _stage(jobs: set[_Job]) -> Stage:
    telling = min(jobs, key=lambda job: (_MOST_TELLING.index(job.status), job.id))
    done = sum(job.status == "succeeded" for job in jobs)
    return Stage(telling.id, telling.status, done, len(jobs), fmean(job.progress for job in jobs))
