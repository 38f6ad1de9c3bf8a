"""What a layout makes of a row."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from accgap.shared.importing.rows import BrokenRowError, as_key, as_text
from accgap.shared.spec.base import HUMAN

Values = dict[str, Any]

_LONGEST_LABEL = 200
_SPELLINGS = {
    **dict.fromkeys(("na", "n/a", "#n/a", "<na>", "null"), ""),
    "true": "1",
    "yes": "1",
    "false": "0",
    "no": "0",
    **dict.fromkeys(("humans", "human-written", "human_written", "human written"), HUMAN),
}


@dataclass(slots=True)
class Entry:
    """One text. A name is empty where the data gives none."""

    text: str
    generator: str
    domain: str = ""
    split: str = ""
    id: str = ""
    """A human text's own id."""
    link: str = ""
    """What a machine text has in common with its human counterpart."""
    link_is_opening: bool = False
    group: str = ""
    identity: str = ""
    """What makes two human texts the same one, if not the whole text."""


@dataclass(frozen=True)
class Layout:
    name: str
    entries: Callable[[Values, str], Iterable[Entry | str]]
    """From a row and a key that no other row has: its texts, and a reason for each that is left out."""


def one_text(values: Values, column: str) -> str:
    if isinstance(values.get(column), list | dict | bytes):
        raise BrokenRowError(f"`{column}` is not a string. Give each text a row of its own")
    return as_text(values.get(column))


def first_key(values: Values, columns: Iterable[str]) -> str:
    """The first of these cells that is filled."""
    for column in columns:
        if column in values and (key := as_key(values[column])):
            return key
    return ""


def as_label(value: Any) -> str:
    """A label in one spelling, which is empty for a missing one."""
    return _one_spelling(as_key(value)[:_LONGEST_LABEL].lower())


@lru_cache(maxsize=1024)
def _one_spelling(label: str) -> str:
    with suppress(ValueError):
        label = as_text(float(label))
    return _SPELLINGS.get(label, label)


def is_number(label: str) -> bool:
    return label.lstrip("-").isdigit()


def generator_of(value: Any) -> str:
    return HUMAN if as_label(value) == HUMAN else as_key(value)
