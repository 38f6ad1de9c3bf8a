"""Generation with a local transformers model, on our own decode loop."""

import math
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch.nn.attention import sdpa_kernel

from accgap.workers.allocator import release_free_memory
from accgap.workers.batching import BatchLimit, explain_out_of_memory
from accgap.workers.generators.architectures import FORWARDS
from accgap.workers.generators.batch_size import most_rows, rows_that_fit
from accgap.workers.generators.cpu_batch import CpuBatch
from accgap.workers.generators.engine import Completion, Request, Sampling
from accgap.workers.generators.gpu_batch import GpuBatch
from accgap.workers.generators.layers import tune_layers
from accgap.workers.generators.loading import load_generator
from accgap.workers.generators.loop import Batch, decode, decode_ahead
from accgap.workers.generators.prompts import held_back_ids
from accgap.workers.generators.rows import Row, start_row
from accgap.workers.generators.sampler import Sampler
from accgap.workers.generators.stock_batch import StockBatch, takes_padding
from accgap.workers.hardware import ATTENTION_KERNELS, choose_device, choose_dtype, describe

REPORT_SECONDS = 0.5


class TransformersEngine:
    def __init__(self, folder: Path, dtype: str) -> None:
        self._device = choose_device()
        self._model, self._tokenizer = load_generator(folder, choose_dtype(dtype, self._device))
        with explain_out_of_memory():
            self._model.to(self._device)
        self._fast = self._model.config.model_type in FORWARDS
        if self._fast:
            tune_layers(self._model)
        config = self._model.config.get_text_config()
        self._context = getattr(config, "max_position_embeddings", None) or sys.maxsize
        # Many output layers have spare rows that no token stands for.
        self._vocabulary = min(config.vocab_size, max(self._tokenizer.get_vocab().values()) + 1)
        self._special_ids = self._find_special_ids()

    def complete(
        self, requests: Sequence[Request], sampling: Sampling, progress: Callable[[float], None]
    ) -> list[Completion]:
        release_free_memory()
        rows = [start_row(request, self._tokenizer, self._context, self._special_ids) for request in requests]
        tick = _reporter(rows, progress)
        with torch.inference_mode(), sdpa_kernel(ATTENTION_KERNELS):
            self._finish(rows, sampling, tick)
        progress(1.0)
        return [row.completion for row in rows if row.completion]

    def provenance(self) -> dict[str, str]:
        path = "fast" if self._fast else "stock"
        return {"engine": "transformers", "path": path, **describe(self._device, self._model.dtype)}

    def _find_special_ids(self) -> frozenset[int]:
        # A chat model may name its end of turn only in its generation config.
        ends = self._model.generation_config.eos_token_id
        ids = [*held_back_ids(self._tokenizer), *(ends if isinstance(ends, list) else [ends])]
        return frozenset(i for i in ids if i is not None and 0 <= i < self._vocabulary)

    def _finish(self, rows: Sequence[Row], sampling: Sampling, tick: Callable[[], None]) -> None:
        """A row that outlasts its batch, or whose batch ran out of memory, goes on in a later one."""
        limit = BatchLimit(most_rows(self._device))
        while waiting := sorted((row for row in rows if row.completion is None), key=_turn):
            chosen = self._next_rows(waiting, limit.most)
            with limit.halving(len(chosen)):
                self._run(chosen, sampling, tick)

    def _next_rows(self, waiting: Sequence[Row], limit: int) -> list[Row]:
        first = waiting[0]
        pads = self._fast or takes_padding(self._model)
        alike = [row for row in waiting if _kind(row) == _kind(first) and (pads or row.length == first.length)]
        tokens = first.length + max(row.steps for row in alike)
        batches = math.ceil(len(alike) / min(limit, rows_that_fit(self._model, tokens)))
        return alike[: math.ceil(len(alike) / batches)]

    def _run(self, rows: Sequence[Row], sampling: Sampling, tick: Callable[[], None]) -> None:
        held_back = [] if rows[0].request.chat else sorted(self._special_ids)
        sampler = Sampler(sampling, self._vocabulary, held_back, len(rows), self._device)
        steps = max(row.steps for row in rows)
        if not self._fast:  # a stock model counts the padding towards its context
            steps = min(steps, self._context - rows[0].length)
        batch = self._start(rows, steps, tick)
        (decode_ahead if isinstance(batch, GpuBatch) else decode)(batch, rows, steps, sampler, tick)

    def _start(self, rows: Sequence[Row], steps: int, tick: Callable[[], None]) -> Batch:
        prompts = [row.prompt_ids + row.new_ids for row in rows]
        if not self._fast:
            return StockBatch(self._model, prompts)
        return (CpuBatch if self._device.type == "cpu" else GpuBatch)(self._model, prompts, steps, tick)


def _kind(row: Row) -> tuple[bool, bool]:
    """Rows that outlasted a batch are much longer than new ones, and share the last batches."""
    return bool(row.new_ids), row.request.chat


def _turn(row: Row) -> tuple[tuple[bool, bool], int]:
    return _kind(row), -row.length


def _reporter(rows: Sequence[Row], progress: Callable[[float], None]) -> Callable[[], None]:
    due = 0.0

    def tick() -> None:
        nonlocal due
        if time.monotonic() >= due:
            progress(sum(row.share_done for row in rows) / len(rows))
            due = time.monotonic() + REPORT_SECONDS

    return tick
