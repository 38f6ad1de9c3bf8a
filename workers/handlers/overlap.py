"""Find the test texts that a cross-domain cell must leave out."""

import pyarrow as pa

from accgap.shared.artifacts.outputs import OVERLAP_FILE
from accgap.shared.datasets.overlap import find_overlap
from accgap.shared.plan.params import OverlapParams
from accgap.shared.spec.base import HUMAN
from accgap.workers.handlers.context import Context, Result


def run(params: OverlapParams, context: Context) -> Result:
    trained, tested = _texts(params.trained, context), _texts(params.tested, context)
    overlap = find_overlap(trained, tested, same_source=params.same_source)
    context.write(overlap, OVERLAP_FILE)
    return Result({"texts": len(overlap)})


def _texts(corpus: str, context: Context) -> dict[str, pa.Table]:
    imported = context.summary(corpus)["imported"]
    return {HUMAN: context.read(corpus)} | {
        name: context.read(corpus, entry["file"]) for name, entry in imported.items()
    }
