"""Gathering a study's scores and recorded facts, and having them analysed."""

from collections.abc import Collection
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from accgap.api.baseline_scores import baseline_scores
from accgap.api.facts import domain_facts
from accgap.api.overlaps import unseen_texts
from accgap.api.study import Study
from accgap.shared.analysis.domain import analyse
from accgap.shared.analysis.results import AnalysisOptions, DomainResults, Results, Spend, Transfer
from accgap.shared.analysis.scores import DetectorScores, DomainScores, Kind, MachineTexts
from accgap.shared.analysis.transfer import TransferDomain, Visitors, transfer
from accgap.shared.digests import digest
from accgap.shared.plan.layout import DomainLayout
from accgap.shared.spec.base import HUMAN


def results(
    study: Study,
    options: AnalysisOptions,
    domain: str | None = None,
    baselines: Collection[str] | None = None,
    *,
    with_transfer: bool = True,
) -> Results:
    """With one domain named, there is no transfer."""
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
        domains={name: domain_results(study, name, options, baselines) for name in study.domains_named(domain)},
        transfer=transfer_results(study, options) if with_transfer and domain is None else None,
    )


def domain_results(
    study: Study, domain: str, options: AnalysisOptions, baselines: Collection[str] | None = None
) -> DomainResults:
    """With every baseline, unless some are named."""
    layout, spec = study.domains[domain], study.spec
    untrained = baseline_scores(study, layout, layout.baselines if baselines is None else baselines)
    scores, facts = domain_scores(study, layout, "test"), domain_facts(study, layout)
    return analyse(scores, facts, spec.pairs, spec.ensembles, options, untrained)


def transfer_results(study: Study, options: AnalysisOptions) -> Transfer | None:
    if not study.spec.transfer:
        return None
    return transfer({name: _transfer_domain(study, layout) for name, layout in study.domains.items()}, options)


def domain_scores(study: Study, layout: DomainLayout, split: Literal["dev", "test"]) -> DomainScores:
    """On dev, only the detectors that were planned to score it."""
    tested = study.texts_in(layout, split)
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
            name: _detector_scores(study, detector.kind, jobs, tested)
            for name, detector in layout.detectors.items()
            if (jobs := detector.scores if split == "test" else detector.dev_scores)
        },
    )


def _rows_in(human: pa.Table, machine: pa.Table) -> NDArray[np.intp]:
    return np.asarray(pc.index_in(machine["source_id"], human["source_id"].combine_chunks()), np.intp)


def _detector_scores(
    study: Study, kind: Kind, jobs: dict[str, list[str]], tested: dict[str, pa.Table]
) -> DetectorScores:
    """A cell counts once every training seed has scored it."""
    found = {
        name: np.stack([np.asarray(study.scores_of(key, texts)["score"], np.float32) for key in jobs[name]])
        for name, texts in tested.items()
        if all(key in study.outputs for key in jobs[name])
    }
    return DetectorScores(kind, found.pop(HUMAN, None), found)


def _transfer_domain(study: Study, layout: DomainLayout) -> TransferDomain:
    tested = study.texts_in(layout, "test")
    machine = {name: texts for name, texts in tested.items() if name != HUMAN}
    visitors = {
        trained: Visitors(
            {name: _detector_scores(study, "generator", jobs, tested) for name, jobs in found.scores.items()},
            unseen_texts(study, found, machine),
        )
        for trained, found in layout.transfer.items()
    }
    return TransferDomain(domain_scores(study, layout, "test"), domain_facts(study, layout), visitors)
