"""What a handler works with, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from sqlalchemy.exc import OperationalError

from accgap.db import stored
from accgap.db.database import Database
from accgap.db.transitions import Claim
from accgap.shared.artifacts.outputs import DATASET_FILE, TEXTS_FILE
from accgap.shared.artifacts.store import Artifact, ArtifactLostError, ArtifactStore
from accgap.shared.artifacts.tables import read_table
from accgap.shared.errors import InputError
from accgap.shared.models import folder_digest
from accgap.shared.plan.params import PinnedModel, Source
from accgap.shared.settings import Settings
from accgap.shared.text.rule import TextRule
from accgap.workers.downloads import model_folder
from accgap.workers.model_slot import ModelSlot
from accgap.workers.patience import waiting_for_store


@dataclass(frozen=True)
class Result:
    summary: dict[str, Any]
    provenance: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Context:
    claim: Claim
    settings: Settings
    database: Database
    store: ArtifactStore
    slot: ModelSlot
    scratch: Path
    progress: Callable[[float], None]

    @property
    def output(self) -> Path:
        """The folder that becomes the job's artifact."""
        return self.scratch / "output"

    def write(self, table: pa.Table, name: str = TEXTS_FILE) -> None:
        pq.write_table(table, self.output / name, compression="zstd")

    @waiting_for_store
    def read(self, key: str, name: str = TEXTS_FILE) -> pa.Table:
        return read_table(self.store, self.claim.inputs[key].artifact, name)

    @waiting_for_store
    def folder(self, key: str) -> Path:
        return self.store.fetch(self.claim.inputs[key].artifact, self.scratch)

    @waiting_for_store
    def store_output(self) -> Artifact:
        return self.store.put(self.output, self.claim.artifact_path)

    def checksum(self, key: str) -> str:
        return self.claim.inputs[key].artifact.checksum

    def summary(self, key: str) -> dict[str, Any]:
        return self.claim.inputs[key].summary

    def rule(self, corpus: str) -> TextRule:
        return TextRule(**self.summary(corpus)["rule"])

    def model(self, model: PinnedModel) -> Path:
        return model_folder(model, self.settings.model_roots, self._revision_of, lambda: self.progress(0))

    def _revision_of(self, folder: Path) -> str:
        try:
            return stored.folder_revision(self.database, folder)
        except OperationalError:  # a job goes on while the database is out of reach
            return folder_digest(folder)

    @waiting_for_store
    def upload(self, source: Source) -> Path | None:
        if source.dataset is None:
            return None
        with self.database.read() as session:
            artifact = Artifact.model_validate(stored.dataset(session, source.dataset).artifact)
        try:
            return self.store.fetch(artifact, self.scratch) / DATASET_FILE
        except ArtifactLostError as error:
            self.store.remove(artifact.path)  # or the next upload would be taken for a repeat
            raise InputError(f"{error}; upload the data set again, then retry") from None
