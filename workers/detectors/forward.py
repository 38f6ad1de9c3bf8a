"""A classifier's forward pass: a lean one over the stock model's own weights where there is one."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from accgap.workers.detectors.architectures import ARCHITECTURES, Block
from accgap.workers.detectors.layouts import CheapDropout, Packed, Padded
from accgap.workers.packing import PackedLinear, can_pack

Batch = Mapping[str, Tensor]  # a tokenizer's padded output, on the model's device


def forward_pass(model: PreTrainedModel, dtype: torch.dtype) -> Callable[[Batch], Tensor]:
    """A function from a batch to its logits."""
    return _LeanPass(model, dtype) if has_lean_pass(model) else lambda batch: model(**batch).logits


def has_lean_pass(model: PreTrainedModel) -> bool:
    return model.config.model_type in ARCHITECTURES and not getattr(model.config, "is_decoder", False)


def choose_layout(device: torch.device) -> type[Packed | Padded]:
    return Packed if device.type == "cpu" else Padded


def prepare_for_training(model: PreTrainedModel) -> None:
    if not (has_lean_pass(model) and choose_layout(model.device) is Packed):
        return
    for weights in model.parameters():
        weights.data = weights.data.clone()  # out of their mapped file, or the first step copies page by page
    embeddings: Any = model.base_model.embeddings
    embeddings.dropout = CheapDropout(embeddings.dropout.p).train(model.training)
    for table in embeddings.modules():
        if isinstance(table, nn.Embedding):
            table.sparse = True  # or each pass fills a new gradient for the whole vocabulary


class _LeanPass:
    def __init__(self, model: PreTrainedModel, dtype: torch.dtype) -> None:
        self._model, self._parts, self._dtype = model, ARCHITECTURES[model.config.model_type](model), dtype
        self._heads = model.config.num_attention_heads
        self._frozen: list[Block] = []

    def __call__(self, batch: Batch) -> Tensor:
        layout = choose_layout(self._model.device)(batch["attention_mask"], self._heads)
        *blocks, last = self._blocks()
        hidden = layout.arrange(self._parts.embeddings(batch["input_ids"]))
        for block in blocks:
            hidden = self._run(block, layout, hidden, hidden)
        first = self._run(last, layout, layout.first_positions(hidden), hidden)  # the head reads no other
        return self._parts.head(first.reshape(len(first), 1, -1))

    def _blocks(self) -> list[Block]:
        if torch.is_grad_enabled() or not can_pack(self._model.device, self._dtype):
            self._frozen = []  # the weights may be about to change
            return self._parts.blocks
        if not self._frozen:
            freeze = cache(partial(_freeze, dtype=self._dtype))  # ALBERT repeats its blocks
            self._frozen = [freeze(block) for block in self._parts.blocks]
        return self._frozen

    def _run(self, block: Block, layout: Packed | Padded, hidden: Tensor, context: Tensor) -> Tensor:
        """The block's output at the positions in `hidden`, which attend to all those in `context`."""
        training = self._model.training
        read = context.to(self._dtype)
        query = block.query(read if hidden is context else hidden.to(self._dtype))
        attended = layout.attend(query, block.key(read), block.value(read), training * block.weights_dropout)
        update = block.attention_output(attended)
        hidden = block.attention_norm(layout.add_dropped(hidden, update, training * block.attention_dropout))
        update = block.contract(block.activation(block.expand(hidden.to(self._dtype))))
        return block.feed_forward_norm(
            layout.add_dropped(hidden, update, training * block.feed_forward_dropout)
        )


def _freeze(block: Block, dtype: torch.dtype) -> Block:
    layers = vars(block)
    packed = {
        name: PackedLinear(layer, dtype, layers["activation"] if name == "expand" else None)
        for name, layer in layers.items()
        if isinstance(layer, nn.Linear)
    }
    return replace(block, **packed, activation=nn.Identity())  # type: ignore[arg-type]
