"""Trained detectors, and their use on new texts."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from accgap.client.local_spec import AnyPath
from accgap.client.references import Reference, id_of
from accgap.client.transport import Transport, route
from accgap.shared.detector_views import (
    DEFAULT_FPR,
    DetectionView,
    DetectorDetail,
    DetectorView,
    DetectRequest,
    ScoredText,
)
from accgap.shared.errors import AccgapError
from accgap.shared.spec.loading import validate
from accgap.shared.views import DatasetView, Page

if TYPE_CHECKING:
    import pandas as pd

LONG_POLL_SECONDS = 1  # within the time that a stopping service gives its open requests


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
        query = {"experiment": None if experiment is None else id_of(experiment)}
        return [DetectorView(**found) for found in islice(self._transport.pages("/detectors", query), limit)]

    def get(self, detector: Reference) -> DetectorDetail:
        return DetectorDetail(**self._transport.json("GET", route("detectors", id_of(detector))))

    def download(self, detector: Reference, path: AnyPath) -> None:
        """As a tar file that holds one folder, which transformers can load."""
        self._transport.save(route("detectors", id_of(detector), "download"), None, Path(path))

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


def _source(texts: str | Iterable[str] | DatasetView) -> dict[str, object]:
    if isinstance(texts, DatasetView):
        return {"dataset": texts.id}
    return {"texts": [texts] if isinstance(texts, str) else list(texts)}
