"""Local files: sharing them without a copy, flushing them, and telling when the disk is full."""

import errno
import os
import shutil
import socket
from pathlib import Path

from accgap.shared.errors import UnavailableError

NO_ROOM = tuple(os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))


class DiskFullError(UnavailableError):
    def __init__(self, reason: str) -> None:
        super().__init__(
            f"a disk of {socket.gethostname()} is full ({reason}); "
            "free some space, as `accgap gc` does, then retry"
        )


def disk_full(error: BaseException) -> DiskFullError | None:
    """By the system's own words, since safetensors raises no OSError."""
    return next((DiskFullError(reason) for reason in NO_ROOM if reason in str(error)), None)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except (FileExistsError, FileNotFoundError):
        raise
    except OSError:  # another file system, or one without hard links
        shutil.copyfile(source, target)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
