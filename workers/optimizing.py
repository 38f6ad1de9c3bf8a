"""The training loop that detectors and fine-tuned generators share."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from accgap.shared.errors import AccgapError
from accgap.workers.batching import BatchLimit, explain_out_of_memory
from accgap.workers.hardware import computing_in
from accgap.workers.replaying import Replayer

CURVE_POINTS = 100
STEPS_PER_CHECK = 25  # reading a loss makes the host wait for the device


class Run(NamedTuple):
    loss_curve: list[float]
    """The mean loss over each of at most `CURVE_POINTS` runs of steps."""
    micro_batch: int
    """The examples in one pass by the end: the batch size, unless memory ran out."""


def optimize(
    model: torch.nn.Module,
    load: Callable[[list[int]], Sequence[torch.Tensor]],
    mean_loss: Callable[..., torch.Tensor],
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
    may_record: bool = False,
) -> Run:
    """Train float32 weights with Adam, computing in `dtype`.

    `load` turns examples' numbers into tensors, which `mean_loss` is given on the device. It is a mean over
    the examples' `terms`: 1 each, or their tokens. For `may_record`, see `Replayer`.
    """
    device = next(model.parameters()).device
    steps = epochs * math.ceil(len(terms) / batch_size)
    limit = BatchLimit(batch_size)
    optimizer = torch.optim.Adam(model.parameters(), betas=(0.9, 0.999), weight_decay=0, fused=True)
    losses = torch.zeros(steps, device=device)

    def add_gradient(share: torch.Tensor, *inputs: torch.Tensor) -> torch.Tensor:
        with computing_in(dtype, device):
            loss = mean_loss(*inputs) * share
        loss.backward()
        return loss.detach()

    def backward(part: list[int], batch: list[int]) -> torch.Tensor:
        share = sum(terms[i] for i in part) / sum(terms[i] for i in batch)
        return replayer(torch.tensor(share), *load(part))

    replayer = Replayer(add_gradient, device, may_record=may_record)
    tables = {each.weight for each in model.modules() if isinstance(each, torch.nn.Embedding) and each.sparse}
    for table in tables:
        table.grad = torch.zeros_like(table)  # Adam takes no sparse gradient

    def forget() -> None:
        for weights in model.parameters():
            # A recording adds to the gradients where they first lay.
            if weights.grad is not None and (replayer.records or weights in tables):
                weights.grad.zero_()
            else:
                weights.grad = None

    torch.manual_seed(seed)  # for dropout
    model.train()
    for step, batch in enumerate(random_batches(len(terms), batch_size, epochs, seed)):
        optimizer.param_groups[0]["lr"] = learning_rate * rate_factor(step, steps, schedule, warmup)
        losses[step] = _accumulate(backward, forget, batch, limit)
        with explain_out_of_memory():
            optimizer.step()
        forget()
        if step % STEPS_PER_CHECK == 0:
            _require_finite([losses], learning_rate)
        progress((step + 1) / steps)
    model.eval().zero_grad()
    _require_finite([losses, *model.parameters()], learning_rate)
    curve = [run.mean().item() for run in losses.cpu().tensor_split(min(steps, CURVE_POINTS))]
    return Run(curve, limit.most)


def _accumulate(
    backward: Callable[[list[int], list[int]], torch.Tensor],
    forget: Callable[[], None],
    batch: list[int],
    limit: BatchLimit,
) -> torch.Tensor:
    """The whole batch's gradient and loss, from as many passes as the memory calls for."""
    while True:
        size = min(limit.most, len(batch))
        with limit.halving(size):
            parts = (batch[start : start + size] for start in range(0, len(batch), size))
            return torch.stack([backward(part, batch) for part in parts]).sum()
        forget()  # the pass that failed may have left some of its gradient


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


def _require_finite(tensors: list[torch.Tensor], learning_rate: float) -> None:
    if not all(tensor.detach().sum().isfinite() for tensor in tensors):
        raise AccgapError(
            f"training diverged: the loss or the weights are no longer finite; lower the learning rate "
            f"(it is {learning_rate:g})"
        )
