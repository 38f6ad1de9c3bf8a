"""Trained detectors."""

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from accgap.api import detector_archive, detectors
from accgap.api.paging import DetectorCursor, Limit
from accgap.api.parameters import Id, QueryId
from accgap.api.service import TheService
from accgap.shared.detector_views import DetectorDetail, DetectorView
from accgap.shared.views import Page

router = APIRouter(tags=["detectors"])


@router.get("/detectors")
def list_detectors(
    service: TheService, experiment: QueryId = None, limit: Limit = 100, cursor: DetectorCursor = None
) -> Page[DetectorView]:
    """Each generator's detectors, the mixes and `weight-avg`, one for each seed. Newest experiment first."""
    with service.database.read() as session:
        return detectors.list_page(session, experiment, cursor, limit)


@router.get("/detectors/{detector_id}")
def read_detector(service: TheService, detector_id: Id, experiment: QueryId = None) -> DetectorDetail:
    """With the names and results of `experiment`, or else of the newest that holds it."""
    return detectors.describe(service, detector_id, experiment)


@router.get("/detectors/{detector_id}/download", response_class=StreamingResponse)
def download_detector(service: TheService, detector_id: Id, experiment: QueryId = None) -> Response:
    """A tar file of a folder that `transformers.pipeline` loads, with a model card."""
    return detector_archive.download(service, detector_id, experiment)
