"""Studies whose gaps are known exactly, and set cover by trying every set."""

from fractions import Fraction
from itertools import combinations

import numpy as np

from accgap.shared.analysis.costs import given_costs
from accgap.shared.analysis.evaluation import Evaluation
from accgap.shared.analysis.recommending import Question, recommend
from accgap.shared.analysis.results import AnalysisOptions
from accgap.shared.analysis.scores import DetectorScores, DomainScores, MachineTexts
from tests.support.scores import synthetic_facts

PAIRS = 500


def every_set(gaps, costs):
    """(cost, worst gap, size, members from the last) of each set that covers, best first."""
    exact = [Fraction(str(cost)) for cost in costs]
    found = [
        (sum(exact[m] for m in members), max(0, gaps[list(members)].min(axis=0).max()), size, members[::-1])
        for size in range(1, len(costs) + 1)
        for members in combinations(range(len(costs)), size)
    ]
    return sorted(entry for entry in found if np.isfinite(entry[1]))


def evaluation_of(accuracies):
    """From each detector's accuracy on each generator, in percent."""
    names, rows = list(accuracies), np.arange(PAIRS)

    def margins(percent):
        return np.where(rows < round((2 * percent / 100 - 1) * PAIRS), 1, -1).astype(np.float32)[None]

    detectors = {
        name: DetectorScores("generator", margins(0) - 1, dict(zip(names, map(margins, row), strict=True)))
        for name, row in accuracies.items()
    }
    scores = DomainScores(names, [0], rows, dict.fromkeys(names, MachineTexts(rows, rows)), detectors)
    return Evaluation(scores, synthetic_facts(names), AnalysisOptions(resamples=200))


def recommended(domains, costs, threshold=0.02, split="dev"):
    evaluations = {name: evaluation_of(accuracies) for name, accuracies in domains.items()}
    priced = given_costs(costs, costs) if isinstance(costs, dict) else costs
    return recommend(Question(list(domains), split, threshold), evaluations, priced)


def families(count, seed=0):
    """Accuracies in families of five, which fall with the distance between two generators."""
    random = np.random.default_rng(seed)
    places = random.normal(size=(count, 3))[np.arange(count) // 5] + 0.3 * random.normal(size=(count, 3))
    loss = 3 * np.linalg.norm(places[:, None] - places, axis=2) + 0.8 * random.normal(size=(count, count))
    np.fill_diagonal(loss, 0)
    return {f"model-{index}": (92 - row).round(1).tolist() for index, row in enumerate(loss)}
