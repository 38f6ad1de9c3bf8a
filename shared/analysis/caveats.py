"""What a reader must be told beside the numbers, in plain sentences."""

import math
from collections.abc import Iterator
from itertools import combinations

from accgap.shared.analysis.bootstrap import count_groups
from accgap.shared.analysis.evaluation import Evaluation
from accgap.shared.analysis.metrics import allowed_false_positives
from accgap.shared.analysis.results import AnalysisOptions

FEW_GROUPS = 30


def warnings(evaluation: Evaluation, options: AnalysisOptions) -> Iterator[str]:
    yield from _failed_detectors(evaluation)
    if flagged := [
        f"{name} ({audit.clean:.0%})" for name, audit in evaluation.facts.audit.items() if audit.flagged
    ]:
        yield (
            f"Formatting and length alone tell human text from that of {', '.join(flagged)}, "
            "so those rows and columns may measure formatting."
        )
    if any(evaluation.recipes(m, n) == "different" for m, n in combinations(evaluation.generators, 2)):
        yield "The generators' recipes differ, so a gap may come from the decoding and not from the model."
    yield from _small_test_sets(evaluation, options.fpr)
    if options.test == "paper":
        yield (
            "P-values, verdicts and edges come from the paper's t-test over 100 resamples, "
            "which understates the error about tenfold."
        )


def notes(evaluation: Evaluation, options: AnalysisOptions) -> Iterator[str]:
    seeds = len(evaluation.scores.seeds)
    yield f"Intervals are 95% paired percentile bootstrap intervals from {options.resamples:,} resamples."
    if seeds == 1:
        yield "With one training seed they cover test sampling only, not the luck of training."
    else:
        yield f"They cover test sampling and the {seeds} training seeds, over which each value is a mean."
    yield "Tests are one-sided at 0.05, with no correction for the number of cells."
    if any(evaluation.recipes(m, n) == "unknown" for m, n in combinations(evaluation.generators, 2)):
        yield "The recipe of imported texts is unknown, so their gaps may come from the decoding."


def _failed_detectors(evaluation: Evaluation) -> Iterator[str]:
    for name, why in evaluation.learned_nothing.items():
        effect = " Gaps in its column mean nothing, and no edge points to it."
        yield f"The detector {name} learned nothing: {why}.{effect if name in evaluation.generators else ''}"
    members = [name for name in evaluation.generators if name in evaluation.learned_nothing]
    if members and any(detector.kind == "ensemble" for detector in evaluation.scores.detectors.values()):
        yield f"The ensembles include detectors that learned nothing: {', '.join(members)}."


def _small_test_sets(evaluation: Evaluation, fpr: float) -> Iterator[str]:
    scores = evaluation.scores
    sizes = {name: len(texts.counterparts) for name, texts in scores.texts.items()}
    if empty := [name for name, size in sizes.items() if not size]:
        yield f"There are no test texts for {', '.join(empty)}."
    if few := [name for name, size in sizes.items() if size and count_groups(scores, name) < FEW_GROUPS]:
        yield (
            f"The test texts of {_some(few, evaluation)} come from fewer than {FEW_GROUPS} independent "
            "groups, so intervals are too narrow. A single group gives no interval."
        )
    if small := [name for name, size in sizes.items() if size and not allowed_false_positives(size, fpr)]:
        yield (
            f"The test set of {_some(small, evaluation)} is too small to measure TPR at {100 * fpr:g}% FPR, "
            f"which takes at least {max(2, math.ceil(1 / max(fpr, 1e-12))):,} human texts."
        )


def _some(names: list[str], evaluation: Evaluation) -> str:
    return "every generator" if len(names) == len(evaluation.generators) else ", ".join(names)
