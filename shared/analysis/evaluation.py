"""Every detector on every generator's test set: what the matrix, the graphs and the tables are read from."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from accgap.shared.analysis.bootstrap import Bootstrap, Series
from accgap.shared.analysis.facts import DomainFacts
from accgap.shared.analysis.metrics import Margins, measure
from accgap.shared.analysis.results import AnalysisOptions, Metrics, Recipes
from accgap.shared.analysis.scores import DomainScores

_Z_95 = 1.645  # one-sided


@dataclass(frozen=True)
class Cell:
    accuracy: Series
    by_seed: NDArray[np.float64]
    metrics: Metrics[float | None]


class Evaluation:
    def __init__(self, scores: DomainScores, facts: DomainFacts, options: AnalysisOptions) -> None:
        self.scores = scores
        self.facts = facts
        self.generators = scores.generators
        bootstrap = Bootstrap(scores, options.resamples)
        # By (detector, generator tested on); unfinished ones are absent.
        self.cells = {
            (detector, generator): cell
            for generator in self.generators
            for detector, cell in self._column(generator, bootstrap, options.fpr).items()
        }
        self.learned_nothing = {name: why for name in scores.detectors if (why := self._failure(name))}

    def acc_gap(self, m: str, n: str) -> Series | None:
        """The paper's Equation 1: what is lost on generator N by training on M instead of N."""
        own, other = self.cells.get((n, n)), self.cells.get((m, n))
        return own.accuracy - other.accuracy if own and other else None

    def testable_gap(self, m: str, n: str) -> Series | None:
        """The gap, where a claim about it would mean something."""
        gap = self.acc_gap(m, n)
        return None if gap is None or m == n or n in self.learned_nothing or np.isnan(gap).any() else gap

    def metric(self, name: str, detector: str, generator: str) -> float | None:
        cell = self.cells.get((detector, generator))
        return getattr(cell.metrics, name) if cell else None

    def recipes(self, m: str, n: str) -> Recipes:
        known = self.facts.generators
        first, second = (known[name].recipe if name in known else None for name in (m, n))
        if m != n and (first is None or second is None):
            return "unknown"
        return "same" if first == second else "different"

    def _column(self, generator: str, bootstrap: Bootstrap, fpr: float) -> dict[str, Cell]:
        scored = self._test_scores(generator)
        if not scored:
            return {}
        human_right = ~np.stack([human > 0 for human, _ in scored.values()])
        machine_right = np.stack([machine > 0 for _, machine in scored.values()])
        accuracy = bootstrap.accuracies(generator, human_right, machine_right)
        by_seed = (human_right.mean(axis=2) + machine_right.mean(axis=2)) / 2
        return {
            name: Cell(accuracy[row], by_seed[row], measure(human, machine, fpr))
            for row, (name, (human, machine)) in enumerate(scored.items())
        }

    def _test_scores(self, generator: str) -> dict[str, tuple[Margins, Margins]]:
        """Each finished detector's scores for a generator's human counterparts, and for its texts."""
        texts = self.scores.texts.get(generator)
        if texts is None or not len(texts.counterparts):
            return {}
        return {
            name: (detector.human[:, texts.counterparts], detector.machine[generator])
            for name, detector in self.scores.detectors.items()
            if detector.human is not None and generator in detector.machine
        }

    def _failure(self, name: str) -> str | None:
        """One failed seed is enough, since it drags the mean down and so shrinks its column's gaps."""
        for index, seed in enumerate(self.scores.seeds):
            if why := self._broken_scores(name, index) or self._at_chance(name, index):
                return f"{why} (seed {seed})" if len(self.scores.seeds) > 1 else why
        return None

    def _broken_scores(self, name: str, seed_index: int) -> str | None:
        detector = self.scores.detectors[name]
        tested = [texts.counterparts for n, texts in self.scores.texts.items() if n in detector.machine]
        if detector.human is None or not tested:
            return None
        parts = (detector.human[:, np.unique(np.concatenate(tested))], *detector.machine.values())
        margins = np.concatenate([part[seed_index] for part in parts])
        if not np.isfinite(margins).all():
            return "scores that are not finite"
        return "constant scores" if margins.size and margins.min() == margins.max() else None

    def _at_chance(self, name: str, seed_index: int) -> str | None:
        own = [name] if name in self.generators else self.facts.mixes.get(name, self.generators)
        if not own or any((name, generator) not in self.cells for generator in own):
            return None
        accuracy = np.mean([self.cells[name, generator].by_seed[seed_index] for generator in own])
        texts = 2 * max(len(self.scores.texts[generator].counterparts) for generator in own)
        if accuracy > 0.5 + _Z_95 * math.sqrt(0.25 / texts):
            return None
        tested = "its own generator" if len(own) == 1 else "its own generators"
        return f"{accuracy:.1%} accuracy on {tested}, which is not significantly above chance"
