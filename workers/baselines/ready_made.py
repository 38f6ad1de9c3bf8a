"""A classifier that someone else trained, with any number of labels."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from accgap.shared.errors import InputError
from accgap.workers.baselines.scored import Scored, is_scorable
from accgap.workers.detectors.base import load_encoder, settle_tokenizer
from accgap.workers.detectors.classifier import Classifier

LONGEST_WINDOW = 2**16  # for a model that states none


class ReadyMadeClassifier:
    def __init__(self, folder: Path, machine_label: int, dtype: str) -> None:
        model, self._tokenizer, drawn = load_encoder(folder)
        if drawn:
            raise InputError(
                f"this model is not a trained classifier (it has no weights for {min(drawn)}); name one that "
                "is, or train it as the study's `detector`"
            )
        names = model.config.id2label or {}
        if machine_label not in names:
            labels = ", ".join(f"{number} ({name})" for number, name in names.items())
            raise InputError(f"this classifier has no label {machine_label}; name the machine one of {labels}")
        settle_tokenizer(model, self._tokenizer, min(self._tokenizer.model_max_length, LONGEST_WINDOW))
        self._classifier = Classifier(model, self._tokenizer, dtype, machine_label)

    def provenance(self) -> dict[str, str]:
        return self._classifier.provenance()

    def score(self, texts: Sequence[str], progress: Callable[[float], None]) -> Scored:
        counts = [len(self._tokenizer.encode(text, add_special_tokens=False, verbose=False)) for text in texts]
        numbers = [number for number, text in enumerate(texts) if is_scorable(text, counts[number])]
        scores = np.full(len(texts), np.nan, np.float32)
        scores[numbers] = self._classifier.score([texts[number] for number in numbers], progress)
        room = self._tokenizer.model_max_length - self._tokenizer.num_special_tokens_to_add()
        return Scored({"score": scores}, truncated=sum(counts[number] > room for number in numbers))
