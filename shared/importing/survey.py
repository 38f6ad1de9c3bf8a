"""A first pass over files of no known layout, since sorted rows may show their second class only at the end."""

from dataclasses import dataclass, field

from accgap.shared.errors import InputError
from accgap.shared.importing.entries import Values, as_label
from accgap.shared.importing.rows import MAX_COLUMNS, BrokenRowError, as_text, shown

USUAL_TEXT_COLUMNS = ("text", "content", "body", "review", "article", "document", "sequence", "generation")
MAX_LABELS = 1000
SAMPLED_CELLS = 200
PROSE_WORDS = 4


@dataclass
class Column:
    labels: set[str] | None
    """Its different values, if it could hold labels."""
    cells: int = 0
    words: int = 0

    def add(self, value: object) -> None:
        if self.labels is not None and len(self.labels) < MAX_LABELS and (label := as_label(value)):
            self.labels.add(label)
        if self.cells < SAMPLED_CELLS and (cell := as_text(value)[:200].strip()):
            self.cells += 1
            self.words += max(len(cell.split()), 0 if cell.isascii() else len(cell) // 4)

    @property
    def mean_words(self) -> float:
        """In a cell's opening. A script without spaces counts by its characters."""
        return self.words / max(self.cells, 1)


@dataclass
class Survey:
    label_columns: frozenset[str]
    columns: dict[str, Column] = field(default_factory=dict)
    file_columns: dict[str, set[str]] = field(default_factory=dict)

    def add(self, file: str, values: Values) -> None:
        seen = self.file_columns.setdefault(file, set())
        for name, value in values.items():
            if name not in seen:
                seen.add(name)
                self._add_column(name)
            self.columns[name].add(value)

    def _add_column(self, name: str) -> None:
        self.columns.setdefault(name, Column(set() if name in self.label_columns else None))
        if len(self.columns) > MAX_COLUMNS:
            raise BrokenRowError(f"the rows have more than {MAX_COLUMNS} different keys. Keep those you need")

    def labels(self, column: str) -> set[str]:
        return (self.columns[column].labels or set()) if column in self.columns else set()

    def file_with(self, column: str) -> str:
        return next(file for file, columns in self.file_columns.items() if column in columns)

    def text_column(self) -> str | None:
        """`text`, or else the only one that has a usual name or holds prose."""
        names = list(self.columns)
        prose = [name for name in names if self.columns[name].mean_words >= PROSE_WORDS]
        choices = (
            [name for name in names if name == "text"],
            [name for name in prose or names if name in USUAL_TEXT_COLUMNS],
            prose,
            names,
        )
        return next((choice[0] for choice in choices if len(choice) == 1), None)

    def require(self, column: str, field: str | None = None) -> None:
        for file, columns in self.file_columns.items():
            if column not in columns:
                raise InputError(
                    f"{file} has no column {shown(column)}, only {shown(*sorted(columns))}. "
                    "Name a column that every file has, or import unlike files separately",
                    field=field,
                )
