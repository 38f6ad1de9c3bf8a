"""The test texts on which another domain's detectors may be judged."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from accgap.api.study import Study
from accgap.shared.artifacts.outputs import OVERLAP_FILE
from accgap.shared.plan.layout import TransferLayout
from accgap.shared.spec.base import HUMAN


def unseen_texts(
    study: Study, layout: TransferLayout, tested: dict[str, pa.Table]
) -> dict[str, NDArray[np.bool_]]:
    """Which of each table's texts the other domain did not train on. Empty until that is known."""
    overlap = study.read(layout.overlap, None, OVERLAP_FILE)
    if overlap is None:
        return {}

    def unseen(name: str, texts: pa.Table) -> NDArray[np.bool_]:
        imported = None if name == HUMAN else study.spec.generators[name].imported
        seen = overlap.filter(pc.is_in(overlap["generator"], pa.array([HUMAN, imported])))
        return ~np.asarray(pc.is_in(texts["source_id"], seen["source_id"].combine_chunks()), bool)

    return {name: unseen(name, texts) for name, texts in tested.items()}
