"""Workers as child processes: restarted if they die, and ended with their parent."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import IO

from accgap.shared.errors import InputError
from accgap.shared.plan.jobs import COMPUTE, LIGHT
from accgap.shared.settings import Settings

RESTART_SECONDS = 2
STOP_SECONDS = 10


@dataclass(frozen=True)
class Post:
    lane: str
    gpu: str | None = None  # its CUDA_VISIBLE_DEVICES

    def __str__(self) -> str:
        return self.lane if self.gpu is None else f"gpu{self.gpu}"


@contextmanager
def workers(
    name: str, log: IO[bytes] | None = None, posts: Sequence[Post] = (Post(COMPUTE), Post(LIGHT))
) -> Iterator[None]:
    """A worker that starts under a dead one's name takes up its job without waiting for the lease."""
    children = {post: _start(post, name, log) for post in posts}
    stopping = threading.Event()

    def restart_the_dead() -> None:
        while not stopping.wait(RESTART_SECONDS):
            for post, child in children.items():
                if child.poll() is not None:
                    see = f"; see {log.name}" if log else ""
                    print(f"The {post} worker exited with status {child.returncode}{see}", file=sys.stderr)
                    _stop([child])
                    children[post] = _start(post, name, log)

    watcher = threading.Thread(target=restart_the_dead, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopping.set()
        watcher.join()
        _stop(list(children.values()))


def supervise_until_stopped(settings: Settings, lanes: Sequence[str], *, per_gpu: bool) -> None:
    from accgap.db.schema import open_database
    from accgap.shared.provider_file import load_providers

    # Faults that would stop the children again and again are reported once, here.
    open_database(settings).close()
    load_providers(settings.providers)
    posts = [post for lane in lanes for post in (_gpu_posts() if per_gpu and lane == COMPUTE else [Post(lane)])]
    # Containers on the host's network share its name and may share a process id.
    with suppress(KeyboardInterrupt), workers(f"{socket.gethostname()}-{secrets.token_hex(2)}", posts=posts):
        threading.Event().wait()


def _gpu_posts() -> list[Post]:
    from accgap.workers.devices import gpu_selectors

    if selectors := gpu_selectors():
        return [Post(COMPUTE, selector) for selector in selectors]
    raise InputError("no GPU is visible; check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or leave out --per-gpu")


def stop_with_parent() -> None:
    """Standard input closes when the parent ends, even if it was killed."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def _start(post: Post, name: str, log: IO[bytes] | None) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-m", "accgap.cli", "worker", "--attached", "--lane", post.lane]
    visible = {} if post.gpu is None else {"CUDA_VISIBLE_DEVICES": post.gpu}
    # In a session of its own, so that Ctrl-C reaches the parent alone, which stops things in order.
    return subprocess.Popen(
        [*command, "--name", f"{name}-{post}"],
        env=os.environ | visible,
        stdin=subprocess.PIPE,
        stdout=log,
        stderr=log,
        start_new_session=True,
    )


def _stop(children: list[subprocess.Popen[bytes]]) -> None:
    for child in children:
        assert child.stdin is not None
        child.stdin.close()
    for child in children:
        try:
            child.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
