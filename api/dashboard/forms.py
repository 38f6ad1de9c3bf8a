"""Reading a posted form, once it is known to come from one of our own pages."""

import hmac
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, Request

from accgap.api.bodies import read_body
from accgap.api.dashboard.sessions import read_cookie
from accgap.shared.digests import digest
from accgap.shared.errors import ForbiddenError, TooLargeError

MAX_FORM_BYTES = 2**20  # the largest spec, percent-encoded
CSRF_FIELD = "csrf"


def csrf_token(secret: str) -> str:
    return digest([CSRF_FIELD, secret])


def check_origin(request: Request) -> None:
    """SameSite is not enough: to a browser, another user's port on a login node is the same site."""
    if site := request.headers.get("sec-fetch-site"):
        is_ours = site in ("same-origin", "none")
    else:
        origin = request.headers.get("origin")
        is_ours = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not is_ours:
        raise ForbiddenError("this form was sent from another site; use the dashboard's own page")


def check_csrf(request: Request, given: str) -> None:
    secret = read_cookie(request)
    if not (secret and hmac.compare_digest(given.encode(), csrf_token(secret).encode())):
        raise ForbiddenError("this form has expired; allow cookies, reload its page and send it again")


async def _fields(request: Request) -> dict[str, str]:
    """The fields that are not empty."""
    check_origin(request)
    body = await read_body(request, MAX_FORM_BYTES)
    if len(body) > MAX_FORM_BYTES:
        raise TooLargeError(f"a form may have at most {MAX_FORM_BYTES // 1024} KiB; upload texts as a data set")
    fields = {name: value.replace("\r\n", "\n") for name, value in parse_qsl(body.decode(errors="replace"))}
    check_csrf(request, fields.pop(CSRF_FIELD, ""))
    return fields


Fields = Annotated[dict[str, str], Depends(_fields)]
