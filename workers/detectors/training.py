"""Training one detector on human and machine texts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from accgap.shared.errors import InputError
from accgap.workers.detectors.base import untrained_classifier
from accgap.workers.detectors.classifier import Classifier
from accgap.workers.detectors.forward import has_lean_pass, prepare_for_training
from accgap.workers.optimizing import Run, optimize

LENGTH_STEP = 16  # so that a few recordings serve all the batches


@dataclass(frozen=True)
class Training:
    epochs: int
    learning_rate: float
    batch_size: int
    schedule: str  # linear or constant
    warmup: float
    max_length: int
    dtype: str


def train(
    base: Path,
    human: Sequence[str],
    machine: Sequence[str],
    settings: Training,
    seed: int,
    progress: Callable[[float], None],
) -> tuple[Classifier, Run]:
    if not human or not machine:
        raise InputError(
            f"a detector needs both human and machine texts to train on, but there are {len(human)} and "
            f"{len(machine)}; give the training split more documents"
        )
    classifier = untrained_classifier(base, settings.max_length, settings.dtype, seed)
    texts = classifier.encode([*human, *machine])
    labels = torch.tensor([0] * len(human) + [1] * len(machine))
    is_lean, names = has_lean_pass(classifier.model), list(texts[0])
    prepare_for_training(classifier.model)

    def load(numbers: list[int]) -> list[torch.Tensor]:
        padded = classifier.pad([texts[number] for number in numbers], LENGTH_STEP if is_lean else 1)
        return [labels[numbers], *(padded[name] for name in names)]

    def mean_loss(targets: torch.Tensor, *inputs: torch.Tensor) -> torch.Tensor:
        logits = classifier.forward(dict(zip(names, inputs, strict=True)))
        return torch.nn.functional.cross_entropy(logits, targets)

    run = optimize(
        classifier.model,
        load,
        mean_loss,
        [1] * len(texts),
        epochs=settings.epochs,
        learning_rate=settings.learning_rate,
        batch_size=settings.batch_size,
        schedule=settings.schedule,
        warmup=settings.warmup,
        dtype=classifier.dtype,
        seed=seed,
        progress=progress,
        may_record=is_lean,
    )
    return classifier, run
