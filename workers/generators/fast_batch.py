"""A batch on the fast path: prompts run without padding, and the key-value cache is allocated once."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from accgap.workers.generators.architectures import FORWARDS
from accgap.workers.generators.kv_cache import KeyValueCache

CPU_PROMPT_TOKENS = 512
GPU_PROMPT_TOKENS = 8192


class FastBatch:
    def __init__(self, model: Any, prompts: Sequence[list[int]], steps: int, tick: Callable[[], None]) -> None:
        lengths = [len(prompt) for prompt in prompts]
        self._forward = partial(FORWARDS[model.config.model_type], model.base_model)
        self._head = model.get_output_embeddings()
        self._cache = KeyValueCache(lengths, steps, model.device, model.dtype)
        self._positions = torch.tensor(lengths, device=model.device)[:, None]
        self._hidden = torch.empty(
            len(prompts), model.config.hidden_size, dtype=model.dtype, device=model.device
        )
        for rows in _equal_runs(lengths, CPU_PROMPT_TOKENS if self._hidden.is_cpu else GPU_PROMPT_TOKENS):
            self._hidden[rows] = self._read_prompts(prompts, rows)
            tick()

    def logits(self) -> Tensor:
        logits: Tensor = self._head(self._hidden)
        return logits

    def keep(self, order: Sequence[int]) -> None:
        self._cache.keep(order)
        self._positions = self._positions[list(order)]

    def append(self, tokens: Tensor) -> None:
        self._cache.advance()
        self._hidden = self._forward(tokens[:, None], self._positions, self._cache.attend_step)[:, 0]
        self._positions += 1

    def _read_prompts(self, prompts: Sequence[list[int]], rows: slice) -> Any:
        ids = torch.tensor(prompts[rows], device=self._hidden.device)
        positions = torch.arange(ids.shape[1], device=ids.device)[None]
        return self._forward(ids, positions, partial(self._cache.attend_prompts, rows))[:, -1]


def _equal_runs(lengths: Sequence[int], tokens: int) -> Iterator[slice]:
    """Neighbouring rows of one length, about `tokens` tokens at a time."""
    start = 0
    for length, run in groupby(lengths):
        end = start + len(list(run))
        size = max(tokens // length, 1)
        yield from (slice(first, min(first + size, end)) for first in range(start, end, size))
        start = end
