"""A table, and how it is written as CSV, Markdown and LaTeX. Users' names stay text in each."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from accgap.shared.analysis.results import Estimate

TableFormat = Literal["csv", "md", "tex"]
UNFINISHED = "–"


@dataclass(frozen=True)
class Marked:
    """A fraction with a footnote mark, which CSV leaves out so that it stays a number."""

    value: float | None
    mark: str


@dataclass(frozen=True)
class PValue:
    value: float | None


@dataclass(frozen=True)
class Score:
    """A number on a baseline's own scale, which is no fraction."""

    value: float


# A float is a fraction: CSV holds it exactly, and the formats for reading show it in percent.
Cell = str | int | float | Estimate | Marked | PValue | Score | None


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    intervals: frozenset[int] = frozenset()  # the columns that hold estimates

    def is_text(self, column: int) -> bool:
        return isinstance(self.rows[0][column], str)


def percent(fraction: float) -> str:
    return f"{100 * fraction:z.1f}"


def show(cell: Cell) -> str:
    match cell:
        case None | Marked(None) | PValue(None):
            return UNFINISHED
        case Marked(float(value), mark):
            return percent(value) + mark
        case PValue(float(value)):
            return f"{value:.3f}" if value >= 0.001 else "<0.001"
        case Score(value):
            return f"{value:z.4g}"
        case Estimate(low=float(low), high=float(high)):
            return f"{percent(cell.value)} [{percent(low)}, {percent(high)}]"
        case Estimate():
            return percent(cell.value)
        case float():
            return percent(cell)
        case _:
            return str(cell)


def to_csv(table: Table) -> str:
    """An estimate takes three columns: its value and its interval's ends."""
    header: list[Cell] = [
        title + end
        for column, title in enumerate(table.header)
        for end in (("", " low", " high") if column in table.intervals else ("",))
    ]
    rows = [
        [part for column, cell in enumerate(row) for part in _csv_parts(cell, column in table.intervals)]
        for row in table.rows
    ]
    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows([map(_defuse, row) for row in [header, *rows]])
    return output.getvalue()


def _csv_parts(cell: Cell, has_interval: bool) -> list[Cell]:
    if isinstance(cell, Estimate):
        return [cell.value, cell.low, cell.high]
    return [
        cell.value if isinstance(cell, Marked | PValue | Score) else cell,
        *([None, None] if has_interval else []),
    ]


def _defuse(cell: Cell) -> Cell:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def to_markdown(table: Table) -> str:
    def line(cells: Sequence[Cell]) -> str:
        return (
            "| " + " | ".join(_markdown(cell) if isinstance(cell, str) else show(cell) for cell in cells) + " |"
        )

    rule = "".join("| --- " if table.is_text(column) else "| ---: " for column in range(len(table.header)))
    body = "\n".join([line(table.header), rule + "|", *map(line, table.rows)])
    return "\n\n".join([_markdown(table.caption), body, *map(_markdown, table.notes)]) + "\n"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", text)


LATEX_ROWS = 42
PROSE_CHARACTERS = 80
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
_LATEX = str.maketrans(
    {
        **{special: "\\" + special for special in "&%$#_{}"},
        # After the `\\` that ends a row, a bare `[` or `*` would be read as its argument.
        **{special: "{" + special + "}" for special in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
        UNFINISHED: "--",
    }
)


def to_latex(table: Table) -> str:
    """Needs booktabs and graphicx. A long table becomes several, since a float cannot leave its page."""
    caption = _latex(" ".join([table.caption, *table.notes]))
    return "\n".join(
        _latex_float(table, "Continued." if start else caption, table.rows[start : start + LATEX_ROWS])
        for start in range(0, len(table.rows), LATEX_ROWS)
    )


def _latex_float(table: Table, caption: str, rows: Sequence[Sequence[Cell]]) -> str:
    def line(cells: Sequence[Cell]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    columns = "".join(_latex_column(table, column) for column in range(len(table.header)))
    head = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", _SHRINK_TO_FIT]
    body = [r"\toprule", line(table.header), r"\midrule", *map(line, rows), r"\bottomrule"]
    return "\n".join([*head, rf"\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}}", r"\end{table}", ""])


def _latex_column(table: Table, column: int) -> str:
    if not table.is_text(column):
        return "r"
    return "p{12cm}" if any(len(show(row[column])) > PROSE_CHARACTERS for row in table.rows) else "l"


def _latex(cell: Cell) -> str:
    text = show(cell).translate(_LATEX)
    return text if isinstance(cell, str) else re.sub(r"-(?=\d)", "$-$", text)


WRITERS: dict[TableFormat, Callable[[Table], str]] = {"csv": to_csv, "md": to_markdown, "tex": to_latex}
