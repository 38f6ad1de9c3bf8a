"""Exact nucleus sampling without a sort: temperature, then top-k, then top-p."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from accgap.shared.errors import InputError
from accgap.workers.generators.engine import Sampling
from accgap.workers.generators.streams import branch, exponentials

BLOCK = 256
CPU_CACHE_LOGITS = 2**20
TINY = 1e-30  # a smaller temperature or top-p would round to zero in float32
REDRAW_BRANCH = -2  # apart from the indices that a draw reads
UNSETTLED = -1
UNSETTLED_ROWS = 1e-4  # expected in a step, at most


class Sampler:
    """Draws ids below `vocabulary` that are not held back, for up to `rows` rows at a time."""

    def __init__(
        self, sampling: Sampling, vocabulary: int, held_back: Sequence[int], rows: int, device: torch.device
    ) -> None:
        self._sampling = sampling
        self._vocabulary = vocabulary
        width = math.ceil(vocabulary / BLOCK) * BLOCK
        self._barred = torch.tensor([*held_back, *range(vocabulary, width)], dtype=torch.long, device=device)
        if device.type == "cpu":
            rows = min(rows, math.ceil(CPU_CACHE_LOGITS / width))
        # Fresh memory at each step would cost more in page faults than the sampling does.
        self._scores, self._spare = torch.empty(2, rows, width, device=device)

    def sample(self, logits: Tensor, keys: Tensor) -> Tensor:
        """One token per row, settled by that row's logits and key alone."""
        tokens = self._sample(logits, keys, may_wait=True)
        if (tokens == UNSETTLED).any():
            raise InputError(
                "the model gave logits that are not finite; set `dtype: float32`, or check its weights"
            )
        return tokens

    def sample_without_waiting(self, logits: Tensor, keys: Tensor) -> Tensor:
        """The same tokens, with nothing read from the device. Rarely one is UNSETTLED, and left to `sample`."""
        return self._sample(logits, keys, may_wait=False)

    def _sample(self, logits: Tensor, keys: Tensor, *, may_wait: bool) -> Tensor:
        rows = len(self._scores)
        chunks = zip(logits[:, : self._vocabulary].split(rows), keys.split(rows), strict=True)
        return torch.cat([self._sample_chunk(*chunk, may_wait=may_wait) for chunk in chunks])

    def _sample_chunk(self, logits: Tensor, keys: Tensor, *, may_wait: bool) -> Tensor:
        scores = self._scores[: len(logits)]
        copied = scores[:, : self._vocabulary].copy_(logits)
        is_finite = (copied.amax(1) - copied.amin(1)).isfinite()
        scores.index_fill_(1, self._barred, -math.inf)
        if self._sampling.temperature == 0:
            tokens = torch.argmax(scores, 1)
        else:
            rooms = None if may_wait else self._rooms(len(scores))
            tokens = self._draw_from_nucleus(self._probabilities(scores), keys, rooms)
        return tokens.masked_fill_(~is_finite, UNSETTLED)

    def _probabilities(self, scores: Tensor) -> Tensor:
        temperature, top_k = self._sampling.temperature, self._sampling.top_k
        if temperature != 1:
            scores.sub_(scores.amax(1, keepdim=True)).div_(max(temperature, TINY))
        if 0 < top_k < self._vocabulary:
            scores.masked_fill_(scores < scores.topk(top_k).values[:, -1:], -math.inf)
        return torch.softmax(scores, 1, out=self._spare[: len(scores)])

    def _draw_from_nucleus(self, probabilities: Tensor, keys: Tensor, rooms: Iterator[int] | None) -> Tensor:
        """A token is in the nucleus when the likelier ones weigh less than top-p. If it is not, then neither
        is any rarer one, and the row draws again among the likelier."""
        tokens = _draw(probabilities, keys)
        if self._sampling.top_p == 1:
            return tokens
        drawn = probabilities.gather(1, tokens[:, None])
        likelier = self._scores[: len(tokens)].copy_(probabilities).gt_(drawn).mul_(probabilities)
        is_outside = likelier.sum(1) >= max(self._sampling.top_p, TINY)
        tokens.masked_fill_(is_outside, UNSETTLED)
        again = is_outside.float().topk(next(rooms, 0)).indices if rooms else is_outside.nonzero()[:, 0]
        if len(again):
            redrawn = self._draw_from_nucleus(likelier[again], branch(keys[again], REDRAW_BRANCH), rooms)
            tokens[again] = torch.where(is_outside[again], redrawn, tokens[again])
        return tokens

    def _rooms(self, rows: int) -> Iterator[int]:
        """How many rows each redraw takes when they cannot be counted: amply more than will need it.

        A row's redraws are at most Poisson with mean -ln(top-p), so `k` have a chance under mean^k / k!."""
        mean = -math.log(max(self._sampling.top_p, 1 / self._vocabulary))
        room, expected, redraw = rows, rows * mean, 1
        while expected > UNSETTLED_ROWS:
            yield (room := min(room, math.ceil(2 * expected) + 8))
            redraw += 1
            expected *= mean / redraw


def _draw(weights: Tensor, keys: Tensor) -> Tensor:
    """A block of tokens, then a token in it, each by an exponential race. Unlike a cumulative sum, a race
    almost never changes its winner when another batch size changes the logits' last digits."""
    blocks = weights.unflatten(1, (-1, BLOCK))
    times = exponentials(keys, BLOCK + blocks.shape[1])
    block = (blocks.sum(2) / times[:, BLOCK:]).argmax(1)
    chosen = blocks[torch.arange(len(block), device=block.device), block]
    return torch.argmax(chosen / times[:, :BLOCK], 1).add_(block * BLOCK)
