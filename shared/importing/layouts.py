"""The layouts of public data sets, each known by its columns."""

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePosixPath

from accgap.shared.digests import short_digest
from accgap.shared.errors import InputError
from accgap.shared.importing.entries import Entry, Layout, Values, as_label, first_key, generator_of, one_text
from accgap.shared.importing.labelled import NO_LABEL, LabelledColumns
from accgap.shared.importing.readers import plain_name
from accgap.shared.importing.rows import BrokenRowError, as_key, column_name, shown
from accgap.shared.importing.upload import ImportOptions
from accgap.shared.spec.base import HUMAN
from accgap.shared.text.tokens import opening_key

_RELEASE_FILE = re.compile(r"(.+)_(train|val|test)", re.IGNORECASE)
_MAGE_SOURCE = re.compile(r"(sci_gen|[^_]+)_(?:machine_[^_]+_)?(.+)", re.IGNORECASE)
_BARE_SIZE = re.compile(r"\d+B", re.IGNORECASE)
_FAST_DETECTGPT_FILE = re.compile(r"(?:fast-?detect-?gpt_)?([^_]+)_(.+)\.raw_data", re.IGNORECASE)
_OPENING_CHARACTERS = 400
_FAST_DETECTGPT_SAME_CHARACTERS = 200

Recogniser = Callable[[Collection[str], PurePosixPath, ImportOptions], Layout | None]


def known_layout(columns: Collection[str], name: str, options: ImportOptions) -> Layout | None:
    """Options that name other columns than the layout's own say that this is a lab's file after all."""
    if column_name(options.label_field or "label") != "label":
        return None
    for recognise, text_columns in _LAYOUTS:
        if options.text_field is None or column_name(options.text_field) in text_columns:
            has_texts = all(column in columns for column in text_columns)
            if has_texts and (layout := recognise(columns, plain_name(name), options)):
                return layout
    return None


def _release(columns: Collection[str], path: PurePosixPath, options: ImportOptions) -> Layout | None:
    named = _RELEASE_FILE.fullmatch(path.stem)
    if set(columns) != {"sequence", "label"} or not named:
        return None

    def entries(values: Values, row_key: str) -> Iterator[Entry | str]:
        if not (label := as_label(values.get("label"))):
            yield NO_LABEL
            return
        text = one_text(values, "sequence")
        generator = HUMAN if _is_human(label, options) else named[1]
        opening = opening_key(text[:_OPENING_CHARACTERS])
        yield Entry(text, generator, path.parent.name, named[2], link=opening, link_is_opening=True)

    return Layout("pu2023", entries)


def _mage(columns: Collection[str], path: PurePosixPath, options: ImportOptions) -> Layout | None:
    def entries(values: Values, row_key: str) -> Iterator[Entry | str]:
        if not (label := as_label(values.get("label"))):
            yield NO_LABEL
            return
        source = as_key(values.get("src"))
        parts = _MAGE_SOURCE.fullmatch(source)
        if not parts or (generator_of(parts[2]) == HUMAN) != _is_human(label, options):
            raise BrokenRowError(
                f"`src` {shown(source)} with `label` {shown(label)} does not fit MAGE's layout. "
                "Correct the row, or rename `src` if this is other data"
            )
        generator = f"llama-{parts[2]}" if _BARE_SIZE.fullmatch(parts[2]) else generator_of(parts[2])
        yield Entry(one_text(values, "text"), generator, parts[1], as_key(values.get("split")))

    return Layout("mage", entries) if "label" in columns and "src" in columns else None


def _is_human(label: str, options: ImportOptions) -> bool:
    """For the layouts in which 1 means human."""
    if label not in ("0", "1"):
        raise BrokenRowError(f"`label` is {shown(label)}. Give 0 or 1")
    return label == as_label(options.human_label or "1")


def _semeval(columns: Collection[str], path: PurePosixPath, options: ImportOptions) -> Layout | None:
    if not {"id", "label", "model", "source"} <= set(columns):
        return None
    human_label = as_label(options.human_label or "0")
    labelled = LabelledColumns("text", "label", human_label, "model", domain="source", link=())
    return Layout("semeval", labelled.entries)


