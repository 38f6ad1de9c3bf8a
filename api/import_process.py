"""Importing in a subprocess, so that a gigabyte of parsing slows no other request."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from accgap.shared.errors import InputError
from accgap.shared.importing.importer import import_files
from accgap.shared.importing.summary import DatasetSummary
from accgap.shared.importing.upload import ImportOptions, UploadFile

Answer = DatasetSummary | InputError | OSError


class Importers:
    """A process for each import under way. One is kept for the next, as starting outlasts a small import."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._spare: _Process | None = None
        self._is_closed = False

    def start_spare(self) -> None:
        self._keep(_Process())

    def run(
        self, files: Sequence[UploadFile], options: ImportOptions, target: Path, max_bytes: int
    ) -> DatasetSummary:
        process = self._take() or _Process()
        try:
            answer = process.ask((files, options, target, max_bytes))
        except BaseException:
            process.end()
            raise
        self._keep(process)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        self._is_closed = True
        if process := self._take():
            process.end()

    def _take(self) -> "_Process | None":
        with self._lock:
            process, self._spare = self._spare, None
        if process and not process.is_alive:
            process.end()
            return None
        return process

    def _keep(self, process: "_Process") -> None:
        with self._lock:
            if self._spare is None and not self._is_closed:
                self._spare = process
                return
        process.end()


class _Process:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    @property
    def is_alive(self) -> bool:
        return self._child.poll() is None

    def ask(self, arguments: tuple[object, ...]) -> Answer:
        assert self._child.stdin
        assert self._child.stdout
        pickle.dump(arguments, self._child.stdin)
        self._child.stdin.flush()
        try:
            answer: Answer = pickle.load(self._child.stdout)
        except EOFError:
            raise subprocess.CalledProcessError(self._child.wait(), self._child.args) from None
        return answer

    def end(self) -> None:
        with suppress(BrokenPipeError), self._child:
            self._child.kill()


def _serve() -> None:
    """Until the API's end of the pipe closes, however the API goes."""
    import_module("pandas")  # Arrow would at its first array
    while True:
        try:
            arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        answer: Answer
        try:
            answer = import_files(*arguments)
        except (InputError, OSError) as error:
            answer = error
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):  # Ctrl-C reaches the API's children too
        _serve()
