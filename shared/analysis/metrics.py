"""One detector's metrics on one test set, with machine as the positive class."""

import math

import numpy as np
from numpy.typing import NDArray

from accgap.shared.analysis.results import Metrics

Margins = NDArray[np.float32]


def measure(human: Margins, machine: Margins, fpr: float) -> Metrics[float | None]:
    """Takes as many human as machine scores, each as (seeds, texts)."""
    seeds, pairs = human.shape
    caught, accused = (machine > 0).sum(axis=1), (human > 0).sum(axis=1)
    right = caught + pairs - accused
    auroc, tpr, achieved = _ranking_metrics(human, machine, fpr)
    return Metrics[float | None](
        accuracy=right.sum() / (2 * pairs * seeds),
        accuracy_sd=seed_spread(right / (2 * pairs)),
        auroc=auroc,
        f1=np.mean(2 * caught / (caught + accused + pairs)),
        human_recall=(pairs - accused).sum() / human.size,
        machine_recall=caught.sum() / machine.size,
        tpr=tpr,
        fpr=achieved,
    )


def seed_spread(by_seed: NDArray[np.float64]) -> float | None:
    return float(by_seed.std(ddof=1)) if len(by_seed) > 1 else None


def allowed_false_positives(humans: int, fpr: float) -> int:
    """With none allowed, the test set is too small to measure this rate."""
    return min(math.floor(round(humans * fpr, 9)), humans - 1)


def _ranking_metrics(
    human: Margins, machine: Margins, fpr: float
) -> tuple[float | None, float | None, float | None]:
    """AUROC, the best TPR within the FPR, and the FPR at that cut-off."""
    if not (np.isfinite(human).all() and np.isfinite(machine).all()):
        return None, None, None
    human, machine = np.sort(human), np.sort(machine)
    auroc = float(np.mean([area_under_roc(*seed) for seed in zip(human, machine, strict=True)]))
    allowed = allowed_false_positives(human.shape[1], fpr)
    if not allowed:
        return auroc, None, None
    cut_off = human[:, [-1 - allowed]]
    return auroc, float(np.mean(machine > cut_off)), float(np.mean(human > cut_off))


def area_under_roc(sorted_human: Margins, machine: Margins) -> float:
    beaten = sorted_human.searchsorted(machine, "left").sum()
    beaten_or_tied = sorted_human.searchsorted(machine, "right").sum()
    return float((beaten + beaten_or_tied) / (2 * len(sorted_human) * len(machine)))
