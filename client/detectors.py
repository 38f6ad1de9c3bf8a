"""Trained detectors, and their use on new texts."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from accgap.client.local_spec import AnyPath
from accgap.client.references import Reference, id_of
from accgap.client.transport import Query, Transport, route
from accgap.client.waiting import LONG_POLL_SECONDS
from accgap.shared.detector_views import (
    DEFAULT_FPR,
    DetectionView,
    DetectorDetail,
    DetectorView,
    DetectRequest,
    ScoredText,
)
from accgap.shared.errors import AccgapError, InputError
from accgap.shared.spec.loading import validate
from accgap.shared.views import DatasetView, Page

if TYPE_CHECKING:
    import pandas as pd


class Detection(DetectionView):
    """One that has succeeded, with all of its results."""

    results: Page[ScoredText]

    def frame(self) -> "pd.DataFrame":
        """A row for each text."""
        import pandas as pd

        rows = [text.model_dump(exclude={"windows"}) for text in self.results.items]
        return pd.DataFrame(rows).astype({"score": float}).set_index("row")


class Detectors:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def find(self, experiment: Reference | None = None, limit: int | None = None) -> list[DetectorView]:
        """An experiment's detectors, or everyone's."""
        found = self._transport.pages("/detectors", _within(experiment))
        return [DetectorView(**detector) for detector in islice(found, limit)]

    def get(self, detector: Reference, experiment: Reference | None = None) -> DetectorDetail:
        """With the names and results of `experiment`, or else of the one it was found in, or the newest."""
        path = route("detectors", id_of(detector))
        return DetectorDetail(**self._transport.json("GET", path, _within(experiment, detector)))

    def download(self, detector: Reference, path: AnyPath, experiment: Reference | None = None) -> None:
        """As a tar file that holds one folder, which transformers can load."""
        archive = route("detectors", id_of(detector), "download")
        self._transport.save(archive, _within(experiment, detector), path)

    def detect(
        self,
        detector: Reference,
        texts: str | Iterable[str] | DatasetView,
        *,
        fpr: float = DEFAULT_FPR,
        text_field: str | None = None,
        on_poll: Callable[[DetectionView], None] = lambda _state: None,
    ) -> Detection:
        """Scores texts, or an upload's rows, and waits for the answer."""
        request = validate(DetectRequest, _source(texts) | {"fpr": fpr, "text_field": text_field, "wait": 0})
        path = route("detectors", id_of(detector), "detect")
        found = self._finish(
            DetectionView(**self._transport.json("POST", path, json=request.model_dump())), on_poll
        )
        if found.status != "succeeded":
            raise AccgapError(f"the detection ended as {found.status}: {found.error or 'send it again'}")
        items = self._transport.pages(route("detections", found.id, "results"), {"limit": 1000})
        return Detection.model_validate(dict(found) | {"results": {"items": list(items), "next": None}})

    def _finish(self, found: DetectionView, on_poll: Callable[[DetectionView], None]) -> DetectionView:
        path = route("detections", found.id)
        try:
            while not found.is_over:
                on_poll(found)
                found = DetectionView(**self._transport.json("GET", path, {"wait": LONG_POLL_SECONDS}))
        except KeyboardInterrupt:
            with suppress(AccgapError):  # nobody is left to read its answer
                self._transport.read("POST", f"{path}/cancel")
            raise
        return found


def _within(experiment: Reference | None, detector: Reference | None = None) -> Query:
    if experiment is not None:
        return {"experiment": id_of(experiment)}
    return {"experiment": detector.experiment} if isinstance(detector, DetectorView) else {}


def _source(texts: str | Iterable[str] | DatasetView) -> dict[str, object]:
    if isinstance(texts, DatasetView):
        return {"dataset": texts.id}
    # Iterating a frame or a dict would score the names of its columns.
    if hasattr(texts, "columns") or isinstance(texts, Mapping | os.PathLike):
        raise InputError("give the texts themselves, such as a frame's column, or what `upload` returned")
    return {"texts": [texts] if isinstance(texts, str) else list(texts)}
