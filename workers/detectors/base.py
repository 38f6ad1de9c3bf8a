"""From a pretrained encoder to a classifier that is ready to train."""

from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from accgap.shared.errors import InputError
from accgap.workers.detectors.classifier import LABELS, Classifier, head_layers


def untrained_classifier(base: Path, max_length: int, dtype: str, seed: int) -> Classifier:
    """Its head depends on the seed alone, so that detectors of one seed can be averaged."""
    torch.manual_seed(seed)  # for a pooler that the checkpoint lacks
    model, tokenizer, _ = load_encoder(
        base,
        id2label=LABELS,
        label2id={name: label for label, name in LABELS.items()},
        problem_type="single_label_classification",
    )
    _draw_head(model, seed)
    settle_tokenizer(model, tokenizer, max_length)
    return Classifier(model, tokenizer, dtype)


def load_encoder(folder: Path, **config: Any) -> tuple[PreTrainedModel, PreTrainedTokenizerBase, list[str]]:
    """With a classification head. Also gives the names of the weights that were drawn and not read."""
    try:
        model, drawn = _load_model(folder, config)
        tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    except ValueError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"this model cannot be a detector; name an encoder such as ELECTRA ({cause})"
        ) from error
    return model, tokenizer, drawn


def settle_tokenizer(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, max_length: int) -> None:
    _settle_padding(model, tokenizer)
    tokenizer.model_max_length = min(max_length, _position_limit(model) or max_length)


def _load_model(folder: Path, config: dict[str, Any]) -> tuple[PreTrainedModel, list[str]]:
    model, report = AutoModelForSequenceClassification.from_pretrained(
        folder,
        **config,
        ignore_mismatched_sizes=True,  # a head for other labels
        output_loading_info=True,
        dtype=torch.float32,
        local_files_only=True,
        trust_remote_code=False,
    )
    drawn = [*report["missing_keys"], *(name for name, *_ in report["mismatched_keys"])]
    if lacking := [name for name in drawn if name.startswith(model.base_model_prefix) and "pooler" not in name]:
        raise ValueError(f"its files lack weights that its config.json calls for, such as {min(lacking)}")
    return model, drawn


def _draw_head(model: PreTrainedModel, seed: int) -> None:
    """Loading keeps an earlier head wherever its shape fits."""
    generator = torch.Generator().manual_seed(seed)
    deviation = getattr(model.config, "initializer_range", 0.02)
    for layer in head_layers(model):
        torch.nn.init.normal_(layer.weight, std=deviation, generator=generator)
        if layer.bias is not None:
            torch.nn.init.zeros_(layer.bias)


def _settle_padding(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
    """Padding is masked, so any token will do that tokenizer and model agree on."""
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token or tokenizer.convert_ids_to_tokens(0)
    model.config.pad_token_id = tokenizer.pad_token_id
    reads_last_position = model.config.model_type == "xlnet"
    tokenizer.padding_side = "left" if reads_last_position else "right"
    tokenizer.init_kwargs["padding_side"] = tokenizer.padding_side  # what `save_pretrained` writes


def _position_limit(model: PreTrainedModel) -> int | None:
    positions: int = getattr(model.config, "max_position_embeddings", 0)
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:
        positions -= padding + 1  # RoBERTa and its kin count positions from there
    return positions if positions > 0 else None
