"""The zero-shot methods: terms at each position, and scores from a text's terms. Higher means machine."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

ONE_MODEL_METHODS = ("log-likelihood", "rank", "log-rank", "entropy", "lrr", "fast-detectgpt")
METHODS = (*ONE_MODEL_METHODS, "binoculars")
# LRR is infinite for a text whose every token is the model's first choice. Such a text gets this score,
# which no text passes, so it keeps its place as the most machine-like.
HIGHEST_LRR = 1e6


def position_terms(logits: Tensor, second_logits: Tensor | None, following: Tensor) -> Tensor:
    """Per position: the following token's log-probability and rank, the entropy, and the mean and variance
    of the log-probability of a token drawn from the second model, or else from the first."""
    logits, following = logits.float(), following[:, None]
    log_p = logits.log_softmax(1)
    observed = log_p.gather(1, following)[:, 0]
    spare = torch.empty_like(logits)
    rank = torch.gt(logits, logits.gather(1, following), out=spare).sum(1) + 1
    q = log_p.exp()
    mean = torch.mul(q, log_p, out=spare).sum(1)
    entropy = -mean
    if second_logits is not None:
        width = min(logits.shape[1], second_logits.shape[1])  # either may have rows that no token stands for
        q, log_p = second_logits[:, :width].softmax(1, dtype=torch.float32), log_p[:, :width]
        mean = torch.mul(q, log_p, out=spare[:, :width]).sum(1)
    deviation = log_p.sub_(mean[:, None])  # a difference of squares would cancel in float32
    variance = q.mul_(deviation).mul_(deviation).sum(1)
    return torch.stack([observed, rank, entropy, mean, variance], 1)


def text_scores(terms: NDArray[np.float64]) -> dict[str, float]:
    """From the terms at all of a text's positions, the last of which has no following token.

    A ratio whose divisor is 0, from a model that is certain everywhere, is NaN."""
    log_p, rank, entropy, mean, variance = terms[:-1].T
    log_rank = np.log(rank)
    cross_entropy = -terms[:, 3].mean()
    return {
        "log-likelihood": log_p.mean(),
        "rank": -rank.mean(),
        "log-rank": -log_rank.mean(),
        "entropy": entropy.mean(),
        "lrr": min(-log_p.sum() / log_rank.sum(), HIGHEST_LRR) if log_rank.any() else HIGHEST_LRR,
        "fast-detectgpt": _ratio(log_p.sum() - mean.sum(), np.sqrt(variance.sum())),
        "binoculars": _ratio(log_p.mean(), cross_entropy),
    }


def _ratio(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else np.nan
