import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from accgap.shared.errors import AccgapError
from accgap.workers import batching
from accgap.workers.detectors import classifier as scoring
from accgap.workers.detectors.classifier import Classifier
from tests.support.detectors import ignore, trained, two_styles
from tests.support.tiny_models import ENCODER_ARCHITECTURES, save_tiny_encoder

HUMAN, MACHINE = two_styles(10, seed=1)
TEXTS = [*HUMAN, "the river " * 50, *MACHINE]


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return trained(save_tiny_encoder(tmp_path_factory.mktemp("base")), epochs=8)[0]


@pytest.mark.parametrize("architecture", ENCODER_ARCHITECTURES)
def test_a_saved_detector_scores_alike_here_and_in_a_pipeline(tmp_path, architecture):
    detector, _ = trained(save_tiny_encoder(tmp_path / "base", architecture), epochs=4, max_length=12)
    scores = detector.score(TEXTS, ignore)
    detector.save(tmp_path / "saved")
    assert np.array_equal(Classifier.load(tmp_path / "saved", "float32").score(TEXTS, ignore), scores)
    pipeline = transformers.pipeline("text-classification", str(tmp_path / "saved"))
    answers = pipeline(TEXTS, truncation=True, top_k=None, function_to_apply="none")
    logits = [{entry["label"]: entry["score"] for entry in answer} for answer in answers]
    assert scores == pytest.approx([each["machine"] - each["human"] for each in logits], abs=1e-5)
    assert (tmp_path / "saved" / "model.safetensors").exists()


@settings(max_examples=15)
@given(texts=st.lists(st.sampled_from(TEXTS) | st.text(max_size=20), max_size=12))
def test_a_score_does_not_depend_on_the_other_texts(detector, texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scoring, "TEXTS_AT_ONCE", 5)
        patch.setattr(batching, "CPU_BATCH_TOKENS", 40)
        together = detector.score(texts, ignore)
    assert together == pytest.approx([detector.score([text], ignore)[0] for text in texts], abs=1e-5)


def test_no_texts_give_no_scores(detector):
    scores = detector.score([], ignore)
    assert (scores.shape, scores.dtype) == ((0,), np.float32)


def test_progress_rises_to_one(detector):
    heard = []
    detector.score(TEXTS * 10, heard.append)
    assert len(heard) > 1
    assert heard == sorted(heard)
    assert heard[-1] == 1


def test_bfloat16_keeps_float32_weights_and_a_float32_head(tmp_path):
    detector, _ = trained(save_tiny_encoder(tmp_path / "base", "electra"), epochs=8, dtype="bfloat16")
    scores = detector.score(TEXTS, ignore)
    detector.save(tmp_path / "saved")
    assert detector.provenance()["dtype"] == "bfloat16"
    assert {weights.dtype for weights in detector.model.parameters()} == {torch.float32}
    assert np.array_equal(Classifier.load(tmp_path / "saved", "bfloat16").score(TEXTS, ignore), scores)
    exact = Classifier.load(tmp_path / "saved", "float32").score(TEXTS, ignore)
    assert scores == pytest.approx(exact, abs=0.05)
    assert not np.array_equal(scores, exact)
    assert len(set(scores)) == len(TEXTS)


def test_scores_that_are_not_finite_are_an_error(tmp_path, detector):
    detector.save(tmp_path)
    broken = Classifier.load(tmp_path, "float32")
    broken.model.classifier.bias.data[0] = torch.nan
    with pytest.raises(AccgapError, match="not finite"):
        broken.score(TEXTS, ignore)
