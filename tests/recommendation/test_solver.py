"""The solver and the frontier against trying every set."""

import math
import time
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accgap.shared.analysis.frontier import CoverSearch
from accgap.shared.analysis.set_cover import cheapest_cover
from tests.support.coverings import every_set

COSTS = {
    "equal": lambda random: 1,
    "ties and zeros": lambda random: random.choice([0, 0.1, 0.2, 0.3]),
    "measured": lambda random: round(random.uniform(1, 5000), 3),
    "far apart": lambda random: random.integers(1, 4) * 10.0 ** random.choice([-12, -3, 0, 12]),
    "nearly equal": lambda random: 1e14 + random.integers(5),
}
SEEDS = st.integers(0, 2**32)


def described(choice):
    return choice.cost, choice.worst_gap, [int(name) for name in choice.generators]


@pytest.mark.parametrize("kind", COSTS)
@settings(max_examples=10)
@given(seed=SEEDS)
def test_sets_and_frontier_are_those_of_brute_force(kind, seed):
    random = np.random.default_rng(seed)
    count, domains = random.integers(1, 10), random.integers(1, 3)
    gaps = random.integers(-1, 12, size=(count, count * domains)) / 100
    gaps[random.random(gaps.shape) < 0.1] = np.inf
    gaps[np.tile(np.eye(count, dtype=bool), domains)] = 0
    costs = [float(COSTS[kind](random)) for _ in range(count)]
    ranked = [(float(cost), gap, sorted(members)) for cost, gap, _, members in every_set(gaps, costs)]
    frontier = ranked[:1]
    for entry in ranked:
        if entry[1] < frontier[-1][1]:
            frontier.append(entry)

    search = CoverSearch(gaps, {str(index): cost for index, cost in enumerate(costs)})
    for threshold in (0, 0.02, 0.055, 1):
        assert described(search.cheapest(threshold)) == next(each for each in ranked if each[1] <= threshold)
    assert [described(choice) for choice in search.frontier()] == frontier


@settings(max_examples=20)
@given(seed=SEEDS, bits=st.sampled_from([3, 24, 25, 60, 100]))
def test_the_last_bit_of_a_weight_decides(seed, bits):
    """A graph's edges as targets leave nothing to settle before the search."""
    random = np.random.default_rng(seed)
    edges = [
        pair for pair in combinations(range(10), 2) if pair[1] - pair[0] in (1, 9) or random.random() < 0.3
    ]
    covers = np.array([[node in edge for edge in edges] for node in range(10)])
    # Just below and just above a power of two, so that the leading bits mislead.
    weights = [(int(random.integers(1, 3)) << bits) + int(random.integers(-3, 4)) for _ in range(10)]
    best = every_set(np.where(covers, 0, np.inf), weights)[0]
    assert cheapest_cover(covers, weights, math.inf, break_ties=True) == sorted(best[-1])
    assert sum(weights[node] for node in cheapest_cover(covers, weights, math.inf, break_ties=False)) == best[0]


def test_a_search_that_is_cut_short_gives_no_set():
    covers = (np.random.default_rng(0).random((100, 100)) < 0.07) | np.eye(100, dtype=bool)
    with pytest.raises(TimeoutError):
        cheapest_cover(covers, [1] * 100, time.monotonic() + 0.05, break_ties=True)
