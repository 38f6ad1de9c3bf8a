from types import SimpleNamespace

import pyarrow as pa
import pytest

from accgap.shared.artifacts.outputs import SCORES_FILE
from accgap.shared.plan.params import ClassifyParams, PinnedModel, ZeroShotParams
from accgap.workers.baselines.methods import METHODS, ONE_MODEL_METHODS
from accgap.workers.handlers import classify, zero_shot
from accgap.workers.model_slot import ModelSlot
from tests.support.detectors import ignore
from tests.support.tiny_models import save_tiny_classifier

INPUTS = {
    "corpus": pa.table(
        {"source_id": list("tabcd"), "split": ["train", *["test"] * 4], "text": ["the old man"] * 5}
    ),
    # Document b has no machine text.
    "collect": pa.table(
        {
            "source_id": list("dcat"),
            "split": [*["test"] * 3, "train"],
            "text": ["the end", "", "the river", "to me"],
        }
    ),
}
COMMON = {"dtype": "float32", "texts": "collect", "corpus": "corpus", "split": "test"}


@pytest.fixture
def context():
    written, loads = {}, []
    return SimpleNamespace(
        slot=ModelSlot(),
        read=INPUTS.get,
        write=lambda table, name: written.update({name: table}),
        model=lambda model: loads.append(model) or model.name,
        progress=ignore,
        written=written,
        loads=loads,
    )


def pinned(folder):
    return PinnedModel(name=str(folder), revision=folder.name)


@pytest.mark.parametrize(("second", "methods"), [(None, ONE_MODEL_METHODS), ("b", METHODS)])
def test_a_zero_shot_job_writes_a_nullable_column_per_method(context, model_root, second, methods):
    models = {"model": pinned(model_root / "a"), "second_model": second and pinned(model_root / second)}
    for limit, ids in [(None, "dca"), (3, "ca")]:
        result = zero_shot.run(ZeroShotParams(**models, **COMMON, limit=limit), context)
        table = context.written[SCORES_FILE]
        assert table.schema == pa.schema(
            [("source_id", pa.string()), *((name, pa.float32()) for name in methods)]
        )
        assert table["source_id"].to_pylist() == list(ids)
        assert all(table[name].is_null().to_pylist() == [i == "c" for i in ids] for name in methods)
        assert result.summary == {"texts": len(ids), "unscored": 1, "truncated": 0}
    assert len(context.loads) == 1 + bool(second)


def test_a_classify_job_follows_its_machine_label(context, tmp_path):
    model, scores = pinned(save_tiny_classifier(tmp_path)), []
    for label in (0, 1):
        classify.run(ClassifyParams(model=model, machine_label=label, **COMMON, limit=3), context)
        scores.append(context.written[SCORES_FILE]["score"].to_pylist())
    assert scores[0] == [None, -scores[1][1]]
