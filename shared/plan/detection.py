"""The jobs that score new texts with a detector that exists."""

from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel

from accgap.shared.plan.jobs import PlannedJob, job_key
from accgap.shared.plan.params import (
    CollectParams,
    CorpusParams,
    DetectParams,
    EvaluateParams,
    Source,
    TrainParams,
)

ID_LENGTH = 16
SHARD_ROWS = 2048


def detector_id(key: str) -> str:
    return key[:ID_LENGTH]


class Detection(BaseModel):
    """What a detection's row holds in place of a spec."""

    detector: str
    human_scores: str
    shards: list[str]
    """Each but the last holds `SHARD_ROWS` texts."""
    texts: int
    dataset: str | None
    fpr: float


@dataclass(frozen=True)
class Upload:
    source: Source
    rows: int
    is_test: bool
    """False for texts that were sent in a request, and stored for their size alone."""


@dataclass(frozen=True)
class Lineage:
    """A detector's job and those that it was made from, but for the hundreds that generated its texts."""

    detector: str
    jobs: dict[str, PlannedJob]

    @cached_property
    def corpus(self) -> str:
        return self.trainings[0].corpus

    @cached_property
    def trainings(self) -> list[TrainParams]:
        """Several for `weight-avg`, which differ in their generator only."""
        return [job.params for job in self.jobs.values() if isinstance(job.params, TrainParams)]

    @cached_property
    def human_scores(self) -> PlannedJob:
        dtype = self.trainings[0].settings.dtype
        params = EvaluateParams(detector=self.detector, texts=self.corpus, split="test", dtype=dtype)
        return PlannedJob(job_key(params), "held-out human texts", params)

    def plan(self, texts: list[str] | Upload) -> list[PlannedJob]:
        common = DetectParams(
            detector=self.detector, corpus=self.corpus, dtype=self.trainings[0].settings.dtype
        )
        parts = self._runs(texts) if isinstance(texts, Upload) else [{"texts": tuple(texts)}]
        shards = [common.model_copy(update=part) for part in parts]
        return [PlannedJob(job_key(shard), f"from text {shard.start + 1}", shard) for shard in shards]

    def _runs(self, upload: Upload) -> list[dict[str, object]]:
        read = (key for key, job in self.jobs.items() if isinstance(job.params, CorpusParams | CollectParams))
        common = {"source": upload.source, "trained_on": tuple(sorted(read)) if upload.is_test else ()}
        return [
            {**common, "start": start, "stop": min(start + SHARD_ROWS, upload.rows)}
            for start in range(0, upload.rows, SHARD_ROWS)
        ]
