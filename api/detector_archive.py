"""A detector's folder and its model card, as a streamed tar file."""

import tarfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from fastapi.responses import StreamingResponse

from accgap.api import detectors
from accgap.api.service import Service
from accgap.api.study import open_study
from accgap.db import detections
from accgap.shared.artifacts.outputs import Output
from accgap.shared.artifacts.scratch import scratch_folder
from accgap.shared.report.model_card import model_card

CHUNK_BYTES = 2**20
END_OF_ARCHIVE = bytes(2 * tarfile.BLOCKSIZE)


def download(service: Service, short_id: str, experiment_id: str | None) -> StreamingResponse:
    """The files are checked first, so that a fault is an error and never an archive that ends early."""
    detail = detectors.describe(service, short_id, experiment_id)
    with service.database.read() as session:
        detections.require_trained(job := detections.find_detector(session, short_id))
    artifact = Output.model_validate(job.output).artifact
    name = f"detector-{short_id}"
    with ExitStack() as stack, open_study(service, detail.experiment):
        scratch = stack.enter_context(scratch_folder(service.settings.folder("scratch")))
        folder = service.store.fetch(artifact, scratch)
        (card := scratch / "README.md").write_text(model_card(detail), encoding="utf-8")
        files = {path: _header(name, path) for path in [card, *(folder / file for file in artifact.files)]}
        size = sum(len(header) + path.stat().st_size + len(_padding(path)) for path, header in files.items())
        chunks = _chunks(files, stack.pop_all())
    headers = {
        "Content-Length": str(size + len(END_OF_ARCHIVE)),
        "Content-Disposition": f'attachment; filename="{name}.tar"',
    }
    return StreamingResponse(chunks, media_type="application/x-tar", headers=headers)


def _chunks(files: dict[Path, bytes], scratch: ExitStack) -> Iterator[bytes]:
    """`tarfile` copies a whole member in one call, with no way to hand it on in parts."""
    with scratch:
        for path, header in files.items():
            yield header
            with path.open("rb") as file:
                while chunk := file.read(CHUNK_BYTES):
                    yield chunk
            yield _padding(path)
        yield END_OF_ARCHIVE


def _header(folder: str, path: Path) -> bytes:
    member = tarfile.TarInfo(f"{folder}/{path.name}")
    member.size, member.mtime = path.stat().st_size, int(path.stat().st_mtime)
    return member.tobuf()


def _padding(path: Path) -> bytes:
    return bytes(-path.stat().st_size % tarfile.BLOCKSIZE)
