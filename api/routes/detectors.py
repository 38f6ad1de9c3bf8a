"""Trained detectors, and their use on new texts."""

from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ValidationError

from accgap.api import detections, detector_archive, detectors, exports
from accgap.api.detect_inputs import dataset_input, texts_input
from accgap.api.paging import Limit
from accgap.api.routes.results import export_file
from accgap.api.service import Id, Member, Service, TheService, require_owner
from accgap.db import detections as detection_rows
from accgap.db import experiments
from accgap.shared.artifacts.detected import PREDICTED
from accgap.shared.detector_views import (
    MAX_REQUEST_BYTES,
    MAX_WAIT_SECONDS,
    DetectionsRequest,
    DetectionView,
    DetectorDetail,
    DetectorView,
    DetectRequest,
    ScoredText,
)
from accgap.shared.errors import ConflictError, TooLargeError
from accgap.shared.spec.loading import InvalidFieldsError
from accgap.shared.views import Page

router = APIRouter(tags=["detectors"])

Body = TypeVar("Body", bound=BaseModel)
IdempotencyKey = Annotated[str | None, Header(pattern=r"^[ -~]{1,200}$")]
InExperiment = Annotated[str | None, Query(pattern=r"^[\w-]{1,64}$")]


def _json_body(model: type[BaseModel]) -> dict[str, Any]:
    content = {"application/json": {"schema": model.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}


@router.get("/detectors")
def list_detectors(
    service: TheService,
    experiment: InExperiment = None,
    limit: Limit = 100,
    cursor: Annotated[str | None, Query(pattern=r"^[0-9a-f]{1,64}-[0-9]{1,9}$")] = None,
) -> Page[DetectorView]:
    """Each generator's detectors, the mixes and `weight-avg`, one for each seed. Newest experiment first."""
    with service.database.read() as session:
        return detectors.list_page(session, experiment, cursor, limit)


@router.get("/detectors/{detector_id}")
def read_detector(service: TheService, detector_id: Id, experiment: InExperiment = None) -> DetectorDetail:
    """With the names and results of `experiment`, or else of the newest that holds it."""
    return detectors.describe(service, detector_id, experiment)


@router.get("/detectors/{detector_id}/download", response_class=StreamingResponse)
def download_detector(service: TheService, detector_id: Id, experiment: InExperiment = None) -> Response:
    """A tar file of a folder that `transformers.pipeline` loads, with a model card."""
    return detector_archive.download(service, detector_id, experiment)


@router.post(
    "/detectors/{detector_id}/detect",
    openapi_extra=_json_body(DetectRequest),
    responses={202: {"model": DetectionView, "description": "Not over within `wait`: poll the `Location`"}},
)
async def detect(
    service: TheService,
    caller: Member,
    detector_id: Id,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> DetectionView:
    """Score texts, or a data set, on a worker."""
    asked = await _read_body(request, DetectRequest)
    detection_id = await run_in_threadpool(
        submit_detection, service, caller.name, detector_id, asked, idempotency_key
    )
    view = await read_detection(service, detection_id, asked.wait)
    response.status_code = 200 if view.is_over else 202
    response.headers["Location"] = f"/v1/detections/{detection_id}"
    return view


@router.post("/detections", status_code=202, openapi_extra=_json_body(DetectionsRequest))
async def detect_with_several(service: TheService, caller: Member, request: Request) -> Page[DetectionView]:
    """Test several detectors on one data set. Each gets a detection to poll."""
    asked = await _read_body(request, DetectionsRequest)
    return await run_in_threadpool(_submit_several, service, caller.name, asked)


@router.get("/detections/{detection_id}")
async def read_detection(
    service: TheService,
    detection_id: Id,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for its end")] = 0,
) -> DetectionView:
    await detections.wait_for(service, detection_id, wait)
    return await run_in_threadpool(detections.describe, service, detection_id)


@router.get("/detections/{detection_id}/results")
def read_detection_results(
    service: TheService,
    detection_id: Id,
    limit: Limit = 1000,
    cursor: Annotated[str, Query(pattern=r"^[0-9]{1,9}$")] = "0",
) -> Page[ScoredText]:
    with detections.open_findings(service, detection_id) as findings:
        return findings.page(int(cursor), limit)


@router.get("/detections/{detection_id}/scores", response_class=Response)
def read_detection_scores(
    service: TheService, detection_id: Id, format: exports.Format = "parquet"
) -> Response:
    """All the results in one file."""
    with detections.open_findings(service, detection_id) as findings:
        return export_file(service, findings.tables(), PREDICTED, format)


@router.post("/detections/{detection_id}/cancel")
def cancel_detection(service: TheService, caller: Member, detection_id: Id) -> DetectionView:
    with service.database.write() as transaction:
        detection = detection_rows.get(transaction, detection_id)
        require_owner(caller, detection.owner)
        try:
            experiments.cancel(transaction, detection)
        except ConflictError:
            raise ConflictError("the detection has already succeeded, so there is nothing to cancel") from None
    return detections.describe(service, detection_id)


async def _read_body(request: Request, model: type[Body]) -> Body:
    """Read here, not by FastAPI, so that the token and the size come first."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise TooLargeError(
                f"a request may have at most {MAX_REQUEST_BYTES // 2**20} MiB; upload the texts as a data set"
            )
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise InvalidFieldsError(error.errors()) from None


def submit_detection(
    service: Service, owner: str, detector_id: str, asked: DetectRequest, idempotency_key: str | None = None
) -> str:
    texts = (
        dataset_input(service, asked.dataset, asked.text_field)
        if asked.dataset
        else texts_input(service, owner, asked.texts or [])
    )
    with service.database.write() as transaction:
        detection_id = detection_rows.submit(transaction, owner, detector_id, texts, asked.fpr, idempotency_key)
    service.dispatcher.wake_workers()
    return detection_id


def _submit_several(service: Service, owner: str, asked: DetectionsRequest) -> Page[DetectionView]:
    upload = dataset_input(service, asked.dataset, asked.text_field)
    with service.database.write() as transaction:
        ids = [detection_rows.submit(transaction, owner, each, upload, asked.fpr) for each in asked.detectors]
    service.dispatcher.wake_workers()
    return Page(items=[detections.describe(service, each) for each in ids], next=None)
