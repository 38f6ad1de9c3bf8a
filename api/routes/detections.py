"""Scoring new texts with a trained detector."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from accgap.api import detections, exports
from accgap.api.bodies import JSON, body_of, read_json
from accgap.api.files import export_file
from accgap.api.paging import Limit
from accgap.api.parameters import Id, IdempotencyKey, Wait
from accgap.api.service import Member, TheService, require_owner
from accgap.api.submitting import submit_detection, submit_detections
from accgap.api.waiting import wait_for_end
from accgap.db import detections as detection_rows
from accgap.db import experiments
from accgap.shared.artifacts.schemas import PREDICTED
from accgap.shared.detector_views import (
    DetectionsRequest,
    DetectionView,
    DetectRequest,
    ScoredText,
)
from accgap.shared.views import Page

router = APIRouter(tags=["detectors"])


@router.post(
    "/detectors/{detector_id}/detect",
    openapi_extra=body_of(DetectRequest, (JSON,)),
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
    asked = await read_json(request, DetectRequest)
    detection_id = await run_in_threadpool(
        submit_detection, service, caller.name, detector_id, asked, idempotency_key
    )
    view = await read_detection(service, detection_id, asked.wait)
    response.status_code = 200 if view.is_over else 202
    response.headers["Location"] = f"/v1/detections/{detection_id}"
    return view


@router.post("/detections", status_code=202, openapi_extra=body_of(DetectionsRequest, (JSON,)))
async def detect_with_several(
    service: TheService, caller: Member, request: Request, idempotency_key: IdempotencyKey = None
) -> Page[DetectionView]:
    """Test several detectors on one data set. Each gets a detection to poll."""
    asked = await read_json(request, DetectionsRequest)
    ids = await run_in_threadpool(submit_detections, service, caller.name, asked, idempotency_key)
    return Page(items=[await read_detection(service, each) for each in ids], next=None)


@router.get("/detections/{detection_id}")
async def read_detection(service: TheService, detection_id: Id, wait: Wait = 0) -> DetectionView:
    await wait_for_end(service, "detection", detection_id, wait)
    return await run_in_threadpool(detections.describe, service, detection_id)


@router.get("/detections/{detection_id}/results")
def read_detection_results(
    service: TheService,
    detection_id: Id,
    limit: Limit = 1000,
    cursor: Annotated[str, Query(pattern=r"^[0-9]{1,9}$")] = "0",
) -> Page[ScoredText]:
    with detections.open_results(service, detection_id) as results:
        return results.page(int(cursor), limit)


@router.get("/detections/{detection_id}/scores", response_class=Response)
def read_detection_scores(
    service: TheService, detection_id: Id, format: exports.Format = "parquet"
) -> Response:
    """All the results in one file."""
    with detections.open_results(service, detection_id) as results:
        return export_file(service, results.tables(), PREDICTED, format)


@router.post("/detections/{detection_id}/cancel")
def cancel_detection(service: TheService, caller: Member, detection_id: Id) -> DetectionView:
    with service.database.write() as transaction:
        detection = detection_rows.get(transaction, detection_id)
        require_owner(caller, detection.owner)
        experiments.cancel(transaction, detection)
    return detections.describe(service, detection_id)
