"""Train one detector, on a generator's texts or a mix."""

import numpy as np

from accgap.shared.datasets.mixes import TrainingSet, training_set
from accgap.shared.errors import InputError
from accgap.shared.plan.params import TrainParams
from accgap.workers.detectors.classifier import Classifier
from accgap.workers.detectors.training import Training, train
from accgap.workers.handlers.context import Context, Result


def run(params: TrainParams, context: Context) -> Result:
    context.slot.clear()
    documents = context.read(params.corpus)
    machine = {key: context.read(key) for key in params.texts}
    texts, dev = (
        training_set(documents, machine, params.texts, split, params.pooled, params.seed)
        for split in ("train", "dev")
    )
    if not texts.machine:
        raise InputError("no texts are left in the train split; choose other `splits`, or another generator")
    settings = Training(**params.settings.model_dump())
    classifier, (loss_curve, micro_batch) = train(
        context.model(params.model), texts.human, texts.machine, settings, params.seed, context.progress
    )
    classifier.save(context.output)
    return Result(
        {"loss_curve": loss_curve, "dev_accuracy": _accuracy(classifier, dev, context), "texts": texts.counts},
        {
            **classifier.provenance(),
            "model": params.model.identity,
            "seed": str(params.seed),
            "micro_batch": str(micro_batch),
        },
    )


def _accuracy(classifier: Classifier, texts: TrainingSet, context: Context) -> float | None:
    if not texts.machine:
        return None
    scores = classifier.score([*texts.human, *texts.machine], lambda _share: context.progress(1))
    is_machine = np.arange(len(scores)) >= len(texts.human)
    return float(np.mean((scores > 0) == is_machine))
