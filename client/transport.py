"""Requests to the service, sent again if they get no answer or a 503."""

import json
import os
import ssl
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from accgap.client.errors import UnreachableError, refusal
from accgap.client.local_spec import AnyPath, local_path
from accgap.shared.errors import AccgapError, InputError, NotFoundError, UnavailableError

# An import or a first look at the hub can take any time, but a read that stays silent has lost its connection.
WRITE_TIMEOUT = httpx.Timeout(None, connect=10)
READ_TIMEOUT = httpx.Timeout(300, connect=10)
LOOPBACK = ("127.0.0.1", "localhost", "::1")

Answer = TypeVar("Answer")
Consume = Callable[[httpx.Response], Answer]
Query = Mapping[str, Any]


class Transport:
    def __init__(self, locate: Callable[[], str], token: str, retries: int) -> None:
        """`locate` gives the URL for each request: an embedded service may have left its port to a stranger."""
        self._locate, self._retries = locate, retries
        self.url = locate().rstrip("/")
        self._http = _http_client(_parse(self.url), token.strip())

    def close(self) -> None:
        self._http.close()

    def json(self, method: str, path: str, query: Query | None = None, **body: Any) -> Any:
        content = self.read(method, path, query, **body)
        try:
            return json.loads(content)
        except ValueError:
            raise AccgapError(f"{self.url} did not answer in JSON; is an accgap service up there?") from None

    def read(self, method: str, path: str, query: Query | None = None, **body: Any) -> bytes:
        return self._exchange(httpx.Response.read, method, path, query, **body)

    def save(self, path: str, query: Query | None, out: AnyPath) -> None:
        """`out` is replaced only by a whole file."""
        target = local_path(out)
        draft = target.parent / f".{target.name}.{os.getpid()}"

        def write(response: httpx.Response) -> None:
            with draft.open("wb") as file:
                file.writelines(response.iter_bytes())

        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                self._exchange(write, "GET", path, query)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {target} ({error.strerror}); choose another path") from None

    def delete(self, path: str) -> None:
        retrying = self._retrying()
        try:
            retrying(self._try, httpx.Response.read, "DELETE", path)
        except NotFoundError:
            if retrying.statistics["attempt_number"] == 1:  # otherwise a try whose answer was lost removed it
                raise

    def pages(self, path: str, query: Query | None = None) -> Iterator[Any]:
        """A list's items, fetched as they are needed."""
        page: dict[str, Any] = self.json("GET", path, query)
        yield from page["items"]
        while page["next"]:
            page = self.json("GET", path, {**(query or {}), "cursor": page["next"]})
            yield from page["items"]

    def _exchange(
        self, consume: Consume[Answer], method: str, path: str, query: Query | None, **body: Any
    ) -> Answer:
        # Every try has the same key, so what the first one submitted is not submitted again.
        headers = {"Idempotency-Key": uuid.uuid4().hex} if method == "POST" else {}
        params = without_none(query or {})
        if "json" in body:  # httpx refuses NaN, which the service answers with the field's name
            body, headers = (
                {"content": json.dumps(body["json"])},
                headers | {"Content-Type": "application/json"},
            )
        return self._retrying()(
            lambda: self._try(consume, method, path, params=params, headers=headers, **body)
        )

    def _retrying(self) -> Retrying:
        return Retrying(
            retry=retry_if_exception_type(UnavailableError),
            stop=stop_after_attempt(1 + self._retries),
            wait=wait_exponential(multiplier=0.25, max=10),
            reraise=True,
        )

    def _try(self, consume: Consume[Answer], method: str, path: str, **options: Any) -> Answer:
        self.url = self._locate().rstrip("/")
        timeout = READ_TIMEOUT if method == "GET" else WRITE_TIMEOUT
        try:
            with self._http.stream(method, f"{self.url}/v1{path}", timeout=timeout, **options) as response:
                if not response.is_success:
                    raise refusal(response)
                return consume(response)
        except httpx.TransportError as error:
            raise UnreachableError(f"no answer from {self.url} ({error}); check that it is running") from None


def route(*parts: str | int) -> str:
    """A user's name or id stays one segment, even if it is `..` or has a slash."""
    if "" in parts:
        raise InputError("an id or a name is empty; check the variable that should hold it")
    segments = (quote(str(part), safe="") for part in parts)
    return "".join(f"/{part if part.strip('.') else part.replace('.', '%2E')}" for part in segments)


def without_none(values: Query) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _parse(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(f"`{text}` is not the URL of a service; give one such as http://127.0.0.1:8000")
    return url


def _http_client(url: httpx.URL, token: str) -> httpx.Client:
    if not (token and token.isascii() and token.isprintable()):
        raise InputError("the token is empty or holds characters that no token has; copy it again")
    return httpx.Client(
        headers={"Authorization": f"Bearer {token}"},
        # A proxy in the environment must not be handed a loopback service's token.
        trust_env=url.host not in LOOPBACK,
        # Loading the certificates takes longer than most requests.
        verify=url.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    )
