"""Printing and asking. Results go to standard output, and all else to standard error."""

import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TypeVar

import typer
from pydantic_core import to_json
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from accgap.client.wording import printable
from accgap.shared.errors import InputError

Value = TypeVar("Value")

output = Console(markup=False, highlight=False, emoji=False)
notices = Console(markup=False, highlight=False, emoji=False, stderr=True)


def plain(text: str, style: str = "") -> Text:
    """Users' text, with no markup and no terminal escapes."""
    return Text(printable(text), style)


def notice(text: str) -> None:
    notices.print(plain(text), soft_wrap=True)


def show(value: Value, render: Callable[[Value], RenderableType], as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        output.print(render(value))


def print_json(value: object) -> None:
    print(to_json(value, indent=2, ensure_ascii=True).decode())


def report(message: str, as_json: bool, **facts: object) -> None:
    """What a command did, where it has nothing else to show."""
    if as_json:
        print_json(facts)
    else:
        notice(message)


def confirm(preview: str) -> None:
    notice(preview)
    if not sys.stdin.isatty():
        raise InputError("nothing was removed, as there is no terminal to ask at; add --yes")
    typer.confirm("Go on?", abort=True, err=True)


def lines(*parts: RenderableType | None) -> Group:
    """One below the other, without the empty ones."""
    return Group(*(plain(part) if isinstance(part, str) else part for part in parts if part))


def warning_lines(warnings: Iterable[str | None]) -> list[Text]:
    return [plain(f"! {warning}", "yellow") for warning in warnings if warning]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """The first column is an id or a name to copy, so it is never broken."""
    found = Table(*header, box=None, pad_edge=False)
    for row in rows:
        found.add_row(*(plain("-" if cell is None else " ".join(str(cell).split())) for cell in row))
    for column in found.columns:
        column.overflow = "fold"
    found.columns[0].no_wrap = True
    return found


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{100 * fraction:z.1f}"


def moment(time: datetime) -> str:
    return f"{time.astimezone():%F %R}"
