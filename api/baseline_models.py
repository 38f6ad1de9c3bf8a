"""Pinning a baseline's models, and refusing those that cannot give its scores."""

import re

from accgap.api.pinning import ModelFiles, check_generator, pin_model
from accgap.api.service import Service
from accgap.shared.digests import file_digest
from accgap.shared.errors import InputError, at_field
from accgap.shared.plan.params import PinnedModel
from accgap.shared.spec.baselines import Baseline

MACHINE_NAME = re.compile(
    r"((ai|machine|llm|gpt|chatgpt|model)(generated|written)?|generated|fake|synthetic)(text)?"
)
HUMAN_NAME = re.compile(r"(human(written|generated|produced)?|real)(text)?")
SENTENCEPIECE_FILE = "tokenizer.model"


def resolve_baseline(service: Service, baseline: Baseline) -> Baseline:
    with at_field("model"):
        model = pin_model(service, baseline.model, baseline.revision)
        if baseline.method == "classifier":
            labels = classifier_labels(model)
        else:
            check_generator(model, chat=False)
    found: dict[str, str | int] = {"model": model.name, "revision": model.revision}
    if baseline.method == "classifier":
        with at_field("machine_label"):
            found["machine_label"] = machine_label(labels, baseline.machine_label)
    if baseline.second_model:
        with at_field("second_model"):
            second = pin_model(service, baseline.second_model, baseline.second_revision)
            check_generator(second, chat=False)
            check_vocabularies(model, second)
        found |= {"second_model": second.name, "second_revision": second.revision}
    return baseline.model_copy(update=found)


def classifier_labels(model: PinnedModel) -> dict[int, str]:
    config = ModelFiles(model).config()
    architectures = config.architectures
    if architectures and not any(name.endswith("ForSequenceClassification") for name in architectures):
        raise InputError(
            f"`{model.name}` is no sequence classifier; name one such as "
            "openai-community/roberta-base-openai-detector, or train it as the study's `detector`"
        )
    unnamed = {number: f"LABEL_{number}" for number in range(config.num_labels or 2)}
    return {number: str(name) for number, name in (config.id2label or unnamed).items()}


def machine_label(labels: dict[int, str], stated: int | str | None) -> int:
    """Never a guess: among well-known classifiers, class 0 is machine about as often as class 1."""
    if stated is None:
        machine, human = _named(labels, MACHINE_NAME), _named(labels, HUMAN_NAME)
        found = machine if len(labels) == 2 and human else []
        fault = "the classifier's label names do not say which class is machine"
    else:
        found = [number for number, name in labels.items() if stated in (number, name)]
        fault = f"the classifier has no single label `{stated}`"
    if len(found) != 1:
        listed = ", ".join(f"{number} ({name})" for number, name in sorted(labels.items())[:20])
        raise InputError(f"{fault}; look it up in the model's card, and give one of {listed}")
    return found[0]


def check_vocabularies(first: PinnedModel, second: PinnedModel) -> None:
    """By the tokenizers' files, since the API loads no model code."""
    vocabularies: list[object] = [_vocabulary(ModelFiles(model)) for model in (first, second)]
    if not all(vocabularies):
        files = [ModelFiles(model).find(SENTENCEPIECE_FILE) for model in (first, second)]
        vocabularies = [file and file_digest(file) for file in files]
    pair = f"`{first.name}` and `{second.name}`"
    if not all(vocabularies):
        raise InputError(f"{pair} have no tokenizer files to compare; give each its tokenizer.json")
    if vocabularies[0] != vocabularies[1]:
        raise InputError(
            f"{pair} have different vocabularies; name two models that share a tokenizer, such as "
            "openai-community/gpt2 and openai-community/gpt2-medium"
        )


def _named(labels: dict[int, str], pattern: re.Pattern[str]) -> list[int]:
    return [number for number, name in labels.items() if pattern.fullmatch(re.sub(r"[-_ ]", "", name.lower()))]


def _vocabulary(files: ModelFiles) -> dict[str, int] | None:
    """Each token's id, where a JSON file lists them."""
    tokenizer = files.json("tokenizer.json")
    try:
        tokens = tokenizer["model"]["vocab"] if tokenizer else files.json("vocab.json")
        if isinstance(tokens, list):  # a unigram model's pieces, with their scores
            tokens = {piece: number for number, (piece, _) in enumerate(tokens)}
        configured = files.json("tokenizer_config.json").get("added_tokens_decoder", {})
        added = {token["content"]: int(number) for number, token in configured.items()}
        added |= {token["content"]: token["id"] for token in tokenizer.get("added_tokens", [])}
        return tokens | files.json("added_tokens.json") | added if tokens else None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"the tokenizer files of `{files.model.name}` are damaged; save it again") from None
