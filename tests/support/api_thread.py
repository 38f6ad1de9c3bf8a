"""The API on a real socket, in a thread of the test's own process, with no workers."""

import socket
import threading
from contextlib import ExitStack, closing, contextmanager

import httpx
import uvicorn

from accgap.api.app import create_app
from accgap.db import schema, tokens
from accgap.db.database import Database
from tests.support.servers import wait_for


class Api:
    def __init__(self, settings, port, stack):
        self.settings, self.port, self._stack = settings, port, stack
        self.app = create_app(settings)
        self.database = stack.enter_context(closing(Database(settings)))
        schema.migrate(self.database)
        self.anonymous = self.client({})

    def client(self, headers):
        # No certificates are needed, and loading them is slow.
        client = httpx.Client(
            base_url=f"http://127.0.0.1:{self.port}", headers=headers, timeout=120, verify=False
        )
        return self._stack.enter_context(client)

    def client_for(self, user, role="member"):
        with self.database.write() as transaction:
            return self.client({"Authorization": f"Bearer {tokens.create_token(transaction, user, role)}"})


@contextmanager
def api_thread(settings):
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        api = Api(settings, listener.getsockname()[1], stack)
        server = uvicorn.Server(uvicorn.Config(api.app, log_config=None, access_log=False, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        wait_for(lambda: server.started)
        yield api


def detail(response, status):
    assert response.status_code == status, f"{response.request.method} {response.url}: {response.text}"
    assert response.headers["Content-Type"] == "application/problem+json"
    return response.json()["detail"]


def upload(client, content):
    response = client.post("/v1/datasets", files={"files": ("corpus.jsonl", content.encode())})
    assert response.status_code == 201, response.text
    return {"dataset": response.json()["id"]}
