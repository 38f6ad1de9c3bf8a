from dataclasses import replace
from statistics import fmean, stdev

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from accgap.shared.analysis.results import AnalysisOptions, DomainResults
from accgap.shared.analysis.scores import DetectorScores, DomainScores, MachineTexts
from tests.support.scores import analysed, synthetic_facts, synthetic_scores, synthetic_study

NAMES = list("abcdefg")


@st.composite
def ragged_studies(draw):
    """Tiny studies with shared groups, dropped and unpaired texts, tied scores and unfinished jobs."""
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    names, seeds, humans = NAMES[: draw(st.integers(1, 3))], draw(st.integers(1, 3)), draw(st.integers(1, 25))
    groups = random.integers(humans, size=humans)
    texts = {}
    for name in names:
        rows = random.permutation(humans)[: draw(st.integers(0, humans))]
        unpaired = random.random(len(rows)) < draw(st.sampled_from([0, 0.5, 1]))
        if random.random() < 0.9:
            texts[name] = MachineTexts(rows, np.where(unpaired, 100 * ord(name) + rows, groups[rows]))

    def detector(kind):
        def margins(count, centre):
            return (centre + random.integers(-2, 3, size=(seeds, count))).astype(np.float32)

        machine = {n: margins(len(t.counterparts), 2) for n, t in texts.items() if random.random() < 0.9}
        return DetectorScores(kind, margins(humans, -1) if random.random() < 0.9 else None, machine)

    detectors = {name: detector("generator") for name in names} | {
        "all": detector("mix"),
        "one": detector("mix"),
    }
    return DomainScores(names, list(range(seeds)), groups, texts, detectors)


def plain_accuracies(scores, detector, generator):
    found = scores.detectors[detector]
    if found.human is None or generator not in found.machine or not found.machine[generator].size:
        return None
    rows = scores.texts[generator].counterparts
    return [
        fmean([human[row] <= 0 for row in rows] + [score > 0 for score in machine])
        for human, machine in zip(found.human.tolist(), found.machine[generator].tolist(), strict=True)
    ]


@given(ragged_studies())
def test_accuracies_and_gaps_equal_a_plain_calculation_and_the_rest_is_null(scores):
    names = scores.generators
    facts = synthetic_facts(names, {"all": names, "one": names[:1]})
    results = analysed(scores, facts, [("a", "b")], ["vote", "prob-avg", "weight-avg"], resamples=100)
    found = results.acc_gap
    for m, n in np.ndindex(len(names), len(names)):
        other, own = plain_accuracies(scores, names[m], names[n]), plain_accuracies(scores, names[n], names[n])
        assert found.accuracy[m][n] == (other and pytest.approx(fmean(other), abs=1e-15))
        assert found.gap[m][n] == (own and other and pytest.approx(fmean(own) - fmean(other), abs=1e-15))
        assert found.accuracy_sd[m][n] == (pytest.approx(stdev(other)) if len(other or ()) > 1 else None)
        if found.gap[m][n] is None:
            assert found.gap_low[m][n] is found.p_below[m][n] is found.verdict[m][n] is None
        elif found.gap_low[m][n] is not None:
            assert -1 <= found.gap_low[m][n] <= found.gap_high[m][n] <= 1
    assert DomainResults.model_validate_json(results.model_dump_json()) == results


def test_rows_are_trained_on_and_the_gap_is_exactly_the_difference_of_accuracies():
    scores = synthetic_scores(NAMES)
    scores.detectors["a"].machine["b"][:] = -1
    found = analysed(scores).acc_gap
    accuracy = np.array(found.accuracy)
    assert found.gap == (accuracy.diagonal() - accuracy).tolist()
    assert found.gap[0][1] > 0.4 > 0.1 > found.gap[1][0]
    assert found.verdict[0][1] == "above"
    assert (found.gap_low[2][2], found.gap_high[2][2], found.verdict[2][2]) == (0, 0, None)


def test_a_domain_without_texts_is_all_null():
    waiting = {name: DetectorScores("generator", None, {}) for name in "ab"}
    scores = DomainScores(["a", "b"], [0], np.array([], np.intp), {}, waiting)
    results = analysed(scores, pairs=[("a", "b")], ensembles=["vote"])
    assert results.acc_gap.gap == results.acc_gap.accuracy == [[None, None], [None, None]]
    assert results.pairs[0].difference is results.detectors["vote"].worst is None
    assert not results.graph.good
    assert not results.warnings


