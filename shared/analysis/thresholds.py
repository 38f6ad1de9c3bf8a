"""A detector's threshold for a false-positive rate, and rates with their intervals."""

import numpy as np
from scipy.special import betaincinv

from accgap.shared.analysis.metrics import Margins, allowed_false_positives
from accgap.shared.analysis.results import Estimate
from accgap.shared.detector_views import Threshold

TAIL = 0.025


def fit_threshold(human: Margins, fpr: float) -> Threshold:
    """The lowest score that at most `fpr` of the human texts exceed."""
    allowed = allowed_false_positives(len(human), fpr)
    score = float(np.sort(human)[-1 - allowed])
    achieved = share_above(human, score)
    warning = (
        f"{len(human):,} held-out human texts are too few to measure a false-positive rate of {fpr:g}, so the "
        f"threshold is their highest score, and the true rate may be as high as {achieved.high:.2g}; "
        "choose a higher `fpr`, or test the detector on more human text"
    )
    return Threshold(
        score=score, fpr=fpr, achieved=achieved, humans=len(human), warning=None if allowed else warning
    )


def share_above(scores: Margins, threshold: float) -> Estimate:
    """With the Clopper-Pearson interval, which holds for the small counts that low rates give."""
    above, total = int((scores > threshold).sum()), len(scores)
    low = float(betaincinv(above, total - above + 1, TAIL)) if above else 0.0
    high = float(betaincinv(above + 1, total - above, 1 - TAIL)) if above < total else 1.0
    return Estimate(value=above / total, low=low, high=high)
