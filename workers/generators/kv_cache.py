"""Attention over keys and values that are allocated once per batch and read only as far as they are written."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from accgap.workers.generators.kv_layers import BagLayer, FusedLayer, choose_layer


class KeyValueCache:
    """Rows are padded on the left, so that a step writes one column and a local window is a slice.

    Queries, keys and values come as (rows, heads, tokens, head size)."""

    def __init__(self, lengths: Sequence[int], steps: int, device: torch.device, dtype: torch.dtype) -> None:
        self._end = max(lengths)
        self._columns = self._end + steps
        starts = self._end - torch.tensor(lengths, device=device)
        padding = torch.arange(self._columns, device=device) < starts[:, None]
        self._mask = padding[:, None, None].to(dtype) * (torch.finfo(dtype).min / 2)
        self._layers: list[FusedLayer | BagLayer] = []

    def attend_prompts(
        self, rows: slice, layer: int, query: Tensor, key: Tensor, value: Tensor, window: int | None
    ) -> Tensor:
        """For `rows` whose prompts are equally long."""
        if layer == len(self._layers):
            self._layers.append(choose_layer(key.device)(key, len(self._mask), self._columns, self._end))
        length = key.shape[2]
        self._layers[layer].write(rows, slice(self._end - length, self._end), key, value)
        band = None if window is None else _band(length, window, key.device)
        grouped = query.shape[1] != key.shape[1]
        return functional.scaled_dot_product_attention(
            query, key, value, band, is_causal=band is None, scale=1.0, enable_gqa=grouped
        )

    def advance(self) -> None:
        self._end += 1

    def attend_step(self, layer: int, query: Tensor, key: Tensor, value: Tensor, window: int | None) -> Tensor:
        columns = slice(0 if window is None else max(self._end - window, 0), self._end)
        self._layers[layer].write(slice(len(query)), slice(self._end - 1, self._end), key, value)
        # The heads that share a key head become its queries, so that its keys are read once.
        grouped = query.reshape(len(query), key.shape[1], -1, key.shape[3])
        return self._layers[layer].attend(grouped, columns, self._mask[..., columns]).reshape(query.shape)

    def keep(self, order: Sequence[int]) -> None:
        """Row `order[i]` becomes row `i`. Only the rows that change places are copied."""
        moves = [(target, source) for target, source in enumerate(order) if target != source]
        if moves:
            targets, sources = torch.tensor(moves, device=self._mask.device).unbind(1)
            for layer in self._layers:
                layer.move(sources, targets, self._end)
        self._mask = self._mask[list(order)]


def _band(length: int, window: int, device: torch.device) -> Tensor:
    return torch.ones(length, length, dtype=torch.bool, device=device).tril().triu(1 - window)
