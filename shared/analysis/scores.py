"""The input of every analysis: one domain's test texts, and what each detector scored them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["generator", "mix", "ensemble", "baseline"]


@dataclass(frozen=True)
class MachineTexts:
    """One generator's test texts. Its test set is these and their human counterparts, 1:1."""

    counterparts: NDArray[np.intp]  # for each text, its human counterpart's row
    groups: NDArray[np.intp]  # numbered with the human texts' groups; a number of its own if unpaired


@dataclass(frozen=True)
class DetectorScores:
    """Logit margins as (training seeds, texts), where above 0 means machine. Unfinished ones are absent."""

    kind: Kind
    human: NDArray[np.float32] | None
    machine: dict[str, NDArray[np.float32]]


@dataclass(frozen=True)
class DomainScores:
    generators: list[str]  # in the spec's order, finished or not
    seeds: list[int]
    human_groups: NDArray[np.intp]
    texts: dict[str, MachineTexts]  # the generators whose texts exist so far
    # Every trained detector, finished or not: one under each generator's name, the mixes, and `weight-avg`.
    detectors: dict[str, DetectorScores]


def keep_pairs(scores: DomainScores, kept: Mapping[str, NDArray[np.bool_]]) -> DomainScores:
    """Only the marked texts of these generators, with their counterparts. The resamples stay the same."""
    texts = {
        name: MachineTexts(scores.texts[name].counterparts[rows], scores.texts[name].groups[rows])
        for name, rows in kept.items()
    }
    detectors = {
        name: replace(
            found, machine={n: margins[:, kept[n]] for n, margins in found.machine.items() if n in kept}
        )
        for name, found in scores.detectors.items()
    }
    return replace(scores, texts=texts, detectors=detectors)
