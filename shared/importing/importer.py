"""Turns uploaded files into one Parquet file, in a fixed amount of memory."""

import re
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from accgap.shared.errors import InputError
from accgap.shared.importing.entries import Entry, Layout, Values, one_text
from accgap.shared.importing.file_names import splits_in_names
from accgap.shared.importing.layouts import known_layout
from accgap.shared.importing.own_layout import own_layouts, start_survey, text_column
from accgap.shared.importing.pairing import Pairing, StoredText
from accgap.shared.importing.readers import read_rows
from accgap.shared.importing.row_groups import write_rows
from accgap.shared.importing.rows import BrokenRowError, Row, as_text, shown
from accgap.shared.importing.streams import Budget
from accgap.shared.importing.summary import TEXT_COLUMNS, Count, DatasetSummary
from accgap.shared.importing.survey import Survey
from accgap.shared.importing.upload import ImportOptions, UploadFile, check_file_count
from accgap.shared.spec.base import HUMAN

RECOGNISING_ROWS = 20
MAX_COUNTS = 10_000
UNNAMED_GENERATOR = "machine"
EMPTY_TEXT = "empty text"

_NAME = re.compile(r"[^\x00-\x1f\x7f]{0,200}")


def import_files(
    files: Sequence[UploadFile], options: ImportOptions, target: Path, max_bytes: int
) -> DatasetSummary:
    """Writes `target` only if the whole import succeeds. Scratch files lie beside it meanwhile."""
    files = _checked(files)
    layouts, survey = _recognise(files, options, Budget(max_bytes))
    own = own_layouts(survey, options) if survey.columns else {}
    if own is None and layouts:
        raise InputError(
            f"{next(iter(layouts))} has labelled texts, but {next(iter(survey.file_columns))} has no labels. "
            "Import them separately"
        )
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        stored = Path(scratch, "stored.parquet")
        if own is None:
            summary = _store_corpus(files, survey, options, stored)
        else:
            with closing(Pairing(Path(scratch, "pairs.sqlite"))) as pairing:
                texts = _Texts(options, pairing, Budget(max_bytes))
                summary = texts.store(files, layouts | own, stored)
        stored.replace(target)
    return summary


def _checked(files: Sequence[UploadFile]) -> list[UploadFile]:
    check_file_count(len(files))
    if not files:
        raise InputError("no file was sent. Send one or more as `files`")
    name, count = Counter(file.name for file in files).most_common(1)[0]
    if count > 1:
        raise InputError(f"{name}: {count} files have this name. Put each one's folder before it")
    return sorted(files, key=lambda file: file.name)


def _recognise(
    files: list[UploadFile], options: ImportOptions, budget: Budget
) -> tuple[dict[str, Layout], Survey]:
    """The files of a known layout, and a survey of all the others."""
    layouts, survey = {}, start_survey(options)
    for file in files:
        first_rows = islice(_rows(file, Budget(budget.limit)), RECOGNISING_ROWS)
        if layout := known_layout({name for row in first_rows for name in row.values}, file.name, options):
            layouts[file.name] = layout
            continue
        for row in _rows(file, budget):
            try:
                survey.add(file.name, row.values)
            except BrokenRowError as error:
                raise error.in_file(file.name, row.place) from None
    if not layouts and not survey.columns:
        raise InputError(f"{files[0].name}: no rows. Give a file that holds texts")
    if options.attack and all(layout.name != "raid" for layout in layouts.values()):
        raise InputError("only RAID's files have attacks. Leave it out", field="attack")
    return layouts, survey


def _rows(file: UploadFile, budget: Budget) -> Iterator[Row]:
    with file.path.open("rb") as stream:
        yield from read_rows(stream, file.name, budget)


def _store_corpus(
    files: list[UploadFile], survey: Survey, options: ImportOptions, path: Path
) -> DatasetSummary:
    columns, text_field = list(survey.columns), text_column(survey, options)
    rows = (values for file in files for values in _corpus_rows(file, text_field))
    stored = write_rows(path, columns, ([as_text(values.get(name)) for name in columns] for values in rows))
    return DatasetSummary(
        kind="corpus",
        layout="corpus",
        rows=stored,
        columns=columns,
        text_field=text_field,
        counts=[Count(domain=options.domain or "", generator=HUMAN, split="", rows=stored)],
    )


