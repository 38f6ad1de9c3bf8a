"""All the zero-shot scores of some texts, from one forward pass of each model."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import sdpa_kernel
from torch.nn.utils.rnn import pad_sequence

from accgap.shared.errors import InputError
from accgap.workers.baselines.language_model import LanguageModel
from accgap.workers.baselines.methods import METHODS, ONE_MODEL_METHODS, position_terms, text_scores
from accgap.workers.baselines.scored import Scored, is_scorable
from accgap.workers.batching import TEXTS_AT_ONCE, run_by_length
from accgap.workers.generators.prompts import encode_raw
from accgap.workers.hardware import ATTENTION_KERNELS, choose_device, choose_dtype, describe, send

POSITIONS_AT_ONCE = 256
CPU_CACHE_LOGITS = 2**18


class ZeroShotScorer:
    """`second` is the sampling model of Fast-DetectGPT, and the observer of Binoculars, which needs one."""

    def __init__(self, folder: Path, second: Path | None, dtype: str) -> None:
        self._device = choose_device()
        self._dtype = choose_dtype(dtype, self._device)
        self._models = [LanguageModel(path, self._device, self._dtype) for path in (folder, second) if path]
        self._tokenizer = self._models[0].tokenizer
        if second and self._models[1].tokenizer.get_vocab() != self._tokenizer.get_vocab():
            raise InputError(
                "the two models have different vocabularies; name two that share a tokenizer, such as "
                "gpt2 and gpt2-medium"
            )
        self._window = min(model.window or sys.maxsize for model in self._models)
        self._added_tokens = len(encode_raw(self._tokenizer, ""))
        self.methods = METHODS if second else ONE_MODEL_METHODS

    def provenance(self) -> dict[str, str]:
        return describe(self._device, self._dtype)

    def score(self, texts: Sequence[str], progress: Callable[[float], None]) -> Scored:
        columns = {method: np.full(len(texts), np.nan, np.float32) for method in self.methods}
        rows: dict[int, list[int]] = {}
        truncated = done = 0

        def run(numbers: list[int]) -> None:
            nonlocal done
            batch = self._score_batch([rows[number][: self._window] for number in numbers])
            for method, column in columns.items():
                column[numbers] = [scores[method] for scores in batch]
            done += len(numbers)
            progress(done / len(texts))

        with torch.inference_mode(), sdpa_kernel(ATTENTION_KERNELS):
            for start in range(0, len(texts), TEXTS_AT_ONCE):
                rows = dict(self._encode(texts[start : start + TEXTS_AT_ONCE], start))
                truncated += sum(len(ids) > self._window for ids in rows.values())
                lengths = {number: min(len(ids), self._window) for number, ids in rows.items()}
                run_by_length(lengths, self._device, run)
        return Scored(columns, truncated)

    def _encode(self, texts: Sequence[str], start: int) -> Iterator[tuple[int, list[int]]]:
        for number, text in enumerate(texts, start):
            ids = encode_raw(self._tokenizer, text)
            if is_scorable(text, len(ids) - self._added_tokens):
                yield number, ids[: self._window + 1]  # one more shows that it was cut

    def _score_batch(self, rows: list[list[int]]) -> list[dict[str, float]]:
        lengths = [len(ids) for ids in rows]
        padded = pad_sequence([torch.tensor(ids) for ids in rows], batch_first=True)
        real = (torch.arange(padded.shape[1]) < torch.tensor(lengths)[:, None]).flatten().nonzero()[:, 0]
        padded, real = send(padded, self._device), send(real, self._device)
        states = [model.states(padded).flatten(0, 1)[real] for model in self._models]
        terms = torch.cat(list(self._terms(states, padded.roll(-1, 1).flatten()[real]))).cpu().double()
        if not terms.isfinite().all():
            raise InputError(
                "the model gave logits that are not finite; set `dtype: float32`, or check its weights"
            )
        return [text_scores(text.numpy()) for text in terms.split(lengths)]

    def _terms(self, states: list[Tensor], following: Tensor) -> Iterator[Tensor]:
        for start in range(0, len(following), POSITIONS_AT_ONCE):
            chunk = slice(start, start + POSITIONS_AT_ONCE)
            first, *second = (
                model.logits(read[chunk]) for model, read in zip(self._models, states, strict=True)
            )
            size = math.ceil(CPU_CACHE_LOGITS / first.shape[1]) if first.is_cpu else len(first)
            for row in range(0, len(first), size):
                part = slice(row, row + size)
                yield position_terms(first[part], second[0][part] if second else None, following[chunk][part])
