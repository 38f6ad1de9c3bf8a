import math
import os
from dataclasses import replace

import pytest
from transformers import AutoTokenizer

from accgap.shared.errors import AccgapError, InputError
from accgap.workers.generators import vllm_engine
from accgap.workers.generators.engine import Completion, Request, Sampling
from accgap.workers.generators.prompts import encode, held_back_ids
from accgap.workers.generators.rows import LONGEST_OVERRUN
from accgap.workers.generators.vllm_engine import VllmEngine
from tests.support.tiny_models import WORDS, save_tiny_generator
from tests.support.vllm_stand_in import install_stand_in

SAMPLING = Sampling(top_p=0.96, top_k=0, temperature=0.7)
REQUEST = Request("the river", seed=2**63 - 1, expected_tokens=2, enough=lambda _: False)
BUDGET = 2 * LONGEST_OVERRUN


def words(count):
    return "".join(f" {word}" for word in WORDS[:count])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_tiny_generator(tmp_path_factory.mktemp("llama"), "llama")


@pytest.fixture(scope="module")
def tokenizer(folder):
    return AutoTokenizer.from_pretrained(folder)


@pytest.fixture
def vllm(monkeypatch, tokenizer):
    engine = install_stand_in(monkeypatch)
    engine.script = tokenizer.convert_tokens_to_ids([f"▁{word}" for word in WORDS[:64]])
    return engine


@pytest.fixture
def complete(vllm, folder):
    engine = VllmEngine(folder, "float32")
    return lambda *requests, progress=bool: engine.complete(requests, SAMPLING, progress)


def test_nothing_is_left_to_vllms_or_the_models_defaults(vllm, folder):
    provenance = VllmEngine(folder, "auto").provenance()
    assert vllm.options["dtype"] == provenance["dtype"] != "auto"
    assert (vllm.options["generation_config"], vllm.options["trust_remote_code"]) == ("vllm", False)
    assert (provenance["engine"], provenance["vllm"]) == ("vllm", "0.stand-in")
    assert os.environ["VLLM_NO_USAGE_STATS"] == "1"


@pytest.mark.parametrize(
    ("architecture", "asked", "used"),
    [("gpt2", "auto", "float16"), ("gpt2", "bfloat16", "bfloat16"), ("llama", "auto", "bfloat16")],
)
def test_gpt2_is_not_rounded_to_bfloat16_unasked(vllm, tmp_path, monkeypatch, architecture, asked, used):
    monkeypatch.setattr("accgap.workers.hardware.has_fast_bf16", lambda _device: True)
    provenance = VllmEngine(save_tiny_generator(tmp_path, architecture), asked).provenance()
    assert vllm.options["dtype"] == provenance["dtype"] == used


def test_raw_text_holds_back_its_end_and_chat_does_not(vllm, complete, tokenizer):
    requests = [REQUEST, replace(REQUEST, chat=True, seed=7)]
    complete(*requests)
    prompts, (raw, chat) = zip(*vllm.received, strict=True)
    assert list(prompts) == [encode(tokenizer, request) for request in requests]
    assert (raw.top_p, raw.top_k, raw.temperature, raw.repetition_penalty) == (0.96, 0, 0.7, 1)
    assert (raw.seed, raw.min_tokens, raw.max_tokens) == (2**63 - 1, BUDGET, BUDGET)
    assert set(raw.stop_token_ids) == set(held_back_ids(tokenizer)) >= {tokenizer.eos_token_id}
    assert (chat.seed, chat.min_tokens, chat.stop_token_ids) == (7, 0, [])


def test_more_ids_than_vllm_can_stop_on_are_still_held_back(vllm, folder, monkeypatch):
    monkeypatch.setattr(vllm_engine, "held_back_ids", lambda _: [*range(200), 400])
    VllmEngine(folder, "float32").complete([REQUEST], SAMPLING, bool)
    [(_, settings)] = vllm.received
    assert [*settings.stop_token_ids, *settings.logit_bias] == list(range(200))
    assert set(settings.logit_bias.values()) == {-math.inf}


def test_each_text_ends_for_its_own_reason_and_in_order(vllm, complete, tokenizer):
    room, heard = 64 - len(encode(tokenizer, REQUEST)), []
    completions = complete(
        replace(REQUEST, expected_tokens=30, enough=lambda text: len(text.split()) > 23),
        REQUEST,
        replace(REQUEST, enough=lambda text: len(text.split()) == BUDGET),
        replace(REQUEST, expected_tokens=500),
        replace(REQUEST, prompt=words(70)),
        progress=heard.append,
    )
    assert completions == [
        Completion(words(24), "enough"),
        Completion(words(BUDGET), "budget"),
        Completion(words(BUDGET), "enough"),
        Completion(words(room), "stop"),
        Completion("", "stop"),
    ]
    assert (len(heard), heard[-1], heard) == (room, 1, sorted(heard))
    assert not vllm.running


def test_a_chat_answer_ends_without_its_end_token(vllm, complete):
    vllm.script, vllm.last_reason = vllm.script[:4], "stop"
    [completion] = complete(replace(REQUEST, chat=True))
    assert (completion.text.split(), completion.finish) == (WORDS[:3], "stop")


def test_any_special_token_ends_a_chat_answer(vllm, complete, tokenizer):
    vllm.script[3] = tokenizer.bos_token_id
    [completion] = complete(replace(REQUEST, chat=True))
    assert (completion.text.split(), completion.finish) == (WORDS[:3], "stop")
    assert not vllm.running


def test_a_chat_request_that_fills_the_context_is_refused(complete):
    with pytest.raises(InputError, match="context holds 64"):
        complete(replace(REQUEST, prompt=words(70), chat=True))


@pytest.mark.parametrize("reason", ["abort", "error", "repetition", "length"])
def test_a_failed_text_is_never_returned(vllm, complete, reason):
    vllm.script, vllm.last_reason = vllm.script[:2], reason
    with pytest.raises(AccgapError, match=reason):
        complete(replace(REQUEST, enough=lambda _: True))


def test_an_interrupted_call_leaves_nothing_running(vllm, complete):
    with pytest.raises(ZeroDivisionError):
        complete(REQUEST, REQUEST, progress=lambda share: share / 0)
    assert not vllm.running
    assert complete(REQUEST) == [Completion(words(BUDGET), "budget")]


def test_no_requests(complete):
    assert complete() == []
