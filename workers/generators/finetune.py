"""Tuning a generator on a domain's human text before it writes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, PreTrainedModel, PreTrainedTokenizerBase

from accgap.shared.errors import InputError
from accgap.workers.batching import explain_out_of_memory
from accgap.workers.generators.loading import load_generator
from accgap.workers.hardware import choose_device, choose_dtype, describe
from accgap.workers.optimizing import optimize

WARMUP = 0.1
PADDING = -100  # the target that cross-entropy leaves out


def finetune(
    base: Path,
    texts: Sequence[str],
    target: Path,
    *,
    epochs: int,
    learning_rate: float,
    batch_size: int,
    dtype: str,
    seed: int,
    progress: Callable[[float], None],
) -> tuple[list[float], dict[str, str]]:
    """Write the tuned model to `target`, in float32. Returns the loss curve and the provenance."""
    device = choose_device()
    computed = choose_dtype("auto" if dtype == "float16" else dtype, device)  # float16 gradients underflow
    model, tokenizer = load_generator(base, torch.float32)
    context = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    rows = _token_rows(tokenizer, texts, context)
    with explain_out_of_memory():
        model.to(device)
    curve, micro_batch = optimize(
        model,
        lambda numbers: [pad_sequence([rows[i] for i in numbers], batch_first=True, padding_value=PADDING)],
        partial(_next_token_loss, model),
        [len(row) - 1 for row in rows],
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        schedule="linear",
        warmup=WARMUP,
        dtype=computed,
        seed=seed,
        progress=progress,
    )
    _save(model, tokenizer, target)
    return curve, describe(device, computed) | {"micro_batch": str(micro_batch)}


def _token_rows(
    tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], context: int | None
) -> list[torch.Tensor]:
    """No end-of-text is added: the texts are cut, and generation holds that token back."""
    encoded = (tokenizer.encode(text, split_special_tokens=True, verbose=False)[:context] for text in texts)
    rows = [torch.tensor(ids) for ids in encoded if len(ids) > 1]
    if not rows:
        raise InputError("there is no text to fine-tune on; give `finetune` a corpus with more documents")
    return rows


def _next_token_loss(model: PreTrainedModel, padded: torch.Tensor) -> torch.Tensor:
    """The mean over the batch's real tokens."""
    inputs, targets = padded[:, :-1], padded[:, 1:]
    logits = model(
        input_ids=inputs.clamp(min=0), attention_mask=(inputs != PADDING).long(), use_cache=False
    ).logits
    return torch.nn.functional.cross_entropy(
        logits.flatten(0, 1).float(), targets.flatten(), ignore_index=PADDING
    )


def _save(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, target: Path) -> None:
    # Many models come with sampling values that `save_pretrained` refuses. Only the end tokens are used.
    model.generation_config = GenerationConfig(eos_token_id=model.generation_config.eos_token_id)
    model.save_pretrained(target)
    tokenizer.save_pretrained(target)