@pytest.mark.parametrize("paired", [True, False])
def test_a_finished_cell_does_not_move_as_others_finish(paired):
    scores = synthetic_scores(NAMES[:3], paired=paired, seeds=2)
    early = replace(
        scores,
        texts={name: scores.texts[name] for name in "bc"},
        detectors=scores.detectors | {"a": DetectorScores("generator", None, {})},
    )
    before, after = analysed(early).acc_gap, analysed(scores).acc_gap
    assert (before.gap_low[1][2], before.p_below[1][2]) == (after.gap_low[1][2], after.p_below[1][2])
    assert analysed(scores).acc_gap == after


def test_pairs_compare_both_directions_and_skip_generators_of_other_domains():
    results = analysed(synthetic_scores(NAMES), pairs=[("a", "g"), ("a", "elsewhere")])
    (pair,) = results.pairs
    found = results.acc_gap
    assert (pair.medium_to_large.value, pair.medium_to_large.low) == (found.gap[0][6], found.gap_low[0][6])
    assert pair.difference.value == found.gap[6][0] - found.gap[0][6]
    assert pair.difference.low < pair.difference.value < pair.difference.high


@pytest.mark.parametrize("test", ["bootstrap", "paper"])
def test_edges_are_the_cells_that_pass_at_their_strictest_threshold(test):
    scores, facts, _ = synthetic_study(NAMES)
    drawn = analysed(scores, facts, test=test, good=(0.12, 0.03), poor=0.1).graph

    def cells(verdict, threshold):
        verdicts = np.array(analysed(scores, facts, test=test, threshold=threshold).acc_gap.verdict)
        return {(NAMES[m], NAMES[n]): threshold for m, n in np.argwhere(verdicts == verdict)}

    assert {(e.source, e.target): e.threshold for e in drawn.good} == cells("below", 0.12) | cells(
        "below", 0.03
    )
    assert {(e.source, e.target): e.threshold for e in drawn.poor} == cells("above", 0.1)
    assert {edge.threshold for edge in drawn.good + drawn.poor} == {0.03, 0.1, 0.12}


def test_both_tests_are_reported_and_the_papers_is_warned_of():
    scores = synthetic_scores(NAMES)
    default, paper = analysed(scores), analysed(scores, test="paper")
    assert (default.graph, default.other_graph) == (paper.other_graph, paper.graph)
    assert len(paper.graph.good) > len(default.graph.good)
    assert not default.warnings
    assert "t-test" in paper.warnings[0]
    assert any("test sampling only" in note for note in default.notes)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (np.zeros_like, "constant"),
        (lambda margins: np.where(np.arange(200) == 7, np.nan, margins), "not finite"),
        (lambda margins: np.where(np.arange(200) == 7, np.inf, margins), "not finite"),
        (lambda margins: np.arange(200) - 99.5, "chance"),
    ],
)
def test_a_detector_that_learned_nothing_with_one_seed_is_marked_and_gets_no_edge(spoil, reason):
    scores = synthetic_scores(NAMES, seeds=2)
    broken = scores.detectors["b"]
    for margins in (broken.human, *broken.machine.values()):
        margins[1] = spoil(margins[1])
    results = analysed(scores, pairs=[("a", "b")], ensembles=["vote", "prob-avg"])
    assert list(results.acc_gap.learned_nothing) == results.pairs[0].learned_nothing == ["b"]
    assert reason in results.acc_gap.learned_nothing["b"]
    assert "seed 1" in results.warnings[0]
    assert any("ensembles include" in warning for warning in results.warnings)
    assert (results.acc_gap.verdict[0][1], results.acc_gap.p_below[0][1]) == ("undecided", None)
    for drawn in (results.graph, results.other_graph):
        assert [node.name for node in drawn.nodes if node.learned_nothing] == ["b"]
        assert drawn.good
        assert "b" not in {edge.target for edge in drawn.good + drawn.poor}


def test_recipes_and_flagged_audits_are_marked():
    facts = synthetic_facts(NAMES[:4])
    facts.generators["c"].recipe = {"top_p": 0.5}
    facts.generators["d"].recipe = None
    facts.audit["a"].flagged = True
    results = analysed(synthetic_scores(NAMES[:4]), facts)
    assert results.acc_gap.recipes[0] == ["same", "same", "different", "unknown"]
    assert results.acc_gap.recipes[3] == ["unknown", "unknown", "unknown", "same"]
    assert ["from that of a (" in results.warnings[0], "recipes differ" in results.warnings[1]] == [True, True]


@pytest.mark.parametrize(
    "options",
    [{"resamples": 10**6}, {"resamples": 5}, {"threshold": 2}, {"fpr": 0}, {"poor": "nan"}, {"good": []}],
)
def test_options_out_of_bounds_are_refused(options):
    with pytest.raises(ValidationError, match=next(iter(options))):
        AnalysisOptions(**options)
