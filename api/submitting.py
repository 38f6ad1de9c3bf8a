"""From a checked request to a queued experiment or detection."""

from accgap.api.detect_inputs import dataset_input, texts_input
from accgap.api.planning import plan_spec
from accgap.api.service import Service
from accgap.db import detections, experiments
from accgap.shared.detector_views import DetectionsRequest, DetectRequest
from accgap.shared.spec.experiment import Spec


def submit_spec(
    service: Service,
    owner: str,
    spec: Spec,
    *,
    idempotency_key: str | None = None,
    priority: int = 0,
    resume: bool = False,
) -> str:
    """Returns the experiment's id."""
    planned = plan_spec(service, spec)
    submission = experiments.Submission(
        owner,
        planned.spec,
        planned.plan,
        planned.budget_usd,
        idempotency_key,
        priority,
        planned.workloads,
    )
    with service.database.write() as transaction:
        experiment_id = experiments.submit(transaction, submission, resume=resume).id
    service.dispatcher.wake_workers()
    return experiment_id


def submit_detection(
    service: Service, owner: str, detector_id: str, asked: DetectRequest, idempotency_key: str | None = None
) -> str:
    texts = (
        dataset_input(service, asked.dataset, asked.text_field)
        if asked.dataset
        else texts_input(service, owner, asked.texts or [])
    )
    with service.database.write() as transaction:
        detection_id = detections.submit(transaction, owner, detector_id, texts, asked.fpr, idempotency_key)
    service.dispatcher.wake_workers()
    return detection_id


def submit_detections(
    service: Service, owner: str, asked: DetectionsRequest, idempotency_key: str | None
) -> list[str]:
    upload = dataset_input(service, asked.dataset, asked.text_field)
    with service.database.write() as transaction:
        ids = detections.submit_several(transaction, owner, asked.detectors, upload, asked.fpr, idempotency_key)
    service.dispatcher.wake_workers()
    return ids
