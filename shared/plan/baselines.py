"""The parameters of the jobs that score texts for the baselines."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from accgap.shared.plan.params import ClassifyParams, PinnedModel, ZeroShotParams
from accgap.shared.spec.base import Split
from accgap.shared.spec.baselines import TWO_MODEL_METHODS, Baseline


def scoring_params(
    baseline: Baseline, others: Iterable[Baseline], corpus: str, texts: str, split: Split
) -> ZeroShotParams | ClassifyParams:
    limit = baseline.fit_samples if split == "train" else None
    shared = {"dtype": baseline.dtype, "corpus": corpus, "texts": texts, "split": split, "limit": limit}
    if baseline.method == "classifier":
        return ClassifyParams(model=_model(baseline), machine_label=baseline.machine_label, **shared)
    host = _host(baseline, [other for other in others if split != "train" or other.fit_samples == limit])
    return ZeroShotParams(model=_model(baseline), second_model=_second_model(host), **shared)


def score_column(baseline: Baseline) -> str:
    return "score" if baseline.method == "classifier" else baseline.method


def model_names(params: ZeroShotParams | ClassifyParams) -> str:
    """For a job's label, since the baselines on one model share their jobs."""
    second = params.second_model if isinstance(params, ZeroShotParams) else None
    return " and ".join(PurePosixPath(model.name).name for model in (params.model, second) if model)


def _host(baseline: Baseline, others: Iterable[Baseline]) -> Baseline:
    """Whose job to use: the one-model scores come with any job on that model."""
    if baseline.method in TWO_MODEL_METHODS:
        return baseline
    hosts = [
        other
        for other in others
        if other.method in TWO_MODEL_METHODS
        and (_model(other), other.dtype) == (_model(baseline), baseline.dtype)
    ]
    return min(hosts, key=lambda host: host.second_revision or "", default=baseline)


def _model(baseline: Baseline) -> PinnedModel:
    return PinnedModel(name=baseline.model, revision=baseline.revision)


def _second_model(baseline: Baseline) -> PinnedModel | None:
    if baseline.second_model is None:
        return None
    return PinnedModel(name=baseline.second_model, revision=baseline.second_revision)
