"""Score the human texts, or one generator's, with a ready-made classifier."""

from accgap.shared.plan.params import ClassifyParams
from accgap.workers.baselines.ready_made import ReadyMadeClassifier
from accgap.workers.handlers.baseline import score_texts
from accgap.workers.handlers.context import Context, Result


def run(params: ClassifyParams, context: Context) -> Result:
    classifier = context.slot.get(
        f"{params.kind} {params.model.identity} {params.machine_label} {params.dtype}",
        lambda: ReadyMadeClassifier(context.model(params.model), params.machine_label, params.dtype),
    )
    return score_texts(classifier, params, context)
