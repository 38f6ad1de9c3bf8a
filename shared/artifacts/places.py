"""Where a store's files lie. Both places raise FileNotFoundError only for a file that is surely gone.

For a file that does not match its checksum, `read` gives None and `provide` gives False.
"""

import errno
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fsspec import AbstractFileSystem

from accgap.shared.artifacts.cache import Cache
from accgap.shared.artifacts.disk import flush, link_or_copy
from accgap.shared.digests import bytes_digest, file_digest


class Folder:
    """A local or mounted folder, whose files are read where they lie."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, source: Path, path: str, checksums: dict[str, str]) -> None:
        """Flushed, so that a power cut cannot lose what the database then records."""
        target = self._root / path
        self.remove(path)  # a database restored from a backup uses paths again
        target.mkdir(parents=True)
        for name in checksums:
            link_or_copy(source / name, target / name)
            with suppress(PermissionError):  # safetensors writes files that only their owner can read
                (target / name).chmod(target.stat().st_mode & 0o666)
            flush(target / name)
        for folder in (target, target.parent, self._root):
            flush(folder)

    def read(self, file: str, checksum: str) -> bytes | None:
        content = (self._root / file).read_bytes()
        return content if bytes_digest(content) == checksum else None

    def folder(self, path: str, _scratch: Path) -> Path:
        return self._root / path

    def provide(self, _file: str, checksum: str, target: Path, *, verify: bool) -> bool:
        return not verify or file_digest(target) == checksum

    def has(self, file: str) -> bool:
        try:
            (self._root / file).stat()
        except FileNotFoundError:
            return False
        return True

    def remove(self, path: str) -> None:
        try:
            shutil.rmtree(self._root / path)
        except OSError as error:
            # An attempt that is still writing there has lost its job, and its worker will clear up.
            if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                raise

    def sizes(self) -> dict[str, int]:
        sizes = {}
        for folder in self._root.glob("*/*/"):
            with suppress(FileNotFoundError, PermissionError):
                if not folder.is_symlink():
                    size = sum(file.lstat().st_size for file in folder.iterdir())
                    sizes[folder.relative_to(self._root).as_posix()] = size
        return sizes


class Bucket:
    """An object store, behind this host's cache."""

    def __init__(self, files: AbstractFileSystem, root: str, cache: Cache) -> None:
        self._files, self._root, self._cache = files, root.rstrip("/"), cache

    def put(self, source: Path, path: str, checksums: dict[str, str]) -> None:
        for name, checksum in checksums.items():
            self._files.put_file(str(source / name), f"{self._root}/{path}/{name}")
            self._cache.keep_file(checksum, source / name)

    def read(self, file: str, checksum: str) -> bytes | None:
        if (cached := self._cache.read(checksum)) is not None:
            return cached
        with self._confirming_absence(file):
            content: bytes = self._files.cat_file(f"{self._root}/{file}")
        if bytes_digest(content) != checksum:
            return None
        self._cache.keep_bytes(checksum, content)
        return content

    def folder(self, path: str, scratch: Path) -> Path:
        (scratch / path).mkdir(parents=True, exist_ok=True)
        return scratch / path

    def provide(self, file: str, checksum: str, target: Path, *, verify: bool) -> bool:
        """Always verified, which costs little beside a download."""
        target.unlink(missing_ok=True)  # it may be a link to the cached copy
        if self._cache.lend(checksum, target):
            return True
        with self._confirming_absence(file):
            self._files.get_file(f"{self._root}/{file}", str(target))
        is_sound = file_digest(target) == checksum
        if is_sound:
            self._cache.keep_file(checksum, target)
        return is_sound

    def has(self, file: str) -> bool:
        if self._files.exists(f"{self._root}/{file}"):
            return True
        # A missing bucket answers 404 too, but is a wrong setting and no reason to make anything again.
        if not self._files.exists(bucket := self._root.partition("/")[0]):
            raise OSError(f"the bucket `{bucket}` is not there")
        return False

    def remove(self, path: str) -> None:
        # One by one, since s3fs drops the errors of a bulk delete.
        for file in self._files.find(f"{self._root}/{path}"):
            self._files.rm_file(file)

    def sizes(self) -> dict[str, int]:
        sizes: Counter[str] = Counter()
        for file, details in self._files.find(self._root, detail=True).items():
            folder = file.removeprefix(f"{self._root}/").rpartition("/")[0]
            sizes[folder] += details["size"]
        return dict(sizes)

    @contextmanager
    def _confirming_absence(self, file: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            if self.has(file):
                raise OSError(str(error)) from error
            raise
