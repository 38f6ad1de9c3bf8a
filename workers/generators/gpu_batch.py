"""A batch on an accelerator, where every step has the same shapes, so that it can be recorded.

A row that has ended keeps its place, and attention reads all the columns through a mask."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any
from weakref import proxy

import torch
from torch import Tensor
from torch.nn import functional

from accgap.workers.generators.fast_batch import FastBatch, grouped
from accgap.workers.hardware import send
from accgap.workers.replaying import Replayer

ALIGNMENT = 16  # CUDA's attention kernel would otherwise copy the mask in each layer


class FixedLayer:
    def __init__(self, like: Tensor, rows: int, columns: int) -> None:
        # Zeros, as a NaN left in the memory would get past the mask.
        self.keys, self.values = like.new_zeros(2, rows, like.shape[1], columns, like.shape[3])

    def write(self, rows: slice, columns: slice, key: Tensor, value: Tensor) -> None:
        self.keys[rows, :, columns] = key
        self.values[rows, :, columns] = value


class GpuBatch(FastBatch[FixedLayer]):
    PROMPT_TOKENS = 8192

    def __init__(self, model: Any, prompts: Sequence[list[int]], steps: int, tick: Callable[[], None]) -> None:
        super().__init__(model, prompts, steps + -(max(map(len, prompts)) + steps) % ALIGNMENT, tick)
        self._live = torch.arange(len(prompts), device=model.device)
        batch = proxy(self)  # a cycle would hold the cache's memory after the batch's end
        self._step = Replayer(lambda *inputs: batch._read(*inputs), model.device, may_record=True)

    def keep(self, order: Sequence[int]) -> None:
        self._live = self._live[send(torch.tensor(order), self._live.device)]

    def append(self, tokens: Tensor) -> None:
        ids, positions = self._starts.new_zeros(2, len(self._starts))  # an ended row may have no position left
        ids[self._live], positions[self._live] = tokens, self._end - self._starts[self._live]
        self._hidden = self._step(ids, positions, torch.tensor([self._end]))[self._live]
        self._end += 1

    def _new_layer(self, like: Tensor) -> FixedLayer:
        return FixedLayer(like, len(self._starts), self._columns)

    def _read(self, ids: Tensor, positions: Tensor, column: Tensor) -> Any:
        columns = torch.arange(self._columns, device=ids.device)
        is_written = (columns >= self._starts[:, None]) & (columns <= column)

        @cache
        def mask(window: int | None) -> Tensor:
            return self._mask(is_written if window is None else is_written & (columns > column - window))

        def attend(number: int, query: Tensor, key: Tensor, value: Tensor, window: int | None) -> Tensor:
            layer = self._layers[number]
            keys, values = layer.keys.index_copy_(2, column, key), layer.values.index_copy_(2, column, value)
            return functional.scaled_dot_product_attention(
                grouped(query, key), keys, values, mask(window), scale=1.0
            ).reshape(query.shape)

        return self._forward(ids[:, None], positions[:, None], attend)[:, 0]
