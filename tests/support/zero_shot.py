"""The zero-shot scores straight from their definitions: one text, stock models, float64 and a sort."""

import torch
from transformers import AutoModelForCausalLM


def stock_model(folder):
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float64)


@torch.no_grad()
def direct_scores(ids, model, second=None):
    ids = torch.tensor(ids)
    everywhere = model(ids[None]).logits[0].log_softmax(1)
    q_everywhere = second(ids[None]).logits[0].softmax(1) if second else everywhere.exp()
    log_p, q, following = everywhere[:-1], q_everywhere[:-1], ids[1:, None]
    observed = log_p.gather(1, following)
    rank = (log_p.argsort(1, descending=True) == following).nonzero()[:, 1].double() + 1
    mean = (q * log_p).sum(1)
    variance = (q * log_p**2).sum(1) - mean**2
    scores = {
        "log-likelihood": observed.mean(),
        "rank": -rank.mean(),
        "log-rank": -rank.log().mean(),
        "entropy": -(log_p.exp() * log_p).sum(1).mean(),
        "lrr": -observed.sum() / rank.log().sum(),
        "fast-detectgpt": (observed.sum() - mean.sum()) / variance.sum().sqrt(),
    }
    if second:
        scores["binoculars"] = -(-observed.mean() / -(q_everywhere * everywhere).sum(1).mean())
    return {method: score.item() for method, score in scores.items()}
