"""A study's texts and per-text scores as one table each."""

import json
from collections.abc import Iterable, Iterator
from typing import BinaryIO, Literal, NamedTuple
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from accgap.api.baseline_scores import baseline_scores
from accgap.api.overlaps import unseen_texts
from accgap.api.study import Study
from accgap.shared.analysis.baseline_fit import BaselineScores, fit_on_full_mix

Format = Literal["parquet", "jsonl"]

TEXT_SCHEMA = pa.schema(
    (name, pa.string()) for name in ("id", "domain", "split", "generator", "source_id", "group", "text")
)
SCORE_SCHEMA = pa.schema(
    [
        ("detector", pa.string()),
        ("trained_domain", pa.string()),
        ("seed", pa.int64()),
        ("domain", pa.string()),
        ("text_id", pa.string()),
        ("score", pa.float32()),
        ("prediction", pa.bool_()),  # true means machine
    ]
)


class _Row(NamedTuple):
    detector: str
    trained_domain: str
    domain: str


def text_tables(study: Study, domain: str | None) -> Iterator[pa.Table]:
    for name, layout in study.domains_named(domain).items():
        for generator, key in layout.all_texts.items():
            if (texts := study.read(key, ["source_id", "split", "group", "text"])) is not None:
                columns = {column: texts[column] for column in texts.column_names}
                constants = _constants(len(texts), domain=name, generator=generator)
                yield pa.table({"id": _ids(name, generator, texts), **columns, **constants}, schema=TEXT_SCHEMA)


def score_tables(study: Study, domain: str | None) -> Iterator[pa.Table]:
    """Of the test texts of one domain, or of all."""
    for name, layout in study.domains_named(domain).items():
        tested = study.texts_in(layout, "test")
        everything = {generator: np.ones(len(texts), bool) for generator, texts in tested.items()}
        for detector, found in layout.detectors.items():
            yield from _trained(study, _Row(detector, name, name), found.scores, tested, everything)
        for trained, visiting in layout.transfer.items():
            unseen = unseen_texts(study, visiting, tested)
            for detector, jobs in visiting.scores.items():
                yield from _trained(study, _Row(detector, trained, name), jobs, tested, unseen)
        for baseline, scores in baseline_scores(study, layout, layout.baselines).items():
            yield from _fitted(_Row(baseline, name, name), scores, tested)


def write(tables: Iterable[pa.Table], schema: pa.Schema, format: Format, file: BinaryIO) -> None:
    if format == "jsonl":
        for table in tables:
            file.writelines(json.dumps(row).encode() + b"\n" for row in table.to_pylist())
        return
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for table in tables:
            writer.write_table(table)


def _trained(
    study: Study,
    row: _Row,
    jobs: dict[str, list[str]],
    tested: dict[str, pa.Table],
    kept: dict[str, NDArray[np.bool_]],
) -> Iterator[pa.Table]:
    for generator, rows in kept.items():
        ids = _ids(row.domain, generator, tested[generator])
        for seed, key in zip(study.spec.detector.seeds, jobs[generator], strict=True):
            if key in study.outputs:
                scores = study.scores_of(key, tested[generator])["score"]
                yield _score_table(row, seed, ids, scores, 0).filter(rows)


def _fitted(row: _Row, baseline: BaselineScores, tested: dict[str, pa.Table]) -> Iterator[pa.Table]:
    """A baseline has no seed, and a text that it cannot score has neither a score nor a prediction."""
    if (fit := fit_on_full_mix(baseline)) is None:
        return
    for generator, found in baseline.test.items():
        scores = pa.array(np.float32(fit.direction) * found, mask=~np.isfinite(found))
        yield _score_table(row, None, _ids(row.domain, generator, tested[generator]), scores, fit.threshold)


def _score_table(
    row: _Row, seed: int | None, ids: pa.ChunkedArray, scores: pa.Array, threshold: float
) -> pa.Table:
    columns = {"text_id": ids, "score": scores, "prediction": pc.greater(scores, threshold)}
    return pa.table(_constants(len(ids), seed=seed, **row._asdict()) | columns, schema=SCORE_SCHEMA)


def _ids(domain: str, generator: str, table: pa.Table) -> pa.ChunkedArray:
    # Quoted, so that a slash in a name cannot make two ids equal.
    return pc.binary_join_element_wise(
        quote(domain, safe=""), quote(generator, safe=""), table["source_id"], "/"
    )


def _constants(rows: int, **values: str | int | None) -> dict[str, pa.Array]:
    return {name: pa.repeat(value, rows) for name, value in values.items()}
