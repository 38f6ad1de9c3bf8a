"""The device and precision that every contender uses, and the most arithmetic that they could get from it."""

from pathlib import Path

import torch

from accgap.workers.hardware import choose_device, choose_dtype, describe
from benchmarks.trial import Timing, Trial, timed

DEVICE = choose_device()
DTYPE = choose_dtype("auto", DEVICE)
SIDE = 2048 if DEVICE.type == "cpu" else 8192
TRIES = 8


def product_limit(trial: Trial) -> Timing:
    Path(trial.root, "machine").write_text(", ".join(f"{k} {v}" for k, v in describe(DEVICE, DTYPE).items()))
    left, right, product = torch.randn(3, SIDE, SIDE, device=DEVICE, dtype=DTYPE)

    def multiply() -> float:
        torch.mm(left, right, out=product)[0, 0].item()
        return 2 * SIDE**3

    return max((timed(multiply) for _ in range(TRIES)), key=lambda timing: timing.rate)