def _raid(columns: Collection[str], path: PurePosixPath, options: ImportOptions) -> Layout | None:
    if set(columns) == {"id", "generation"} and not (options.corpus or options.text_field):
        raise InputError(f"{path}: this looks like RAID's test set, which has no labels. Import its train set")
    if "model" not in columns or "attack" not in columns:
        return None
    wanted = (options.attack or "none").lower()
    labelled = LabelledColumns("generation", "model", link=("source_id",))

    def entries(values: Values, row_key: str) -> Iterator[Entry | str]:
        if (as_key(values.get("attack")).lower() or "none") == wanted:
            yield from labelled.entries(values, row_key)
        else:
            yield f"`attack` is not {wanted}"

    return Layout("raid", entries)


def _m4(columns: Collection[str], path: PurePosixPath, options: ImportOptions) -> Layout | None:
    def entries(values: Values, row_key: str) -> Iterator[Entry]:
        machines = [("", _texts(values, "machine_text"))]
        return _side_by_side(values, _texts(values, "human_text"), machines, row_key)

    return Layout("m4", entries)


def _hc3(columns: Collection[str], path: PurePosixPath, options: ImportOptions) -> Layout | None:
    def entries(values: Values, row_key: str) -> Iterator[Entry]:
        if any(isinstance(values.get(column), str) for column in ("human_answers", "chatgpt_answers")):
            raise BrokenRowError("the answers are not lists. Import HC3 as JSON Lines or Parquet")
        machines = [("chatgpt", _texts(values, "chatgpt_answers"))]
        question = as_key(values.get("question")) or row_key
        for entry in _side_by_side(values, _texts(values, "human_answers"), machines, row_key):
            entry.group = short_digest(question)
            yield entry

    return Layout("hc3", entries)


def _fast_detectgpt(columns: Collection[str], path: PurePosixPath, options: ImportOptions) -> Layout | None:
    named = _FAST_DETECTGPT_FILE.fullmatch(path.stem)
    domain, generator = named.groups() if named else ("", "")

    def entries(values: Values, row_key: str) -> Iterator[Entry]:
        original = one_text(values, "original")
        # Each file trims an original to the length of its sample, so the same text has several endings.
        yield Entry(original, HUMAN, domain, link=row_key, identity=original[:_FAST_DETECTGPT_SAME_CHARACTERS])
        yield Entry(one_text(values, "sampled"), options.generator or generator, domain, link=row_key)

    return Layout("fast-detectgpt", entries)


def wide_layout(human: str, generators: dict[str, str]) -> Layout:
    """MGTBench: a column of human text, and columns that each hold one generator's."""

    def entries(values: Values, row_key: str) -> Iterator[Entry]:
        machines = [(name, _texts(values, column)) for column, name in generators.items() if column in values]
        return _side_by_side(values, _texts(values, human), machines, row_key)

    return Layout("wide", entries)


def _side_by_side(
    values: Values, humans: list[str], machines: list[tuple[str, list[str]]], row_key: str
) -> Iterator[Entry]:
    """Where a row has several texts, each generator's nth goes with the nth human text."""
    domain, split = first_key(values, ("domain", "source")), as_key(values.get("split"))
    row_id = first_key(values, ("source_id", "id"))
    model = generator_of(first_key(values, ("model", "generator")))
    if model == HUMAN:
        raise BrokenRowError("the machine text's model is called human. Give the generator's name")
    sides = [(HUMAN, humans), *((generator or model, texts) for generator, texts in machines)]
    group = row_key if any(len(texts) > 1 for _, texts in sides) else ""
    for generator, texts in sides:
        for index, text in enumerate(texts):
            own_id = f"{row_id}/{index}" if row_id and index else row_id
            yield Entry(text, generator, domain, split, own_id, f"{row_key}/{index}", group=group)


def _texts(values: Values, column: str) -> list[str]:
    cell = values.get(column)
    return [one_text({column: item}, column) for item in (cell if isinstance(cell, list) else [cell])]


_LAYOUTS: list[tuple[Recogniser, tuple[str, ...]]] = [
    (_release, ("sequence",)),
    (_raid, ("generation",)),
    (_mage, ("text",)),
    (_semeval, ("text",)),
    (_m4, ("human_text", "machine_text")),
    (_hc3, ("human_answers", "chatgpt_answers")),
    (_fast_detectgpt, ("original", "sampled")),
]
