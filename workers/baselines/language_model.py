"""A causal model whose logits come a few positions at a time, so that they take little memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from accgap.shared.errors import InputError
from accgap.workers.batching import explain_out_of_memory
from accgap.workers.generators.architectures import FORWARDS
from accgap.workers.generators.layers import centre_logits, tune_layers
from accgap.workers.generators.loading import load_generator

PROBE_LOGIT = 1000.0  # far past any soft cap


class LanguageModel:
    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype) -> None:
        self._model, self.tokenizer = load_generator(folder, dtype, role="zero-shot scorer")
        self.window: int | None = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        with explain_out_of_memory(), torch.no_grad():
            self._model.to(device)
            self._one_token = torch.zeros(1, 1, dtype=torch.long, device=device)
            self._is_plain = self._head_gives_the_logits()
            if self._model.config.model_type in FORWARDS:
                tune_layers(self._model)
            elif self._is_plain:
                centre_logits(self._model)

    @property
    def _head(self) -> Any:
        return self._model.get_output_embeddings()

    def states(self, ids: Tensor) -> Tensor:
        """What the output layer reads at each position. No token sees the padding on its right."""
        with self._head_reading(None) as given:
            self._run(ids)
        return given[0]

    def logits(self, states: Tensor) -> Tensor:
        if self._is_plain:
            logits: Tensor = self._head(states)
            return logits
        # Only the model's own forward pass knows how it scales or caps them.
        with self._head_reading(states[None]):
            return self._run(self._one_token)[0]

    def _run(self, ids: Tensor) -> Tensor:
        logits: Tensor = self._model(input_ids=ids, use_cache=False).logits
        return logits

    @contextmanager
    def _head_reading(self, states: Tensor | None) -> Iterator[list[Tensor]]:
        """Collects what the output layer is given, and has it read `states`, or else a single position."""
        given: list[Tensor] = []

        def swap(_head: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
            given.append(inputs[0])
            return inputs[0][:1, :1] if states is None else states

        with self._head.register_forward_pre_hook(swap):
            yield given

    def _head_gives_the_logits(self) -> bool:
        """Whether the model passes on what its output layer says, unchanged."""
        said: list[Tensor] = []

        def say(_head: nn.Module, _inputs: Any, output: Tensor) -> Tensor:
            said.append(
                torch.linspace(-PROBE_LOGIT, PROBE_LOGIT, output.shape[-1]).to(output).expand_as(output)
            )
            return said[0].clone()

        if self._head is not None:
            with self._head.register_forward_hook(say):
                logits = self._run(self._one_token)
        if len(said) != 1:
            raise InputError(
                "this model has no single output layer; name a causal language model such as GPT-2"
            )
        return type(self._head) is nn.Linear and torch.equal(logits.float(), said[0].float())
