"""Who covers whom: the gaps of every domain, side by side, without those that mean nothing."""

from collections.abc import Mapping

import numpy as np

from accgap.shared.analysis.bootstrap import estimate
from accgap.shared.analysis.evaluation import Evaluation
from accgap.shared.analysis.recommendation import Coverage, Unjudged
from accgap.shared.analysis.results import Estimate


class GapTable:
    """A row per generator, and a column per target: a generator in a domain."""

    def __init__(self, evaluations: Mapping[str, Evaluation], generators: list[str]) -> None:
        self._evaluations, self.generators = evaluations, generators
        self.unjudged = [
            Unjudged(domain=domain, generator=name, reason=found.learned_nothing[name])
            for domain, found in evaluations.items()
            for name in found.generators
            if name in found.learned_nothing
        ]
        self.targets = [
            (domain, name)
            for domain, found in evaluations.items()
            for name in found.generators
            if name not in found.learned_nothing
        ]
        observed = [[self._observed(name, *target) for target in self.targets] for name in generators]
        # Rounded, so that 0.93 - 0.91 is within a threshold of 0.02.
        self.gaps = np.array(observed, float).round(12)

    def coverage(self, chosen: list[str], threshold: float) -> list[Coverage]:
        rows = [self.generators.index(name) for name in chosen]
        return [
            Coverage(
                domain=domain,
                generator=name,
                by=(best := chosen[gaps[rows].argmin()]),
                gap=self._estimate(best, domain, name),
                candidates=[self.generators[row] for row in np.flatnonzero(gaps <= threshold)],
            )
            for (domain, name), gaps in zip(self.targets, self.gaps.T, strict=True)
        ]

    def _observed(self, trained_on: str, domain: str, tested_on: str) -> float:
        found = self._evaluations[domain]
        gap = None if trained_on in found.learned_nothing else found.acc_gap(trained_on, tested_on)
        return np.inf if gap is None else float(gap[0])

    def _estimate(self, trained_on: str, domain: str, tested_on: str) -> Estimate:
        gap = self._evaluations[domain].acc_gap(trained_on, tested_on)
        assert gap is not None
        return estimate(gap.round(12))


def only_cover_themselves(coverage: list[Coverage]) -> list[str]:
    helpful = {name for target in coverage for name in target.candidates if name != target.generator}
    return list(dict.fromkeys(target.generator for target in coverage if target.generator not in helpful))


def only_covered_by_themselves(coverage: list[Coverage]) -> list[str]:
    return list(dict.fromkeys(target.generator for target in coverage if len(target.candidates) == 1))
