"""A host's copies of remote files, named by their SHA-256 and shared by all its processes.

A job gets a hard link to a copy. The link marks the copy as in use, and ends with the job's scratch folder.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from accgap.shared.artifacts.disk import link_or_copy
from accgap.shared.digests import bytes_digest, file_digest

LOCK_SECONDS = 2
HEADROOM = 0.1  # freed beyond the need, so that a full cache is not listed for every new file


class Cache:
    """It never fails its caller: a copy that cannot be read is a miss, and one that cannot be kept is not."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder, self._max_bytes = folder, max_bytes
        self._copies, self._tally = folder / "files", folder / "bytes"

    def read(self, checksum: str) -> bytes | None:
        with suppress(OSError):
            content = (self._copies / checksum).read_bytes()
            if self._use(checksum, found=bytes_digest(content)):
                return content
        return None

    def lend(self, checksum: str, target: Path) -> bool:
        """Returns whether `target` now holds the file."""
        with suppress(OSError):
            link_or_copy(self._copies / checksum, target)
            if self._use(checksum, found=file_digest(target)):
                return True
        target.unlink(missing_ok=True)
        return False

    def keep_file(self, checksum: str, file: Path) -> None:
        self._keep(checksum, file.stat().st_size, lambda copy: link_or_copy(file, copy))

    def keep_bytes(self, checksum: str, content: bytes) -> None:
        self._keep(checksum, len(content), lambda copy: copy.write_bytes(content))

    def _use(self, checksum: str, found: str) -> bool:
        if found == checksum:
            os.utime(self._copies / checksum)
        else:
            (self._copies / checksum).unlink()
        return found == checksum

    def _keep(self, checksum: str, size: int, write: Callable[[Path], object]) -> None:
        copy = self._copies / checksum
        with suppress(OSError), FileLock(self._folder / "lock", timeout=LOCK_SECONDS):
            self._copies.mkdir(exist_ok=True)
            if size <= self._max_bytes and not copy.exists() and self._reserve(size):
                write(copy)
                os.utime(copy)

    def _reserve(self, size: int) -> bool:
        """The tally is raised before a file is added, so a kill can only leave it too high."""
        try:
            held = int(self._tally.read_text())
        except (FileNotFoundError, ValueError):
            held = self._evict(down_to=self._max_bytes)
        if held + size > self._max_bytes:
            held = self._evict(down_to=self._max_bytes - size)
        fits = held + size <= self._max_bytes
        self._tally.write_text(str(held + size if fits else held))
        return fits

    def _evict(self, down_to: int) -> int:
        """Least recently used first. Returns the bytes that are left."""
        copies = {copy: copy.stat() for copy in self._copies.iterdir()}
        held = sum(stat.st_size for stat in copies.values())
        if held > down_to:
            for copy, stat in sorted(copies.items(), key=lambda item: item[1].st_mtime_ns):
                if stat.st_nlink == 1 and held > down_to * (1 - HEADROOM):
                    copy.unlink(missing_ok=True)
                    held -= stat.st_size
        return held
