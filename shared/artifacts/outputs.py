"""What a finished job leaves behind, and the names of its files."""

from typing import Any

from pydantic import BaseModel

from accgap.shared.artifacts.store import Artifact

DATASET_FILE = "dataset.parquet"
TEXTS_FILE = "texts.parquet"
SCORES_FILE = "scores.parquet"
OVERLAP_FILE = "overlap.parquet"


class Output(BaseModel, frozen=True):
    artifact: Artifact
    summary: dict[str, Any]
    """Counts and measurements, which differ by kind of job."""
    provenance: dict[str, str]
    seconds: float
