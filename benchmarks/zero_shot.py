"""All seven zero-shot scores of some texts, from two models of one size. Loading is not timed."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer

from accgap.workers.baselines.zero_shot import ZeroShotScorer
from benchmarks.machine import DEVICE, DTYPE
from benchmarks.models import flops_per_token
from benchmarks.texts import count_words, make_texts
from benchmarks.trial import Timing, Trial, ignore, timed


def ours(trial: Trial) -> Timing:
    scorer = ZeroShotScorer(trial.folder(0), trial.folder(1), "auto")
    return _time(trial, lambda texts: scorer.score(texts, ignore))


def one_at_a_time(trial: Trial) -> Timing:
    models = [AutoModelForCausalLM.from_pretrained(trial.folder(i), dtype=DTYPE).to(DEVICE) for i in (0, 1)]
    scorer = PlainScorer(AutoTokenizer.from_pretrained(trial.folder()), *models)
    return _time(trial, lambda texts: [scorer.scores(text) for text in texts])


class PlainScorer:
    """A function per score, each with its own forward passes, as the public toolkits have them."""

    def __init__(self, tokenizer: Any, model: Any, second: Any) -> None:
        self._tokenizer, self._model, self._second = tokenizer, model, second

    @torch.inference_mode()
    def scores(self, text: str) -> dict[str, float]:
        ids = self._tokenizer(text, return_tensors="pt")["input_ids"][0].to(self._model.device)
        scores = {
            "log-likelihood": self._log_likelihood(ids),
            "rank": -self._ranks(ids).mean(),
            "log-rank": -self._ranks(ids).log().mean(),
            "entropy": self._entropy(ids),
            "lrr": -self._log_likelihood(ids) / self._ranks(ids).log().mean(),
            "fast-detectgpt": self._curvature(ids),
            "binoculars": self._binoculars(ids),
        }
        return {method: score.item() for method, score in scores.items()}

    def _log_likelihood(self, ids: Tensor) -> Tensor:
        return -torch.nn.functional.cross_entropy(_logits(self._model, ids)[:-1], ids[1:])

    def _ranks(self, ids: Tensor) -> Tensor:
        order = _logits(self._model, ids)[:-1].argsort(1, descending=True)
        return (order == ids[1:, None]).nonzero()[:, 1].float() + 1

    def _entropy(self, ids: Tensor) -> Tensor:
        logits = _logits(self._model, ids)[:-1]
        return -(logits.softmax(1) * logits.log_softmax(1)).sum(1).mean()

    def _curvature(self, ids: Tensor) -> Tensor:
        log_p, q = _logits(self._model, ids)[:-1].log_softmax(1), _logits(self._second, ids)[:-1].softmax(1)
        mean = (q * log_p).sum(1)
        variance = (q * log_p.square()).sum(1) - mean.square()
        return (log_p.gather(1, ids[1:, None]).sum() - mean.sum()) / variance.sum().sqrt()

    def _binoculars(self, ids: Tensor) -> Tensor:
        performer, observer = _logits(self._model, ids), _logits(self._second, ids)
        cross_entropy = torch.nn.functional.cross_entropy
        return -cross_entropy(performer[:-1], ids[1:]) / cross_entropy(performer, observer.softmax(1))


def _logits(model: Any, ids: Tensor) -> Tensor:
    return model(ids[None], use_cache=False).logits[0].float()


def _time(trial: Trial, score: Callable[[list[str]], object]) -> Timing:
    texts = make_texts(trial.texts)
    score(make_texts(1, tokens=(4, 4)))

    def work() -> int:
        score(texts)
        return len(texts)

    return timed(work, count_words(texts) * sum(sum(flops_per_token(trial.folder(i))) for i in (0, 1)))
