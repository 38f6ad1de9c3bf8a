"""Fitting a baseline's threshold, on training texts only."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from accgap.shared.analysis.results import Fit
from accgap.shared.spec.base import HUMAN

Scores = NDArray[np.float32]
Rows = NDArray[np.intp]


@dataclass(frozen=True)
class BaselineScores:
    """By `human` and generator. NaN stands for no score, and unfinished ones are absent."""

    method: str
    train: dict[str, Scores]  # one for each training document
    test: dict[str, Scores]  # one for each test text
    full_mix: dict[str, Rows] | None  # the training documents dealt to each generator, once all have texts


def fit_on_generator(scores: BaselineScores, generator: str) -> Fit | None:
    return _fit_on(scores, {generator: slice(None)})


def fit_on_full_mix(scores: BaselineScores) -> Fit | None:
    return None if scores.full_mix is None else _fit_on(scores, scores.full_mix)


def margins(fit: Fit, scores: Scores) -> Scores:
    """Above 0 means machine, as for a trained detector."""
    return np.float32(fit.direction) * scores - np.float32(fit.threshold)


def fit_threshold(human: Scores, machine: Scores, *, either_direction: bool) -> Fit:
    """The most accurate rule for these pairs."""
    directions: tuple[Literal[1, -1], ...] = (1, -1) if either_direction else (1,)
    cuts = {way: _best_cut(np.float32(way) * human, np.float32(way) * machine) for way in directions}
    direction = max(directions, key=lambda way: cuts[way][0])
    return Fit(threshold=cuts[direction][1], direction=direction, pairs=len(human))


def _fit_on(scores: BaselineScores, documents: Mapping[str, Rows | slice]) -> Fit | None:
    if not {HUMAN, *documents} <= scores.train.keys():
        return None
    human = np.concatenate([scores.train[HUMAN][rows] for rows in documents.values()])
    machine = np.concatenate([scores.train[name][rows] for name, rows in documents.items()])
    scored = np.isfinite(human) & np.isfinite(machine)
    if not scored.any():
        return None
    return fit_threshold(human[scored], machine[scored], either_direction=scores.method == "entropy")


def _best_cut(human: Scores, machine: Scores) -> tuple[int, float]:
    """The most right answers, and a threshold halfway between two scores that gives them."""
    values = np.unique(np.concatenate([human, machine]))
    right = np.sort(human).searchsorted(values, "right") + len(machine)
    right -= np.sort(machine).searchsorted(values, "right")
    best = np.flatnonzero(right == right.max())
    chosen = best[(len(best) - 1) // 2]  # of equally good cuts, the middle one
    below, above = values[chosen], values[min(chosen + 1, len(values) - 1)]
    halfway = below / 2 + above / 2
    # Between neighbouring floats, halfway rounds to one of them.
    return int(right[chosen]), float(halfway if below < halfway < above else below)
