"""One epoch of a detector at the paper's batch size, from the folder and the texts to the trained model."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers

from accgap.workers.detectors.training import Training, train
from benchmarks.machine import DTYPE
from benchmarks.models import encoder_flops
from benchmarks.texts import count_words, make_texts
from benchmarks.trial import Timing, Trial, ignore, timed

PAPER = Training(
    epochs=1, learning_rate=5e-6, batch_size=16, schedule="linear", warmup=0.1, max_length=512, dtype="auto"
)
# The same precision as accgap, and no clipping, which accgap does not do either.
LIKE_OURS = {"bf16": DTYPE is torch.bfloat16, "max_grad_norm": 0}
PASSES = 3  # the backward pass has twice the products of the forward one


def ours(trial: Trial) -> Timing:
    return _time(trial, lambda human, machine: train(trial.folder(), human, machine, PAPER, 0, ignore))


def trainer(trial: Trial) -> Timing:
    return _time(trial, lambda human, machine: with_trainer(trial.folder(), human, machine, **LIKE_OURS))


def default_trainer(trial: Trial) -> Timing:
    return _time(trial, lambda human, machine: with_trainer(trial.folder(), human, machine))


def with_trainer(folder: Path, human: list[str], machine: list[str], **options: Any) -> Any:
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    rows = [
        {"input_ids": ids, "labels": label}
        for label, texts in enumerate([human, machine])
        for ids in tokenizer(texts, truncation=True)["input_ids"]
    ]
    with tempfile.TemporaryDirectory() as output:
        arguments = transformers.TrainingArguments(
            output,
            num_train_epochs=PAPER.epochs,
            learning_rate=PAPER.learning_rate,
            per_device_train_batch_size=PAPER.batch_size,
            warmup_steps=PAPER.warmup,
            save_strategy="no",
            report_to="none",
            use_cpu=not torch.accelerator.is_available(),
            **options,
        )
        transformers.Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer).train()
    return model.eval()


def _time(trial: Trial, fit: Callable[[list[str], list[str]], object]) -> Timing:
    human, machine = (make_texts(trial.texts // 2, seed) for seed in (0, 1))
    fit(human[:1], machine[:1])  # for the imports

    def work() -> int:
        fit(human, machine)
        return len(human + machine)

    return timed(work, PASSES * encoder_flops(trial.folder(), count_words(human + machine)))
