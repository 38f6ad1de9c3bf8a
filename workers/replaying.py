"""Steps that are recorded once as CUDA graphs: launching their kernels one by one outlasts running them."""

import os
import warnings
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import Protocol

import torch
from torch import Tensor

from accgap.workers.hardware import send

REHEARSALS = 3  # plain runs first, in which the libraries set themselves up; a rare shape is never recorded
SYNC_WARNING = "called a synchronizing CUDA operation"

Shapes = tuple[torch.Size, ...]


class Recorder(Protocol):
    def rehearse(self, step: Callable[[], Tensor]) -> tuple[Tensor, bool]:
        """Runs the step, and says whether it can be recorded."""

    def record(self, step: Callable[[], Tensor]) -> Callable[[], Tensor]:
        """Runs nothing. The function that it returns does the same work on the same memory."""


class Replayer:
    """Calls `step` with its inputs on the device.

    With `may_record`, all that differs between calls must be in the inputs or in tensors changed in place."""

    def __init__(self, step: Callable[..., Tensor], device: torch.device, *, may_record: bool) -> None:
        self._step, self._device = step, device
        self._recorder = choose_recorder(device) if may_record else None
        self._rehearsals: Counter[Shapes] = Counter()
        self._recordings: dict[Shapes, tuple[list[Tensor], Callable[[], Tensor]]] = {}

    @property
    def records(self) -> bool:
        return self._recorder is not None

    def __call__(self, *given: Tensor) -> Tensor:
        inputs = [send(tensor, self._device) for tensor in given]
        if self._recorder is None:
            return self._step(*inputs)
        shapes = tuple(tensor.shape for tensor in inputs)
        if self._rehearsals[shapes] < REHEARSALS:
            result, can_record = self._recorder.rehearse(partial(self._step, *inputs))
            self._rehearsals[shapes] += can_record
            return result
        if shapes not in self._recordings:
            fixed = [tensor.clone() for tensor in inputs]
            self._recordings[shapes] = fixed, self._recorder.record(partial(self._step, *fixed))
        fixed, replay = self._recordings[shapes]
        for target, tensor in zip(fixed, inputs, strict=True):
            target.copy_(tensor)
        return replay().clone()  # the recordings share their memory


def choose_recorder(device: torch.device) -> Recorder | None:
    is_wanted = os.environ.get("ACCGAP_CUDA_GRAPHS", "").lower() not in ("0", "false", "no", "off")
    return _CudaRecorder() if device.type == "cuda" and is_wanted else None


class _CudaRecorder:
    def __init__(self) -> None:
        self._graphs: list[torch.cuda.CUDAGraph] = []

    def rehearse(self, step: Callable[[], Tensor]) -> tuple[Tensor, bool]:
        """A step that waits for the device cannot be recorded, and a failed attempt spoils the process."""
        main, side = torch.cuda.current_stream(), _side_stream()
        side.wait_stream(main)
        with warnings.catch_warnings(record=True, action="always") as heard, torch.cuda.stream(side):
            torch.cuda.set_sync_debug_mode("warn")
            try:
                result = step()
            finally:
                torch.cuda.set_sync_debug_mode("default")
                main.wait_stream(side)
        return result, not any(SYNC_WARNING in str(warning.message) for warning in heard)

    def record(self, step: Callable[[], Tensor]) -> Callable[[], Tensor]:
        graph = torch.cuda.CUDAGraph()
        capture = torch.cuda.graph(graph, self._graphs[0].pool() if self._graphs else None, _side_stream())
        callers_mode = torch.is_inference_mode_enabled()
        # A capture makes tensors for the random state, which training could not update if made in that mode.
        with torch.inference_mode(False), capture, torch.inference_mode(callers_mode):
            output = step()
        self._graphs.append(graph)

        def replay() -> Tensor:
            graph.replay()
            return output

        return replay


@cache
def _side_stream() -> torch.cuda.Stream:
    """The default stream cannot be recorded, and each further one takes a cuBLAS workspace."""
    return torch.cuda.Stream()
