"""Trained detectors, and trying one on a text."""

from fastapi import APIRouter, Response

from accgap.api import detections
from accgap.api.dashboard.forms import Fields
from accgap.api.dashboard.heat import METRICS_OF_ONE
from accgap.api.dashboard.links import go_to
from accgap.api.dashboard.queries import Points, fraction
from accgap.api.dashboard.visit import MemberVisitor, Visit, Visitor
from accgap.api.paging import DetectorCursor
from accgap.api.parameters import Id, QueryId
from accgap.api.routes import detectors
from accgap.api.submitting import submit_detection
from accgap.db import experiments
from accgap.shared.detector_views import DEFAULT_FPR, DetectionView, DetectRequest
from accgap.shared.spec.base import Strict
from accgap.shared.spec.loading import validate

router = APIRouter()


class Trial(Strict):
    text: str
    fpr: Points = None


@router.get("/detectors")
def list_page(
    visit: Visitor,
    experiment: QueryId = None,
    cursor: DetectorCursor = None,
) -> Response:
    page = detectors.list_detectors(visit.service, experiment, cursor=cursor)
    with visit.service.database.read() as session:
        held_by = dict.fromkeys(detector.experiment for detector in page.items)
        names = {each: experiments.get(session, each).name for each in held_by}
    return visit.page("detectors.html", page=page, names=names, experiment=experiment)


@router.get("/detectors/{detector_id}")
def detector_page(visit: Visitor, detector_id: Id, experiment: QueryId = None) -> Response:
    return _page(visit, detector_id, experiment, None)


@router.post("/detectors/{detector_id}")
def detect(visit: MemberVisitor, detector_id: Id, fields: Fields, experiment: QueryId = None) -> Response:
    trial = validate(Trial, fields)
    asked = validate(
        DetectRequest, {"texts": [trial.text], "fpr": DEFAULT_FPR if trial.fpr is None else fraction(trial.fpr)}
    )
    detection_id = submit_detection(visit.service, visit.caller.name, detector_id, asked)
    return go_to("detections", detection_id, experiment=experiment)


@router.get("/detections/{detection_id}")
def detection_page(visit: Visitor, detection_id: Id, experiment: QueryId = None) -> Response:
    detection = detections.describe(visit.service, detection_id)
    return _page(visit, detection.detector, experiment, detection)


def _page(visit: Visit, detector_id: str, experiment: str | None, detection: DetectionView | None) -> Response:
    detector = detectors.read_detector(visit.service, detector_id, experiment)
    return visit.page(
        "detector.html", detector=detector, detection=detection, metrics=METRICS_OF_ONE, fpr=DEFAULT_FPR
    )
