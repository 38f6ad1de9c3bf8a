from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from accgap.shared.analysis.baseline_fit import fit_threshold, margins
from tests.support.scores import analysed, synthetic_baseline, synthetic_scores, synthetic_study

NAMES = list("abc")
AFTER_ONE = float(np.nextafter(np.float32(1), np.float32(2)))
values = st.sampled_from([0, 1, AFTER_ONE, 2, 1e6]) | st.floats(-9, 9, width=32)


def accuracy(fit, human, machine):
    def says_machine(scores):
        return fit.direction * scores.astype(float) > fit.threshold

    return (says_machine(machine).mean() + 1 - says_machine(human).mean()) / 2


def best_accuracy(human, machine, directions=(1,)):
    return max(
        ((way * machine > cut).mean() + (way * human <= cut).mean()) / 2
        for way in directions
        for cut in [-np.inf, *(way * human), *(way * machine)]
    )


def analysed_with(baseline, study=None):
    return analysed(*study or synthetic_study(NAMES), baselines={"zero": baseline})


@given(st.lists(st.tuples(values, values), min_size=1, max_size=12), st.booleans())
def test_no_threshold_is_more_accurate_than_the_fitted_one(pairs, either):
    human, machine = np.array(pairs, np.float32).T
    fit = fit_threshold(human, machine, either_direction=either)
    assert accuracy(fit, human, machine) == pytest.approx(best_accuracy(human, machine, (1, -1)[: 1 + either]))
    assert ((margins(fit, human) > 0) == (fit.direction * human.astype(float) > fit.threshold)).all()


def test_the_threshold_lies_halfway_between_the_classes():
    assert fit_threshold(np.float32([1, 2]), np.float32([4, 9]), either_direction=False).threshold == 3


def test_each_row_is_fitted_on_its_generators_training_texts():
    scores = synthetic_baseline(NAMES)
    found = analysed_with(scores).baselines["zero"]
    for m, name in enumerate(NAMES):
        pairs, fit = (scores.train["human"], scores.train[name]), found.fits[name]
        assert accuracy(fit, *pairs) == pytest.approx(best_accuracy(*pairs))
        for n, tested in enumerate(NAMES):
            pairs = scores.test["human"], scores.test[tested]
            assert found.acc_gap.accuracy[m][n] == pytest.approx(accuracy(fit, *pairs))
            gap = accuracy(found.fits[tested], *pairs) - accuracy(fit, *pairs)
            assert found.acc_gap.gap[m][n] == pytest.approx(gap)
    assert 0 < found.acc_gap.gap_low[0][2] < found.acc_gap.gap[0][2] < found.acc_gap.gap_high[0][2]


def test_table_two_has_one_threshold_from_the_full_mix():
    scores = synthetic_baseline(NAMES)
    domain = analysed_with(scores)
    fit, found = domain.baselines["zero"].fit, domain.detectors["zero"]
    human = np.concatenate([scores.train["human"][rows] for rows in scores.full_mix.values()])
    machine = np.concatenate([scores.train[name][rows] for name, rows in scores.full_mix.items()])
    assert (found.kind, fit.pairs) == ("baseline", 90)
    assert accuracy(fit, human, machine) == pytest.approx(best_accuracy(human, machine))
    for name in NAMES:
        pairs = scores.test["human"], scores.test[name]
        assert found.accuracy[name] == pytest.approx(accuracy(fit, *pairs))
        assert found.auroc[name] == pytest.approx(roc_auc_score([0] * 200 + [1] * 200, np.concatenate(pairs)))
    assert found.change.average.value == pytest.approx(found.average - domain.detectors["all"].average)


def test_the_test_texts_move_no_threshold():
    scores = synthetic_baseline(NAMES, "entropy")
    turned = replace(scores, test={name: 5 - found for name, found in scores.test.items()})
    before, after = (analysed_with(found).baselines["zero"] for found in (scores, turned))
    assert (before.fit, before.fits) == (after.fit, after.fits)


@pytest.mark.parametrize(("method", "direction"), [("entropy", -1), ("log-rank", 1), ("classifier", 1)])
def test_only_entropy_is_turned_round(method, direction):
    domain = analysed_with(synthetic_baseline(NAMES, method, sign=-1))
    assert domain.baselines["zero"].fit.direction == direction
    assert (domain.detectors["zero"].auroc["c"] > 0.9) == (direction == -1)
    assert any("does not tell the classes apart" in text for text in domain.warnings) == (direction == 1)


def test_a_text_without_a_score_is_left_out_with_its_counterpart_and_counted():
    scores = synthetic_baseline(NAMES)
    scores.test["human"][:10] = scores.test["b"][5:30] = scores.train["a"][:7] = scores.test["c"][:] = np.nan
    domain = analysed_with(scores)
    found = domain.baselines["zero"]
    assert found.unscored == {"a": 10, "b": 30, "c": 200}
    assert (found.fits["a"].pairs, found.fit.pairs) == (83, 87)
    expected = accuracy(found.fit, scores.test["human"][30:], scores.test["b"][30:])
    assert domain.detectors["zero"].accuracy["b"] == pytest.approx(expected)
    assert domain.detectors["zero"].accuracy["c"] is domain.detectors["zero"].worst is None
    assert not found.acc_gap.learned_nothing
    assert any("leaves out 240 of the test pairs" in text for text in domain.warnings)


def test_without_training_scores_there_is_no_threshold():
    scores = synthetic_baseline(NAMES)
    del scores.train["b"]
    scores.train["c"][:] = np.nan
    domain = analysed_with(scores)
    found = domain.baselines["zero"]
    assert (list(found.fits), found.fit, domain.detectors["zero"].average) == (["a"], None, None)
    assert found.acc_gap.accuracy[1:] == [[None] * 3] * 2
    assert "The baseline zero has no scored training pair for c." in domain.warnings


def test_training_seeds_change_nothing_for_a_baseline():
    one, three = (analysed_with(synthetic_baseline(NAMES), [synthetic_scores(NAMES, seeds=n)]) for n in (1, 3))
    assert one.baselines == three.baselines
