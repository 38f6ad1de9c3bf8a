"""How a detector did on another data set."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from accgap.shared.analysis.metrics import Margins, area_under_roc
from accgap.shared.analysis.thresholds import share_above
from accgap.shared.detector_views import DetectionCounts, DomainTest, GeneratorTest
from accgap.shared.spec.base import HUMAN

COLUMNS = ["domain", "generator", "score", "short", "trained_on"]


def count_answers(scored: pa.Table, threshold: float) -> DetectionCounts:
    scores = np.asarray(scored["score"].drop_null())
    return DetectionCounts(
        machine=(scores > threshold).sum(),
        human=(scores <= threshold).sum(),
        no_answer=scored["score"].null_count,
        short=pc.sum(scored["short"]).as_py(),
        trained_on=pc.sum(scored["trained_on"]).as_py(),
    )


def results_by_domain(scored: pa.Table, threshold: float) -> dict[str, DomainTest]:
    """Leaves out the texts that were trained on, and those without a score."""
    usable = scored.filter(pc.and_not(scored["score"].is_valid(), scored["trained_on"]))
    groups = usable.group_by(["domain", "generator"], use_threads=False).aggregate([("score", "list")])
    domains: dict[str, dict[str, Margins]] = defaultdict(dict)
    for group in groups.sort_by([("domain", "ascending"), ("generator", "ascending")]).to_pylist():
        domains[group["domain"] or ""][group["generator"] or HUMAN] = np.sort(np.float32(group["score_list"]))
    return {name: _domain_test(scores, threshold) for name, scores in domains.items()}


def _domain_test(scores: dict[str, Margins], threshold: float) -> DomainTest:
    human = scores.pop(HUMAN, None)
    return DomainTest(
        humans=0 if human is None else len(human),
        human_recall=None if human is None else np.mean(human <= 0),
        fpr=None if human is None else share_above(human, threshold),
        generators={name: _generator_test(human, machine, threshold) for name, machine in scores.items()},
    )


def _generator_test(human: Margins | None, machine: Margins, threshold: float) -> GeneratorTest:
    recall = np.mean(machine > 0)
    return GeneratorTest(
        texts=len(machine),
        accuracy=None if human is None else (np.mean(human <= 0) + recall) / 2,
        auroc=None if human is None else area_under_roc(human, machine),
        machine_recall=recall,
        tpr=share_above(machine, threshold),
    )
