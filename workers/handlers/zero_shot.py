"""Score the human texts, or one generator's, by every zero-shot method."""

from accgap.shared.plan.params import ZeroShotParams
from accgap.workers.baselines.zero_shot import ZeroShotScorer
from accgap.workers.handlers.baseline import score_texts
from accgap.workers.handlers.context import Context, Result


def run(params: ZeroShotParams, context: Context) -> Result:
    second = params.second_model
    scorer = context.slot.get(
        f"{params.kind} {params.model.identity} {second and second.identity} {params.dtype}",
        lambda: ZeroShotScorer(
            context.model(params.model), context.model(second) if second else None, params.dtype
        ),
    )
    result = score_texts(scorer, params, context)
    return Result(result.summary, result.provenance | ({"second_model": second.identity} if second else {}))
