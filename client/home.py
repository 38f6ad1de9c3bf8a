"""The files in ACCGAP_HOME that say who runs the embedded service, where, and with which token."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from accgap.shared.settings import Settings


class Home:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.token_file = settings.folder() / "token"
        self._url_file = settings.folder() / "url"

    @contextmanager
    def try_to_own(self) -> Iterator[bool]:
        lock = FileLock(self.settings.folder() / "lock", mode=0o600)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        try:
            self._url_file.unlink(missing_ok=True)  # left by an owner that was killed
            yield True
        finally:
            lock.release()

    @contextmanager
    def announce(self, url: str) -> Iterator[None]:
        _write_private(self._url_file, url)
        try:
            yield
        finally:
            self._url_file.unlink(missing_ok=True)

    def url(self) -> str:
        return _read(self._url_file)

    def live_url(self) -> str:
        """Empty if the owner is gone. Another user may hold its port by now, and must not get the token."""
        with self.try_to_own() as is_free:
            return "" if is_free else self.url()

    def token(self) -> str:
        return _read(self.token_file)

    def save_token(self, token: str) -> None:
        _write_private(self.token_file, token)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except FileNotFoundError:
        return ""


def _write_private(path: Path, text: str) -> None:
    draft = path.with_suffix(".new")
    with open(draft, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f"{text}\n")
    draft.replace(path)
