"""Conditions on jobs and their graph, as SQL."""

from functools import cache

from sqlalchemy import ColumnElement, Select, exists, select
from sqlalchemy.orm import aliased

from accgap.db.models import Edge, Experiment, ExperimentJob, Job


def reads_any(inputs: Select[int] | list[int]) -> ColumnElement[bool]:
    return Job.id.in_(select(Edge.job_id).where(Edge.input_id.in_(inputs)))


@cache  # an alias is slow to build, and every job's end needs this one
def inputs_are_done() -> ColumnElement[bool]:
    source = aliased(Job)
    return ~exists().where(Edge.job_id == Job.id, source.id == Edge.input_id, source.status != "succeeded")


def is_needed() -> ColumnElement[bool]:
    return exists().where(
        ExperimentJob.job_id == Job.id,
        Experiment.id == ExperimentJob.experiment_id,
        Experiment.cancelled_at.is_(None),
    )


def is_stopped() -> ColumnElement[bool]:
    return Job.status.in_(["failed", "cancelled", "paused"])


def belongs_to(experiment_id: str) -> ColumnElement[bool]:
    return Job.id.in_(select(ExperimentJob.job_id).where(ExperimentJob.experiment_id == experiment_id))


def descends_from(ancestors: Select[int] | list[int]) -> ColumnElement[bool]:
    found = select(Edge.job_id).where(Edge.input_id.in_(ancestors)).cte(recursive=True, nesting=True)
    found = found.union(select(Edge.job_id).join(found, Edge.input_id == found.c.job_id))
    return Job.id.in_(select(found.c.job_id))
