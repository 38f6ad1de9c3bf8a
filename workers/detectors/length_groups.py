"""Packed tokens, regrouped for attention: by head, and with the texts of like length padded to one size."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

POSITION_STEP = 16  # softmax is twice as slow on a part of a vector, and each new size costs a kernel


class LengthGroups:
    """For `rows` packed tokens, of which the last is a filler that nothing reads."""

    def __init__(self, lengths: Tensor, rows: int, heads: int) -> None:
        starts = lengths.cumsum(0) - lengths
        sizes = lengths + POSITION_STEP - lengths % POSITION_STEP  # never without padding, for `Seating`
        texts, tokens, self.masks = [], [], []
        for size in sorted(set(sizes.tolist())):
            members, positions = (sizes == size).nonzero(), torch.arange(size)
            is_padding = positions >= lengths[members]
            texts.append(members)
            tokens.append((starts[members] + positions).masked_fill(is_padding, rows - 1))
            self.masks.append(torch.where(is_padding, -math.inf, 0).repeat_interleave(heads, 0)[:, None])
        self.tokens = Seating(tokens, rows, heads)
        self.first_tokens = Seating(texts, len(lengths), heads)


class Seating:
    """Moves (rows, width) to a (texts * heads, positions, width / heads) for each group, and back.

    `groups` give the row at each (text, position). Padding reads the last row, and fillers read the last
    position. Neither has a gradient, so the move back is also the backward pass."""

    def __init__(self, groups: Sequence[Tensor], rows: int, heads: int) -> None:
        self._rows, self._heads = rows, heads
        self._shapes = [(len(group) * heads, group.shape[1]) for group in groups]
        head = torch.arange(heads)[:, None]
        self._sources = torch.cat([(group[:, None] * heads + head).flatten() for group in groups])
        seats = torch.arange(len(self._sources))
        self._seats = torch.full((rows * heads,), len(seats) - 1).scatter_(0, self._sources, seats)

    def split(self, states: Tensor) -> list[Tensor]:
        seated = _move(states.view(self._rows * self._heads, -1), self._sources, self._seats)
        parts = seated.split([math.prod(shape) for shape in self._shapes])
        return [part.unflatten(0, shape) for part, shape in zip(parts, self._shapes, strict=True)]

    def join(self, groups: Sequence[Tensor]) -> Tensor:
        seated = torch.cat([group.flatten(0, 1) for group in groups])
        return _move(seated, self._seats, self._sources).view(self._rows, -1)


class _Move(torch.autograd.Function):
    """`index_select`, whose own backward pass adds the rows up one at a time."""

    @staticmethod
    def forward(context: Any, rows: Tensor, there: Tensor, back: Tensor) -> Tensor:
        context.back = back
        return rows.index_select(0, there)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.index_select(0, context.back), None, None


_move: Callable[[Tensor, Tensor, Tensor], Tensor] = _Move.apply
