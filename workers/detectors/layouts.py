"""How a batch's hidden states are laid out, and attention and dropout for each layout."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from accgap.workers.detectors.length_groups import LengthGroups

# The matrix library compiles a kernel for each new number of rows, so rows that nothing reads round it up.
TOKEN_STEP = 32


class Padded:
    """(texts, positions, width), for accelerators, where the number of calls counts for more than padding."""

    def __init__(self, mask: Tensor, heads: int) -> None:
        self._visible, self._heads = mask.bool()[:, None, None, :], heads

    def arrange(self, padded: Tensor) -> Tensor:
        return padded

    def first_positions(self, hidden: Tensor) -> Tensor:
        return hidden[:, :1]

    def attend(self, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        query, key, value = (
            torch.unflatten(states, -1, (self._heads, -1)).transpose(1, 2) for states in (query, key, value)
        )
        by_head = functional.scaled_dot_product_attention(query, key, value, self._visible, rate)
        return by_head.transpose(1, 2).flatten(-2)

    def add_dropped(self, hidden: Tensor, update: Tensor, rate: float) -> Tensor:
        return hidden + (functional.dropout(update, rate) if rate else update)


class Packed:
    """(tokens, width): the texts end to end, so that a CPU's linear layers spend no arithmetic on padding."""

    def __init__(self, mask: Tensor, heads: int) -> None:
        lengths = mask.sum(1)
        self._starts = lengths.cumsum(0) - lengths
        tokens = mask.flatten().nonzero().flatten()
        self._tokens = functional.pad(tokens, (0, TOKEN_STEP - len(tokens) % TOKEN_STEP))
        self._groups = LengthGroups(lengths, len(self._tokens), heads)

    def arrange(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._tokens)

    def first_positions(self, hidden: Tensor) -> Tensor:
        return hidden.index_select(0, self._starts)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        """Two plain products for each group: the fused CPU kernel is slower, and has no dropout."""
        groups = self._groups
        asking = groups.tokens if len(query) == len(key) else groups.first_tokens
        keys, values = groups.tokens.split(key), groups.tokens.split(value)
        inputs = zip(asking.split(query), keys, values, groups.masks, strict=True)
        return asking.join([_attend_within(*group, rate) for group in inputs])

    def add_dropped(self, hidden: Tensor, update: Tensor, rate: float) -> Tensor:
        return hidden.add(drop(update, rate), alpha=1 / (1 - rate))


def _attend_within(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, rate: float) -> Tensor:
    weights = torch.baddbmm(mask, query, key.mT, alpha=query.shape[-1] ** -0.5).softmax(-1)
    return torch.baddbmm(value.new_empty(()), drop(weights, rate), value, beta=0, alpha=1 / (1 - rate))


class CheapDropout(nn.Dropout):
    def forward(self, states: Tensor) -> Tensor:
        return drop(states, self.p) / (1 - self.p) if self.training else states


def drop(states: Tensor, rate: float) -> Tensor:
    """Dropout without its scaling, from a random byte an element: torch's own draws are slow on a CPU."""
    if not rate:
        return states
    source = np.random.SFC64(int(torch.randint(2**62, ())))
    count, coarse, random = states.numel(), int(rate * 256), np.random.Generator(source)
    kept = (source.random_raw(count // 8 + 1).view(np.uint8)[:count] >= coarse).view(np.uint8)
    # What 256ths leave of the rate: a Poisson number of random hits drops each element independently.
    hits = random.poisson(count * math.log((1 - coarse / 256) / (1 - rate)))
    kept[random.integers(count, size=hits)] = 0
    return states * torch.from_numpy(kept).view(states.shape).to(states.dtype)
