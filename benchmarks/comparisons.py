"""What is compared with what, and by how much accgap should be faster."""

from dataclasses import replace

from benchmarks.contest import Comparison, Contender

GENERATE = Contender("generate", "generation:generate", 2.5, first_batch=32)
VLLM = Contender("vLLM", "generation:bare_vllm", 2, needs="vllm")
TRAINER = Contender("Trainer", "training:trainer", 1.5, needs="accelerate")
DEFAULT_TRAINER = Contender("Trainer's defaults", "training:default_trainer", 4, needs="accelerate")
STUDY_MODELS = ["minilm", "distilgpt2", "distilgpt2-other"]


def _ours(function: str) -> Contender:
    return Contender("accgap", function, is_runner=True)


def _generation(model: str, *peers: Contender, prompts: int = 64) -> Comparison:
    return Comparison("tokens", [model], prompts, [_ours("generation:ours"), *peers])


def _training(model: str, texts: int, *peers: Contender) -> Comparison:
    return Comparison("texts", [model], texts, [_ours("training:ours"), *peers], fewest_texts=16)


def _study(documents: int, *contenders: Contender) -> Comparison:
    return Comparison("documents", STUDY_MODELS, documents, list(contenders), fewest_texts=20)


COMPARISONS = {
    "generate-gpt2": _generation(
        "gpt2",
        replace(GENERATE, target=2),
        Contender("generate_batch", "generation:generate_batch", 2, needs="psutil", first_batch=32),
        Contender(
            "CTranslate2",
            "generation:ctranslate",
            2,
            needs="ctranslate2",
            first_batch=32,
            prepare="generation:convert_for_ctranslate",
        ),
        replace(VLLM, first_batch=64),
        prompts=128,
    ),
    "generate-gpt2-medium": _generation("gpt2-medium", GENERATE),
    "generate-gpt-neo": _generation("gpt-neo-125m", GENERATE),
    "generate-smollm2": _generation("smollm2-135m", GENERATE),
    "generate-gpt1": _generation("gpt1", replace(GENERATE, target=5, first_batch=1)),
    "train-minilm": _training("minilm", 512, TRAINER, DEFAULT_TRAINER),
    "train-distilbert": _training("distilbert", 256, TRAINER, DEFAULT_TRAINER),
    "matrix": Comparison(
        "texts",
        ["minilm"],
        128,
        [_ours("matrix:ours"), Contender("cell by cell", "matrix:by_cell", 2.2, first_batch=8)],
        fewest_texts=2,
    ),
    "zero-shot": Comparison(
        "texts",
        ["gpt2", "gpt2-other"],
        16,
        [_ours("zero_shot:ours"), Contender("one at a time", "zero_shot:one_at_a_time", 8)],
    ),
    "study": _study(
        256,
        Contender("accgap", "service:one_worker"),
        Contender("plain script", "plain_study:run", 2, needs="accelerate", first_batch=64),
    ),
    "overhead": _study(
        256,
        Contender("accgap", "service:one_worker"),
        Contender("jobs in one process", "service:in_one_process", 1 / 1.05, is_runner=True),
    ),
    "workers": _study(
        512,
        Contender("two one-core workers", "service:two_small_workers"),
        Contender("one", "service:one_small_worker", 1.8),
    ),
    # These two are meant for a GPU.
    "train-electra-large": replace(
        _training("electra-large", 4096, replace(TRAINER, target=3)), by_default=False
    ),
    "generate-vllm": Comparison(
        "tokens",
        ["gpt2"],
        5000,
        [Contender("accgap", "generation:ours_on_vllm", needs="vllm"), replace(VLLM, target=0.95)],
        by_default=False,
    ),
}
