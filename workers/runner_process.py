"""A worker's handle on its runner."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from pathlib import Path

from accgap.db.transitions import Claim
from accgap.shared.artifacts.scratch import scratch_folder
from accgap.workers import messages
from accgap.workers.allocator import ALLOCATOR

ENVIRONMENT = {
    "PYTHONUNBUFFERED": "1",
    "PYTHONFAULTHANDLER": "1",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    # Loading a .bin checkpoint would ask the hub to convert it, under the lab's token.
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    # vLLM installs `kernels`, with which transformers would fetch and run code from the hub.
    "USE_HUB_KERNELS": "NO",
    **ALLOCATOR,
}


class RunnerProcess:
    def __init__(self, scratch_root: Path, lane: str) -> None:
        """Raises OSError if it cannot start, as on a full disk."""
        self._connection, theirs = Pipe()
        with theirs, ExitStack() as stack:
            stack.callback(self._connection.close)
            scratch = stack.enter_context(scratch_folder(scratch_root))
            output = stack.enter_context((scratch / "log").open("ab"))
            self._log = stack.enter_context((scratch / "log").open(encoding="utf-8", errors="replace"))
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "accgap.workers.runner", str(theirs.fileno()), str(scratch), lane],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=ENVIRONMENT | dict(os.environ),
                start_new_session=True,
            )
            self._resources = stack.pop_all()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, claim: Claim) -> None:
        with suppress(ConnectionError):  # `receive` reports the death
            self._connection.send(claim)

    def receive(self, timeout: float) -> messages.Message | None:
        try:
            return self._connection.recv() if self._connection.poll(timeout) else None
        except (EOFError, OSError):
            return messages.Lost(f"its runner {_describe_exit(self._process.wait())}")

    def read_log(self) -> str:
        """What the runner has printed since the last call."""
        return self._log.read().replace("\0", "")

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._resources.close()


def _describe_exit(code: int) -> str:
    if code == -signal.SIGKILL:
        return "was killed, perhaps for want of memory"
    return f"died of {signal.Signals(-code).name}" if code < 0 else f"exited with status {code}"
