"""The rows of a file in any supported format, one at a time."""

import gzip
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import PurePosixPath
from typing import Any, BinaryIO, cast

from accgap.shared.errors import InputError
from accgap.shared.importing.csv_rows import read_csv
from accgap.shared.importing.json_rows import read_json, read_json_lines
from accgap.shared.importing.rows import BrokenRowError, Row, as_text, column_names, named_row
from accgap.shared.importing.streams import (
    BUFFER_BYTES,
    MAX_ROW_BYTES,
    ROW_TOO_LARGE,
    Budget,
    Source,
    text_lines,
)

# A value that repeats is stored once, so a file's sizes do not tell how large a batch will be.
PARQUET_BATCH_ROWS = 8

_GZIP_MAGIC = b"\x1f\x8b"


def read_rows(file: BinaryIO, name: str, budget: Budget | None = None) -> Iterator[Row]:
    """The rows of a seekable file that are not empty. The ending of `name` says which format it has."""
    reader = FORMATS[format_of(name)]
    is_gzip = file.read(2) == _GZIP_MAGIC
    file.seek(0)
    if is_gzip:
        file = cast(BinaryIO, gzip.GzipFile(fileobj=file, mode="rb"))
    try:
        for row in reader(Source(file, name, budget or Budget())):
            if any(map(str.strip, map(as_text, row.values.values()))):
                yield row
    except BrokenRowError as error:
        raise error.in_file(name) from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name}: the gzip data is damaged or cut short ({error}). Copy it again") from None


def format_of(name: str) -> str:
    if not is_readable(name):
        raise InputError(f"{name}: unknown format. Save it as one of {', '.join(FORMATS)}, plain or as .gz")
    return plain_name(name).suffix.lower()


def is_readable(name: str) -> bool:
    return plain_name(name).suffix.lower() in FORMATS


def plain_name(name: str) -> PurePosixPath:
    """The name without its `.gz`."""
    path = PurePosixPath(name)
    return path.parent / path.stem if path.suffix.lower() in (".gz", ".gzip") else path


def read_text(source: Source) -> Iterator[Row]:
    """A whole file is one text. Its line endings and the blank space around it are the editor's."""
    text = "\n".join(line.rstrip("\r\n") for line in text_lines(source.buffered())).strip()
    if text:
        yield Row("line 1", {"id": str(plain_name(source.name).with_suffix("")), "text": text})


def read_parquet(source: Source) -> Iterator[Row]:
    import pyarrow as pa  # the client imports this module for its table of formats
    import pyarrow.parquet as pq

    with ExitStack() as files:
        file = _unpacked(source, files) if isinstance(source.file, gzip.GzipFile) else source.file
        try:
            yield from _parquet_rows(pq.ParquetFile(file, buffer_size=BUFFER_BYTES, pre_buffer=False), source)
        except (pa.ArrowException, ValueError, OverflowError, OSError) as error:
            if type(error) is not OSError and isinstance(error, OSError):
                raise  # Arrow reports damage as a plain OSError; its subclasses come from the disk or network
            raise BrokenRowError(f"not readable as Parquet ({str(error)[:200]}). Save it again") from None


def _unpacked(source: Source, files: ExitStack) -> BinaryIO:
    """Parquet is read out of order, which gzip cannot do."""
    unpacked = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    budget = Budget(source.budget.limit, source.budget.used)
    while data := source.file.read(BUFFER_BYTES):
        budget.spend(unpacked.write(data))
    return unpacked


def _parquet_rows(parquet: Any, source: Source) -> Iterator[Row]:
    names = column_names(parquet.schema_arrow.names, "")
    _check_row_groups(parquet.metadata)
    number = 0
    for batch in parquet.iter_batches(PARQUET_BATCH_ROWS, use_threads=False):
        columns = list(map(_decoded, batch.columns))
        size = sum(column.nbytes for column in columns)
        source.budget.spend(size)
        for cells in zip(*(column.to_pylist() for column in columns), strict=True):
            number += 1
            if size > MAX_ROW_BYTES and sum(len(as_text(cell)) for cell in cells) > MAX_ROW_BYTES:
                raise BrokenRowError(ROW_TOO_LARGE, f"row {number}")
            yield named_row(f"row {number}", names, cells)


def _decoded(column: Any) -> Any:
    """Each batch of a categorical column carries all of its categories."""
    return column.dictionary_decode() if hasattr(column, "dictionary_decode") else column


def _check_row_groups(footer: Any) -> None:
    """Arrow decompresses a page whole, and one page may hold all of a group's rows."""
    before = 0
    for group in map(footer.row_group, range(footer.num_row_groups)):
        if group.num_rows and group.total_byte_size > group.num_rows * MAX_ROW_BYTES + BUFFER_BYTES:
            raise BrokenRowError(ROW_TOO_LARGE, f"rows {before + 1} to {before + group.num_rows}")
        before += group.num_rows


FORMATS: dict[str, Callable[[Source], Iterator[Row]]] = {
    ".csv": read_csv,
    ".tsv": partial(read_csv, separator="\t"),
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".json": read_json,
    ".parquet": read_parquet,
    ".txt": read_text,
}
