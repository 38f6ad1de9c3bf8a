"""A batch on the fast path: prompts run without padding, into a key-value cache that is allocated once.

The cache's rows are padded on the left, so that a step writes one column. Queries, keys and values come as
(rows, heads, tokens, head size)."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, Generic, Protocol, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from accgap.workers.generators.architectures import FORWARDS


class CacheLayer(Protocol):
    def write(self, rows: slice, columns: slice, key: Tensor, value: Tensor) -> None: ...


Layer = TypeVar("Layer", bound=CacheLayer)


class FastBatch(ABC, Generic[Layer]):
    PROMPT_TOKENS: int  # read at once

    def __init__(self, model: Any, prompts: Sequence[list[int]], steps: int, tick: Callable[[], None]) -> None:
        lengths = [len(prompt) for prompt in prompts]
        self._forward = partial(FORWARDS[model.config.model_type], model.base_model)
        self._head = model.get_output_embeddings()
        self._end = max(lengths)  # the first column that is not written
        self._columns = self._end + steps
        self._starts = self._end - torch.tensor(lengths, device=model.device)
        self._layers: list[Layer] = []
        self._hidden = torch.empty(
            len(prompts), model.config.hidden_size, dtype=model.dtype, device=model.device
        )
        for rows in _equal_runs(lengths, self.PROMPT_TOKENS):
            ids = torch.tensor(prompts[rows], device=model.device)
            positions = torch.arange(ids.shape[1], device=model.device)[None]
            self._hidden[rows] = self._forward(ids, positions, partial(self._attend_prompts, rows))[:, -1]
            tick()

    def logits(self) -> Tensor:
        logits: Tensor = self._head(self._hidden)
        return logits

    @abstractmethod
    def keep(self, order: Sequence[int]) -> None: ...

    @abstractmethod
    def append(self, tokens: Tensor) -> None: ...

    @abstractmethod
    def _new_layer(self, like: Tensor) -> Layer: ...

    def _mask(self, is_visible: Tensor) -> Tensor:
        """From (rows, columns), to what is added to the attention scores."""
        dtype = self._hidden.dtype
        return (~is_visible)[:, None, None].to(dtype) * (torch.finfo(dtype).min / 2)

    def _attend_prompts(
        self, rows: slice, layer: int, query: Tensor, key: Tensor, value: Tensor, window: int | None
    ) -> Tensor:
        if layer == len(self._layers):
            self._layers.append(self._new_layer(key))
        length = key.shape[2]
        self._layers[layer].write(rows, slice(self._end - length, self._end), key, value)
        band = None if window is None else _band(length, window, key.device)
        return functional.scaled_dot_product_attention(
            query,
            key,
            value,
            band,
            is_causal=band is None,
            scale=1.0,
            enable_gqa=query.shape[1] != key.shape[1],
        )


def grouped(query: Tensor, key: Tensor) -> Tensor:
    """For one token: the heads that share a key head become its queries, so that its keys are read once."""
    return query.reshape(len(query), key.shape[1], -1, key.shape[3])


def _band(length: int, window: int, device: torch.device) -> Tensor:
    return torch.ones(length, length, dtype=torch.bool, device=device).tril().triu(1 - window)


def _equal_runs(lengths: Sequence[int], tokens: int) -> Iterator[slice]:
    """Neighbouring rows of one length, about `tokens` tokens at a time."""
    start = 0
    for length, run in groupby(lengths):
        end = start + len(list(run))
        size = max(tokens // length, 1)
        yield from (slice(first, min(first + size, end)) for first in range(start, end, size))
        start = end
