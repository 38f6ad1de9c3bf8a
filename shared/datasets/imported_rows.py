"""One domain of an upload of human and machine texts, and which of its splits serves as which."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from accgap.shared.datasets.split_names import listed, map_splits, own_splits
from accgap.shared.datasets.stored import stream
from accgap.shared.errors import InputError
from accgap.shared.importing.summary import DatasetSummary
from accgap.shared.plan.params import CorpusParams
from accgap.shared.spec.base import HUMAN

_SIZE_COLUMNS = ["domain", "generator", "split"]


class ImportedRow(NamedTuple):
    generator: str
    split: str
    source_id: str | None
    group: str | None
    text: str


class ImportedDomain:
    """Raises InputError where the parameters do not fit the upload, without reading any text."""

    def __init__(self, params: CorpusParams, upload: Path) -> None:
        sizes = _count_rows(upload)
        self._upload = upload
        self._name = params.source.domain or ""
        own = {(generator, split): n for (domain, generator, split), n in sizes.items() if domain == self._name}
        self.rows = sum(own.values())
        self.generators = sorted({generator for generator, _ in own} - {HUMAN})
        self.humans = {split: n for (generator, split), n in own.items() if generator == HUMAN}
        """Human rows by the data's own name for their split."""
        if not self.humans:
            raise InputError("it holds no human text; upload the human texts with it", field="texts")
        self.splits = map_splits(sorted(self.humans), params.splits)
        """Our split for each of the data's names that is used. Empty where splits must be made."""
        self.humans_in_use = sum(n for split, n in self.humans.items() if self.uses(split))

    def uses(self, split: str) -> bool:
        return not self.splits or split in self.splits

    def human_rows(self) -> Iterator[ImportedRow]:
        for batch in self._batches():
            yield from _rows(batch.filter(pc.equal(batch["generator"], HUMAN)))

    def machine_rows(self) -> Iterator[ImportedRow]:
        for batch in self._batches():
            yield from _rows(batch.filter(pc.not_equal(batch["generator"], HUMAN)))

    def pairs(self) -> Iterator[tuple[str, str]]:
        """The generator and human counterpart of each paired machine text."""
        for batch in stream(self._upload, ["generator", "source_id"], {"domain": self._name}):
            paired = batch.filter(pc.not_equal(batch["generator"], HUMAN)).drop_null()
            yield from zip(paired["generator"].to_pylist(), paired["source_id"].to_pylist(), strict=True)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        return stream(self._upload, ImportedRow._fields, {"domain": self._name})


def check_generator_splits(params: CorpusParams, summary: DatasetSummary, generator: str) -> None:
    """A generator needs texts to train on and to test on, which the upload's counts can tell."""
    splits = own_splits(params, summary)
    held = summary.splits(params.source.domain, generator)
    missing = {"train", "test"} - {splits.get(name) for name in held}
    if splits and missing and "" not in held:
        raise InputError(
            f"`{generator}` has no texts for the {max(missing)} split, only {listed(held)}; say which serves "
            "as which, as in {train: val, test: test}, or list `generators` without it",
            field="splits",
        )


def _rows(batch: pa.RecordBatch) -> Iterator[ImportedRow]:
    return map(ImportedRow, *(batch[column].to_pylist() for column in ImportedRow._fields))


def _count_rows(upload: Path) -> Counter[tuple[str, str, str]]:
    sizes: Counter[tuple[str, str, str]] = Counter()
    for batch in stream(upload, _SIZE_COLUMNS, {}, batch_rows=1 << 16):
        counted = pa.table(batch).group_by(_SIZE_COLUMNS, use_threads=False).aggregate([([], "count_all")])
        for row in counted.to_pylist():
            sizes[row["domain"], row["generator"], row["split"]] += row["count_all"]
    return sizes
