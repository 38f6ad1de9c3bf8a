"""Scratch folders that are cleared away even when their process was killed."""

import fcntl
import shutil
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LOCK = ".lock"
STALE_SECONDS = 24 * 3600


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    """It is locked for as long as this process uses it."""
    clear_abandoned(root)
    with tempfile.TemporaryDirectory(dir=root, prefix=_host(), ignore_cleanup_errors=True) as folder:
        draft = Path(folder, f"{LOCK}.new")
        with draft.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            draft.rename(Path(folder, LOCK))  # so that nobody ever finds it unlocked
            yield Path(folder)


def clear_abandoned(root: Path) -> None:
    for folder in root.iterdir():
        with suppress(OSError):  # it is locked, or has just gone
            if _is_abandoned(folder):
                shutil.rmtree(folder)


def _is_abandoned(folder: Path) -> bool:
    """A shared home may not show another host's locks, so its folders, like unlocked ones, get a day."""
    is_stale = time.time() - folder.stat().st_mtime > STALE_SECONDS
    if not (folder / LOCK).exists():
        return is_stale
    with (folder / LOCK).open("r+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    return is_stale or folder.name.startswith(_host())


def _host() -> str:
    return f"{socket.gethostname()}@"
