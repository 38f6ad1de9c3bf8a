"""A trained detector: an encoder with a head for the labels human and machine."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from accgap.shared.errors import AccgapError, InputError
from accgap.workers.batching import TEXTS_AT_ONCE, explain_out_of_memory, run_by_length
from accgap.workers.detectors.forward import forward_pass
from accgap.workers.hardware import choose_device, choose_dtype, computing_in, describe, send

LABELS = {0: "human", 1: "machine"}

Encoded = dict[str, list[int]]


class Classifier:
    """The weights are float32 whatever the `dtype` computed in, so saving and loading changes no score."""

    def __init__(
        self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, dtype: str, machine_label: int = 1
    ) -> None:
        self.device = choose_device()
        self.dtype = choose_dtype(dtype, self.device)
        self.model = model
        self.tokenizer = tokenizer
        self._machine_label = machine_label
        with explain_out_of_memory():
            nn.Module.to(model, self.device).eval()
        for layer in head_layers(model):
            layer.register_forward_hook(_in_float32)
        self.forward = forward_pass(model, self.dtype)

    @classmethod
    def load(cls, folder: Path, dtype: str) -> Self:
        model = AutoModelForSequenceClassification.from_pretrained(
            folder, dtype=torch.float32, local_files_only=True, trust_remote_code=False
        )
        tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
        return cls(model, tokenizer, dtype)

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def provenance(self) -> dict[str, str]:
        return describe(self.device, self.dtype) | {"max_length": str(self.tokenizer.model_max_length)}

    def score(self, texts: Sequence[str], progress: Callable[[float], None]) -> NDArray[np.float32]:
        """Each text's log-odds of being machine text."""
        scores = torch.empty(len(texts), device=self.device)
        order: list[int] = []
        encoded: dict[int, Encoded] = {}

        def run(numbers: list[int]) -> None:
            logits = self.logits([encoded[number] for number in numbers])
            scores[len(order) : len(order) + len(numbers)] = _log_odds(logits, self._machine_label)
            order.extend(numbers)
            progress(len(order) / len(texts))

        with torch.no_grad(), computing_in(self.dtype, self.device):
            for start in range(0, len(texts), TEXTS_AT_ONCE):
                encoded = dict(enumerate(self.encode(texts[start : start + TEXTS_AT_ONCE]), start))
                run_by_length(
                    {number: len(text["input_ids"]) for number, text in encoded.items()}, self.device, run
                )
        if not scores.isfinite().all():
            raise AccgapError("the detector's scores are not finite; train it with a lower learning rate")
        return scores.cpu().numpy()[np.argsort(order)]

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        """In parts: the tokenizer's own record of a text is many times the size of its ids."""
        parts = (texts[start : start + TEXTS_AT_ONCE] for start in range(0, len(texts), TEXTS_AT_ONCE))
        return [text for part in parts for text in self._encode_at_once(part)]

    def _encode_at_once(self, texts: Sequence[str]) -> list[Encoded]:
        columns = self.tokenizer(list(texts), truncation=True, return_attention_mask=True)
        if not all(columns["input_ids"]):
            raise InputError("a text holds no token that the detector can read; leave out empty texts")
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def logits(self, batch: list[Encoded]) -> Tensor:
        return self.forward({name: send(rows, self.device) for name, rows in self.pad(batch).items()})

    def pad(self, batch: list[Encoded], multiple: int = 1) -> dict[str, Tensor]:
        longest = max(len(text["input_ids"]) for text in batch)
        length = min(longest + -longest % multiple, self.tokenizer.model_max_length)
        padded = self.tokenizer.pad(batch, padding="max_length", max_length=length)
        return {name: torch.from_numpy(np.array(rows)) for name, rows in padded.items()}


def _log_odds(logits: Tensor, label: int) -> Tensor:
    """One label's against all the others. A head with a single logit gives them already."""
    others = torch.cat([logits[:, :label], logits[:, label + 1 :]], 1)
    return logits[:, label] - others.logsumexp(1) if others.shape[1] else logits[:, label]


def head_layers(model: PreTrainedModel) -> list[nn.Linear]:
    """The linear layers that the classifier adds to its encoder."""
    encoder = set(model.base_model.modules())
    return [layer for layer in model.modules() if isinstance(layer, nn.Linear) and layer not in encoder]


def _in_float32(layer: nn.Linear, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    """Logits in bfloat16 have 8 significant bits, so scores would tie."""
    if output.dtype == torch.float32:
        return output
    with computing_in(torch.float32, output.device):
        return layer.forward(inputs[0].float())
