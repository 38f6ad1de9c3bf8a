"""The Acc-Gap matrix across domains, put together from a block for each two domains."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from accgap.shared.analysis.evaluation import Evaluation
from accgap.shared.analysis.facts import DomainFacts
from accgap.shared.analysis.matrix import GRIDS, matrix
from accgap.shared.analysis.results import AccGap, AnalysisOptions, Transfer
from accgap.shared.analysis.scores import DetectorScores, DomainScores, keep_pairs
from accgap.shared.plan.layout import label_of


@dataclass(frozen=True)
class Visitors:
    """Another domain's detectors on a domain's test texts."""

    detectors: dict[str, DetectorScores]  # by the generator trained on
    unseen: dict[str, NDArray[np.bool_]]  # each generator's texts that they did not train on, once known


@dataclass(frozen=True)
class TransferDomain:
    scores: DomainScores
    facts: DomainFacts
    visitors: dict[str, Visitors]  # by the domain trained in


class _Block(NamedTuple):
    acc_gap: AccGap
    left_out: list[int | None]  # by column


def transfer(domains: Mapping[str, TransferDomain], options: AnalysisOptions) -> Transfer:
    blocks = {m: {n: _block(domains, m, n, options) for n in domains} for m in domains}
    rows = [(m, row) for m, domain in domains.items() for row in range(len(domain.scores.generators))]
    grids: dict[str, Any] = {
        key: [[cell for b in blocks[m].values() for cell in getattr(b.acc_gap, key)[row]] for m, row in rows]
        for key in GRIDS
    }
    own = [blocks[name][name].acc_gap for name in domains]
    found = {
        "labels": [label for block in own for label in block.generators],
        "domains": [m for m, _ in rows],
        "generators": [domains[m].scores.generators[row] for m, row in rows],
        "left_out": [[count for block in blocks[m].values() for count in block.left_out] for m, _ in rows],
        "learned_nothing": {label: why for block in own for label, why in block.learned_nothing.items()},
        "warnings": list(_warnings(domains)),
    }
    return Transfer.model_validate(dict(own[0]) | grids | found)


def _block(
    domains: Mapping[str, TransferDomain], trained: str, tested: str, options: AnalysisOptions
) -> _Block:
    """A gap compares two detectors on the same texts, so the column's own also loses the overlap."""
    scores = domains[tested].scores
    visitors = domains[tested].visitors[trained] if trained != tested else _at_home(scores)
    # In this order, so that where the two domains are one, each detector keeps its whole row.
    detectors = {label_of(tested, n): _only_on(scores.detectors[n], n) for n in scores.generators}
    detectors |= {label_of(trained, m): found for m, found in visitors.detectors.items()}
    labelled = _labelled(keep_pairs(replace(scores, detectors=detectors), visitors.unseen), tested)
    recipes = {
        label_of(d, n): found for d in (trained, tested) for n, found in domains[d].facts.generators.items()
    }
    facts = domains[tested].facts.model_copy(update={"generators": recipes, "mixes": {}})
    return _Block(
        matrix(
            Evaluation(labelled, facts, options), options, [label_of(trained, m) for m in visitors.detectors]
        ),
        [int((~visitors.unseen[n]).sum()) if n in visitors.unseen else None for n in scores.generators],
    )


def _at_home(scores: DomainScores) -> Visitors:
    return Visitors(
        {name: scores.detectors[name] for name in scores.generators},
        {name: np.ones(len(texts.groups), bool) for name, texts in scores.texts.items()},
    )


def _only_on(detector: DetectorScores, generator: str) -> DetectorScores:
    return replace(detector, machine={n: margins for n, margins in detector.machine.items() if n == generator})


def _labelled(scores: DomainScores, domain: str) -> DomainScores:
    """Two domains have generators of the same name, so each takes its domain's."""
    return replace(
        scores,
        generators=[label_of(domain, name) for name in scores.generators],
        texts={label_of(domain, name): texts for name, texts in scores.texts.items()},
        detectors={
            label: replace(found, machine={label_of(domain, n): m for n, m in found.machine.items()})
            for label, found in scores.detectors.items()
        },
    )


def _warnings(domains: Mapping[str, TransferDomain]) -> Iterator[str]:
    for tested, domain in domains.items():
        for trained, visitors in domain.visitors.items():
            total = sum(map(len, visitors.unseen.values()))
            if seen := total - sum(int(kept.sum()) for kept in visitors.unseen.values()):
                yield (
                    f"The domain {trained} trains on documents of {seen:,} of the {total:,} test pairs of "
                    f"{tested}, so its detectors are compared without them. A cell with none left is empty."
                )
