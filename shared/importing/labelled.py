"""Layouts with one text per row and a column that tells its class."""

from collections.abc import Iterator
from dataclasses import dataclass

from accgap.shared.importing.entries import (
    Entry,
    Values,
    as_label,
    first_key,
    generator_of,
    is_number,
    one_text,
)
from accgap.shared.importing.rows import BrokenRowError, as_key, shown
from accgap.shared.spec.base import HUMAN

NO_LABEL = "no label"
SOURCE_ID_COLUMNS = ("source_id", "source id", "source-id", "sourceid", "pair_id")
GROUP_COLUMNS = ("group", "group_id")
UNNAMED_MACHINE = frozenset({"machine", "ai", "generated", "machine-generated", "ai-generated", "fake"})
"""Labels that mean machine text without naming its generator."""


@dataclass(frozen=True)
class LabelledColumns:
    text: str
    label: str | None
    """None where the whole file is by one `generator`."""
    human_label: str = HUMAN
    generator_column: str | None = None
    generator: str = ""
    domain: str = "domain"
    link: tuple[str, ...] = (*SOURCE_ID_COLUMNS, "id")

    def entries(self, values: Values, row_key: str) -> Iterator[Entry | str]:
        generator = self.generator if self.label is None else self._generator(values, self.label)
        if generator is None:
            yield NO_LABEL
            return
        yield Entry(
            one_text(values, self.text),
            generator,
            as_key(values.get(self.domain)),
            as_key(values.get("split")),
            id=first_key(values, ("id", *SOURCE_ID_COLUMNS)),
            link=first_key(values, self.link),
            group=first_key(values, GROUP_COLUMNS),
        )

    def _generator(self, values: Values, column: str) -> str | None:
        label = as_label(values.get(column))
        if not label:
            return None
        if label in (self.human_label, HUMAN):
            return HUMAN
        if is_number(self.human_label) and not is_number(label):
            raise BrokenRowError(f"`{column}` is {shown(label)} where a number is expected. Correct the row")
        named = generator_of(values.get(self.generator_column)) if self.generator_column else ""
        if named == HUMAN:
            raise BrokenRowError(
                f"`{self.generator_column}` says human, but `{column}` is {shown(label)} where human is "
                f"{shown(self.human_label)}. Correct the row, or set `human_label`"
            )
        names_no_one = label in UNNAMED_MACHINE or is_number(label)
        return named or ("" if names_no_one else as_key(values[column]))
