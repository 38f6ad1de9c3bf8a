"""Reads a lab's own files: as human text, as labelled texts, or not at all where that would be a guess."""

import re

from accgap.shared.errors import InputError
from accgap.shared.importing.entries import Layout, as_label, is_number
from accgap.shared.importing.file_names import generators_in_names
from accgap.shared.importing.labelled import GROUP_COLUMNS, SOURCE_ID_COLUMNS, UNNAMED_MACHINE, LabelledColumns
from accgap.shared.importing.layouts import wide_layout
from accgap.shared.importing.readers import format_of, plain_name
from accgap.shared.importing.rows import column_name, shown
from accgap.shared.importing.survey import Survey
from accgap.shared.importing.upload import ImportOptions
from accgap.shared.spec.base import HUMAN

LABEL_COLUMNS = ("label", "labels", "class", "target")
GENERATOR_COLUMNS = ("generator", "model", "llm", "generated_by")
ORIGIN_COLUMNS = ("source", "src", "author", "origin", "type")
"""These tell the class only if they call some rows human."""
HUMAN_FLAGS = {"is_human": "1", HUMAN: "1"} | dict.fromkeys(
    ("generated", "is_generated", "ai_generated", "is_ai", "is_machine"), "0"
)
"""Columns whose name says which value is human."""

_NOT_GENERATORS = frozenset(
    {HUMAN, "id", "prompt", "instruction", "question", "context", "title", "topic", "category", "date", "url"}
    | {
        "domain",
        "source",
        "split",
        "author",
        "note",
        "notes",
        *SOURCE_ID_COLUMNS,
        *GROUP_COLUMNS,
        *GENERATOR_COLUMNS,
    }
)
_TEXT_SUFFIX = re.compile(r"[ _-](?:text|answer)$")
_MACHINE_WORDS = UNNAMED_MACHINE | {"llm", "gpt", "chatgpt", "bot", "synthetic"}


def start_survey(options: ImportOptions) -> Survey:
    named = [column_name(options.label_field)] if options.label_field else []
    return Survey(frozenset((*named, *LABEL_COLUMNS, *GENERATOR_COLUMNS, *ORIGIN_COLUMNS, *HUMAN_FLAGS)))


def text_column(survey: Survey, options: ImportOptions) -> str | None:
    column = column_name(options.text_field) if options.text_field else survey.text_column()
    if column is not None:
        survey.require(column, "text_field")
    return column


def own_layouts(survey: Survey, options: ImportOptions) -> dict[str, Layout] | None:
    """The layout of each surveyed file, or None if they are a corpus."""
    files = list(survey.file_columns)
    if wide := _wide(survey, options):
        return dict.fromkeys(files, wide)
    classes = _stated_classes(survey, options) or _evident_classes(survey)
    if classes:
        return dict.fromkeys(files, Layout("labelled", _labelled(survey, options, *classes).entries))
    if by_file := generators_in_names(files):
        text = _needed_text_column(survey, options)
        return {file: _named_file(file, text, generator) for file, generator in by_file.items()}
    if not options.corpus:
        _refuse_unsettled_labels(survey)
    return None


def _wide(survey: Survey, options: ImportOptions) -> Layout | None:
    worded = [name for name, column in survey.columns.items() if column.mean_words > 1]
    writers = {name: _TEXT_SUFFIX.sub("", name) for name in worded}
    human = next((name for name in worded if writers[name] == HUMAN), None)
    generators = {
        name: "" if writer in UNNAMED_MACHINE else writer
        for name, writer in writers.items()
        if writer not in _NOT_GENERATORS
    }
    if human is None or not generators or options.text_field or options.label_field:
        return None
    survey.require(human)
    return wide_layout(human, generators)


def _stated_classes(survey: Survey, options: ImportOptions) -> tuple[str, str] | None:
    """The column that tells the class and its value for human, as the options give them."""
    if options.label_field is None and options.human_label is None:
        return None
    usual = _first_present(survey, (*LABEL_COLUMNS, *HUMAN_FLAGS, *GENERATOR_COLUMNS))
    column = column_name(options.label_field or usual or "label")
    survey.require(column, "label_field")
    human_label = as_label(options.human_label or HUMAN_FLAGS.get(column, HUMAN))
    if human_label not in survey.labels(column):
        problem = f"is never {shown(human_label)}" if options.human_label else "does not say which is human"
        raise _which_is_human(survey, column, problem)
    return column, human_label


def _evident_classes(survey: Survey) -> tuple[str, str] | None:
    for column in (*LABEL_COLUMNS, *GENERATOR_COLUMNS):
        if HUMAN in survey.labels(column):
            return column, HUMAN
    for column, human_label in HUMAN_FLAGS.items():
        if {human_label} <= survey.labels(column) <= {"0", "1"}:
            return column, human_label
    return next(((column, HUMAN) for column in ORIGIN_COLUMNS if HUMAN in survey.labels(column)), None)


def _labelled(survey: Survey, options: ImportOptions, label: str, human_label: str) -> LabelledColumns:
    survey.require(label, "label_field")
    generator = _first_present(survey, tuple(name for name in GENERATOR_COLUMNS if name != label))
    numbers = sorted(value for value in survey.labels(label) - {human_label} if is_number(value))
    if generator is None and len(numbers) > 1:
        raise InputError(
            f"{survey.file_with(label)}: `{label}` has several values besides the human one "
            f"({shown(*numbers)}). "
            "Add a `generator` column that names the generators, or remove the rows that have none"
        )
    return LabelledColumns(_needed_text_column(survey, options), label, human_label, generator)


def _refuse_unsettled_labels(survey: Survey) -> None:
    for column in (*LABEL_COLUMNS, *HUMAN_FLAGS, *GENERATOR_COLUMNS):
        labels = survey.labels(column)
        is_bare = not labels.isdisjoint(("0", "1"))
        if is_bare or labels & _MACHINE_WORDS or (labels and column in GENERATOR_COLUMNS):
            raise _which_is_human(survey, column, "does not say which is human")


def _which_is_human(survey: Survey, column: str, problem: str) -> InputError:
    file = survey.file_with(column)
    return InputError(
        f"{file}: `{column}` holds {shown(*sorted(survey.labels(column)))} and {problem}. "
        "Which value means human? Give it as `human_label` (--human-label). "
        "If all rows are human and the column means something else, set only `corpus` (--corpus)"
    )


def _named_file(file: str, text: str, generator: str) -> Layout:
    entries = LabelledColumns(text, None, generator=generator).entries
    if format_of(file) != ".txt":
        return Layout("named-files", entries)
    same_in_each_folder = {"id": plain_name(file).stem}
    return Layout("named-files", lambda values, row_key: entries(values | same_in_each_folder, row_key))


def _needed_text_column(survey: Survey, options: ImportOptions) -> str:
    if column := text_column(survey, options):
        return column
    raise InputError(f"say which of {shown(*survey.columns)} holds the text (--text-field)", field="text_field")


def _first_present(survey: Survey, columns: tuple[str, ...]) -> str | None:
    return next((column for column in columns if column in survey.columns), None)
