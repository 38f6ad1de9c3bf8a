"""One layer's keys and values, and a decode step's attention over them, laid out for each kind of device.

Queries, keys and values come as (rows, heads, tokens, head size). Only the first rows may still be in use."""

import math

import torch
from torch import Tensor
from torch.nn import functional

PAGE = 32  # columns: a cache line of 16-bit keys
# Keeps a score within float16's range. A power of two changes no digit.
SCORE_SCALE = 64


class FusedLayer:
    """For an accelerator's attention kernel."""

    def __init__(self, like: Tensor, rows: int, columns: int, prompt_columns: int) -> None:
        self._both = like.new_empty(2, rows, like.shape[1], columns, like.shape[3])
        self._both[:, :, :, :prompt_columns] = 0  # a NaN left in the padding would get past the mask

    def write(self, rows: slice, columns: slice, key: Tensor, value: Tensor) -> None:
        self._both[0, rows, :, columns] = key
        self._both[1, rows, :, columns] = value

    def attend(self, query: Tensor, columns: slice, mask: Tensor) -> Tensor:
        keys, values = self._both[:, : len(query), :, columns]
        aligned = mask.clone()  # CUDA's kernel needs that
        return functional.scaled_dot_product_attention(query, keys, values, aligned, scale=1.0)

    def move(self, sources: Tensor, targets: Tensor, end: int) -> None:
        self._both[:, targets, :, :end] = self._both[:, sources, :, :end]


class BagLayer:
    """For a CPU, whose attention kernel is slow for one query. Both products are weighted sums of a table's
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
        weights = torch.add(mask.float(), scores, alpha=SCORE_SCALE).softmax(-1).to(self._values.dtype)
        return _weighted_sums(weights, self._values, _bags(query, self._values.shape[2], columns))

    def move(self, sources: Tensor, targets: Tensor, end: int) -> None:
        self._keys[_pages(0, end), targets] = self._keys[_pages(0, end), sources]
        self._values[targets, :, :end] = self._values[sources, :, :end]


def choose_layer(device: torch.device) -> type[FusedLayer | BagLayer]:
    return BagLayer if device.type == "cpu" else FusedLayer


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
