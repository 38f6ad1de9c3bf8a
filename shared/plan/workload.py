"""What each job asks of a worker: how much work, and how much memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import assert_never

from accgap.shared.datasets.sizes import documents_in
from accgap.shared.importing.summary import DatasetSummary
from accgap.shared.plan.jobs import PlannedJob
from accgap.shared.plan.params import (
    AverageParams,
    ClassifyParams,
    CollectParams,
    CorpusParams,
    DetectParams,
    EvaluateParams,
    FinetuneParams,
    GenerateParams,
    OverlapParams,
    Params,
    PinnedModel,
    RemoteModel,
    TrainParams,
    ZeroShotParams,
)
from accgap.shared.spec.base import Split
from accgap.shared.spec.domains import DEFAULT_LENGTH_TOKENS

# Bytes per parameter. They are lower bounds, with a fifth more for activations: batches shrink to fit.
TRAINING_BYTES = 16 * 1.2  # float32 weights, their gradients and Adam's two moments
FLOAT32_BYTES = 4 * 1.2
HALF_BYTES = 2 * 1.2
ASSUMED_PARAMETERS = 10**8


@dataclass(frozen=True)
class Workload:
    """Jobs whose workloads have one name take about the same time for a unit of `work`."""

    name: str
    work: float = 1
    memory_bytes: int = 0


class Workloads:
    """Model work is tokens times parameters, so that one model's measured rate serves for another."""

    def __init__(
        self,
        jobs: Mapping[str, PlannedJob],
        summaries: Mapping[str, DatasetSummary | None],
        parameter_count: Callable[[PinnedModel], int | None],
    ) -> None:
        """`summaries` are of the uploads, by their corpus jobs' keys."""
        self._jobs, self._summaries = jobs, summaries
        self._parameter_count = cache(parameter_count)
        self._documents = cache(self._count_documents)

    def of(self, key: str) -> Workload:
        match params := self._jobs[key].params:
            case CorpusParams():
                return Workload(params.kind, self._documents(key, None))
            case CollectParams():
                return Workload(params.kind, self._documents(params.corpus, None))
            case OverlapParams():
                documents = self._documents(params.trained, "train") + self._documents(params.tested, "test")
                return Workload(params.kind, documents)
            case GenerateParams():
                return self._generating(params)
            case FinetuneParams(settings=settings):
                tokens = self._tokens(params.corpus, settings.samples * settings.epochs)
                return self._on(params, [params.model], tokens, TRAINING_BYTES)
            case TrainParams():
                texts = (
                    2 * self._documents(params.corpus, "train") * (len(params.texts) if params.pooled else 1)
                )
                tokens = self._tokens(params.corpus, texts * params.settings.epochs)
                return self._on(params, [params.model], tokens, TRAINING_BYTES)
            case AverageParams():
                return self._on(params, [self._base_model(key)], len(params.detectors), 0)
            case EvaluateParams():
                tokens = self._scored_tokens(params.texts, params.split, None)
                return self._on(params, [self._base_model(params.detector)], tokens, FLOAT32_BYTES)
            case ClassifyParams():
                tokens = self._scored_tokens(params.texts, params.split, params.limit)
                return self._on(params, [params.model], tokens, FLOAT32_BYTES)
            case ZeroShotParams():
                models = [params.model, *filter(None, [params.second_model])]
                tokens = self._scored_tokens(params.texts, params.split, params.limit)
                return self._on(params, models, tokens, _inference_bytes(params.dtype))
            case DetectParams():
                raise ValueError("a study has no detect job; a detection sizes its own")
            case _:
                assert_never(params)

    def texts_to_write(self, params: GenerateParams) -> int:
        """Shards are planned for all of an upload's human texts, though its unused splits give no prompts."""
        return len(range(self._documents(params.corpus, None))[params.start : params.stop])

    def _generating(self, params: GenerateParams) -> Workload:
        writer, tokens = params.writer, self._tokens(params.corpus, max(1, self.texts_to_write(params)))
        if isinstance(writer, RemoteModel):
            # On the scale of the local models, since the kind's rate is taken over both.
            return Workload(f"generate {writer.provider} {writer.model}", tokens * ASSUMED_PARAMETERS)
        return self._on(params, [writer.model], tokens, _inference_bytes(writer.dtype))

    def _on(self, params: Params, models: list[PinnedModel], tokens: int, bytes_each: float) -> Workload:
        known = sum(self._parameter_count(model) or 0 for model in models)
        name = " ".join([params.kind, *(model.identity for model in models), str(known)])
        return Workload(name, float(tokens * (known or ASSUMED_PARAMETERS)), int(known * bytes_each))

    def _base_model(self, detector: str) -> PinnedModel:
        params = self._jobs[detector].params
        if isinstance(params, AverageParams):
            return self._base_model(params.detectors[0])
        assert isinstance(params, TrainParams)
        return params.model

    def _scored_tokens(self, texts: str, split: Split, limit: int | None) -> int:
        params = self._jobs[texts].params
        corpus = params.corpus if isinstance(params, CollectParams) else texts
        documents = self._documents(corpus, split)
        return self._tokens(corpus, min(documents, limit or documents))

    def _tokens(self, corpus: str, texts: int) -> int:
        return texts * (self._corpus(corpus).text.length_tokens or DEFAULT_LENGTH_TOKENS)

    def _count_documents(self, corpus: str, split: Split | None) -> int:
        params, summary = self._corpus(corpus), self._summaries[corpus]
        return max(1, documents_in(split, params, summary))

    def _corpus(self, key: str) -> CorpusParams:
        params = self._jobs[key].params
        assert isinstance(params, CorpusParams)
        return params


def _inference_bytes(dtype: str) -> float:
    return FLOAT32_BYTES if dtype == "float32" else HALF_BYTES
