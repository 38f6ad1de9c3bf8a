"""A seeded sample of a hub data set's rows, spread over its shards without downloading them all."""

import heapq
import random
from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, chain
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from huggingface_hub import HfFileSystem

from accgap.shared.datasets.hub import hub_errors
from accgap.shared.datasets.stored import BATCH_ROWS, Rounds, Row, require_column
from accgap.shared.errors import InputError
from accgap.shared.importing.entries import one_text
from accgap.shared.importing.readers import read_rows
from accgap.shared.importing.rows import BrokenRowError, as_text
from accgap.shared.importing.survey import USUAL_TEXT_COLUMNS
from accgap.shared.plan.params import HubFiles, Source

# What one round reads. Neighbouring rows are alike, so it takes few rows from each of many row groups.
FEWEST_ROW_GROUPS, MOST_ROW_GROUPS = 32, 256
DOCUMENTS_PER_ROW_GROUP = 10
MOST_WHOLE_FILES = 8
MOST_BYTES = 2**30
# Row groups are drawn from this many Parquet files at a time, as each footer costs requests.
MOST_FOOTERS = 64
# Reading stops at this many times the first round, so that a set of tweets is not read to its end.
MOST_EXAMINED_FACTOR = 50
FEWEST_ROWS = 1000
BLOCK_BYTES = 8 * 2**20
DOWNLOADS = 8


class _Part(NamedTuple):
    """What is read in one piece: a row group, or a file that cannot be read from its middle."""

    name: str
    size: int
    rows: Callable[[], Iterator[Row]]


def hub_rounds(source: Source, wanted: int, seed: int, progress: Callable[[float], None]) -> Rounds:
    """Each row has a seeded draw, and a round is the lowest draws not yet taken in a batch of parts."""
    hub = source.hub
    assert hub is not None
    size = max(FEWEST_ROWS, 2 * wanted)
    allowance = MOST_EXAMINED_FACTOR * size
    unfinished: deque[tuple[list[_Part], float]] = deque()
    with hub_errors(hub.name):
        fresh = ((batch, -1.0) for batch in _Shards(source, hub).batches(wanted, seed))
        for batch, taken in chain(fresh, _drain(unfinished)):
            drawn = _lowest_draws(batch, taken, size, seed, progress)
            yield [row for _, row in drawn]
            if len(drawn) == size:
                unfinished.append((batch, drawn[-1][0]))
                size *= 2
            if (allowance := allowance - len(drawn)) <= 0:
                return
            size = min(size, allowance)


def _drain(queue: deque[tuple[list[_Part], float]]) -> Iterator[tuple[list[_Part], float]]:
    while queue:
        yield queue.popleft()


def _lowest_draws(
    batch: list[_Part], above: float, size: int, seed: int, progress: Callable[[float], None]
) -> list[tuple[float, Row]]:
    def lowest_in(part: _Part) -> list[tuple[float, Row]]:
        draw = random.Random(f"{seed} {part.name}").random
        return heapq.nsmallest(size, ((value, row) for row in part.rows() if (value := draw()) > above))

    def candidates() -> Iterator[tuple[float, Row]]:
        with ThreadPoolExecutor(DOWNLOADS) as pool:
            for done, drawn in enumerate(pool.map(lowest_in, batch), 1):
                progress(done / len(batch))
                yield from drawn

    return heapq.nsmallest(size, candidates())


class _Shards:
    def __init__(self, source: Source, hub: HubFiles) -> None:
        self._source, self._hub = source, hub
        self._files = HfFileSystem(skip_instance_cache=True)

    def batches(self, wanted: int, seed: int) -> Iterator[list[_Part]]:
        rng = random.Random(seed)
        files = rng.sample(self._hub.files, len(self._hub.files))
        most = MOST_WHOLE_FILES
        if all(map(_is_parquet, files)):
            most = min(MOST_ROW_GROUPS, max(FEWEST_ROW_GROUPS, wanted // DOCUMENTS_PER_ROW_GROUP))
        for start in range(0, len(files), MOST_FOOTERS):
            parts = self._parts_of(files[start : start + MOST_FOOTERS])
            rng.shuffle(parts)
            while parts:
                fitting = sum(total <= MOST_BYTES for total in accumulate(part.size for part in parts[:most]))
                yield parts[: max(fitting, 1)]
                del parts[: max(fitting, 1)]

    def _parts_of(self, files: list[str]) -> list[_Part]:
        # One at a time, so that each folder is listed once.
        sizes = [self._files.size(self._path(file)) for file in files]
        with ThreadPoolExecutor(DOWNLOADS) as pool:
            return list(chain.from_iterable(pool.map(self._parts, files, sizes)))

    def _parts(self, file: str, size: int) -> list[_Part]:
        if not _is_parquet(file):
            return [_Part(file, size, partial(self._file_rows, file))]
        with self._open_parquet(file) as stream:
            footer = pq.read_metadata(stream)
        lengths = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
        return [
            _Part(
                f"{file}:{first}",
                size * length // footer.num_rows,
                partial(self._group_rows, file, footer, group, first),
            )
            for group, (first, length) in enumerate(zip(accumulate([0, *lengths]), lengths, strict=False))
            if length
        ]

    def _file_rows(self, file: str) -> Iterator[Row]:
        columns = None
        with self._files.open(self._path(file), block_size=BLOCK_BYTES) as stream:
            for number, row in enumerate(read_rows(stream, file)):
                columns = columns or self._columns(row.values)
                yield columns.row(row.values, f"{file}:{number}")

    def _group_rows(self, file: str, footer: pq.FileMetaData, group: int, first: int) -> Iterator[Row]:
        with self._open_parquet(file) as stream:
            parquet = pq.ParquetFile(stream, metadata=footer, buffer_size=BLOCK_BYTES, pre_buffer=False)
            columns = self._columns(parquet.schema_arrow.names)
            batches = parquet.iter_batches(BATCH_ROWS, [group], sorted(filter(None, set(columns))), False)
            for number, values in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), first):
                yield columns.row(values, f"{file}:{number}")

    @contextmanager
    def _open_parquet(self, file: str) -> Iterator[BinaryIO]:
        try:
            with self._files.open(self._path(file), cache_type="none") as stream:
                yield stream
        except pa.ArrowInvalid as error:
            problem = f"{file} is not readable as Parquet ({str(error)[:200]}); name other `files`"
            raise InputError(problem, field="corpus.hub") from None

    def _columns(self, names: Collection[str]) -> "_Columns":
        spellings = {name.lower(): name for name in names}
        usual = next((name for name in USUAL_TEXT_COLUMNS if name in spellings), "text")
        text = require_column(self._source.text_field or usual, names, "text_field")
        group = self._source.group_by and require_column(self._source.group_by, names, "group_by")
        return _Columns(spellings.get("id", ""), text, group or "")

    def _path(self, file: str) -> str:
        return f"datasets/{self._hub.name}@{self._hub.revision}/{file}"


class _Columns(NamedTuple):
    """The data's own names, or "" for a column that it lacks."""

    id: str
    text: str
    group: str

    def row(self, values: dict[str, Any], place: str) -> Row:
        try:
            text = one_text(values, self.text)
        except BrokenRowError:
            problem = f"`{self.text}` is not a string in {place}; name a column that holds one text a row"
            raise InputError(problem, field="corpus.text_field") from None
        return Row(as_text(values.get(self.id)) or place, text, as_text(values.get(self.group)) or None)


def _is_parquet(file: str) -> bool:
    return file.lower().endswith(".parquet")
