"""Prompts of uneven length, each continued by the same number of tokens with the paper's nucleus sampling.

Loading and a first short call are not timed. A peer that works batch by batch is timed on one batch."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from accgap.shared.plan.shards import shard_size
from accgap.workers.generators.choice import configure_vllm
from accgap.workers.generators.engine import Engine, Request, Sampling
from benchmarks.machine import DEVICE, DTYPE
from benchmarks.models import SPECIAL_IDS, flops_per_token
from benchmarks.texts import PROMPT_TOKENS, count_words, make_texts
from benchmarks.trial import Timing, Trial, ignore, timed

TOP_P = 0.96
NEW_TOKENS = 102  # accgap looks at a text after every third token
WARM_UP_TOKENS = 3
DTYPE_NAME = str(DTYPE).removeprefix("torch.")

Write = Callable[[list[str], int], list[str]]  # from prompts and a number of tokens to the continuations


def ours(trial: Trial) -> Timing:
    from accgap.workers.generators.transformers_engine import TransformersEngine

    return _time(trial, _with_engine(TransformersEngine(trial.folder(), "auto")))


def ours_on_vllm(trial: Trial) -> Timing:
    from accgap.workers.generators.vllm_engine import VllmEngine

    _set_up_vllm()
    return _time_vllm(trial, _with_engine(VllmEngine(trial.folder(), DTYPE_NAME)))


def generate(trial: Trial) -> Timing:
    return _time(trial, with_generate(trial.folder()))


def with_generate(folder: Path) -> Write:
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=DTYPE).to(DEVICE)
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left")

    def write(prompts: list[str], tokens: int) -> list[str]:
        inputs = tokenizer(prompts, padding=True, return_tensors="pt").to(DEVICE)
        ids = model.generate(**inputs, generation_config=_config(tokens, min_new_tokens=tokens, **SPECIAL_IDS))
        return tokenizer.batch_decode(ids[:, -tokens:])

    return write


def generate_batch(trial: Trial) -> Timing:
    from transformers import ContinuousBatchingConfig

    model = AutoModelForCausalLM.from_pretrained(trial.folder(), dtype=DTYPE).to(DEVICE)
    tokenizer = AutoTokenizer.from_pretrained(trial.folder())
    # Left to itself, it would take most of the free memory, and size its batches by the warm-up's one prompt.
    room = ContinuousBatchingConfig(
        num_blocks=2 * trial.batch + 2,
        max_batch_tokens=max(512, trial.batch),
        max_requests_per_batch=trial.batch,
    )

    def write(prompts: list[str], tokens: int) -> list[str]:
        ids = tokenizer(prompts)["input_ids"]
        results = model.generate_batch(ids, _config(tokens, eos_token_id=-1), room, persistent_manager=True)
        return tokenizer.batch_decode([result.generated_tokens for result in results.values()])

    return _time(trial, write)


def convert_for_ctranslate(trial: Trial) -> None:
    from ctranslate2.converters import TransformersConverter

    TransformersConverter(str(trial.folder())).convert(f"{trial.folder()}.ct2", force=True)


def ctranslate(trial: Trial) -> Timing:
    import ctranslate2

    # It has no bfloat16 on a CPU.
    precision = DTYPE_NAME if DTYPE_NAME in ctranslate2.get_supported_compute_types(DEVICE.type) else "float32"
    model = ctranslate2.Generator(
        f"{trial.folder()}.ct2", DEVICE.type, compute_type=precision, intra_threads=torch.get_num_threads()
    )
    tokenizer = AutoTokenizer.from_pretrained(trial.folder())

    def write(prompts: list[str], tokens: int) -> list[str]:
        results = model.generate_batch(
            [tokenizer.tokenize(prompt) for prompt in prompts],
            max_length=tokens,
            min_length=tokens,
            sampling_topk=0,
            sampling_topp=TOP_P,
            include_prompt_in_result=False,
        )
        return tokenizer.batch_decode([result.sequences_ids[0] for result in results])

    return _time(trial, write)


def bare_vllm(trial: Trial) -> Timing:
    _set_up_vllm()
    import vllm

    model = vllm.LLM(
        str(trial.folder()), dtype=DTYPE_NAME, max_model_len=256, enforce_eager=DEVICE.type == "cpu"
    )

    def write(prompts: list[str], tokens: int) -> list[str]:
        sampling = vllm.SamplingParams(top_p=TOP_P, max_tokens=tokens, ignore_eos=True)
        return [result.outputs[0].text for result in model.generate(prompts, sampling, use_tqdm=False)]

    return _time_vllm(trial, write)


def _time_vllm(trial: Trial, write: Write) -> Timing:
    import psutil

    timing = _time(trial, write)
    # `getrusage` knows nothing of the engine's processes while they live.
    sizes = [child.memory_info().rss for child in psutil.Process().children(recursive=True)]
    return replace(timing, megabytes=max(sizes, default=0) / 1e6)


def _set_up_vllm() -> None:
    configure_vllm()
    if DEVICE.type == "cpu":
        os.environ.setdefault("VLLM_CPU_KVCACHE_SPACE", "3")  # GiB, which hold all the texts at once
        os.environ.setdefault("VLLM_CPU_OMP_THREADS_BIND", f"0-{torch.get_num_threads() - 1}")
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")


def _with_engine(engine: Engine) -> Write:
    def write(prompts: list[str], tokens: int) -> list[str]:
        requests = [
            Request(prompt, seed, tokens, lambda text: count_words([text]) >= tokens)
            for seed, prompt in enumerate(prompts)
        ]
        size = shard_size(len(requests), is_local=True)
        return [
            completion.text
            for start in range(0, len(requests), size)
            for completion in engine.complete(requests[start : start + size], Sampling(TOP_P, 0, 1.0), ignore)
        ]

    return write


def _config(tokens: int, **more: int) -> GenerationConfig:
    return GenerationConfig(do_sample=True, top_p=TOP_P, top_k=0, max_new_tokens=tokens, **more)


def _time(trial: Trial, write: Write) -> Timing:
    prompts = make_texts(trial.batch, tokens=PROMPT_TOKENS)
    blocks, head = flops_per_token(trial.folder())
    flops = count_words(prompts) * blocks + len(prompts) * ((NEW_TOKENS - 1) * blocks + NEW_TOKENS * head)
    write(make_texts(1, seed=1, tokens=PROMPT_TOKENS), WARM_UP_TOKENS)
    timing = timed(lambda: count_words(write(prompts, NEW_TOKENS)), flops)
    if timing.units < 0.95 * NEW_TOKENS * len(prompts):
        raise RuntimeError(f"only {timing.units} tokens were written for {len(prompts)} prompts")
    return timing
