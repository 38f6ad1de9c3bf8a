"""JSON Lines, and JSON that holds a list of records or an object of columns."""

import codecs
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from decimal import Decimal
from functools import lru_cache
from types import SimpleNamespace
from typing import IO, Any, BinaryIO, NamedTuple

import ijson

from accgap.shared.importing.rows import (
    MAX_COLUMNS,
    BrokenRowError,
    Row,
    column_name,
    column_names,
    named_row,
    shown,
)
from accgap.shared.importing.streams import NOT_UTF8, ROW_TOO_LARGE, RowTooLargeError, Source, text_lines
from accgap.shared.importing.survey import USUAL_TEXT_COLUMNS

MAX_NESTING = 20

_TOO_DEEP = f"values are nested more than {MAX_NESTING} deep. Flatten them"
_SAVE_AS_RECORDS = 'Save a list of records (in pandas, orient="records") or JSON Lines'
_RECORD_PER_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\{[^\n]*\}[ \t\r]*+\n\s*+\{")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")

Events = Iterator[tuple[str, Any]]


class _Member(NamedTuple):
    """The items of one top-level list or object, on disk so that columns can be read side by side."""

    lines: IO[str]
    length: int
    holds_records: bool


def read_json_lines(source: Source) -> Iterator[Row]:
    return _line_rows(source.buffered(), source)


def read_json(source: Source) -> Iterator[Row]:
    stream = source.buffered()
    if _RECORD_PER_LINE.match(stream.peek()):
        yield from _line_rows(stream, source)
        return
    number = 0
    try:
        decoded = codecs.EncodedFile(stream, "utf-8", "utf-8-sig")
        events = ijson.basic_parse(SimpleNamespace(read=decoded.read))  # its `readinto` would not decode
        for number, record in enumerate(_records(events, source), 1):
            yield _row(f"record {number}", record)
        next(events, None)  # fails on anything after the document
    except ijson.JSONError as error:
        problem = f"not valid JSON ({' '.join(str(error).split())[:200]}). Repair the file"
        raise BrokenRowError(problem, f"after record {number}" if number else "") from None
    except UnicodeError:
        raise BrokenRowError(NOT_UTF8) from None
    except RowTooLargeError:
        raise BrokenRowError(ROW_TOO_LARGE, f"after record {number}" if number else "") from None


def _line_rows(stream: BinaryIO, source: Source) -> Iterator[Row]:
    for number, line in enumerate(text_lines(stream), 1):
        source.end_row()
        if not line.isspace():
            place = f"line {number}"
            yield _row(place, _parse_line(line, place))


def _parse_line(line: str, place: str) -> Any:
    try:
        record = json.loads(line)
        if _SURROGATE_ESCAPE.search(line):
            json.dumps(record, ensure_ascii=False).encode()
    except RecursionError:
        raise BrokenRowError(_TOO_DEEP, place) from None
    except UnicodeError:
        raise BrokenRowError("half of a surrogate pair, as from a cut emoji. Remove it", place) from None
    except ValueError as error:
        reason = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
        raise BrokenRowError(f"not valid JSON ({reason}). Put one whole object on each line", place) from None
    if line.count("[") + line.count("{") > MAX_NESTING and _nests_deeper(record, MAX_NESTING):
        raise BrokenRowError(_TOO_DEEP, place)
    return record


def _nests_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, list | dict):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_nests_deeper(item, levels - 1) for item in items)


def _row(place: str, record: Any) -> Row:
    if isinstance(record, str):
        return Row(place, {"text": record})
    if not isinstance(record, dict):
        raise BrokenRowError('not an object. Write each row as in {"text": "..."}', place)
    try:
        return named_row(place, _names(tuple(record)), record.values())
    except BrokenRowError as error:
        raise BrokenRowError(str(error), place) from None


@lru_cache(maxsize=4)
def _names(keys: tuple[str, ...]) -> list[str]:
    return column_names(keys, "")


def _records(events: Events, source: Source) -> Iterator[Any]:
    event, _ = next(events)
    if event == "start_array":
        yield from _items(events, source)
    elif event == "start_map":
        with ExitStack() as files:
            yield from _object_records(_members(events, source, files))
    else:
        raise BrokenRowError(f"the JSON holds a single value. {_SAVE_AS_RECORDS}")


def _items(events: Events, source: Source) -> Iterator[Any]:
    """The values of the list or object that has just begun."""
    for event, value in events:
        if event in ("end_array", "end_map"):
            return
        if event != "map_key":
            yield _build(event, value, events, MAX_NESTING)
            source.end_row()


def _build(event: str, value: Any, events: Events, levels: int) -> Any:
    if event not in ("start_array", "start_map"):
        return float(value) if isinstance(value, Decimal) else value
    if levels == 0:
        raise BrokenRowError(_TOO_DEEP)
    inside = iter(events.__next__, (event.replace("start", "end"), None))
    if event == "start_array":
        return [_build(*item, events, levels - 1) for item in inside]
    return {key: _build(*next(events), events, levels - 1) for _, key in inside}


def _members(events: Events, source: Source, files: ExitStack) -> dict[str, _Member]:
    members: dict[str, _Member] = {}
    for count, (_, key) in enumerate(iter(events.__next__, ("end_map", None))):
        if count == MAX_COLUMNS:
            raise BrokenRowError(f"the top-level object has over {MAX_COLUMNS} keys. {_SAVE_AS_RECORDS}")
        event, _ = next(events)
        if event in ("start_array", "start_map"):
            lines = files.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8"))  # noqa: SIM115
            members[key] = _spill(_items(events, source), lines)
    return members


def _spill(items: Iterable[Any], lines: IO[str]) -> _Member:
    length = records = 0
    for item in items:
        lines.write(json.dumps(item) + "\n")
        length += 1
        records += isinstance(item, dict)
    lines.seek(0)
    return _Member(lines, length, 0 < records == length)


def _object_records(members: dict[str, _Member]) -> Iterator[Any]:
    """The records under a key such as `data`, or else the rows of parallel columns."""
    # Beside a column of texts, a list of objects is one more column.
    has_texts = any(
        column_name(key) in USUAL_TEXT_COLUMNS and not member.holds_records for key, member in members.items()
    )
    wrapped = [member for member in members.values() if member.holds_records and not has_texts]
    if len(wrapped) == 1:
        return map(json.loads, wrapped[0].lines)
    is_by_row = {"columns", "data"} <= members.keys() or all(map(str.isdigit, members))
    if wrapped or is_by_row:
        raise BrokenRowError(f"cannot tell the rows in this JSON object. {_SAVE_AS_RECORDS}")
    if len({member.length for member in members.values()}) > 1:
        lengths = ", ".join(f"{shown(key)} has {member.length}" for key, member in members.items())
        raise BrokenRowError(f"the lists differ in length ({lengths}). Give each an item per row")
    columns = [map(json.loads, member.lines) for member in members.values()]
    return (dict(zip(members, cells, strict=True)) for cells in zip(*columns, strict=True))
