"""The parameters of the jobs that make a domain's texts."""

from accgap.shared.datasets.sizes import most_documents
from accgap.shared.plan.params import (
    Chat,
    CorpusParams,
    FinetuneParams,
    GenerateParams,
    LocalModel,
    PinnedModel,
    RemoteModel,
)
from accgap.shared.plan.resolved import Resolved
from accgap.shared.plan.shards import shard_size
from accgap.shared.spec.generators import FinetuneSettings, Generator


def corpus_params(resolved: Resolved, name: str) -> CorpusParams:
    domain = resolved.spec.domains[name]
    return CorpusParams(
        source=resolved.domains[name].source,
        imported=domain.texts is not None,
        samples=domain.samples,
        split=tuple(round(share / sum(domain.split), 12) for share in domain.split),
        splits=domain.splits,
        text=domain.text,
        seed=resolved.spec.seed,
    )


def finetune_params(resolved: Resolved, domain: str, name: str, corpus: str) -> FinetuneParams | None:
    generator = resolved.spec.generators[name]
    if generator.finetune is None:
        return None
    return FinetuneParams(
        corpus=corpus,
        source=resolved.tuning_sources.get(name, resolved.domains[domain].source),
        model=PinnedModel(name=generator.model, revision=generator.revision),
        dtype=generator.dtype,
        settings=FinetuneSettings(**generator.finetune.model_dump(exclude={"corpus"})),
        seed=resolved.spec.seed,
    )


def shard_params(
    resolved: Resolved, domain: str, name: str, corpus: str, finetuned: str | None
) -> list[GenerateParams]:
    generator = resolved.spec.generators[name]
    documents = most_documents(corpus_params(resolved, domain), resolved.domains[domain].summary)
    is_chat = generator.effective_mode == "chat"
    size = shard_size(documents, is_local=not generator.provider)
    return [
        GenerateParams(
            corpus=corpus,
            start=start,
            stop=min(start + size, documents),
            writer=_writer(generator, finetuned),
            chat=Chat(system=generator.system, instruction=generator.instruction) if is_chat else None,
            sampling=generator.sampling,
            seed=resolved.spec.seed,
        )
        for start in range(0, documents, size)
    ]


def _writer(generator: Generator, finetuned: str | None) -> LocalModel | RemoteModel:
    if generator.provider:
        return RemoteModel(
            provider=generator.provider, model=generator.model, reasoning_effort=generator.reasoning_effort
        )
    model = PinnedModel(name=generator.model, revision=generator.revision)
    return LocalModel(model=model, engine=generator.engine, dtype=generator.dtype, finetuned=finetuned)
