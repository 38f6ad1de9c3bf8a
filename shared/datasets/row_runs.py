"""A run of an upload's rows, with whatever labels it has."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from accgap.shared.importing.summary import TEXT_COLUMNS

BATCH_ROWS = 128


class LabelledText(NamedTuple):
    row: int
    text: str
    id: str | None = None
    domain: str | None = None
    generator: str | None = None


def read_run(upload: Path, text_field: str, start: int, stop: int) -> Iterator[list[LabelledText]]:
    """In batches. Only the row groups that hold the run are read."""
    with pq.ParquetFile(upload, pre_buffer=False, buffer_size=1 << 20) as file:
        columns = {"text": text_field, **_label_columns(file.schema_arrow.names)}
        for first, batch in _batches(file, list(set(columns.values())), start, stop):
            values = {field: batch[name].to_pylist() for field, name in columns.items()}
            values["text"] = [text or "" for text in values["text"]]
            yield [
                LabelledText(row, **dict(zip(values, cells, strict=True)))
                for row, cells in enumerate(zip(*values.values(), strict=True), first)
            ]


def _label_columns(names: list[str]) -> dict[str, str]:
    if set(names) == set(TEXT_COLUMNS):
        return {"id": "source_id", "domain": "domain", "generator": "generator"}
    return {"id": "id"} if "id" in names else {}


def _batches(
    file: pq.ParquetFile, columns: list[str], start: int, stop: int
) -> Iterator[tuple[int, pa.RecordBatch]]:
    group, position = 0, 0
    while position + (rows := file.metadata.row_group(group).num_rows) <= start:
        group, position = group + 1, position + rows
    for batch in file.iter_batches(BATCH_ROWS, range(group, file.num_row_groups), columns, use_threads=False):
        first = max(start, position)
        if len(wanted := batch[first - position : stop - position]):
            yield first, wanted
        position += len(batch)
        if position >= stop:
            return
