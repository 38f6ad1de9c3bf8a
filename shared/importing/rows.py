"""What every file format is read into."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from accgap.shared.errors import InputError

MAX_COLUMNS = 200

_INDEX_COLUMN = re.compile(r"|unnamed: \d+|__index_level_\d+__")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,](?!000$)0+")  # 1,000 and 1.000 may be a thousand


class Row(NamedTuple):
    place: str
    """Where the row starts, as in `line 7`."""
    values: dict[str, Any]
    """By column name, stripped and lower-cased."""


class BrokenRowError(Exception):
    """Whoever knows the file's name turns it into an InputError."""

    def __init__(self, problem: str, place: str = "") -> None:
        super().__init__(problem)
        self.place = place

    def in_file(self, name: str, place: str = "") -> InputError:
        return InputError(f"{', '.join(filter(None, (name, self.place or place)))}: {self}")


def column_name(header: str) -> str:
    return header.strip().lower()


def column_names(headers: Iterable[str], place: str) -> list[str]:
    """The name of each column, or "" for an index column or one without a name."""
    names = ["" if _INDEX_COLUMN.fullmatch(name) else name for name in map(column_name, headers)]
    named = [name for name in names if name]
    if len(named) > MAX_COLUMNS:
        raise BrokenRowError(f"more than {MAX_COLUMNS} columns. Keep only those you need", place)
    if len(set(named)) < len(named):
        repeated = next(name for name in named if named.count(name) > 1)
        raise BrokenRowError(f"two columns are named {shown(repeated)}. Rename one", place)
    return names


def named_row(place: str, names: list[str], cells: Iterable[Any]) -> Row:
    values = dict(zip(names, cells, strict=False))
    values.pop("", None)
    return Row(place, values)


def as_text(value: Any) -> str:
    """A cell of any format as a string, which is empty for a missing value."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def as_key(value: Any) -> str:
    """An id or a name, without the `.0` that pandas adds in a column with gaps."""
    key = as_text(value).strip()
    whole = key.endswith("0") and _WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key


def shown(*values: str) -> str:
    """A user's names or values, short enough for a message."""
    return ", ".join(repr(value[:60]) for value in values[:12]) + (", ..." if len(values) > 12 else "")
