"""The cheapest set of generators within a gap, and how its cost falls as the gap is allowed to grow."""

import math
import time
from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from accgap.shared.analysis.costs import as_written
from accgap.shared.analysis.recommendation import Choice
from accgap.shared.analysis.set_cover import cheapest_cover

SOLVER_SECONDS = 20


class CoverSearch:
    """`gaps` is (generators, targets): infinite where one cannot cover, and at most 0 once per target."""

    def __init__(self, gaps: NDArray[np.float64], costs: dict[str, float]) -> None:
        self._names = list(costs)
        self._costs = [as_written(cost) for cost in costs.values()]
        self._weights = _whole_numbers(self._costs)
        # Only the order of the gaps matters, so the search runs over their ranks.
        levels, ranks = np.unique(np.maximum(gaps, 0), return_inverse=True)
        self._levels: list[float] = levels[np.isfinite(levels)].tolist()
        self._ranks = ranks.reshape(gaps.shape)
        self._solved: dict[int, list[int]] = {}
        self._deadline = time.monotonic() + SOLVER_SECONDS

    def cheapest(self, threshold: float) -> Choice:
        """Among equally cheap sets, the smallest worst gap wins, then the fewest, then the earliest listed."""
        return self._choice(self._tightest(bisect_right(self._levels, threshold) - 1))

    def frontier(self) -> list[Choice]:
        choices, level = [], len(self._levels)
        while level:
            level = self._tightest(level - 1)
            choices.append(self._choice(level))
        return choices

    def _tightest(self, level: int) -> int:
        """The lowest level that costs no more. It is most often near, so the steps start small."""
        weight, dearer, step = self._weight(level), -1, 1
        level = self._worst(self._solve(level))
        while level - dearer > 1:
            probe = max(level - step, (dearer + level) // 2)
            if self._weight(probe) == weight:
                level, step = self._worst(self._solve(probe)), 2 * step
            else:
                dearer = probe
        return level

    def _choice(self, level: int) -> Choice:
        chosen = cheapest_cover(self._ranks <= level, self._weights, self._deadline, break_ties=True)
        return Choice(
            generators=[self._names[index] for index in chosen],
            cost=float(sum(self._costs[index] for index in chosen)),
            worst_gap=self._levels[level],
        )

    def _solve(self, level: int) -> list[int]:
        if level not in self._solved:
            self._solved[level] = cheapest_cover(
                self._ranks <= level, self._weights, self._deadline, break_ties=False
            )
        return self._solved[level]

    def _weight(self, level: int) -> int:
        return sum(self._weights[index] for index in self._solve(level))

    def _worst(self, chosen: list[int]) -> int:
        return int(self._ranks[chosen].min(axis=0).max())


def _whole_numbers(costs: Sequence[Fraction]) -> list[int]:
    """The smallest in the same proportions."""
    denominator = math.lcm(*(cost.denominator for cost in costs))
    scaled = [int(cost * denominator) for cost in costs]
    divisor = math.gcd(*scaled) or 1
    return [number // divisor for number in scaled]
