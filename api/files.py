"""Answers that are files."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import pyarrow as pa
from fastapi import Response
from fastapi.responses import StreamingResponse

from accgap.api import exports
from accgap.api.service import Service

MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "md": "text/markdown",
    "parquet": "application/vnd.apache.parquet",
    "pdf": "application/pdf",
    "png": "image/png",
    "svg": "image/svg+xml",
    "tex": "text/x-tex",
}


def file_of(content: str | bytes, format: str) -> Response:
    return Response(content, media_type=MEDIA_TYPES[format])


def export_file(
    service: Service, tables: Iterable[pa.Table], schema: pa.Schema, format: exports.Format
) -> Response:
    """Written out first, so that a fault is an error and never a file that ends early."""
    with ExitStack() as stack:
        file = stack.enter_context(tempfile.TemporaryFile(dir=service.settings.folder("scratch")))
        exports.write(tables, schema, format, file)
        closing = stack.pop_all()

    def chunks() -> Iterator[bytes]:
        with closing:
            file.seek(0)
            while chunk := file.read(2**20):
                yield chunk

    return StreamingResponse(
        chunks(), media_type=MEDIA_TYPES[format], headers={"Content-Length": str(file.tell())}
    )
