"""How a detection stands, and what it found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from accgap.api.detectors import learned_nothing
from accgap.api.service import Service
from accgap.db import detections, status
from accgap.shared.analysis.detection import COLUMNS, count_answers, results_by_domain
from accgap.shared.analysis.thresholds import fit_threshold
from accgap.shared.artifacts.outputs import SCORES_FILE, Output
from accgap.shared.artifacts.store import ArtifactLostError, ArtifactStore
from accgap.shared.artifacts.tables import read_table
from accgap.shared.detector_views import DetectionView, ScoredText, Threshold
from accgap.shared.errors import ConflictError
from accgap.shared.plan.detection import SHARD_ROWS, Detection, detector_id
from accgap.shared.views import Page

FIRST_PAGE = 1000


@dataclass(frozen=True)
class DetectionResults:
    detection: Detection
    outputs: dict[str, Output]
    store: ArtifactStore

    @cached_property
    def threshold(self) -> Threshold:
        human = self._read(self.detection.human_scores, ["score"])
        return fit_threshold(np.asarray(human["score"]), self.detection.fpr)

    def tables(self, start: int = 0) -> Iterator[pa.Table]:
        """The texts from row `start` on, a shard at a time."""
        first, skipped = divmod(start, SHARD_ROWS)
        for number, key in enumerate(self.detection.shards[first:]):
            table = self._read(key)[0 if number else skipped :]
            is_machine = pc.greater(table["score"], self.threshold.score)
            yield table.append_column("prediction", pc.if_else(is_machine, "machine", "human"))

    def page(self, start: int, limit: int) -> Page[ScoredText]:
        items: list[ScoredText] = []
        for table in self.tables(start):
            items += map(ScoredText.model_validate, table[: limit - len(items)].to_pylist())
            if len(items) == limit:
                break
        return Page(items=items, next=str(start + limit) if start + limit < self.detection.texts else None)

    def added_to(self, view: DetectionView) -> DetectionView:
        scored = pa.concat_tables(self._read(key, COLUMNS) for key in self.detection.shards)
        found = {
            "threshold": self.threshold,
            "counts": count_answers(scored, self.threshold.score),
            "domains": results_by_domain(scored, self.threshold.score) if self.detection.dataset else None,
            "results": self.page(0, FIRST_PAGE),
        }
        return view.model_copy(update=found)

    def _read(self, key: str, columns: list[str] | None = None) -> pa.Table:
        return read_table(self.store, self.outputs[key].artifact, SCORES_FILE, columns)


def describe(service: Service, detection_id: str) -> DetectionView:
    view, results = _open(service, detection_id)
    if results is None:
        return view
    try:
        view.learned_nothing = learned_nothing(service, view.detector)
        return results.added_to(view)
    except ArtifactLostError as error:
        service.remake(error.artifact)
        return view.model_copy(update={"status": "queued", "progress": 0.0})


@contextmanager
def open_results(service: Service, detection_id: str) -> Iterator[DetectionResults]:
    view, results = _open(service, detection_id)
    if results is None:
        raise ConflictError(f"the detection is {view.status}; it has results once it has succeeded")
    try:
        yield results
    except ArtifactLostError as error:
        service.remake(error.artifact)
        raise ConflictError(f"{error}, and is being made again; wait for the detection to succeed") from None


def _open(service: Service, detection_id: str) -> tuple[DetectionView, DetectionResults | None]:
    with service.database.read() as session:
        experiment = detections.get(session, detection_id)
        detection = Detection.model_validate(experiment.spec)
        summary = status.summarise(session, experiment)
        outputs = detections.outputs(session, detection) if summary.status == "succeeded" else None
        error = detections.first_error(session, detection_id) if summary.status == "failed" else None
    view = DetectionView(
        **summary.model_dump(include={"id", "owner", "status", "waits_for", "created_at"}),
        detector=detector_id(detection.detector),
        dataset=detection.dataset,
        texts=detection.texts,
        progress=summary.stages["detect"].fraction,
        error=error,
    )
    if view.status == "queued" and not view.waits_for:
        view.waits_for = "its turn"
    return view, DetectionResults(detection, outputs, service.store) if outputs else None
