"""Generation through vLLM. It keeps the device's memory until its process ends."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

import torch
from transformers import AutoTokenizer, PreTrainedConfig

from accgap.shared.errors import AccgapError
from accgap.workers.generators.choice import configure_vllm
from accgap.workers.generators.engine import Completion, Request, Sampling
from accgap.workers.generators.prompts import held_back_ids
from accgap.workers.generators.rows import LONGEST_OVERRUN, Row, start_row
from accgap.workers.hardware import choose_device, choose_dtype, describe

if TYPE_CHECKING:
    from vllm import CompletionOutput, RequestOutput, SamplingParams
    from vllm.config.model import ModelDType

MOST_STOP_IDS = 128  # vLLM's limit


class VllmEngine:
    def __init__(self, folder: Path, dtype: str) -> None:
        configure_vllm()
        import vllm

        device = choose_device()
        hardware = describe(device, _choose_dtype(folder, dtype, device))
        self._provenance = {"engine": "vllm", "vllm": vllm.__version__, **hardware}
        self._engine = vllm.LLM(
            str(folder),
            dtype=cast("ModelDType", hardware["dtype"]),
            generation_config="vllm",  # not the model's own sampling values
            max_model_len=-1,  # the model's context, or as much of it as fits in memory
            enforce_eager=device.type != "cuda",  # compiling for a CPU needs a compiler
            trust_remote_code=False,
        ).llm_engine
        self._tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
        # vLLM adds the end tokens of the model's generation config by itself.
        vocabulary = self._engine.model_config.get_vocab_size()
        self._special_ids = [token for token in held_back_ids(self._tokenizer) if token < vocabulary]

    def provenance(self) -> dict[str, str]:
        return self._provenance

    def complete(
        self, requests: Sequence[Request], sampling: Sampling, progress: Callable[[float], None]
    ) -> list[Completion]:
        rows = [
            start_row(request, self._tokenizer, self._engine.model_config.max_model_len, self._special_ids)
            for request in requests
        ]
        running = {str(number): row for number, row in enumerate(rows) if not row.completion}
        try:
            for name, row in running.items():
                [prompt] = self._engine.renderer.render_cmpl([{"prompt_token_ids": row.prompt_ids}])
                self._engine.add_request(name, prompt, self._settings(row, sampling))
            while running:
                self._step(running)
                progress(sum(row.share_done for row in rows) / len(rows))
        finally:
            self._engine.abort_request(list(running))
        return [row.completion for row in rows if row.completion]

    def _settings(self, row: Row, sampling: Sampling) -> "SamplingParams":
        from vllm import SamplingParams

        budget = min(LONGEST_OVERRUN * row.request.expected_tokens, row.room)
        held_back = [] if row.request.chat else self._special_ids
        return SamplingParams(
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            top_k=sampling.top_k,
            min_p=0.0,
            presence_penalty=0.0,
            frequency_penalty=0.0,
            repetition_penalty=1.0,
            seed=row.request.seed,
            max_tokens=budget,
            min_tokens=0 if row.request.chat else budget,  # masks the stop ids, which `ignore_eos` does not
            stop_token_ids=held_back[:MOST_STOP_IDS],
            logit_bias=dict.fromkeys(held_back[MOST_STOP_IDS:], -math.inf) or None,
            detokenize=False,
        )

    def _step(self, running: dict[str, Row]) -> None:
        """Take in vLLM's next tokens, and free the places of the texts that are done."""
        results = cast("list[RequestOutput]", self._engine.step())
        for result in results:
            _advance(running[result.request_id], result.outputs[0])
        done = [result.request_id for result in results if running[result.request_id].completion]
        self._engine.abort_request(done)
        for name in done:
            del running[name]


def _choose_dtype(folder: Path, requested: str, device: torch.device) -> torch.dtype:
    """vLLM cannot centre GPT-2's logits, and bfloat16 would round them to steps of 0.5."""
    dtype = choose_dtype(requested, device)
    config, _ = PreTrainedConfig.get_config_dict(folder, local_files_only=True)
    is_too_coarse = requested == "auto" and dtype == torch.bfloat16 and config.get("model_type") == "gpt2"
    return torch.float16 if is_too_coarse else dtype


def _advance(row: Row, output: "CompletionOutput") -> None:
    if output.finish_reason == "stop":
        row.stop_ids |= {output.token_ids[-1]}
    for token in output.token_ids[len(row.new_ids) :]:
        if not row.completion:
            row.add(token)
    failed = output.finish_reason not in (None, "stop", "length")
    if failed or (output.finish_reason and not row.completion):
        raise AccgapError(
            f"vLLM broke off a text ({output.finish_reason}); read the job's log, or set `engine: transformers`"
        )
