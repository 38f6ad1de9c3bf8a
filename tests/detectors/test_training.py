import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download

from accgap.shared.errors import AccgapError, InputError
from accgap.workers.detectors.base import untrained_classifier
from accgap.workers.detectors.classifier import Classifier
from accgap.workers.detectors.training import train
from tests.support.detectors import QUICK, accuracy, ignore, trained, two_styles
from tests.support.tiny_models import ENCODER_ARCHITECTURES, save_tiny_encoder, save_tiny_generator

HUMAN, MACHINE = two_styles(20, seed=1)
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_COMMIT = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"


@pytest.fixture
def base(tmp_path):
    return save_tiny_encoder(tmp_path / "base")


def replace_model(folder, model_type, auto_class=transformers.AutoModel, **settings):
    sizes = {"vocab_size": 400, "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(model_type, **sizes, **settings)
    auto_class.from_config(config).save_pretrained(folder)


@pytest.mark.parametrize("architecture", ENCODER_ARCHITECTURES)
def test_every_architecture_learns(tmp_path, architecture):
    detector, (curve, _) = trained(save_tiny_encoder(tmp_path, architecture), count=32, epochs=8)
    assert accuracy(detector, HUMAN, MACHINE) >= 0.9
    assert curve[-1] < curve[0] / 2


def test_minilm_learns_a_difference_that_holds_for_unseen_words():
    for name in ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"):
        base = Path(hf_hub_download(MINILM, name, revision=MINILM_COMMIT)).parent
    animals = [
        "dog",
        "cat",
        "horse",
        "rabbit",
        "goat",
        "sheep",
        "wolf",
        "tiger",
        "mouse",
        "donkey",
        "fox",
        "deer",
    ]
    vehicles = [
        "car",
        "bus",
        "truck",
        "train",
        "tram",
        "van",
        "taxi",
        "bicycle",
        "tractor",
        "scooter",
        "ferry",
        "jeep",
    ]

    def texts(nouns):
        return [f"{verb} a {noun}" for noun, verb in itertools.product(nouns, ["I saw", "There is", "We had"])]

    settings = replace(QUICK, epochs=3, learning_rate=1e-4, batch_size=16)
    detector, (curve, _) = train(base, texts(animals[:8]), texts(vehicles[:8]), settings, 0, ignore)
    assert accuracy(detector, texts(animals[8:]), texts(vehicles[8:])) >= 0.9
    assert curve[-1] < curve[0]


def test_the_seed_settles_the_detector(base):
    first, again, other = (trained(base, seed=seed)[0].score(HUMAN, ignore) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("labels", [1, 2, 5])
def test_an_earlier_head_is_replaced_by_the_seeds(base, labels):
    fresh = untrained_classifier(base, 64, "float32", seed=3)
    transformers.AutoModelForSequenceClassification.from_pretrained(
        base, num_labels=labels, problem_type="multi_label_classification"
    ).save_pretrained(base)
    replaced = untrained_classifier(base, 64, "float32", seed=3)
    torch.testing.assert_close(replaced.model.state_dict(), fresh.model.state_dict(), rtol=0, atol=0)
    assert replaced.model.config.id2label == {0: "human", 1: "machine"}
    assert replaced.model.config.problem_type == "single_label_classification"


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_texts_are_cut_where_the_positions_end(tmp_path, architecture):
    detector, _ = trained(save_tiny_encoder(tmp_path, architecture), max_length=8192)
    assert detector.provenance()["max_length"] == "512"
    shorter, longer = detector.score(["the river " * 300, "the river " * 400], ignore)
    assert shorter == pytest.approx(longer)


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        ("mpnet", {"intermediate_size": 64}),
        ("xlnet", {"d_inner": 64, "d_head": 16, "d_model": 32, "n_head": 2}),
        ("gpt2", {}),
    ],
)
def test_other_models_take_the_stock_path_with_padding_masked(tmp_path, base, model_type, settings):
    if model_type == "gpt2":  # its tokenizer has no pad token
        save_tiny_generator(base := tmp_path / "gpt2")
    else:
        replace_model(base, model_type, **settings)
    trained(base)[0].save(tmp_path / "saved")
    detector = Classifier.load(tmp_path / "saved", "float32")
    alone = [
        detector.model(**detector.tokenizer(text, return_tensors="pt")).logits.diff().item() for text in HUMAN
    ]
    assert detector.score(HUMAN, ignore) == pytest.approx(alone, abs=1e-5)


def test_a_text_without_tokens_is_refused(tmp_path):
    with pytest.raises(InputError, match="leave out empty texts"):
        train(save_tiny_generator(tmp_path), HUMAN, [""], QUICK, 0, ignore)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"num_hidden_layers": 3}, "lack weights"),
        ({"vocab_size": 9}, "lack weights"),
        ({"model_type": "new"}, "new"),
    ],
)
def test_a_model_that_does_not_load_whole_is_refused(base, change, cause):
    config = base / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InputError, match=f"cannot be a detector.*{cause}"):
        trained(base)


def test_one_class_is_refused(base):
    with pytest.raises(InputError, match="both human and machine"):
        train(base, HUMAN, [], QUICK, 0, ignore)


def test_divergence_says_to_lower_the_learning_rate(base):
    with pytest.raises(AccgapError, match="lower the learning rate"):
        trained(base, learning_rate=1e30)
