"""The embedded service: the API in a thread of this process, and two workers as its children."""

import getpass
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import uvicorn

from accgap.cli import children
from accgap.client.home import Home
from accgap.db import tokens
from accgap.db.schema import open_database
from accgap.shared.digests import digest
from accgap.shared.errors import InputError
from accgap.shared.provider_file import load_providers
from accgap.shared.settings import Settings

LOOPBACK = "127.0.0.1"


@contextmanager
def embedded_service(
    home: Home, *, with_workers: bool, host: str = LOOPBACK, port: int = 0, lasting: bool = False
) -> Iterator[str]:
    """For the home's owner. Yields the URL. A `lasting` service preloads, and prints its workers' logs."""
    settings = home.settings
    load_providers(settings.providers)  # a fault in the file would stop the light worker
    _ensure_token(home)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        if with_workers:
            log = None if lasting else stack.enter_context((settings.home / "workers.log").open("wb"))
            stack.enter_context(
                children.workers(f"{socket.gethostname()}-{digest(str(settings.home))[:6]}", log)
            )
        stack.enter_context(_api(settings, listener, preload=lasting))
        url = f"http://{LOOPBACK if host == '0.0.0.0' else host}:{listener.getsockname()[1]}"
        with home.announce(url):
            yield url


def serve_until_stopped(settings: Settings, host: str, port: int) -> None:
    home = Home(settings)
    is_announced = False
    with suppress(KeyboardInterrupt):
        while True:
            with home.try_to_own() as is_owner:
                if is_owner:
                    _serve(home, host, port)
            if not is_announced:
                print(
                    f"Waiting for the service that uses {settings.home} to stop ({home.url()}).",
                    file=sys.stderr,
                )
                is_announced = True
            time.sleep(0.05)


def _serve(home: Home, host: str, port: int) -> None:
    with embedded_service(home, with_workers=True, host=host, port=port, lasting=True) as url:
        pages = f"dashboard at {url}/ui, API docs at {url}/docs"
        print(f"Serving on {url} ({pages}). Your token is in {home.token_file}.", file=sys.stderr)
        threading.Event().wait()


def _ensure_token(home: Home) -> None:
    with closing(open_database(home.settings)) as database:
        with database.write() as transaction:
            if tokens.find_caller(transaction, home.token()):
                return
            token = tokens.create_token(transaction, getpass.getuser(), "admin")
        home.save_token(token)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port} ({error.strerror}); choose another --port") from None
    # asyncio sets this only on sockets of its own making, and without it every answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _api(settings: Settings, listener: socket.socket, *, preload: bool) -> Iterator[None]:
    from accgap.api.app import create_app  # slow, so it is imported while the workers start

    app = create_app(settings, preload=preload)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2))

    def serve() -> None:
        with listener:  # should the server fail, its clients get an error and do not wait
            server.run([listener])

    thread = threading.Thread(target=serve, name="api", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(timeout=5)
