import numpy as np
import pytest

from accgap.shared.analysis.matrix import GRIDS
from accgap.shared.analysis.results import AnalysisOptions
from accgap.shared.analysis.transfer import transfer
from tests.support.scores import analysed, synthetic_transfer

OPTIONS = AnalysisOptions(resamples=200)
GENERATORS = {"news": ["a", "b"], "wiki": ["b", "c", "d"]}


def accuracy(detector, generator, kept):
    return ((detector.human[:, kept] <= 0).mean() + (detector.machine[generator][:, kept] > 0).mean()) / 2


@pytest.mark.parametrize("shape", [{}, {"seeds": 2, "paired": False}])
def test_both_detectors_of_a_gap_are_judged_on_the_unseen_texts(shape):
    domains = synthetic_transfer(GENERATORS, **shape)
    domains["wiki"].visitors["news"].unseen["c"][:120] = False
    found = transfer(domains, OPTIONS)
    assert found.labels == ["news / a", "news / b", "wiki / b", "wiki / c", "wiki / d"]
    rows = list(zip(found.domains, found.generators, strict=True))
    for m, (trained, name) in enumerate(rows):
        for n, (tested, generator) in enumerate(rows):
            own = domains[tested].scores.detectors
            detectors = own if trained == tested else domains[tested].visitors[trained].detectors
            left_out = 120 if (trained, generator) == ("news", "c") else 0
            expected = accuracy(detectors[name], generator, slice(left_out, None))
            assert (found.accuracy[m][n], found.left_out[m][n]) == (pytest.approx(expected), left_out)
            gap = accuracy(own[generator], generator, slice(left_out, None)) - expected
            assert found.gap[m][n] == pytest.approx(gap)
            assert found.gap_low[m][n] <= found.gap[m][n] <= found.gap_high[m][n]
            assert (found.verdict[m][n] is None) == (m == n)
    [warning] = found.warnings
    assert "120 of the 600 test pairs of wiki" in warning


def test_a_domains_own_block_is_its_matrix():
    domains = synthetic_transfer(GENERATORS)
    found, own = transfer(domains, OPTIONS), analysed(domains["wiki"].scores).acc_gap
    for key in GRIDS:
        assert [row[2:] for row in getattr(found, key)[2:]] == getattr(own, key)


def test_cells_are_empty_while_the_overlap_is_unknown_or_if_it_is_everything():
    domains = synthetic_transfer(GENERATORS)
    domains["news"].visitors["wiki"].unseen.clear()
    domains["wiki"].visitors["news"].unseen["d"][:] = False
    found = transfer(domains, OPTIONS)
    assert found.accuracy[2][:2] == found.left_out[2][:2] == [None, None]
    assert (found.gap[0][4], found.left_out[0][4]) == (None, 200)
    assert found.gap[0][3] is not None


def test_only_failing_at_home_is_learning_nothing():
    domains = synthetic_transfer(GENERATORS)
    domains["wiki"].scores.detectors["b"].human[:] = np.float32(99)
    domains["wiki"].visitors["news"].detectors["a"].human[:] = np.float32(99)
    found = transfer(domains, OPTIONS)
    assert list(found.learned_nothing) == ["wiki / b"]
    assert (found.p_below[0][2], found.verdict[0][3]) == (None, "above")
