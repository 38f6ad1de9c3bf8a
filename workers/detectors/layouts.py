"""How a batch's hidden states are laid out, and attention and dropout for each layout."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

# The matrix library compiles a kernel for each new number of rows, so rows that nothing reads round it up.
TOKEN_STEP = 32


class Padded:
    """(texts, positions, width), for accelerators, where the number of calls counts for more than padding."""

    def __init__(self, mask: Tensor) -> None:
        self._visible = mask.bool()[:, None, None, :]

    def arrange(self, padded: Tensor) -> Tensor:
        return padded

    def first_positions(self, hidden: Tensor) -> Tensor:
        return hidden[:, :1]

    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int, rate: float) -> Tensor:
        query, key, value = (_by_head(states, heads) for states in (query, key, value))
        return _joined(functional.scaled_dot_product_attention(query, key, value, self._visible, rate))

    def add_dropped(self, hidden: Tensor, update: Tensor, rate: float) -> Tensor:
        return hidden + (functional.dropout(update, rate) if rate else update)


class Packed:
    """(tokens, width): the texts end to end, so that a CPU spends no arithmetic on padding."""

    def __init__(self, mask: Tensor) -> None:
        lengths = mask.sum(1)
        self._lengths = lengths.tolist()
        self._starts = lengths.cumsum(0) - lengths
        tokens = mask.flatten().nonzero().flatten()
        self._filler = TOKEN_STEP - len(tokens) % TOKEN_STEP
        self._tokens = functional.pad(tokens, (0, self._filler))

    def arrange(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._tokens)

    def first_positions(self, hidden: Tensor) -> Tensor:
        return hidden.index_select(0, self._starts)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, heads: int, rate: float) -> Tensor:
        """One text at a time, whose attention weights stay in the cache."""
        sizes = [*self._lengths, self._filler]
        *queries, filler = query.split([1] * len(query) + [0] if len(query) == len(self._lengths) else sizes)
        texts = zip(queries, key.split(sizes)[:-1], value.split(sizes)[:-1], strict=True)
        return torch.cat([*(_attend_within(text, heads, rate) for text in texts), filler])

    def add_dropped(self, hidden: Tensor, update: Tensor, rate: float) -> Tensor:
        return hidden.add(drop(update, rate), alpha=1 / (1 - rate))


def _attend_within(text: Sequence[Tensor], heads: int, rate: float) -> Tensor:
    """Two plain products: the fused CPU kernel is slower, and has no dropout."""
    query, key, value = (_by_head(states, heads) for states in text)
    weights = _product(query, key.mT, query.shape[-1] ** -0.5).softmax(-1)
    return _joined(_product(drop(weights, rate), value, 1 / (1 - rate)))


def _product(left: Tensor, right: Tensor, factor: float) -> Tensor:
    return torch.baddbmm(left.new_empty(()), left, right, beta=0, alpha=factor)


def drop(states: Tensor, rate: float) -> Tensor:
    """Dropout without its scaling, from 16 random bits an element: torch's own draws are slow on a CPU."""
    if not rate:
        return states
    source = np.random.SFC64(int(torch.randint(2**62, ())))
    bits = source.random_raw(states.numel() // 4 + 1).view(np.uint16)[: states.numel()]
    kept = (bits >= round(rate * 2**16)).view(np.uint8)
    return states * torch.from_numpy(kept).view(states.shape).to(states.dtype)


def _by_head(states: Tensor, heads: int) -> Tensor:
    return torch.unflatten(states, -1, (heads, -1)).transpose(-2, -3)


def _joined(by_head: Tensor) -> Tensor:
    return by_head.transpose(-2, -3).flatten(-2)
