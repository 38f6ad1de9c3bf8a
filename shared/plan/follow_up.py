"""The spec that tests a recommended set against the full mix, and reuses every other job."""

from itertools import chain, count
from typing import Any

from accgap.shared.plan.mixes import expand_mixes
from accgap.shared.spec.detectors import Mix
from accgap.shared.spec.experiment import Recommend, Spec
from accgap.shared.spec.loading import validate

_SUFFIX = " (follow-up)"
_LONGEST_NAME = 200


def follow_up(spec: Spec, chosen: list[str], asked: Recommend) -> Spec:
    """The new mix is trained as the full mix is, so that the two differ only in their generators."""
    planned, mixes = expand_mixes(spec), dict(spec.mixes)
    taken = {*planned, *spec.mixes, *spec.generators, *spec.baselines}
    full = next((mix.settings for mix in planned.values() if mix.shares.keys() == spec.generators.keys()), None)
    if full is None:
        full = mixes[_free_name("all", taken)] = Mix()
    weights = {name: weight for name, weight in full.weights.items() if name in chosen}
    recommended = Mix(only=tuple(chosen), weights=weights, size=full.size, epochs=full.epochs)
    if recommended not in mixes.values():
        mixes[_free_name("recommended", taken)] = recommended
    changed: dict[str, Any] = {
        "name": spec.name.removesuffix(_SUFFIX)[: _LONGEST_NAME - len(_SUFFIX)] + _SUFFIX,
        "mixes": mixes,
        # Its own report then shows the same set. Adding the key would add the dev scores' jobs.
        "recommend": spec.recommend and asked,
    }
    return validate(Spec, spec.model_dump() | changed)


def _free_name(name: str, taken: set[str]) -> str:
    return next(
        free for free in chain([name], (f"{name}-{number}" for number in count(2))) if free not in taken
    )
