"""Write one shard of a generator's texts."""

import json
from pathlib import Path

import pyarrow as pa

from accgap.shared.artifacts.schemas import TEXTS
from accgap.shared.digests import digest
from accgap.shared.errors import InputError
from accgap.shared.plan.jobs import VLLM, loaded_model
from accgap.shared.plan.params import GenerateParams, LocalModel, RemoteModel
from accgap.shared.provider_file import load_providers
from accgap.workers.generators.choice import choose_engine
from accgap.workers.generators.drawing import Recipe, draw_texts
from accgap.workers.generators.engine import Engine, Sampling
from accgap.workers.generators.openai_engine import OpenAIEngine
from accgap.workers.handlers.context import Context, Result
from accgap.workers.ledger import DatabaseLedger


def run(params: GenerateParams, context: Context) -> Result:
    documents = context.read(params.corpus)[params.start : params.stop].to_pylist()
    if not documents:  # shards are planned before cleaning has left documents out
        context.write(TEXTS.empty_table())
        return Result({"counts": {}})
    writer, ledger = params.writer, None
    if isinstance(writer, LocalModel):
        model, engine = writer.model.identity, _local_engine(params, writer, context)
    else:
        ledger = DatabaseLedger(context.database, context.claim, writer.provider)
        model, engine = writer.model, _remote_engine(writer, ledger, context)
    recipe = Recipe(
        model=model,
        seed=params.seed,
        sampling=Sampling(**params.sampling.model_dump()),
        instruction=params.chat.instruction if params.chat else None,
        system=params.chat.system if params.chat else None,
    )
    prompts = {document["source_id"]: document["prompt"] for document in documents}
    drawn = draw_texts(engine, prompts, context.rule(params.corpus), recipe, context.progress)
    rows = [
        document | {"text": text.text, "raw": text.raw}
        for document in documents
        if (text := drawn.texts.get(document["source_id"]))
    ]
    context.write(pa.Table.from_pylist(rows, schema=TEXTS))
    return Result(
        {"counts": drawn.counts, **({"usd": ledger.usd()} if ledger else {})},
        {**engine.provenance(), "model": model, "seed": str(params.seed)},
    )


def _local_engine(params: GenerateParams, writer: LocalModel, context: Context) -> Engine:
    def load() -> Engine:
        folder = context.folder(writer.finetuned) if writer.finetuned else context.model(writer.model)
        if choose_engine(writer.engine, _architectures(folder)) == VLLM:
            context.slot.take_device()
            from accgap.workers.generators.vllm_engine import VllmEngine

            return VllmEngine(folder, writer.dtype)
        from accgap.workers.generators.transformers_engine import TransformersEngine

        return TransformersEngine(folder, writer.dtype)

    # A tuned model that was made again is another model.
    tuning = writer.finetuned and context.checksum(writer.finetuned)
    return context.slot.get(digest([loaded_model(params), tuning]), load)


def _architectures(folder: Path) -> list[str]:
    return json.loads((folder / "config.json").read_bytes()).get("architectures") or []


def _remote_engine(writer: RemoteModel, ledger: DatabaseLedger, context: Context) -> Engine:
    provider = load_providers(context.settings.providers).get(writer.provider)
    if provider is None:
        raise InputError(f"the provider `{writer.provider}` is no longer configured; restore it, then retry")
    return OpenAIEngine(provider, writer.model, writer.reasoning_effort, ledger)
