"""The README of a downloaded detector. Users' names appear only in tables, which escape them."""

import yaml

from accgap.shared.detector_views import DetectorDetail
from accgap.shared.report.formats import Cell, Table, show, to_markdown

CARD = """---
{metadata}---

# Detector {id}

A classifier of text as `human` or `machine`, trained with accgap.{mark}

```python
from transformers import pipeline

detect = pipeline("text-classification", "detector-{id}")
(found,) = detect([text], top_k=None, function_to_apply="none", truncation=True)
logits = {{each["label"]: each["score"] for each in found}}
score = logits["machine"] - logits["human"]
```

## Data and training

{facts}
## Preparing text

{preparing}

## Threshold

{threshold}

## Results

{results}
## Limits

- It knows one domain and the generators listed above. On other domains, languages or generators, and on
  edited or paraphrased text, it may do no better than chance, and may call far more human text machine.
- The results and the threshold hold for texts as long as the training texts. Shorter ones are harder.
- It may have learned marks of how these texts were made, such as their sampling settings or formatting.
- A score is no proof of who wrote a text. Measure the false-positive rate on your own human text
  before you act on it.
- The base model's licence and the data's terms apply to it.
"""


def model_card(detector: DetectorDetail) -> str:
    return CARD.format(
        id=detector.id,
        mark=f" **It learned nothing:** {detector.learned_nothing}." if detector.learned_nothing else "",
        metadata=yaml.safe_dump(_metadata(detector)),
        facts=to_markdown(_facts(detector)),
        preparing=_preparing(detector),
        threshold=_threshold(detector),
        results=to_markdown(_results(detector)) if detector.results else "It has not been tested yet.\n",
    )


def _metadata(detector: DetectorDetail) -> dict[str, object]:
    base = {} if detector.model.startswith("/") else {"base_model": detector.model}
    tags = ["accgap", "machine-generated-text-detection"]
    return {"library_name": "transformers", "pipeline_tag": "text-classification", "tags": tags, **base}


def _facts(detector: DetectorDetail) -> Table:
    how = "the mean weights of one detector per generator, each trained as below"
    facts: dict[str, Cell] = {
        "name": detector.name,
        "kind": how if detector.kind == "ensemble" else detector.kind,
        "experiment": detector.experiment,
        "domain": detector.domain,
        "human texts from": detector.corpus,
        **{f"machine texts from {name}": count for name, count in detector.training_texts.items()},
        "base model": f"{detector.model} at {detector.revision}",
        "seed": detector.seed,
        **{name.replace("_", " "): str(value) for name, value in detector.training},
    }
    return Table("Each machine text was set against a human text.", ["Fact", "Value"], list(facts.items()))


def _preparing(detector: DetectorDetail) -> str:
    if not detector.text:
        return "Its corpus is being made again; download it later for this section."
    length = detector.text["length_tokens"]
    cut = f"cut to {length} words and punctuation marks"
    cut += ", then back to the last sentence end" if detector.text["cut"] == "sentence" else ""
    windows = "For longer text, score windows of the training length and take their mean, not their maximum."
    if not detector.text["clean"]:
        return f"Training texts were not cleaned. Imported ones were read whole, and others {cut}.\n{windows}"
    return (
        "Training texts were cleaned with `accgap.shared.text.cleaning.clean`, which strips markup and\n"
        f"evens out quotes, dashes and spacing. They were then {cut}.\n"
        f"The pipeline does neither, so do both first.\n{windows}"
    )


def _threshold(detector: DetectorDetail) -> str:
    default = "The pipeline's own label is `machine` when the score is above 0."
    if (threshold := detector.threshold) is None:
        return default
    fitted = (
        f"For a false-positive rate of {threshold.fpr:.0%}, call a text machine when its score is above "
        f"`{threshold.score!r}`.\nOf {threshold.humans:,} held-out human texts, the percentage above it is "
        f"{show(threshold.achieved)} (95% interval)."
    )
    return "\n".join([default, fitted, *([f"Beware: {threshold.warning}."] if threshold.warning else [])])


def _results(detector: DetectorDetail) -> Table:
    return Table(
        "In percent, on each generator's test texts and as many human texts, with the threshold at 0.",
        ["Tested on", "Trained on it", "Accuracy", "AUROC", "Human recall", "Machine recall"],
        [
            [
                name,
                "yes" if name in detector.generators else "no",
                *(found.accuracy, found.auroc, found.human_recall, found.machine_recall),
            ]
            for name, found in detector.results.items()
        ],
    )
