"""Sending files and frames to be imported."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from accgap.client.local_spec import AnyPath, local_path
from accgap.client.transport import Transport, route
from accgap.shared.errors import InputError, NotFoundError
from accgap.shared.importing.upload import ImportOptions, dataset_id, files_under
from accgap.shared.views import DatasetView

if TYPE_CHECKING:
    import pandas as pd


def upload(transport: Transport, path: Path, options: ImportOptions) -> DatasetView:
    """Nothing is sent if the service has it already."""
    files = files_under(path)
    with suppress(NotFoundError):
        return DatasetView(**transport.json("GET", route("datasets", dataset_id(files, options))))
    parts = [("files", (file.name, _LazyFile(file.path))) for file in files]
    fields = options.model_dump(exclude_defaults=True)
    return DatasetView(**transport.json("POST", "/datasets", files=parts, data=fields))


@contextmanager
def as_path(data: "AnyPath | pd.DataFrame") -> Iterator[Path]:
    if isinstance(data, str | os.PathLike):
        yield local_path(data)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "frame.parquet")
        try:
            data.to_parquet(path)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"the frame cannot be stored ({error}); give each column one name and type"
            ) from None
        yield path


class _LazyFile:
    """Open only while a chunk is read, since a folder may hold more files than a process may open."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._position = 0

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (self._path.stat().st_size if whence == os.SEEK_END else 0)
        return self._position

    def read(self, size: int) -> bytes:
        with self._path.open("rb") as file:
            file.seek(self._position)
            chunk = file.read(size)
        self._position += len(chunk)
        return chunk
