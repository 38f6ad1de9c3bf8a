"""From what a request names to what detect jobs read."""

import pyarrow as pa
import pyarrow.parquet as pq

from accgap.api.service import Service
from accgap.db import stored
from accgap.db.models import Dataset
from accgap.db.reclaiming import SENT_LAYOUT, upload_path
from accgap.shared.artifacts.outputs import DATASET_FILE
from accgap.shared.artifacts.scratch import scratch_folder
from accgap.shared.artifacts.store import Artifact
from accgap.shared.detector_views import MAX_DATASET_ROWS
from accgap.shared.digests import digest
from accgap.shared.errors import InputError, TooLargeError, at_field
from accgap.shared.importing.summary import Count, DatasetSummary
from accgap.shared.plan.detection import SHARD_ROWS, Upload
from accgap.shared.plan.params import Source
from accgap.shared.spec.base import HUMAN

INLINE_TEXTS = 100
INLINE_CHARACTERS = 20_000


def dataset_input(service: Service, dataset_id: str, text_field: str | None) -> Upload:
    with service.database.read() as session, at_field("dataset"):
        summary = DatasetSummary.model_validate(stored.dataset(session, dataset_id).summary)
    if summary.rows > MAX_DATASET_ROWS:
        raise TooLargeError(
            f"it has {summary.rows:,} rows, and a detection takes {MAX_DATASET_ROWS:,}; upload it in parts",
            field="dataset",
        )
    column = text_field or summary.text_field
    if column not in summary.columns:
        raise InputError(f"name the column of text, one of: {', '.join(summary.columns)}", field="text_field")
    return Upload(Source(dataset=dataset_id, text_field=column), summary.rows, is_test=True)


def texts_input(service: Service, owner: str, texts: list[str]) -> list[str] | Upload:
    """A few short texts ride in the job's row. Postgres cannot search JSON that holds a NUL."""
    is_small = len(texts) <= INLINE_TEXTS and sum(map(len, texts)) <= INLINE_CHARACTERS
    if is_small and not any("\0" in text for text in texts):
        return texts
    dataset_id = digest([SENT_LAYOUT, texts])[:32]
    with service.database.read() as session:
        known = session.get(Dataset, dataset_id)
    if known is None or not service.store.has(Artifact.model_validate(known.artifact)):
        _store(service, owner, dataset_id, texts)
    return Upload(Source(dataset=dataset_id), len(texts), is_test=False)


def _store(service: Service, owner: str, dataset_id: str, texts: list[str]) -> None:
    with scratch_folder(service.settings.folder("scratch")) as scratch:
        (folder := scratch / "texts").mkdir()
        pq.write_table(pa.table({"text": texts}), folder / DATASET_FILE, SHARD_ROWS, compression="zstd")
        artifact = service.store.put(folder, upload_path(dataset_id))
    counts = [Count(domain="", generator=HUMAN, split="", rows=len(texts))]
    summary = DatasetSummary(
        kind="corpus", layout=SENT_LAYOUT, rows=len(texts), columns=["text"], text_field="text", counts=counts
    )
    row = Dataset(id=dataset_id, name="texts sent to a detector", owner=owner)
    row.summary, row.artifact = summary.model_dump(), artifact.model_dump()
    with service.database.write() as transaction:
        row.created_at = transaction.now
        transaction.merge(row)
