"""One detector's row of a 13 by 13 matrix, loading included. The other rows are the same work."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from accgap.workers.detectors.classifier import Classifier
from benchmarks.machine import DEVICE, DTYPE
from benchmarks.models import encoder_flops
from benchmarks.texts import count_words, make_texts
from benchmarks.trial import Timing, Trial, ignore, timed

GENERATORS = 13


def ours(trial: Trial) -> Timing:
    def score(human: list[str], machines: list[list[str]]) -> None:
        classifier = Classifier.load(trial.folder(), "auto")
        for texts in (human, *machines):  # one evaluate job each
            classifier.score(texts, ignore)

    return _time(trial, score)


def by_cell(trial: Trial) -> Timing:
    def score(human: list[str], machines: list[list[str]]) -> None:
        model = AutoModelForSequenceClassification.from_pretrained(trial.folder(), dtype=DTYPE).to(DEVICE)
        tokenizer = AutoTokenizer.from_pretrained(trial.folder())
        for machine in machines:
            cell_accuracy(model, tokenizer, human, machine, trial.batch)

    return _time(trial, score)


@torch.inference_mode()
def cell_accuracy(model: Any, tokenizer: Any, human: list[str], machine: list[str], batch: int) -> float:
    texts, labels = human + machine, torch.tensor([0] * len(human) + [1] * len(machine))
    batches = (
        tokenizer(texts[start : start + batch], padding=True, truncation=True, return_tensors="pt").to(DEVICE)
        for start in range(0, len(texts), batch)
    )
    predictions = torch.cat([model(**inputs).logits.argmax(1) for inputs in batches])
    return (predictions.cpu() == labels).float().mean().item()


def _time(trial: Trial, score: Callable[[list[str], list[list[str]]], None]) -> Timing:
    """`trial.texts` are in each cell, half of them human."""
    human, *machines = sets = [make_texts(trial.texts // 2, seed) for seed in range(GENERATORS + 1)]
    score(human[:1], [human[:1]])  # for the imports

    def work() -> int:
        score(human, machines)
        return 2 * len(human) * GENERATORS

    return timed(work, encoder_flops(trial.folder(), sum(map(count_words, sets))))
