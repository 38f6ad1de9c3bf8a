"""Ensembles, mixes and baselines across all generators: the paper's Table 2."""

import numpy as np

from accgap.shared.analysis.bootstrap import Series, estimate
from accgap.shared.analysis.evaluation import Cell, Evaluation
from accgap.shared.analysis.metrics import seed_spread
from accgap.shared.analysis.results import Change, DetectorResults, Estimate, Metrics


def find_full_mix(evaluation: Evaluation) -> str | None:
    everyone = set(evaluation.generators)
    return next((name for name, held in evaluation.facts.mixes.items() if set(held) == everyone), None)


def summarise(evaluation: Evaluation, name: str, trained: Evaluation) -> DetectorResults:
    """`trained` holds the full mix. For all but a baseline, it is `evaluation` itself."""
    full_mix = find_full_mix(trained)
    generators = evaluation.generators
    training = evaluation.facts.training.get(name)
    return DetectorResults.model_validate(
        {
            **{key: {n: evaluation.metric(key, name, n) for n in generators} for key in Metrics.model_fields},
            **_overall(evaluation, name),
            "kind": evaluation.scores.detectors[name].kind,
            "change": _change(evaluation, name, trained, full_mix) if full_mix and full_mix != name else None,
            "texts": training[0].texts if training else {},
            "learned_nothing": evaluation.learned_nothing.get(name),
        }
    )


def _overall(evaluation: Evaluation, name: str) -> dict[str, float | str | None]:
    accuracies = _accuracies(evaluation, name)
    if accuracies is None:
        return dict.fromkeys(("average", "average_sd", "worst", "worst_generator"))
    observed = accuracies[:, 0]
    by_seed = np.mean([evaluation.cells[name, n].by_seed for n in evaluation.generators], axis=0)
    return {
        "average": observed.mean(),
        "average_sd": seed_spread(by_seed),
        "worst": observed.min(),
        "worst_generator": evaluation.generators[observed.argmin()],
    }


def _accuracies(evaluation: Evaluation, name: str) -> Series | None:
    """A series per generator, once all are scored: the worst case of some would flatter the detector."""
    keys = [(name, generator) for generator in evaluation.generators]
    if not keys or any(key not in evaluation.cells for key in keys):
        return None
    return np.stack([evaluation.cells[key].accuracy for key in keys])


def _change(evaluation: Evaluation, name: str, trained: Evaluation, full_mix: str) -> Change:
    accuracy = {
        n: _change_on(evaluation.cells.get((name, n)), trained.cells.get((full_mix, n)))
        for n in evaluation.generators
    }
    own, full = _accuracies(evaluation, name), _accuracies(trained, full_mix)
    if own is None or full is None:
        return Change(average=None, worst=None, accuracy=accuracy)
    return Change(
        average=estimate((own - full).mean(axis=0)),
        worst=estimate(own.min(axis=0) - full.min(axis=0)),
        accuracy=accuracy,
    )


def _change_on(own: Cell | None, full: Cell | None) -> Estimate | None:
    return estimate(own.accuracy - full.accuracy) if own and full else None
