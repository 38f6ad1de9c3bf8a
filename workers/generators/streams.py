"""Random numbers that are a pure function of a text's seed and position, on any device and in any batch."""

import torch
from torch import Tensor

# SplitMix64 (Steele et al. 2014), with its constants as signed integers, whose products wrap around.
_INCREMENT = 0x9E3779B97F4A7C15 - 2**64
_FIRST_FACTOR = 0xBF58476D1CE4E5B9 - 2**64
_SECOND_FACTOR = 0x94D049BB133111EB - 2**64
_FLOAT_BITS = 23


def branch(keys: Tensor, index: Tensor | int) -> Tensor:
    """The `index`th number of each key's stream, itself the key of an unrelated stream."""
    indices = torch.full_like(keys, index) if isinstance(index, int) else index  # a copy would wait
    state = keys + (indices + 1) * _INCREMENT
    state = (state ^ _shift_right(state, 30)) * _FIRST_FACTOR
    state = (state ^ _shift_right(state, 27)) * _SECOND_FACTOR
    return state ^ _shift_right(state, 31)


def exponentials(keys: Tensor, count: int) -> Tensor:
    """`count` standard exponential numbers per key, all positive and finite."""
    bits = _shift_right(branch(keys[:, None], torch.arange(count, device=keys.device)), 64 - _FLOAT_BITS)
    return -torch.log((bits.float() + 0.5) / 2**_FLOAT_BITS)


def _shift_right(values: Tensor, bits: int) -> Tensor:
    """As if unsigned."""
    return torch.bitwise_and(values >> bits, (1 << (64 - bits)) - 1)
