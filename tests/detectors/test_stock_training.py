"""Our training, with its lean forward pass and its own dropout, against the stock model in `Trainer`."""

import random
from dataclasses import replace

import numpy as np
import torch
import transformers

from accgap.workers.detectors.classifier import Classifier
from accgap.workers.detectors.training import train
from tests.support.detectors import QUICK, accuracy, ignore
from tests.support.tiny_models import WORDS

SETTINGS = replace(QUICK, epochs=2, batch_size=16)
SEEDS = (0, 1, 2)


def overlapping_styles(count, seed):
    """Both use the same words at other rates, so no detector is always right."""
    draw = random.Random(seed)
    return [
        [" ".join(draw.choices(WORDS[:8], rates, k=draw.randint(5, 14))) for _ in range(count)]
        for rates in ([7] * 4 + [3] * 4, [3] * 4 + [7] * 4)
    ]


def stock_detector(base, human, machine, seed, output):
    torch.manual_seed(seed)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base)
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    rows = [
        {**tokenizer(text), "label": label} for label, texts in enumerate([human, machine]) for text in texts
    ]
    arguments = transformers.TrainingArguments(
        output,
        num_train_epochs=SETTINGS.epochs,
        learning_rate=SETTINGS.learning_rate,
        per_device_train_batch_size=SETTINGS.batch_size,
        warmup_steps=SETTINGS.warmup,
        seed=seed,
        save_strategy="no",
        report_to="none",
        use_cpu=True,
    )
    transformers.Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer).train()
    return Classifier(model, tokenizer, "float32")


def test_accuracy_over_three_seeds_is_within_noise_of_trainers(model_root, tmp_path):
    base, texts, held_out = (
        model_root / "encoder",
        overlapping_styles(400, seed=0),
        overlapping_styles(500, seed=1),
    )
    ours = [accuracy(train(base, *texts, SETTINGS, seed, ignore)[0], *held_out) for seed in SEEDS]
    stock = [accuracy(stock_detector(base, *texts, seed, tmp_path), *held_out) for seed in SEEDS]
    assert 0.8 < np.mean(stock) < 0.95
    standard_error = np.sqrt(
        np.mean(stock) * (1 - np.mean(stock)) / 1000
    )  # of one accuracy on the held-out texts
    assert abs(np.mean(ours) - np.mean(stock)) < 2 * standard_error, (ours, stock)
