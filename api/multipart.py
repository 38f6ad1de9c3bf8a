"""Streaming a multipart upload to disk. Starlette's parser would hold every file open or in memory."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from accgap.shared.errors import InputError, TooLargeError
from accgap.shared.importing.upload import UploadFile, check_file_count

MAX_FIELDS = 20
MAX_FIELD_BYTES = 4096
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")  # with those that reorder a line
HOW = "send multipart/form-data with one or more `files`, as in `curl -F files=@reviews.csv`"


@dataclass
class Form:
    """Filled by the parser's callbacks."""

    folder: Path
    files: list[UploadFile] = field(default_factory=list)
    fields: dict[str, io.BytesIO] = field(default_factory=dict)
    is_complete: bool = False
    _headers: bytearray = field(default_factory=bytearray)
    _part: BinaryIO = field(default_factory=io.BytesIO)

    @property
    def values(self) -> dict[str, str]:
        return {name: _text(value.getvalue()) for name, value in self.fields.items() if value.tell()}

    def on_header(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]

    def on_header_end(self) -> None:
        header, self._headers = bytes(self._headers), bytearray()
        if not header.lower().startswith(b"content-disposition"):
            return
        options = parse_options_header(header)[1]
        if b"filename" in options:
            self.files.append(UploadFile(_text(options[b"filename"]), self.folder / str(len(self.files))))
            check_file_count(len(self.files))
            self._part = self.files[-1].path.open("wb")
        elif len(self.fields) < MAX_FIELDS:
            self._part = self.fields[_text(options.get(b"name", b""))] = io.BytesIO()
        else:
            raise TooLargeError(f"the form has more than {MAX_FIELDS} fields; {HOW}")

    def on_data(self, data: bytes, start: int, end: int) -> None:
        self._part.write(data[start:end])
        if isinstance(self._part, io.BytesIO) and self._part.tell() > MAX_FIELD_BYTES:
            raise TooLargeError(f"a form field is longer than {MAX_FIELD_BYTES} bytes; {HOW}")

    def on_part_end(self) -> None:
        if not isinstance(self._part, io.BytesIO):
            self._part.close()
        self._part = io.BytesIO()

    def on_end(self) -> None:
        self.is_complete = True


async def receive_form(request: Request, folder: Path, max_bytes: int) -> Form:
    _check_size(int(request.headers.get("content-length", 0)), max_bytes)
    form = Form(folder)
    received = 0
    try:
        parser = _parser(request, form)
        async for chunk in request.stream():
            received += len(chunk)
            _check_size(received, max_bytes)
            await run_in_threadpool(parser.write, chunk)
    except FormParserError as error:
        raise InputError(f"the upload is malformed ({error}); {HOW}") from None
    finally:
        form.on_part_end()
    if not (form.is_complete and form.files):
        raise InputError(f"the upload holds no whole file; {HOW}")
    return form


def _parser(request: Request, form: Form) -> MultipartParser:
    boundary = parse_options_header(request.headers.get("content-type"))[1].get(b"boundary")
    if not boundary:
        raise InputError(HOW)
    return MultipartParser(
        boundary,
        {
            "on_header_field": form.on_header,
            "on_header_value": form.on_header,
            "on_header_end": form.on_header_end,
            "on_part_data": form.on_data,
            "on_part_end": form.on_part_end,
            "on_end": form.on_end,
        },
    )


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise TooLargeError(
            f"an upload may have at most {max_bytes:,} bytes; gzip it, or have ACCGAP_MAX_UPLOAD_BYTES raised"
        )


def _text(value: bytes) -> str:
    text = value.decode(errors="replace")
    if CONTROL.search(text):
        raise InputError(f"{text!r} holds a control character; rename it")
    return text
