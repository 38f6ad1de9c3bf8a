"""Score the human texts, or one generator's, with one detector."""

import pyarrow as pa

from accgap.shared.artifacts.outputs import SCORES_FILE
from accgap.shared.artifacts.schemas import SCORES
from accgap.shared.artifacts.tables import in_split
from accgap.shared.plan.params import EvaluateParams
from accgap.workers.detectors.classifier import Classifier
from accgap.workers.handlers.context import Context, Result


def run(params: EvaluateParams, context: Context) -> Result:
    classifier = loaded_detector(context, params.detector, params.dtype)
    texts = in_split(context.read(params.texts), params.split)
    scores = classifier.score(texts["text"].to_pylist(), context.progress)
    context.write(pa.table([texts["source_id"], scores], schema=SCORES), SCORES_FILE)
    return Result({"texts": len(texts)}, classifier.provenance())


def loaded_detector(context: Context, key: str, dtype: str) -> Classifier:
    return context.slot.get(
        f"{context.checksum(key)} {dtype}", lambda: Classifier.load(context.folder(key), dtype)
    )
