"""The decode loops, which add up to `steps` tokens to each row."""

from collections.abc import Callable, Sequence
from typing import Protocol

import torch
from torch import Tensor

from accgap.workers.generators.rows import Row
from accgap.workers.generators.sampler import UNSETTLED, Sampler
from accgap.workers.generators.streams import branch
from accgap.workers.hardware import fetch, send


class Batch(Protocol):
    """A model's state after reading some rows of tokens."""

    def logits(self) -> Tensor:
        """For each row's next token."""

    def keep(self, order: Sequence[int]) -> None:
        """Before `append`: row `order[i]` becomes row `i`, and the others leave."""

    def append(self, tokens: Tensor) -> None:
        """One more token for each row."""


def decode(batch: Batch, rows: Sequence[Row], steps: int, sampler: Sampler, tick: Callable[[], None]) -> None:
    """A row leaves the batch as soon as it ends."""
    for step in range(1, steps + 1):
        logits = batch.logits()
        tokens = sampler.sample(logits, _keys(rows, logits.device))
        order = _add(rows, tokens.tolist())
        tick()
        if not order or step == steps:
            return
        rows, tokens = _keep(batch, rows, tokens, order)
        batch.append(tokens)


def decode_ahead(
    batch: Batch, rows: Sequence[Row], steps: int, sampler: Sampler, tick: Callable[[], None]
) -> None:
    """The device works on the next step while the host reads this one's tokens, so a row leaves a step late.

    A row whose token is unsettled leaves too, and draws it as the first of a later batch."""
    logits = batch.logits()
    tokens = sampler.sample(logits, _keys(rows, logits.device))
    for step in range(1, steps + 1):
        read = fetch(tokens)
        if step < steps:
            batch.append(tokens.clamp(min=0))
            tokens = sampler.sample_without_waiting(batch.logits(), _keys(rows, tokens.device, ahead=1))
        order = _add(rows, read())
        tick()
        if not order:
            return
        rows, tokens = _keep(batch, rows, tokens, order)


def _keys(rows: Sequence[Row], device: torch.device, ahead: int = 0) -> Tensor:
    seeds = torch.tensor([row.request.seed for row in rows])
    return send(branch(seeds, torch.tensor([len(row.new_ids) + ahead for row in rows])), device)


def _add(rows: Sequence[Row], tokens: list[int]) -> list[int]:
    """Returns the rows that stay. The last ones fill the gaps, so that the others stay where they are."""
    stays = []
    for row, token in zip(rows, tokens, strict=True):
        if token != UNSETTLED:
            row.add(token)
        stays.append(token != UNSETTLED and row.completion is None)
    live = [i for i in range(len(rows)) if stays[i]]
    return [i if stays[i] else live.pop() for i in range(len(live))]


def _keep(batch: Batch, rows: Sequence[Row], tokens: Tensor, order: list[int]) -> tuple[Sequence[Row], Tensor]:
    if len(order) == len(rows):
        return rows, tokens
    batch.keep(order)
    return [rows[i] for i in order], tokens[send(torch.tensor(order), tokens.device)]
