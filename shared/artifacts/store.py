"""Write-once folders of files at an fsspec URL, checked against their checksums when read."""

import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import fsspec
from fsspec.implementations.local import LocalFileSystem
from pydantic import BaseModel

from accgap.shared.artifacts.cache import Cache
from accgap.shared.artifacts.disk import disk_full
from accgap.shared.artifacts.places import Bucket, Folder
from accgap.shared.digests import digest, file_digest
from accgap.shared.errors import AccgapError, UnavailableError
from accgap.shared.settings import Settings

OUR_PATH = re.compile(r"(dataset/[0-9a-f]{32}|[a-z_-]+/[0-9a-f]{64})-\d+\.\d+")
REMOVALS_AT_ONCE = 8


class Artifact(BaseModel, frozen=True):
    path: str
    """Relative to the store, which can therefore be moved."""
    files: dict[str, str]
    """Each file's SHA-256."""

    @property
    def checksum(self) -> str:
        return digest(self.files)

    @property
    def owner(self) -> str:
        """The job's key, or the data set's id."""
        return owner_of(self.path)


def artifact_path(kind: str, owner: str, attempt: str) -> str:
    """`attempt` is two numbers with a dot between, and never the same twice for one owner."""
    return f"{kind}/{owner}-{attempt}"


def owner_of(path: str) -> str:
    return path.rpartition("/")[2].partition("-")[0]


class ArtifactLostError(UnavailableError):
    def __init__(self, artifact: Artifact, name: str) -> None:
        super().__init__(f"the stored file {artifact.path}/{name} is missing or damaged")
        self.artifact = artifact


class StoreDownError(UnavailableError):
    """The store did not answer, or refused. That says nothing about what it holds."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(
            f"the artifact store cannot be used ({type(cause).__name__}: {cause}); "
            "have the operator check ACCGAP_ARTIFACT_URL and the access to it"
        )


class ArtifactStore:
    def __init__(self, place: Folder | Bucket) -> None:
        self._place = place

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        # Other hosts change the bucket, so a remembered listing would be wrong.
        files, root = fsspec.url_to_fs(
            settings.artifact_url, use_listings_cache=False, skip_instance_cache=True
        )
        if isinstance(files, LocalFileSystem):
            return cls(Folder(Path(root)))
        return cls(Bucket(files, root, Cache(settings.folder("cache"), settings.cache_bytes)))

    def put(self, folder: Path, path: str) -> Artifact:
        """The folder's files may become the store's own, so they must not be written to again."""
        checksums = {file.name: file_digest(file) for file in sorted(folder.iterdir())}
        try:
            with _using_store():
                self._place.put(folder, path, checksums)
        except UnavailableError:
            with suppress(UnavailableError):
                self.remove(path)
            raise
        return Artifact(path=path, files=checksums)

    def read(self, artifact: Artifact, name: str) -> bytes:
        checksum = artifact.files[name]
        with _using_store(), suppress(FileNotFoundError):
            if (content := self._place.read(f"{artifact.path}/{name}", checksum)) is not None:
                return content
        raise ArtifactLostError(artifact, name)

    def fetch(self, artifact: Artifact, scratch: Path, *, verify: bool = True) -> Path:
        """The artifact as a local folder, to read only: the store's own, or else one under `scratch`."""
        with _using_store():
            folder = self._place.folder(artifact.path, scratch)
            for name, checksum in artifact.files.items():
                with suppress(FileNotFoundError):
                    if self._place.provide(f"{artifact.path}/{name}", checksum, folder / name, verify=verify):
                        continue
                raise ArtifactLostError(artifact, name)
        return folder

    def has(self, artifact: Artifact) -> bool:
        with _using_store():
            return all(self._place.has(f"{artifact.path}/{name}") for name in artifact.files)

    def remove(self, path: str) -> None:
        with _using_store():
            self._place.remove(path)

    def remove_all(self, paths: Iterable[str]) -> None:
        """Gives up at the first that cannot be removed."""
        with ThreadPoolExecutor(REMOVALS_AT_ONCE) as threads:
            list(threads.map(self.remove, paths))

    def sizes(self) -> dict[str, int]:
        """The bytes at each path, leaving out whatever else somebody keeps in the same folder or bucket."""
        with _using_store():
            return {path: size for path, size in self._place.sizes().items() if OUR_PATH.fullmatch(path)}


@contextmanager
def _using_store() -> Iterator[None]:
    try:
        yield
    except AccgapError:
        raise
    except Exception as error:  # fsspec passes on the errors of each protocol's own client
        raise disk_full(error) or StoreDownError(error) from error
