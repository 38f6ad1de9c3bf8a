import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from accgap.shared.analysis.thresholds import fit_threshold

scores = st.lists(st.integers(-20, 20), min_size=1, max_size=200).map(np.float32)


@given(scores, st.sampled_from([0.001, 0.01, 0.05, 0.07, 0.5, 0.999]))
def test_the_threshold_is_the_lowest_that_keeps_to_the_rate(human, fpr):
    threshold = fit_threshold(human, fpr)
    assert threshold.score == min(score for score in human if (human > score).mean() <= fpr)
    accused = int((human > threshold.score).sum())
    interval = binomtest(accused, len(human)).proportion_ci(method="exact")
    achieved = threshold.achieved
    assert (achieved.value, achieved.low, achieved.high) == pytest.approx((accused / len(human), *interval))
    assert (threshold.warning is not None) == (len(human) * fpr < 1)
