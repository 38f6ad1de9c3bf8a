"""Gathering the baselines' scores of a domain's training and test texts."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from accgap.api.study import Study
from accgap.shared.analysis.baseline_fit import BaselineScores, Rows, Scores
from accgap.shared.artifacts.outputs import SCORES_FILE
from accgap.shared.datasets.mixes import training_pairs
from accgap.shared.plan.layout import DomainLayout
from accgap.shared.plan.mixes import PlannedMix, expand_mixes
from accgap.shared.spec.base import HUMAN
from accgap.shared.spec.detectors import Mix
from accgap.shared.spec.experiment import Spec


def baseline_scores(study: Study, layout: DomainLayout, names: Iterable[str]) -> dict[str, BaselineScores]:
    chosen = {name: layout.baselines[name] for name in names}
    if not chosen:
        return {}
    train, test = study.texts_in(layout, "train"), study.texts_in(layout, "test")
    full_mix = _deal_full_mix(study.spec, layout, train)
    # The baselines on one model share their jobs, each of which is read once.
    on_train = cache(lambda key: _by_document(study, key, train[HUMAN]))
    on_test = cache(lambda key, tested: study.scores_of(key, test[tested]))

    def finished(jobs: dict[str, str]) -> list[tuple[str, str]]:
        return [(tested, key) for tested, key in jobs.items() if key in study.outputs and tested in test]

    return {
        name: BaselineScores(
            method=study.spec.baselines[name].method,
            train={tested: _column(on_train(key), found.column) for tested, key in finished(found.train)},
            test={tested: _column(on_test(key, tested), found.column) for tested, key in finished(found.test)},
            full_mix=full_mix,
        )
        for name, found in chosen.items()
    }


def _by_document(study: Study, key: str, documents: pa.Table) -> pa.Table:
    """A row for each document, null where the job has no text for it."""
    scores = study.read(key, None, SCORES_FILE)
    assert scores is not None
    return scores.take(pc.index_in(documents["source_id"], scores["source_id"].combine_chunks()))


def _column(scores: pa.Table, name: str) -> Scores:
    return np.asarray(scores[name].fill_null(np.nan), np.float32)


def _deal_full_mix(spec: Spec, layout: DomainLayout, train: dict[str, pa.Table]) -> dict[str, Rows] | None:
    """As the first seed's training job deals it, where a generator goes by its job's key."""
    if train.keys() != layout.all_texts.keys():
        return None
    mix = _full_mix(spec, layout)
    names = {key: name for name, key in layout.texts.items()}
    rows = {source: row for row, source in enumerate(train[HUMAN]["source_id"].to_pylist())}
    continued = {key: set(train[name]["source_id"].to_pylist()) for key, name in names.items()}
    shares = {key: mix.shares[name] for key, name in names.items()}
    dealt: dict[str, list[int]] = {name: [] for name in names.values()}
    for source, key in training_pairs(
        rows, continued, shares, mix.settings.size == "pooled", spec.detector.seeds[0]
    ):
        dealt[names[key]].append(rows[source])
    return {name: np.array(held, np.intp) for name, held in dealt.items()}


def _full_mix(spec: Spec, layout: DomainLayout) -> PlannedMix:
    """The spec's first mix of every generator, or else one in equal parts."""
    full = (mix for mix in expand_mixes(spec).values() if layout.texts.keys() <= mix.shares.keys())
    return next(full, PlannedMix(dict.fromkeys(layout.texts, 1.0), Mix()))
