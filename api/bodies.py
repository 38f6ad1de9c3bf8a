"""Requests' bodies. They are read here, not by FastAPI, so that the token and the size come first."""

from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ValidationError

from accgap.shared.detector_views import MAX_REQUEST_BYTES
from accgap.shared.errors import TooLargeError
from accgap.shared.spec.loading import MAX_SPEC_BYTES, InvalidFieldsError, parse_document

JSON, YAML = "application/json", "application/yaml"

Model = TypeVar("Model", bound=BaseModel)


async def read_body(request: Request, max_bytes: int) -> bytes:
    """Stops once it has more than `max_bytes`, for the caller to refuse."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            break
    return bytes(body)


async def read_json(request: Request, model: type[Model]) -> Model:
    """For a body that holds texts, and so may be far larger than a `Document`."""
    body = await read_body(request, MAX_REQUEST_BYTES)
    if len(body) > MAX_REQUEST_BYTES:
        raise TooLargeError(
            f"a request may have at most {MAX_REQUEST_BYTES // 2**20} MiB; upload the texts as a data set"
        )
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise InvalidFieldsError(error.errors()) from None


async def _document(request: Request) -> dict[str, Any]:
    body = await read_body(request, MAX_SPEC_BYTES)
    is_json = "json" in request.headers.get("content-type", "") or body.startswith(b'{"')
    return await run_in_threadpool(parse_document, body, is_json=is_json)


Document = Annotated[dict[str, Any], Depends(_document)]  # YAML or JSON


def body_of(model: type[BaseModel], media_types: tuple[str, ...] = (JSON, YAML)) -> dict[str, Any]:
    """A body's OpenAPI description. Its parts are described with the resolved spec's."""
    schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
    schema.pop("$defs", None)
    return {"requestBody": {"required": True, "content": {each: {"schema": schema} for each in media_types}}}
