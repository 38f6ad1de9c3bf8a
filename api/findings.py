"""Gathering a study's scores and recorded facts, and having them analysed."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from accgap.api.facts import domain_facts
from accgap.api.study import Study
from accgap.shared.analysis.domain import analyse
from accgap.shared.analysis.results import AnalysisOptions, DomainResults, Results, Spend
from accgap.shared.analysis.scores import DetectorScores, DomainScores, MachineTexts
from accgap.shared.artifacts.outputs import SCORES_FILE
from accgap.shared.artifacts.tables import in_split
from accgap.shared.digests import digest
from accgap.shared.errors import AccgapError
from accgap.shared.plan.layout import DetectorLayout, DomainLayout
from accgap.shared.spec.base import HUMAN


def results(study: Study, options: AnalysisOptions, domain: str | None = None) -> Results:
    summary = study.summary
    provenance = {digest(output.provenance): output.provenance for output in study.outputs.values()}
    return Results(
        id=summary.id,
        name=summary.name,
        status=summary.status,
        spec=study.spec.model_dump(mode="json", exclude_none=True),
        options=options,
        spend=Spend(usd=summary.spent_usd, budget_usd=summary.budget_usd),
        provenance=[record for record in provenance.values() if len(record) > 1],  # more than our version
        domains={name: domain_results(study, name, options) for name in study.domains_named(domain)},
    )


def domain_results(study: Study, domain: str, options: AnalysisOptions) -> DomainResults:
    layout, spec = study.domains[domain], study.spec
    return analyse(
        domain_scores(study, layout, "test"), domain_facts(study, layout), spec.pairs, spec.ensembles, options
    )


def domain_scores(study: Study, layout: DomainLayout, split: Literal["dev", "test"]) -> DomainScores:
    """On dev, only the detectors that were planned to score it."""
    tested = _texts_in(study, layout, split)
    group_numbers: dict[str, int] = {}
    groups = {
        name: np.array(
            [group_numbers.setdefault(g, len(group_numbers)) for g in texts["group"].to_pylist()], np.intp
        )
        for name, texts in tested.items()
    }
    return DomainScores(
        generators=list(layout.texts),
        seeds=list(study.spec.detector.seeds),
        human_groups=groups.get(HUMAN, np.empty(0, np.intp)),
        texts={
            name: MachineTexts(_rows_in(tested[HUMAN], texts), groups[name])
            for name, texts in tested.items()
            if name != HUMAN
        },
        detectors={
            name: _detector_scores(study, detector, jobs, tested)
            for name, detector in layout.detectors.items()
            if (jobs := detector.scores if split == "test" else detector.dev_scores)
        },
    )


def _texts_in(study: Study, layout: DomainLayout, split: str) -> dict[str, pa.Table]:
    if layout.corpus not in study.outputs:
        return {}
    return {
        name: in_split(texts, split)
        for name, key in layout.all_texts.items()
        if (texts := study.read(key, ["source_id", "split", "group"])) is not None
    }


def _rows_in(human: pa.Table, machine: pa.Table) -> NDArray[np.intp]:
    return np.asarray(pc.index_in(machine["source_id"], human["source_id"].combine_chunks()), np.intp)


def _detector_scores(
    study: Study, detector: DetectorLayout, jobs: dict[str, list[str]], tested: dict[str, pa.Table]
) -> DetectorScores:
    """A cell counts once every training seed has scored it."""
    found = {
        name: np.stack([_margins(study, key, texts) for key in jobs[name]])
        for name, texts in tested.items()
        if all(key in study.outputs for key in jobs[name])
    }
    return DetectorScores(detector.kind, found.pop(HUMAN, None), found)


def _margins(study: Study, key: str, texts: pa.Table) -> NDArray[np.float32]:
    scores = study.read(key, ["source_id", "score"], SCORES_FILE)
    if scores is None or not scores["source_id"].equals(texts["source_id"]):
        raise AccgapError(f"the scores of job {key} are not those of its texts")
    return np.asarray(scores["score"], np.float32)
