import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from accgap.shared.errors import InputError
from accgap.workers.generators.engine import Sampling
from accgap.workers.generators.sampler import UNSETTLED, Sampler
from accgap.workers.generators.streams import branch
from tests.support.nucleus import assert_drawn_from, sorted_nucleus

VOCABULARY = 700  # three blocks, the last one partial
LOGITS = torch.randn(VOCABULARY, generator=torch.Generator().manual_seed(0)) * 1.5 - 100


def draw(logits, sampling, keys, held_back=()):
    sampler = Sampler(sampling, logits.shape[-1], held_back, len(keys), torch.device("cpu"))
    return sampler.sample(logits.expand(len(keys), -1), keys)


def keys_for(count):
    return branch(torch.arange(count), 0)


@pytest.mark.parametrize(
    "sampling",
    [
        Sampling(0.96, 0, 1),
        Sampling(1, 0, 1),
        Sampling(0.3, 0, 1),
        Sampling(0.96, 50, 2),
        Sampling(0.8, 0, 0.7),
    ],
    ids=str,
)
def test_draws_fit_sorted_nucleus_sampling(sampling):
    held_back = [int(LOGITS.argmax()), 3]
    tokens = draw(LOGITS, sampling, keys_for(20_000), held_back)
    assert_drawn_from(tokens, sorted_nucleus(LOGITS, sampling, held_back))


def test_the_fit_notices_a_wrong_temperature():
    tokens = draw(LOGITS, Sampling(1, 0, 1.1), keys_for(20_000))
    with pytest.raises(AssertionError):
        assert_drawn_from(tokens, sorted_nucleus(LOGITS, Sampling(1, 0, 1)))


def test_there_is_no_hidden_top_k():
    logits = torch.linspace(0, 0.01, 3000)
    tokens = draw(logits, Sampling(0.96, 0, 1), keys_for(3000))
    assert len(tokens.unique()) > 1500
    assert_drawn_from(tokens, sorted_nucleus(logits, Sampling(0.96, 0, 1)))


def test_neighbouring_positions_and_seeds_draw_independently():
    grid = branch(torch.arange(100)[:, None], torch.arange(100)).flatten()
    tokens = draw(torch.zeros(4), Sampling(1, 0, 1), grid).view(100, 100)
    for pairs in (4 * tokens[::2] + tokens[1::2], 4 * tokens[:, ::2] + tokens[:, 1::2]):
        assert_drawn_from(pairs.flatten(), np.full(16, 1 / 16))


@pytest.mark.parametrize(
    "sampling",
    [Sampling(0.96, 0, 0), Sampling(1e-300, 0, 1), Sampling(1, 1, 2), Sampling(1, 0, 1e-300)],
    ids=str,
)
def test_the_limits_are_greedy(sampling):
    best, second = LOGITS.topk(2).indices.tolist()
    assert draw(LOGITS, sampling, keys_for(50), [best]).tolist() == [second] * 50


@given(
    seed=st.integers(0, 2**63 - 1),
    size=st.integers(2, 600),
    sampling=st.builds(Sampling, st.floats(0.01, 1), st.integers(0, 800), st.floats(0.2, 2)),
)
def test_a_row_draws_inside_its_nucleus_whatever_its_batch(seed, size, sampling):
    logits = 3 * torch.randn(6, size, generator=torch.Generator().manual_seed(seed))
    keys = branch(torch.tensor([seed]), torch.arange(6))
    tokens = draw(logits, sampling, keys, [0])
    assert all(sorted_nucleus(row, sampling, [0])[token] > 0 for row, token in zip(logits, tokens, strict=True))
    assert draw(logits[4], sampling, keys[4:5], [0]) == tokens[4]


def test_rounding_in_the_logits_rarely_changes_a_draw():
    noise = 1e-4 * torch.randn(VOCABULARY, generator=torch.Generator().manual_seed(1))
    exact, rounded = (draw(logits, Sampling(0.96, 0, 1), keys_for(5000)) for logits in (LOGITS, LOGITS + noise))
    assert (exact != rounded).sum() <= 3


@pytest.mark.parametrize("temperature", [0, 1])
@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_non_finite_logits_raise(value, temperature):
    logits = torch.zeros(3, 10)
    logits[1, 4] = value
    with pytest.raises(InputError, match="dtype: float32"):
        draw(logits, Sampling(0.96, 0, temperature), keys_for(3))


@given(
    seed=st.integers(0, 2**63 - 1),
    sampling=st.builds(Sampling, st.floats(1e-6, 1), st.integers(0, 800), st.sampled_from([0, 0.5, 1, 2])),
)
def test_not_waiting_for_the_device_changes_no_draw(seed, sampling):
    logits = 3 * torch.randn(64, 300, generator=torch.Generator().manual_seed(seed))
    keys = branch(torch.tensor([seed]), torch.arange(64))
    sampler = Sampler(sampling, 300, [0], 64, torch.device("cpu"))
    assert sampler.sample_without_waiting(logits, keys).tolist() == sampler.sample(logits, keys).tolist()


def test_a_draw_with_no_room_or_no_finite_logits_is_unsettled_and_never_wrong(monkeypatch):
    logits, keys = LOGITS.repeat(200, 1), keys_for(200)
    sampler = Sampler(Sampling(0.5, 0, 1), VOCABULARY, [], 200, torch.device("cpu"))
    exact = sampler.sample(logits, keys)
    logits[7, 0] = math.nan
    monkeypatch.setattr(sampler, "_rooms", lambda _rows: iter([60]))
    tokens = sampler.sample_without_waiting(logits, keys)
    is_settled = tokens != UNSETTLED
    assert 100 < is_settled.sum() < 170
    assert not is_settled[7]
    assert torch.equal(tokens[is_settled], exact[is_settled])


def test_sampling_without_waiting_reads_no_value():
    meta = torch.device("meta")  # whose tensors have none
    sampler = Sampler(Sampling(0.9, 50, 0.7), VOCABULARY, [3], 40, meta)
    inputs = LOGITS.repeat(40, 1).to(meta), keys_for(40).to(meta)
    assert sampler.sample_without_waiting(*inputs).shape == (40,)
    with pytest.raises(RuntimeError):
        sampler.sample(*inputs)


def test_streams_are_splitmix64():
    def reference(state):
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        return state ^ state >> 31

    seed = 2**63 - 1
    numbers = branch(torch.tensor([seed]), torch.arange(40)).tolist()
    expected = [reference((seed + step * 0x9E3779B97F4A7C15) % 2**64) for step in range(1, 41)]
    assert [number % 2**64 for number in numbers] == expected
