"""The test texts that one cell's detector got most wrong."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from accgap.api.dashboard.matrices import Matrix
from accgap.api.overlaps import unseen_texts
from accgap.api.study import Study
from accgap.shared.analysis import baseline_fit
from accgap.shared.analysis.results import Fit
from accgap.shared.artifacts.tables import in_split
from accgap.shared.spec.base import HUMAN

MOST_SHOWN = 10


@dataclass(frozen=True)
class Scored:
    source_id: str
    text: str
    margin: float


@dataclass(frozen=True)
class Mistakes:
    wrong: int
    total: int
    worst: list[Scored]


def mistakes(study: Study, matrix: Matrix, row: int, column: int, fit: Fit | None) -> dict[str, Mistakes]:
    """Of a finished cell, by `machine` and `human`. `fit` is the row's, if the matrix is a baseline's."""
    trained_in, tested_in = matrix.domain_of(row), matrix.domain_of(column)
    trained, tested = matrix.found.generators[row], matrix.found.generators[column]
    layout = study.domains[tested_in]
    visitors = layout.transfer.get(trained_in)

    def scored(name: str) -> pa.Table:
        texts = in_split(study.read(layout.all_texts[name], ["source_id", "split", "text"]), "test")
        if fit and matrix.found.baseline:
            baseline = layout.baselines[matrix.found.baseline]
            margins = baseline_fit.margins(fit, _mean(study, [baseline.test[name]], baseline.column, texts))
        else:
            jobs = visitors.scores[trained] if visitors else layout.detectors[trained].scores
            margins = _mean(study, jobs[name], "score", texts)
        return texts.append_column("margin", pa.array(margins))

    machine, human = scored(tested), scored(HUMAN)
    human = human.take(pc.index_in(machine["source_id"], human["source_id"].combine_chunks()))
    counted = np.isfinite(machine["margin"]) & np.isfinite(human["margin"])
    if visitors:
        counted &= unseen_texts(study, visitors, {tested: machine})[tested]
    return {
        "machine": _worst(machine.filter(counted), is_machine=True),
        HUMAN: _worst(human.filter(counted), is_machine=False),
    }


def _mean(study: Study, keys: list[str], column: str, texts: pa.Table) -> NDArray[np.float32]:
    """Over the training seeds."""
    by_seed = [np.asarray(study.scores_of(key, texts)[column], np.float32) for key in keys]
    mean: NDArray[np.float32] = np.mean(by_seed, axis=0)
    return mean


def _worst(texts: pa.Table, *, is_machine: bool) -> Mistakes:
    wrong = texts.filter((np.asarray(texts["margin"]) > 0) != is_machine)
    worst = wrong.sort_by([("margin", "ascending" if is_machine else "descending")])[:MOST_SHOWN]
    return Mistakes(len(wrong), len(texts), [Scored(**row) for row in worst.drop_columns("split").to_pylist()])
