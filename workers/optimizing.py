"""The training loop that detectors and fine-tuned generators share."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from accgap.shared.errors import AccgapError
from accgap.workers.batching import BatchLimit, explain_out_of_memory

CURVE_POINTS = 100
STEPS_PER_CHECK = 25  # reading a loss makes the host wait for the device


class Run(NamedTuple):
    loss_curve: list[float]
    """The mean loss over each of at most `CURVE_POINTS` runs of steps."""
    micro_batch: int
    """The examples in one pass by the end: the batch size, unless memory ran out."""


def optimize(
    model: torch.nn.Module,
    batch_loss: Callable[[list[int]], torch.Tensor],
    terms: Sequence[int],
    *,
    epochs: int,
    learning_rate: float,
    batch_size: int,
    schedule: str,
    warmup: float,
    dtype: torch.dtype,
    seed: int,
    progress: Callable[[float], None],
) -> Run:
    """Train float32 weights with Adam, computing in `dtype`.

    `batch_loss` is given the examples' numbers, and is a mean over their `terms`: 1 each, or their tokens.
    """
    device = next(model.parameters()).device
    steps = epochs * math.ceil(len(terms) / batch_size)
    limit = BatchLimit(batch_size)
    optimizer = torch.optim.Adam(model.parameters(), betas=(0.9, 0.999), weight_decay=0, fused=True)
    losses = torch.zeros(steps, device=device)

    def backward(part: list[int], batch: list[int]) -> torch.Tensor:
        with computing_in(dtype, device):
            loss = batch_loss(part) * (sum(terms[i] for i in part) / sum(terms[i] for i in batch))
        loss.backward()
        return loss.detach()

    torch.manual_seed(seed)  # for dropout
    model.train()
    for step, batch in enumerate(random_batches(len(terms), batch_size, epochs, seed)):
        optimizer.param_groups[0]["lr"] = learning_rate * rate_factor(step, steps, schedule, warmup)
        losses[step] = _accumulate(backward, batch, limit, optimizer)
        with explain_out_of_memory():
            optimizer.step()
        optimizer.zero_grad()
        if step % STEPS_PER_CHECK == 0:
            _require_finite([losses], learning_rate)
        progress((step + 1) / steps)
    model.eval()
    _require_finite([losses, *model.parameters()], learning_rate)
    curve = [run.mean().item() for run in losses.cpu().tensor_split(min(steps, CURVE_POINTS))]
    return Run(curve, limit.most)


def _accumulate(
    backward: Callable[[list[int], list[int]], torch.Tensor],
    batch: list[int],
    limit: BatchLimit,
    optimizer: torch.optim.Optimizer,
) -> torch.Tensor:
    """The whole batch's gradient and loss, from as many passes as the memory calls for."""
    while True:
        size = min(limit.most, len(batch))
        with limit.halving(size):
            parts = (batch[start : start + size] for start in range(0, len(batch), size))
            return torch.stack([backward(part, batch) for part in parts]).sum()
        optimizer.zero_grad()  # the pass that failed may have left some of its gradient


def random_batches(examples: int, batch_size: int, epochs: int, seed: int) -> Iterator[list[int]]:
    """Never by length: where length tells the classes apart, such a batch would hold one class."""
    random = np.random.default_rng(seed)
    for _ in range(epochs):
        order = random.permutation(examples).tolist()
        for start in range(0, examples, batch_size):
            yield order[start : start + batch_size]


def rate_factor(step: int, steps: int, schedule: str, warmup: float) -> float:
    """The share of the learning rate that a step takes, counting steps from 0."""
    warmup_steps = int(warmup * steps)
    if step < warmup_steps:
        return step / warmup_steps
    return (steps - step) / (steps - warmup_steps) if schedule == "linear" else 1.0


def computing_in(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


def send(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """A plain copy to a CUDA device would wait for all the work queued there."""
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def _require_finite(tensors: list[torch.Tensor], learning_rate: float) -> None:
    if not all(tensor.detach().sum().isfinite() for tensor in tensors):
        raise AccgapError(
            f"training diverged: the loss or the weights are no longer finite; lower the learning rate "
            f"(it is {learning_rate:g})"
        )
