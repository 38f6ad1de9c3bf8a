"""Detectors, and detections: the experiments that score new texts with one."""

from collections.abc import Sequence

from sqlalchemy import Text, bindparam, exists, insert, select
from sqlalchemy.orm import Session

from accgap.db import experiments, stored
from accgap.db.database import Transaction
from accgap.db.graph import belongs_to, is_stopped
from accgap.db.models import Edge, Experiment, ExperimentJob, Job
from accgap.shared.artifacts.outputs import Output
from accgap.shared.digests import digest
from accgap.shared.errors import ConflictError, NotFoundError
from accgap.shared.plan.detection import Detection, Lineage, Upload, detector_id
from accgap.shared.plan.jobs import PlannedJob
from accgap.shared.plan.params import PARAMS
from accgap.shared.plan.workload import Workload

KEY_LENGTH = 64
SMALL_TEXTS = 256
SMALL_PRIORITY = 1000  # above any that a study can be given

# These run on every request, and building a statement takes longer than running it.
_seed = select(Job.id).where(Job.id == bindparam("detector")).cte(recursive=True, nesting=True)
_ancestors = _seed.union(select(Edge.input_id).join(_seed, Edge.job_id == _seed.c.id))
_is_ancestor = Job.id.in_(select(_ancestors.c.id))
_is_generation = Job.kind.in_(["finetune", "generate"])
_LINEAGE = select(Job.key, Job.kind, Job.params).where(_is_ancestor, ~_is_generation)
_LINK_GENERATION = insert(ExperimentJob).from_select(
    ["experiment_id", "job_id", "label", "cached"],
    select(bindparam("detection", type_=Text), Job.id, Job.kind, Job.status == "succeeded").where(
        _is_ancestor, _is_generation
    ),
)


def find_detector(session: Session, short_id: str) -> Job:
    has_prefix = Job.key.between(short_id.ljust(KEY_LENGTH, "0"), short_id.ljust(KEY_LENGTH, "f"))
    job = session.scalar(select(Job).where(has_prefix, Job.kind.in_(["train", "average"])))
    if job is None or detector_id(job.key) != short_id:
        raise no_such_detector(short_id)
    return job


def no_such_detector(short_id: str) -> NotFoundError:
    return NotFoundError(f"there is no detector `{short_id}`; `GET /v1/detectors` lists those there are")


def require_trained(job: Job) -> None:
    """One that is being made again counts as trained: it only has to be waited for."""
    if job.output is None:
        raise ConflictError(
            f"the detector `{detector_id(job.key)}` is not trained yet: its job is {job.status}; "
            "wait for its experiment, or retry it"
        )


def newest_study_of(session: Session, detector: Job) -> str | None:
    holders = select(Experiment.id).join(ExperimentJob).where(ExperimentJob.job_id == detector.id)
    return session.scalar(holders.where(Experiment.kind == "study").order_by(Experiment.id.desc()).limit(1))


def lineage(session: Session, detector: Job) -> Lineage:
    rows = session.execute(_LINEAGE, {"detector": detector.id})
    jobs = {key: PlannedJob(key, kind, PARAMS.validate_python(params)) for key, kind, params in rows}
    return Lineage(detector.key, jobs)


def submit(
    transaction: Transaction,
    owner: str,
    short_id: str,
    texts: list[str] | Upload,
    fpr: float,
    idempotency_key: str | None = None,
    batch: Sequence[str] = (),
) -> str:
    """`batch` is every detector that the request names, if it names several."""
    detector = find_detector(transaction, short_id)
    require_trained(detector)
    if isinstance(texts, Upload):
        stored.dataset(transaction, str(texts.source.dataset))  # it may have been deleted just now
    made_from = lineage(transaction, detector)
    shards = made_from.plan(texts)
    detection = _describe(made_from, shards, texts, fpr)
    fingerprint = digest([detection.model_dump(), batch])
    if earlier := experiments.repeated(transaction, owner, idempotency_key, fingerprint):
        return earlier.id
    experiment = Experiment(
        id=experiments.new_id(transaction),
        kind="detection",
        name=f"detection by {short_id}",
        owner=owner,
        spec=detection.model_dump(),
        layout={},
        fingerprint=fingerprint,
        idempotency_key=idempotency_key,
        priority=SMALL_PRIORITY if detection.texts <= SMALL_TEXTS else 0,
        budget_usd=0,
        created_at=transaction.now,
    )
    jobs = made_from.jobs | {job.key: job for job in [made_from.human_scores, *shards]}
    experiments.add(transaction, experiment, jobs, _workloads(transaction, detection))
    transaction.connection().execute(_LINK_GENERATION, {"detection": experiment.id, "detector": detector.id})
    if _has_stopped_job(transaction, experiment.id):
        experiments.retry(transaction, experiment)
    return experiment.id


def submit_several(
    transaction: Transaction,
    owner: str,
    short_ids: Sequence[str],
    upload: Upload,
    fpr: float,
    idempotency_key: str | None,
) -> list[str]:
    """A key names one row. The first takes the request's own, and the others one that no header can hold."""
    keys = [idempotency_key, *(idempotency_key and f"{idempotency_key}\n{n}" for n in range(1, len(short_ids)))]
    return [
        submit(transaction, owner, short_id, upload, fpr, key, short_ids)
        for short_id, key in zip(short_ids, keys, strict=True)
    ]


def get(session: Session, detection_id: str) -> Experiment:
    experiment = session.get(Experiment, detection_id)
    if experiment is None or experiment.kind != "detection":
        raise NotFoundError(f"there is no detection `{detection_id}`; it may have expired, so ask again")
    return experiment


def outputs(session: Session, detection: Detection) -> dict[str, Output]:
    """Of one that has succeeded: its scores and the held-out human texts'."""
    scores = select(Job.key, Job.output).where(Job.key.in_([detection.human_scores, *detection.shards]))
    return {key: Output.model_validate(output) for key, output in session.execute(scores)}


def first_error(session: Session, detection_id: str) -> str | None:
    failed = select(Job.error).where(belongs_to(detection_id), Job.status == "failed")
    return session.scalar(failed.order_by(Job.id).limit(1))


def _describe(made_from: Lineage, shards: list[PlannedJob], texts: list[str] | Upload, fpr: float) -> Detection:
    return Detection(
        detector=made_from.detector,
        human_scores=made_from.human_scores.key,
        shards=[shard.key for shard in shards],
        texts=texts.rows if isinstance(texts, Upload) else len(texts),
        dataset=texts.source.dataset if isinstance(texts, Upload) and texts.is_test else None,
        fpr=fpr,
    )


def _workloads(session: Session, detection: Detection) -> dict[str, Workload]:
    """It needs the memory that the detector's other scoring did."""
    like = select(Job.workload, Job.memory_bytes).where(Job.key == detection.human_scores)
    found = session.execute(like).first()
    if found is None:  # its study is deleted, and it is kept only as a part of `weight-avg`
        raise no_such_detector(detector_id(detection.detector))
    name, memory_bytes = found
    workload = Workload(f"detect like {name}", detection.texts / len(detection.shards), memory_bytes)
    return dict.fromkeys(detection.shards, workload)


def _has_stopped_job(session: Session, detection_id: str) -> bool:
    return bool(session.scalar(select(exists().where(belongs_to(detection_id), is_stopped()))))
