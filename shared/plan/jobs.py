"""A planned job: its content key, its inputs, and what a worker needs to run it."""

from dataclasses import dataclass
from typing import assert_never

from accgap.shared.digests import digest
from accgap.shared.plan.params import (
    FOR_KEY,
    AverageParams,
    ClassifyParams,
    CollectParams,
    CorpusParams,
    DetectParams,
    EvaluateParams,
    FinetuneParams,
    GenerateParams,
    LocalModel,
    OverlapParams,
    Params,
    RemoteModel,
    TrainParams,
    ZeroShotParams,
)
from accgap.shared.views import Lane

# Skills: a worker has several, and a job needs one.
COMPUTE = "compute"
LIGHT = "light"
VLLM = "vllm"
PROVIDER = "provider:"


@dataclass(frozen=True)
class PlannedJob:
    key: str
    label: str
    params: Params


def job_key(params: Params) -> str:
    # Defaults are left out, so that a new option does not change the keys of work done without it.
    settings = params.model_dump(mode="json", exclude_defaults=True, context=FOR_KEY)
    return digest({"kind": params.kind, "version": params.version, "settings": settings})


def input_keys(params: Params) -> set[str]:
    match params:
        case CorpusParams():
            return set()
        case FinetuneParams():
            return {params.corpus}
        case GenerateParams(writer=LocalModel(finetuned=str(finetuned))):
            return {params.corpus, finetuned}
        case GenerateParams():
            return {params.corpus}
        case CollectParams():
            return {params.corpus, *params.shards}
        case TrainParams():
            return {params.corpus, *params.texts}
        case AverageParams():
            return set(params.detectors)
        case EvaluateParams():
            return {params.detector, params.texts}
        case ZeroShotParams() | ClassifyParams():
            return {params.corpus, params.texts}
        case OverlapParams():
            return {params.trained, params.tested}
        case DetectParams():
            return {params.detector, params.corpus, *params.trained_on}
        case _:
            assert_never(params)


def needed_skill(params: Params) -> str:
    match params:
        case CorpusParams() | CollectParams() | OverlapParams():
            return LIGHT
        case GenerateParams(writer=RemoteModel(provider=provider)):
            return PROVIDER + provider
        case GenerateParams(writer=LocalModel(engine="vllm")):
            return VLLM
        case _:
            return COMPUTE


def lane_of(skill: str) -> Lane:
    return "compute" if skill in (COMPUTE, VLLM) else "light"


def loaded_model(params: Params) -> str | None:
    """The model that this job loads or makes. A worker prefers jobs that name the one it has."""
    match params:
        case GenerateParams(writer=LocalModel() as writer):
            return digest(writer.model_dump(context=FOR_KEY))
        case TrainParams():
            return job_key(params)
        case EvaluateParams() | DetectParams():
            return params.detector
        case ZeroShotParams() | ClassifyParams():
            return digest(
                params.model_dump(include={"kind", "model", "second_model", "dtype"}, context=FOR_KEY)
            )
        case _:
            return None
