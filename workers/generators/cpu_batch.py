"""A batch on a CPU, whose rows leave as they end, and whose cache is read only as far as it is written."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from accgap.workers.generators.fast_batch import FastBatch, grouped

PAGE = 32  # columns: a cache line of 16-bit keys
# Keeps a score within float16's range. A power of two changes no digit.
SCORE_SCALE = 64


class CpuBatch(FastBatch["BagLayer"]):
    PROMPT_TOKENS = 512

    def keep(self, order: Sequence[int]) -> None:
        """Only the rows that change places are copied."""
        if moves := [(source, target) for target, source in enumerate(order) if target != source]:
            sources, targets = torch.tensor(moves).unbind(1)
            for layer in self._layers:
                layer.move(sources, targets, self._end)
        self._starts = self._starts[list(order)]

    def append(self, tokens: Tensor) -> None:
        positions = (self._end - self._starts)[:, None]
        self._end += 1
        mask = self._mask(torch.arange(self._end) >= self._starts[:, None]).float()

        def attend(layer: int, query: Tensor, key: Tensor, value: Tensor, window: int | None) -> Tensor:
            read = slice(0 if window is None else max(self._end - window, 0), self._end)
            self._layers[layer].write(slice(len(query)), slice(self._end - 1, self._end), key, value)
            return self._layers[layer].attend(grouped(query, key), read, mask[..., read]).reshape(query.shape)

        self._hidden = self._forward(tokens[:, None], positions, attend)[:, 0]

    def _new_layer(self, like: Tensor) -> "BagLayer":
        return BagLayer(like, len(self._starts), self._columns, self._end)


class BagLayer:
    """A CPU's attention kernel is slow for one query. But both its products are weighted sums of a table's
    rows, which the kernel for embedding bags does at the speed of memory.

    That kernel rounds its sums to the table's type, so bfloat16 keys are held as float16, 8 times finer."""

    def __init__(self, like: Tensor, rows: int, columns: int, prompt_columns: int) -> None:
        _, heads, _, size = like.shape
        dtype = torch.float16 if like.dtype == torch.bfloat16 else like.dtype
        self._keys = torch.empty(math.ceil(columns / PAGE), rows, heads, size, PAGE, dtype=dtype)
        self._values = like.new_empty(rows, heads, columns, size)
        self._keys[_pages(0, prompt_columns)] = 0  # a NaN left in the padding would get past the mask
        self._values[:, :, :prompt_columns] = 0

    def write(self, rows: slice, columns: slice, key: Tensor, value: Tensor) -> None:
        self._values[rows, :, columns] = value
        for page in range(len(self._keys))[_pages(columns.start, columns.stop)]:
            start, stop = max(columns.start, page * PAGE), min(columns.stop, (page + 1) * PAGE)
            part = key[:, :, start - columns.start : stop - columns.start]
            self._keys[page, rows, :, :, start - page * PAGE : stop - page * PAGE] = part.mT

    def attend(self, query: Tensor, columns: slice, mask: Tensor) -> Tensor:
        features = _bags(query, query.shape[3], slice(0, query.shape[3]))
        scaled = (query / SCORE_SCALE).to(self._keys.dtype)
        pages = [
            _weighted_sums(scaled, page, features) for page in self._keys[_pages(columns.start, columns.stop)]
        ]
        scores = torch.cat(pages, -1).narrow(-1, columns.start % PAGE, mask.shape[-1])
        weights = torch.add(mask, scores, alpha=SCORE_SCALE).softmax(-1).to(self._values.dtype)
        return _weighted_sums(weights, self._values, _bags(query, self._values.shape[2], columns))

    def move(self, sources: Tensor, targets: Tensor, end: int) -> None:
        self._keys[_pages(0, end), targets] = self._keys[_pages(0, end), sources]
        self._values[targets, :, :end] = self._values[sources, :, :end]


def _pages(start: int, stop: int) -> slice:
    return slice(start // PAGE, math.ceil(stop / PAGE))


def _bags(query: Tensor, each: int, read: slice) -> Tensor:
    """For each query, the numbers of the rows that it reads in a table with `each` rows to a head."""
    rows, heads, queries, _ = query.shape
    first = torch.arange(0, rows * heads * each, each, dtype=torch.int32)
    offsets = torch.arange(read.start, read.stop, dtype=torch.int32).repeat(queries)
    return (first[:, None] + offsets).view(rows * heads * queries, -1)


def _weighted_sums(weights: Tensor, table: Tensor, bags: Tensor) -> Tensor:
    sums = functional.embedding_bag(
        bags, table.flatten(0, 2), mode="sum", per_sample_weights=weights.flatten(0, 2)
    )
    return sums.view(*weights.shape[:3], -1)
