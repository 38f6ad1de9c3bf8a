"""The study of `service.py` as one plain transformers script. Its imports are not timed."""

from transformers import AutoTokenizer

from benchmarks.generation import with_generate
from benchmarks.machine import DTYPE
from benchmarks.matrix import cell_accuracy
from benchmarks.texts import DOCUMENT_TOKENS, STUDY_TEXT, TRAIN_SHARE, make_texts
from benchmarks.training import LIKE_OURS, with_trainer
from benchmarks.trial import Timing, Trial, timed

SCORING_BATCH = 16


def run(trial: Trial) -> Timing:
    return timed(lambda: _study(trial))


def _study(trial: Trial) -> int:
    documents = [text.split() for text in make_texts(trial.texts, tokens=DOCUMENT_TOKENS)]
    human = [" ".join(words[: STUDY_TEXT["length_tokens"]]) for words in documents]
    prompts = [" ".join(words[: STUDY_TEXT["prompt_tokens"]]) for words in documents]
    machines = [_continue(trial, number, prompts) for number in range(1, len(trial.models))]
    tokenizer, cut = AutoTokenizer.from_pretrained(trial.folder()), round(TRAIN_SHARE * len(human))
    for machine in machines:
        detector = with_trainer(trial.folder(), human[:cut], machine[:cut], **LIKE_OURS).to(DTYPE)
        print(
            [cell_accuracy(detector, tokenizer, human[cut:], other[cut:], SCORING_BATCH) for other in machines]
        )
    return len(documents)


def _continue(trial: Trial, generator: int, prompts: list[str]) -> list[str]:
    write, tokens = (
        with_generate(trial.folder(generator)),
        STUDY_TEXT["length_tokens"] - STUDY_TEXT["prompt_tokens"],
    )
    batches = (prompts[start : start + trial.batch] for start in range(0, len(prompts), trial.batch))
    continuations = [text for batch in batches for text in write(batch, tokens)]
    return [f"{prompt} {text}" for prompt, text in zip(prompts, continuations, strict=True)]
