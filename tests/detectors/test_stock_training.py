"""Our training, with its lean forward pass and its own dropout, against the stock model in the stock loop."""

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


def stock_detector(base, human, machine, seed):
    torch.manual_seed(seed)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base).train()
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    rows = [
        {**tokenizer(text), "label": label} for label, texts in enumerate([human, machine]) for text in texts
    ]
    collate = transformers.DataCollatorWithPadding(tokenizer)
    batches = torch.utils.data.DataLoader(rows, SETTINGS.batch_size, shuffle=True, collate_fn=collate)
    steps = SETTINGS.epochs * len(batches)
    optimizer = torch.optim.AdamW(model.parameters(), SETTINGS.learning_rate, weight_decay=0)
    schedule = transformers.get_scheduler("linear", optimizer, int(SETTINGS.warmup * steps), steps)
    for _ in range(SETTINGS.epochs):
        for batch in batches:
            model(**batch).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)  # as `Trainer` does
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    return Classifier(model, tokenizer, "float32")


def test_accuracy_over_three_seeds_is_within_noise_of_the_stock_loops(model_root):
    base, texts, held_out = (
        model_root / "encoder",
        overlapping_styles(400, seed=0),
        overlapping_styles(500, seed=1),
    )
    ours = [accuracy(train(base, *texts, SETTINGS, seed, ignore)[0], *held_out) for seed in SEEDS]
    stock = [accuracy(stock_detector(base, *texts, seed), *held_out) for seed in SEEDS]
    assert 0.8 < np.mean(stock) < 0.95
    standard_error = np.sqrt(
        np.mean(stock) * (1 - np.mean(stock)) / 1000
    )  # of one accuracy on the held-out texts
    assert abs(np.mean(ours) - np.mean(stock)) < 2 * standard_error, (ours, stock)