def _corpus_rows(file: UploadFile, text_field: str | None) -> Iterator[Values]:
    for row in _rows(file, Budget()):  # the survey has measured them
        try:
            yield row.values | {text_field: one_text(row.values, text_field)} if text_field else row.values
        except BrokenRowError as error:
            raise error.in_file(file.name, row.place) from None


@dataclass
class _Names:
    """Names that differ only in case or Unicode form are one name, spelt as it first came."""

    _first: dict[str, str] = field(default_factory=lambda: {HUMAN: HUMAN})

    def spelling(self, name: str) -> str:
        return self._first.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)


@dataclass
class _Texts:
    options: ImportOptions
    pairing: Pairing
    budget: Budget
    domains: _Names = field(default_factory=_Names)
    generators: _Names = field(default_factory=_Names)
    names: set[tuple[str, str, str]] = field(default_factory=set)
    counts: Counter[tuple[str, str, str]] = field(default_factory=Counter)

    def store(self, files: list[UploadFile], layouts: dict[str, Layout], path: Path) -> DatasetSummary:
        files = [file for file in files if file.name in layouts]
        splits = splits_in_names([file.name for file in files])
        for number, file in enumerate(files):
            self._add_file(file, number, layouts[file.name], splits.get(file.name, ""))
        self._require_human_text(files[0].name)
        with closing(self.pairing.texts()) as texts:
            rows = write_rows(path, TEXT_COLUMNS, map(self._counted, texts))
        return DatasetSummary(
            kind="texts",
            layout="+".join(sorted({layout.name for layout in layouts.values()})),
            rows=rows,
            columns=list(TEXT_COLUMNS),
            text_field="text",
            counts=[
                Count(domain=domain, generator=generator, split=split, rows=count)
                for (domain, generator, split), count in sorted(self.counts.items())
            ],
            left_out=dict(sorted(self.pairing.left_out.items())),
            paired=self.pairing.paired,
            moved=self.pairing.moved,
        )

    def _add_file(self, file: UploadFile, number: int, layout: Layout, split: str) -> None:
        for index, row in enumerate(_rows(file, self.budget)):
            try:
                for entry in layout.entries(row.values, f"row-{number}-{index}"):
                    if isinstance(entry, str):
                        self.pairing.left_out[entry] += 1
                    elif not entry.text.strip():
                        self.pairing.left_out[EMPTY_TEXT] += 1
                    else:
                        self._fill_in_names(entry, split)
                        self.pairing.add(entry, number)
            except BrokenRowError as error:
                raise error.in_file(file.name, row.place) from None

    def _fill_in_names(self, entry: Entry, split: str) -> None:
        entry.domain = self.domains.spelling(entry.domain or self.options.domain or "")
        entry.generator = self.generators.spelling(
            entry.generator or self.options.generator or UNNAMED_GENERATOR
        )
        entry.split = entry.split.lower() or split
        names = (entry.domain, entry.generator, entry.split)
        if names in self.names:
            return
        self.names.add(names)
        if len(self.names) > MAX_COUNTS or not all(map(_NAME.fullmatch, names)):
            raise BrokenRowError(
                f"domain, generator and split are {shown(*names)}. They must be names of at most 200 "
                f"characters, in at most {MAX_COUNTS:,} combinations: rename a column that holds something else"
            )

    def _require_human_text(self, name: str) -> None:
        if all(generator != HUMAN for _, generator, _ in self.names):
            left_out = "".join(f"; left out {rows} for: {why}" for why, rows in self.pairing.left_out.items())
            raise InputError(f"{name}: no human text{left_out}. Add the human texts, or check the options")

    def _counted(self, text: StoredText) -> StoredText:
        _, generator, domain, split, _, _ = text
        self.counts[domain, generator, split] += 1
        return text
