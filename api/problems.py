"""Every error as RFC 9457 problem+json."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from pydantic import BaseModel
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from accgap.shared.artifacts.disk import disk_full
from accgap.shared.errors import AccgapError, InputError, UnavailableError
from accgap.shared.spec.loading import InvalidFieldsError

MEDIA_TYPE = "application/problem+json"
# Starlette logs an error's traceback unless its class, or a base other than Exception, has a handler.
HANDLED = (
    AccgapError,
    RequestValidationError,
    HTTPException,
    OperationalError,
    PoolTimeoutError,
    ClientDisconnect,
    Exception,
)

logger = logging.getLogger(__name__)


class Fault(BaseModel):
    field: str
    message: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[Fault]


REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "What is wrong and how to fix it, as problem+json"}
}


def answer_errors_as_problems(app: FastAPI) -> None:
    for kind in HANDLED:
        app.add_exception_handler(kind, _answer)


async def _answer(_request: Request, raised: Exception) -> Response:
    if isinstance(raised, HTTPException):
        return _response(raised.status_code, raised.detail, [], dict(raised.headers or {}))
    error = translate(raised)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}.get(error.status, {})
    named = [Fault(field=field, message=message) for field, message in error.faults if field]
    return _response(error.status, str(error), named, headers)


def translate(error: Exception) -> AccgapError:
    match error:
        case AccgapError():
            return error
        case RequestValidationError():
            return InvalidFieldsError(error.errors())
        case ClientDisconnect():
            return InputError("the request broke off; send it again")
        case OperationalError():
            logger.warning("the database is out of reach: %s", error.orig)
            return UnavailableError("the database is out of reach; try again shortly")
        case PoolTimeoutError():
            logger.warning("no connection to the database fell free: %s", error)
            return UnavailableError("the database is busy; try again shortly")
    return disk_full(error) or AccgapError("the service met an error of its own; the API's log has the details")


def _response(status: int, detail: str, faults: list[Fault], headers: dict[str, str]) -> Response:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=faults)
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)
