import numpy as np
import pytest
import torch
import transformers

from accgap.shared.errors import InputError
from accgap.workers.baselines.ready_made import ReadyMadeClassifier
from tests.support.detectors import ignore, two_styles
from tests.support.tiny_models import save_tiny_classifier, save_tiny_encoder

TEXTS = [*two_styles(5)[0], "the river " * 400]


@pytest.mark.parametrize(
    ("architecture", "labels", "machine"),
    [("roberta", 2, 0), ("bert", 2, 1), ("distilbert", 4, 2), ("electra", 1, 0)],
)
def test_the_score_is_the_log_odds_of_the_machine_label(tmp_path, architecture, labels, machine):
    save_tiny_classifier(tmp_path, architecture, labels)
    scored = ReadyMadeClassifier(tmp_path, machine, "float32").score(TEXTS, ignore)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path, dtype=torch.float64)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    logits = torch.cat(
        [model(**tokenizer(text, truncation=True, return_tensors="pt")).logits for text in TEXTS]
    )
    chance = (logits.softmax(1) if labels > 1 else logits.sigmoid())[:, machine]
    assert scored.columns["score"] == pytest.approx(chance.logit().tolist(), abs=1e-4)
    assert np.ptp(scored.columns["score"]) > 0.01
    assert (scored.truncated, scored.unscored) == (1, 0)


def test_empty_and_one_token_texts_get_no_score(tmp_path):
    classifier = ReadyMadeClassifier(save_tiny_classifier(tmp_path), 1, "float32")
    scores = classifier.score(["", "the", "the river", " \n"], ignore).columns["score"]
    assert np.isnan(scores).tolist() == [True, True, False, True]
    assert classifier.score([""], ignore).unscored == 1


def test_a_model_without_a_trained_head_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a trained classifier"):
        ReadyMadeClassifier(save_tiny_encoder(tmp_path), 1, "float32")


def test_a_label_that_the_model_lacks_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no label 2.*1 \(LABEL_1\)"):
        ReadyMadeClassifier(save_tiny_classifier(tmp_path), 2, "float32")
