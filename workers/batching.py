"""Batches that shrink until they fit the device's memory."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from accgap.shared.errors import AccgapError

TEXTS_AT_ONCE = 4096  # tokenized and sorted together, which bounds the memory
CPU_BATCH_TOKENS = 1024  # few enough for the activations to stay in the cache
ACCELERATOR_BATCH_TOKENS = 16384


@dataclass
class BatchLimit:
    most: int

    @contextmanager
    def halving(self, texts: int, each: int = 1) -> Iterator[None]:
        """Around the work on `texts` texts, which count `each` towards the limit.

        Running out of memory ends that work and lowers the limit, for the caller's loop to try again."""
        with explain_out_of_memory():
            try:
                yield
            except torch.OutOfMemoryError:
                if texts == 1:
                    raise
                self.most = texts // 2 * each


@contextmanager
def explain_out_of_memory() -> Iterator[None]:
    """Around work that no smaller batch would help."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise AccgapError(
            "the device's memory is too small for this model, even one text at a time; use a smaller model, "
            "shorter texts or `dtype: bfloat16`, or retry on a worker with more free memory"
        ) from error


def run_by_length(lengths: Mapping[int, int], device: torch.device, run: Callable[[list[int]], None]) -> None:
    """Calls `run` on batches of numbered texts of like length, with smaller ones after one that did not fit."""
    tokens = BatchLimit(CPU_BATCH_TOKENS if device.type == "cpu" else ACCELERATOR_BATCH_TOKENS)
    waiting = sorted(lengths, key=lengths.__getitem__, reverse=True)
    while waiting:
        longest = lengths[waiting[0]]
        numbers = waiting[: max(1, tokens.most // longest)]
        with tokens.halving(len(numbers), longest):
            run(numbers)
            del waiting[: len(numbers)]
