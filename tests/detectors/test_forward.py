"""The lean forward pass against the stock model's."""

from functools import partial

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from accgap.workers.detectors import forward, layouts
from accgap.workers.detectors.architectures import ARCHITECTURES
from accgap.workers.detectors.base import untrained_classifier
from accgap.workers.detectors.layouts import Packed, Padded
from tests.support.tiny_models import save_tiny_encoder

TEXTS = ["the river", "a long night in the garden, with music and a friend", "", "one more story of winter"]
LAYOUTS = {"packed": Packed, "padded": Padded}
DROPOUTS = ("hidden_dropout_prob", "attention_probs_dropout_prob", "dropout", "attention_dropout")


def lively_classifier(folder, architecture, **changes):
    """Every weight is wide, since at the usual 0.02 attention is almost uniform and hides mistakes."""
    save_tiny_encoder(folder, architecture)
    config = transformers.AutoConfig.from_pretrained(folder)
    config.update({"num_hidden_layers": 4} | {k: v for k, v in changes.items() if hasattr(config, k)})
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    classifier = untrained_classifier(folder, 64, "float32", seed=0)
    for name, weights in classifier.model.named_parameters():
        torch.nn.init.normal_(weights, mean=float("norm.weight" in name.lower()), std=0.2)
    return classifier


def lean(classifier, texts):
    return classifier.logits(classifier.encode(texts))


def stock(classifier, texts):
    return classifier.model(**classifier.tokenizer(texts, padding=True, return_tensors="pt")).logits


def with_gradients(classifier, logits):
    loss = torch.nn.functional.cross_entropy(logits, torch.tensor([0, 1, 1, 0]))
    return logits, torch.autograd.grad(loss, list(classifier.model.parameters()))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_logits_and_gradients_are_the_stock_models(tmp_path, monkeypatch, architecture, layout):
    monkeypatch.setattr(forward, "choose_layout", lambda _device: LAYOUTS[layout])
    classifier = lively_classifier(tmp_path, architecture, num_hidden_groups=2, inner_group_num=2)
    expected = with_gradients(classifier, stock(classifier, TEXTS))
    torch.testing.assert_close(
        with_gradients(classifier, lean(classifier, TEXTS)), expected, rtol=1e-3, atol=1e-5
    )


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_packed_weights_give_the_stock_logits_and_follow_a_training_step(tmp_path, architecture):
    classifier = lively_classifier(tmp_path, architecture, num_hidden_groups=2, inner_group_num=2)
    optimizer = torch.optim.SGD(classifier.model.parameters(), lr=0.1)
    for _ in range(2):
        with torch.no_grad():
            torch.testing.assert_close(lean(classifier, TEXTS), stock(classifier, TEXTS), rtol=1e-3, atol=1e-5)
        lean(classifier, TEXTS)[:, 0].sum().backward()
        optimizer.step()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 50) | st.sampled_from([16, 32]), min_size=1, max_size=6), st.booleans())
def test_attention_in_length_groups_is_attention_text_by_text(lengths, first_only):
    torch.manual_seed(0)
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    states = torch.randn(3, *mask.shape, 12, requires_grad=True)

    def attend(layout):
        query, key, value = map(layout.arrange, states)
        return layout.attend(layout.first_positions(query) if first_only else query, key, value, rate=0)

    padded = attend(Padded(mask, heads=3))
    expected = padded[:, 0] if first_only else padded[mask]
    found, weights = attend(Packed(mask, heads=3))[: len(expected)], torch.randn_like(expected)
    torch.testing.assert_close(
        *((each, torch.autograd.grad(each, states, weights)) for each in (found, expected))
    )


def test_dropping_attention_weights_keeps_their_mean():
    torch.manual_seed(0)
    states, layout = torch.ones(400, 8), Packed(torch.ones(1, 400, dtype=torch.long), heads=2)
    attended = layout.attend(*[layout.arrange(states[None])] * 3, rate=0.25)[:400]
    assert attended.mean().item() == pytest.approx(1, abs=0.005)
    assert attended.std() > 0.01


def test_attention_with_dropout_agrees_with_attention_without(tmp_path):
    never_drops = dict.fromkeys(DROPOUTS, 0.0) | {"attention_probs_dropout_prob": 1e-9}
    classifier = lively_classifier(tmp_path, "bert", **never_drops)
    expected = with_gradients(classifier, stock(classifier, TEXTS))
    classifier.model.train()
    torch.testing.assert_close(
        with_gradients(classifier, lean(classifier, TEXTS)), expected, rtol=1e-3, atol=1e-5
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_dropout_has_the_stock_models_places_and_rates(tmp_path, monkeypatch, architecture, layout):
    classifier = lively_classifier(tmp_path, architecture, **dict(zip(DROPOUTS, [0.11, 0.12] * 2, strict=True)))
    classifier.model.train().set_attn_implementation("eager")
    rates = []

    def record(states, p, *_, **__):
        rates.extend([p] if p else [])
        return states

    monkeypatch.setattr(torch.nn.functional, "dropout", record)
    stock(classifier, TEXTS[:1])
    expected = rates.copy()
    rates.clear()
    monkeypatch.setattr(forward, "choose_layout", lambda _device: LAYOUTS[layout])
    monkeypatch.setattr(layouts, "drop", record)
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", lambda *a: record(a[0], a[4]))
    lean(classifier, TEXTS[:1])
    assert rates == expected
    assert rates.count(0.12) == 4


@pytest.mark.parametrize("rate", [0.001, 0.1, 0.25, 0.9])
def test_cheap_dropout_has_the_exact_rate(rate):
    torch.manual_seed(0)
    count = 4_000_000
    dropped = count - int(layouts.drop(torch.ones(count), rate).count_nonzero())
    assert binomtest(dropped, count, rate).pvalue > 0.001


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_embeddings_keep_their_dropout_in_training_alone(tmp_path, architecture):
    model = lively_classifier(tmp_path, architecture, **dict.fromkeys(DROPOUTS, 0.25)).model
    ids = torch.randint(5, 50, (200, 10), generator=torch.Generator().manual_seed(0))
    whole = model.base_model.embeddings(ids)
    forward.prepare_for_training(model)
    assert torch.equal(model.base_model.embeddings(ids), whole)
    dropped = model.train().base_model.embeddings(ids)
    assert (dropped == 0).float().mean().item() == pytest.approx(0.25, abs=0.02)
    torch.testing.assert_close(dropped, whole * (dropped != 0) / 0.75)


def test_cheap_dropout_is_unbiased_independent_and_seeded():
    dropout = partial(Packed(torch.ones(1, 1, dtype=torch.long), heads=1).add_dropped, torch.zeros(()))
    torch.manual_seed(0)
    first, second = dropout(torch.ones(999, 1001), 0.1), dropout(torch.ones(999, 1001), 0.1)
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert first.mean().item() == pytest.approx(1, abs=0.002)
    for one, other in [(first, second), (first[:, 1:], first[:, :-1])]:
        assert ((one == 0) & (other == 0)).float().mean().item() == pytest.approx(0.01, abs=0.0005)
    torch.manual_seed(0)
    assert torch.equal(dropout(torch.ones(999, 1001), 0.1), first)
