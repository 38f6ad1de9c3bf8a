"""Which colour a value gets."""

import pytest

from accgap.api.dashboard.heat import GAIN, LOSS
from accgap.api.dashboard.matrices import Matrix
from accgap.shared.analysis.domain import analyse
from accgap.shared.analysis.results import AnalysisOptions
from tests.support.scores import synthetic_facts, synthetic_scores


@pytest.mark.parametrize(
    ("fraction", "loss", "gain"),
    [(0, "even", "even"), (0.03, "red-1", "blue-1"), (-0.12, "blue-3", "red-3"), (1, "red-5", "blue-5")],
)
def test_red_is_worse(fraction, loss, gain):
    assert (LOSS.shade(fraction), GAIN.shade(fraction)) == (loss, gain)


def test_gaps_to_a_detector_that_learned_nothing_get_no_colour():
    names = ["a", "b"]
    scores = synthetic_scores(names)
    for margins in (scores.detectors["b"].human, *scores.detectors["b"].machine.values()):
        margins.fill(1)
    found = analyse(scores, synthetic_facts(names), [], [], AnalysisOptions(resamples=100), {})
    matrix = Matrix("id", "news", found.acc_gap)
    assert matrix.names == ["a", "b †"]
    assert [matrix.heat_map(metric).void_columns for metric in ("gap", "accuracy")] == [[1], []]
