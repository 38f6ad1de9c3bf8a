"""Weighted set cover, exact for whole-number weights of any size."""

import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Covers = NDArray[np.bool_]  # (candidates, targets)

# HiGHS works in floats and takes anything within 1e-6 of a whole number for it. These bound the numbers
# that it sees in a constraint and in the objective, so that no such error adds up to 1.
_CONSTRAINT_BITS = 12
_OBJECTIVE_BITS = 24
_TIME_LIMIT_REACHED = 1


def cheapest_cover(covers: Covers, weights: Sequence[int], deadline: float, *, break_ties: bool) -> list[int]:
    """Every target must have a candidate. Ties go to the fewest candidates, then to the earliest ones."""
    forced, open_candidates, open_targets = _reduce(covers, weights)
    if not len(open_targets):
        return sorted(forced)
    open_weights = [weights[candidate] for candidate in open_candidates]
    core = covers[np.ix_(open_candidates, open_targets)]
    chosen = _solve(core, _without_ties(open_weights) if break_ties else open_weights, deadline)
    return sorted([*forced, *open_candidates[chosen].tolist()])


def _reduce(covers: Covers, weights: Sequence[int]) -> tuple[list[int], NDArray[np.intp], NDArray[np.intp]]:
    """Settles what needs no search. Unlike the solver's own presolve, it compares the weights exactly."""
    candidates = np.array(sorted(range(len(weights)), key=weights.__getitem__), np.intp)
    targets, forced, shape = np.arange(covers.shape[1]), [], None
    while len(targets) and shape != (len(candidates), len(targets)):
        shape = len(candidates), len(targets)
        rows = covers[np.ix_(candidates, targets)].astype(np.float32)
        within = rows @ rows.T == rows.sum(axis=1, keepdims=True)
        candidates = candidates[~np.tril(within, -1).any(axis=1)]  # a cheaper one covers all that they do
        left = covers[np.ix_(candidates, targets)]
        needed = left[:, left.sum(axis=0) == 1].any(axis=1)
        forced += candidates[needed].tolist()
        candidates, targets = candidates[~needed], targets[~left[needed].any(axis=0)]
    return forced, np.sort(candidates), targets


def _without_ties(weights: Sequence[int]) -> list[int]:
    """No two sets have the same sum of these."""
    count = len(weights)
    return [((weight * (count + 1) + 1) << count) + (1 << index) for index, weight in enumerate(weights)]


def _solve(covers: Covers, weights: Sequence[int], deadline: float) -> list[int]:
    """Reads the weights a few bits at a time, from the top, as in long addition.

    The bits not yet read can make up only so much, so each round confines the next to the sets within that
    margin of its best. A new variable holds a set's excess over the best, and carries it into the next round.
    """
    count, shift = len(weights), max(weights).bit_length()
    matrix, upper, bounds = -covers.T.astype(float), [-1] * covers.shape[1], [1] * count
    best, step = 0, shift if shift <= _OBJECTIVE_BITS else _CONSTRAINT_BITS
    while True:
        step = min(step, shift)
        shift -= step
        objective = np.zeros(len(bounds))
        objective[-1] = 2**step
        objective[:count] = [(weight >> shift) % 2**step for weight in weights]
        chosen = np.flatnonzero(_minimise(objective, matrix, upper, bounds, deadline)[:count] > 0.5).tolist()
        if not shift:
            return chosen
        carried, best = best << step, sum(weights[index] >> shift for index in chosen)
        matrix = np.block([[matrix, np.zeros((len(matrix), 1))], [objective, -1]])
        upper.append(best - carried)
        bounds.append((sum(weights[index] for index in chosen) >> shift) - best)


def _minimise(
    objective: NDArray[np.float64],
    matrix: NDArray[np.float64],
    upper: list[int],
    bounds: list[int],
    deadline: float,
) -> NDArray[np.float64]:
    from scipy.optimize import Bounds, LinearConstraint, milp

    found = milp(
        objective,
        constraints=LinearConstraint(matrix, ub=upper),
        integrality=1,
        bounds=Bounds(0, bounds),
        # By default it would stop within 0.01% of the best. `_reduce` has done the presolve's work.
        options={"mip_rel_gap": 0, "presolve": False, "time_limit": max(deadline - time.monotonic(), 0)},
    )
    if found.status == _TIME_LIMIT_REACHED:
        raise TimeoutError("no set was proved the cheapest in time")
    if not found.success:
        raise RuntimeError(f"the solver failed: {found.message}")
    return np.asarray(found.x)
