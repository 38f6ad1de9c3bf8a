"""Every kind of model work on a device that holds only so many texts at once."""

import json
import weakref
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from accgap.shared.errors import AccgapError
from accgap.workers.baselines.zero_shot import ZeroShotScorer
from accgap.workers.batching import BatchLimit
from accgap.workers.detectors import forward
from accgap.workers.detectors.base import untrained_classifier
from accgap.workers.detectors.layouts import Padded
from accgap.workers.generators.finetune import finetune
from accgap.workers.optimizing import optimize
from accgap.workers.replaying import Replayer
from tests.support.detectors import ignore, trained, two_styles
from tests.support.recording import record_operators
from tests.support.tiny_models import ENCODER_ARCHITECTURES, save_tiny_encoder, save_tiny_generator

TEXTS = two_styles(13)[0]


@contextmanager
def holding(texts, in_backward=False):
    """The embeddings come last in the backward pass, when the other layers have their gradients already."""

    def fail(_gradient=None):
        raise torch.OutOfMemoryError

    def check(module, inputs, output):
        if isinstance(module, torch.nn.Embedding) and inputs[0].dim() == 2 and len(inputs[0]) > texts:
            output.register_hook(fail) if in_backward else fail()

    with torch.nn.modules.module.register_module_forward_hook(check):
        yield


def without_dropout(folder):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {name: 0.0 for name in config if "drop" in name}))
    return folder


@pytest.mark.parametrize("in_backward", [False, True])
@pytest.mark.parametrize(("most", "micro_batch"), [(4, 3), (1, 1)])
def test_a_detector_learns_the_same_in_micro_batches(tmp_path, most, micro_batch, in_backward):
    base = without_dropout(save_tiny_encoder(tmp_path))
    whole, whole_run = trained(base, batch_size=7)
    with holding(most, in_backward):
        split, split_run = trained(base, batch_size=7)
    assert (whole_run.micro_batch, split_run.micro_batch) == (7, micro_batch)
    assert split_run.loss_curve == pytest.approx(whole_run.loss_curve, abs=1e-6)
    torch.testing.assert_close(split.model.state_dict(), whole.model.state_dict(), rtol=0, atol=2e-5)


@pytest.mark.parametrize("most", [7, 3])
@pytest.mark.parametrize("architecture", ENCODER_ARCHITECTURES)
def test_a_detector_learns_the_same_from_recorded_steps(tmp_path, monkeypatch, architecture, most):
    monkeypatch.setattr(forward, "choose_layout", lambda _device: Padded)
    base = save_tiny_encoder(tmp_path, architecture)
    with holding(most, in_backward=True):
        plain, plain_run = trained(base, batch_size=7, epochs=8)
        recorder = record_operators(monkeypatch)
        recorded, recorded_run = trained(base, batch_size=7, epochs=8)
    assert recorder.replays > 5 * recorder.recordings > 0
    assert recorded_run.loss_curve == pytest.approx(plain_run.loss_curve, abs=1e-5)
    torch.testing.assert_close(recorded.model.state_dict(), plain.model.state_dict(), rtol=0, atol=1e-4)


def test_a_step_that_reads_the_device_is_never_recorded(monkeypatch):
    recorder = record_operators(monkeypatch)
    step = Replayer(lambda number: number * number.item(), torch.device("cpu"), may_record=True)
    assert [step(torch.tensor(number)).item() for number in range(9)] == [number**2 for number in range(9)]
    assert recorder.recordings == 0


def test_a_generator_is_tuned_the_same_on_texts_of_uneven_length(tmp_path):
    base = without_dropout(save_tiny_generator(tmp_path / "base", "llama"))
    settings = {"epochs": 2, "learning_rate": 3e-3, "batch_size": 7, "dtype": "float32", "seed": 0}
    whole_curve, whole = finetune(base, TEXTS, tmp_path / "whole", **settings, progress=ignore)
    with holding(3, in_backward=True):
        split_curve, split = finetune(base, TEXTS, tmp_path / "split", **settings, progress=ignore)
    assert (whole["micro_batch"], split["micro_batch"]) == ("7", "3")
    assert split_curve == pytest.approx(whole_curve, abs=1e-5)
    weights = [load_file(tmp_path / name / "model.safetensors") for name in ("split", "whole")]
    torch.testing.assert_close(*weights, rtol=0, atol=2e-5)


def test_a_detectors_scores_stay_the_same(model_root):
    detector, heard = untrained_classifier(model_root / "encoder", 64, "float32", seed=0), []
    expected = detector.score(TEXTS, ignore)
    with holding(2):
        assert detector.score(TEXTS, heard.append) == pytest.approx(expected, abs=1e-6)
    assert heard == sorted(set(heard))
    assert heard[-1] == 1


def test_zero_shot_scores_stay_the_same(model_root):
    scorer = ZeroShotScorer(model_root / "a", model_root / "b", "float32")
    expected = scorer.score(TEXTS, ignore).columns
    with holding(2):
        halved = scorer.score(TEXTS, ignore).columns
    np.testing.assert_allclose(list(halved.values()), list(expected.values()), atol=1e-4)


def test_one_text_that_does_not_fit_fails_with_the_fix(model_root):
    detector = untrained_classifier(model_root / "encoder", 64, "float32", seed=0)
    scorer = ZeroShotScorer(model_root / "a", None, "float32")
    for work in (detector.score, scorer.score, lambda *_: trained(model_root / "encoder")):
        with holding(0), pytest.raises(AccgapError, match="use a smaller model"):
            work(TEXTS, ignore)


def test_an_optimizer_that_does_not_fit_fails_with_the_fix(monkeypatch):
    def fail(_optimizer):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(torch.optim.Adam, "step", fail)
    model = torch.nn.Linear(1, 1)
    settings = {"epochs": 1, "learning_rate": 1, "batch_size": 4, "schedule": "linear", "warmup": 0, "seed": 0}
    with pytest.raises(AccgapError, match="use a smaller model"):
        optimize(
            model,
            lambda _: [],
            lambda: model.bias[0],
            [1] * 4,
            **settings,
            dtype=torch.float32,
            progress=ignore,
        )


def test_the_failed_works_memory_is_free_before_the_next_try():
    held = []

    def work():
        activations = torch.ones(1)
        held.append(weakref.ref(activations))
        raise torch.OutOfMemoryError

    with BatchLimit(2).halving(2):
        work()
    assert held[0]() is None
