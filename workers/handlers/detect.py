"""Score new texts with one detector, prepared as its training texts were."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from accgap.shared.artifacts.outputs import SCORES_FILE
from accgap.shared.artifacts.schemas import DETECTED
from accgap.shared.artifacts.tables import in_split
from accgap.shared.datasets.row_runs import LabelledText, read_run
from accgap.shared.detector_views import MAX_TEXT_CHARACTERS
from accgap.shared.plan.params import DetectParams
from accgap.shared.text.cleaning import clean
from accgap.shared.text.rule import TextRule
from accgap.shared.text.tokens import count_tokens
from accgap.shared.text.windows import Span, cover, windows_by_rule
from accgap.workers.detectors.classifier import Classifier
from accgap.workers.handlers.context import Context, Result
from accgap.workers.handlers.evaluate import loaded_detector

SHORT_SHARE = 0.75  # of the training length
TOO_LITTLE = ("the text is empty after cleaning", "the text is a single token after cleaning")
TOO_LONG = f"the text has more than {MAX_TEXT_CHARACTERS:,} characters; split it"

Row = dict[str, Any]


def run(params: DetectParams, context: Context) -> Result:
    classifier = loaded_detector(context, params.detector, params.dtype)
    rule = context.rule(params.corpus)
    is_uncut = not rule.clean and bool(context.summary(params.corpus)["imported"])
    reader = _Reader(classifier, rule, is_uncut, _training_texts(params, context))
    total = len(params.texts) or params.stop - params.start

    def table_of(batch: list[LabelledText]) -> pa.Table:
        done = batch[0].row - params.start
        rows = reader.score(batch, lambda share: context.progress((done + share * len(batch)) / total))
        return _table(rows, keeps_text=not params.trained_on)

    context.write(pa.concat_tables(map(table_of, _batches(params, context))), SCORES_FILE)
    return Result({"texts": total}, classifier.provenance())


@dataclass(frozen=True)
class _Reader:
    classifier: Classifier
    rule: TextRule
    is_uncut: bool  # an import that was not cleaned was trained on whole
    training_texts: set[str]

    def score(self, texts: list[LabelledText], progress: Callable[[float], None]) -> list[Row]:
        rows = []
        for text in texts:
            progress(0)
            rows.append(text._asdict() | self._prepare(text.text))
        if windows := [window for row in rows for window in row["windows"]]:
            scores = self.classifier.score([window["text"] for window in windows], progress)
            for window, score in zip(windows, scores.tolist(), strict=True):
                window["score"] = score
        return [row | {"score": _mean_score(row["windows"])} for row in rows]

    def _prepare(self, raw: str) -> Row:
        unanswered = {"short": False, "trained_on": False, "windows": []}
        if len(raw) > MAX_TEXT_CHARACTERS:
            return unanswered | {"no_answer": TOO_LONG}
        text = clean(raw) if self.rule.clean else raw
        tokens = count_tokens(text)
        if tokens < len(TOO_LITTLE):
            return unanswered | {"no_answer": TOO_LITTLE[tokens], "tokens": tokens}
        windows = [{"start": start, "end": end, "text": text[start:end]} for start, end in self._windows(text)]
        return {
            "tokens": tokens,
            "short": tokens < SHORT_SHARE * self.rule.length_tokens,
            "trained_on": windows[0]["text"] in self.training_texts or raw in self.training_texts,
            "windows": windows,
        }

    def _windows(self, text: str) -> list[Span]:
        if not self.is_uncut:
            return windows_by_rule(text, self.rule)
        tokenizer = self.classifier.tokenizer
        subwords = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        length = tokenizer.model_max_length - tokenizer.num_special_tokens_to_add()
        spans = subwords["offset_mapping"]
        return cover(spans, length) if len(spans) > length else [(0, len(text))]


def _mean_score(windows: list[Row]) -> float | None:
    """The highest would pass a threshold that was fitted on single windows more often the longer the text."""
    return float(np.mean([window["score"] for window in windows])) if windows else None


def _training_texts(params: DetectParams, context: Context) -> set[str]:
    tables = (in_split(context.read(key), "train") for key in params.trained_on)
    return {text for table in tables for text in table["text"].to_pylist()}


def _batches(params: DetectParams, context: Context) -> Iterable[list[LabelledText]]:
    if params.source and (upload := context.upload(params.source)):
        return read_run(upload, params.source.text_field or "text", params.start, params.stop)
    return [[LabelledText(row, text) for row, text in enumerate(params.texts)]]


def _table(rows: list[Row], *, keeps_text: bool) -> pa.Table:
    """A data set is not stored a second time for each detector that is tested on it."""
    for row in [] if keeps_text else rows:
        for window in row["windows"]:
            window["text"] = None
    return pa.Table.from_pylist(rows, schema=DETECTED)
