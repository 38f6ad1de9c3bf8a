"""What the `zero_shot` and `classify` jobs share."""

import pyarrow as pa
import pyarrow.compute as pc

from accgap.shared.artifacts.outputs import SCORES_FILE
from accgap.shared.artifacts.tables import in_split
from accgap.shared.plan.params import ClassifyParams, ZeroShotParams
from accgap.workers.baselines.ready_made import ReadyMadeClassifier
from accgap.workers.baselines.zero_shot import ZeroShotScorer
from accgap.workers.handlers.context import Context, Result


def score_texts(
    scorer: ZeroShotScorer | ReadyMadeClassifier, params: ZeroShotParams | ClassifyParams, context: Context
) -> Result:
    texts = in_split(context.read(params.texts), params.split)
    if params.limit is not None:
        first = in_split(context.read(params.corpus), params.split)["source_id"][: params.limit]
        texts = texts.filter(pc.is_in(texts["source_id"], first.combine_chunks()))
    scored = scorer.score(texts["text"].to_pylist(), context.progress)
    # With `from_pandas`, NaN becomes null.
    columns = {name: pa.array(scores, from_pandas=True) for name, scores in scored.columns.items()}
    context.write(pa.table({"source_id": texts["source_id"], **columns}), SCORES_FILE)
    return Result(
        {"texts": len(texts), "unscored": scored.unscored, "truncated": scored.truncated},
        {**scorer.provenance(), "model": params.model.identity},
    )
