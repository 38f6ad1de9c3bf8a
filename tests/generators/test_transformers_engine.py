import json
import math
import platform
import shutil
from dataclasses import replace

import psutil
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, GenerationConfig

from accgap.shared.errors import AccgapError, InputError
from accgap.workers.generators import batch_size, transformers_engine
from accgap.workers.generators.cpu_batch import CpuBatch
from accgap.workers.generators.engine import Completion, Request, Sampling
from accgap.workers.generators.gpu_batch import GpuBatch
from accgap.workers.generators.sampler import Sampler
from accgap.workers.generators.transformers_engine import TransformersEngine
from tests.support.nucleus import assert_drawn_from, sorted_nucleus
from tests.support.tiny_models import GENERATOR_ARCHITECTURES, WORDS, save_tiny_encoder, save_tiny_generator

NUCLEUS = Sampling(0.96, 0, 1)
GREEDY = Sampling(1, 0, 0)
SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "initializer_range": 0.2}
OTHERS = {
    "bloom": SIZES,  # takes no position ids
    "mistral": SIZES | {"intermediate_size": 64, "num_key_value_heads": 2, "sliding_window": 6},
    "mamba": {"hidden_size": 16, "num_hidden_layers": 2, "state_size": 4, "tie_word_embeddings": False},
}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    names = (*GENERATOR_ARCHITECTURES, "gpt-neox")
    folders = {name: save_tiny_generator(tmp_path_factory.mktemp(name), name) for name in names}
    for name, sizes in OTHERS.items():
        config = AutoConfig.for_model(name, vocab_size=481, eos_token_id=0, **sizes)
        folders[name] = save(tmp_path_factory.mktemp(name), folders["gpt2"], config)
    return folders


def save(folder, original, config, edit=lambda model: None):
    """Another random model, with the original's tokenizer."""
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config)
    with torch.no_grad():
        edit(model)
    model.save_pretrained(folder)
    AutoTokenizer.from_pretrained(original).save_pretrained(folder)
    return folder


def favouring(folder, folders, biases, **changes):
    """A chat model with the given output biases."""

    def edit(model):
        for token, bias in biases.items():
            model.lm_head.bias[token] = bias

    config = AutoConfig.from_pretrained(folders["gptj"], **{"vocab_size": 483, "eos_token_id": 2} | changes)
    return TransformersEngine(save(folder, folders["llama"], config, edit), "float32")


def uneven_requests(count=6):
    """Some outlast the room that their batch makes for them."""
    return [
        Request(" ".join(WORDS[n : n + 1 + 4 * (n % 3)]), n, 14, lambda text, n=n: len(text) > 12 + 12 * n)
        for n in range(count)
    ]


def complete(engine, requests, sampling=NUCLEUS):
    return engine.complete(requests, sampling, lambda share: None)


def never(text):
    return False


@pytest.mark.parametrize("architecture", [*GENERATOR_ARCHITECTURES, "gpt-neox", *OTHERS])
def test_a_seed_gives_one_text_whatever_the_batch(folders, architecture):
    engine, requests = TransformersEngine(folders[architecture], "float32"), uneven_requests()
    together = complete(engine, requests)
    assert all(
        done.finish == "enough" and r.enough(done.text) for r, done in zip(requests, together, strict=True)
    )
    assert complete(engine, requests[::-1]) == together[::-1]
    assert [complete(engine, [request])[0] for request in requests] == together
    assert complete(engine, [replace(requests[5], seed=2**63 - 1)])[0] != together[5]
    assert engine.provenance()["path"] == ("fast" if architecture in GENERATOR_ARCHITECTURES else "stock")


@pytest.mark.parametrize("architecture", [*GENERATOR_ARCHITECTURES, "gpt-neox", *OTHERS])
def test_greedy_texts_are_the_stock_models(folders, architecture):
    model = AutoModelForCausalLM.from_pretrained(folders[architecture])
    tokenizer = AutoTokenizer.from_pretrained(folders[architecture])
    requests = [replace(request, expected_tokens=5, enough=never) for request in uneven_requests(4)]
    completions = complete(TransformersEngine(folders[architecture], "float32"), requests, GREEDY)
    for request, completion in zip(requests, completions, strict=True):
        ids = tokenizer(request.prompt)["input_ids"]
        for _ in range(15):
            logits = model(torch.tensor([ids])).logits[0, -1].detach()
            logits[tokenizer.all_special_ids] = -math.inf
            ids.append(int(logits.argmax()))
        assert request.prompt + completion.text == tokenizer.decode(ids, skip_special_tokens=True)
        assert completion.finish == "budget"


def test_first_tokens_follow_the_nucleus_and_not_the_models_own_defaults(tmp_path, folders):
    config = AutoConfig.from_pretrained(folders["gpt2"], n_positions=2)
    folder = save(tmp_path, folders["gpt2"], config)
    defaults = {"top_k": 3, "top_p": 0.5, "temperature": 0.3, "repetition_penalty": 2.0}
    GenerationConfig(do_sample=True, suppress_tokens=list(range(100)), **defaults).save_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    logits = AutoModelForCausalLM.from_pretrained(folder)(**tokenizer(" the", return_tensors="pt")).logits[
        0, -1
    ]
    completions = complete(
        TransformersEngine(folder, "float32"), [Request(" the", n, 1, never) for n in range(4000)]
    )
    ids = {tokenizer.decode([token]): token for token in range(len(tokenizer))}
    expected = sorted_nucleus(logits, NUCLEUS, [tokenizer.eos_token_id])
    assert_drawn_from([ids[completion.text] for completion in completions], expected)


def test_raw_text_holds_back_special_and_spare_tokens(tmp_path, folders):
    engine = favouring(tmp_path, folders, {0: 50, 1: 50, 2: 50, 490: 50}, vocab_size=500)
    assert {completion.finish for completion in complete(engine, uneven_requests())} == {"enough"}


@pytest.mark.parametrize(("end", "changes"), [(2, {}), (75, {"eos_token_id": 75})])
def test_only_a_chat_answer_ends_at_end_of_turn(tmp_path, folders, end, changes):
    engine, raw = favouring(tmp_path, folders, {end: 50}, **changes), uneven_requests()[1]
    answer, text = complete(engine, [replace(raw, chat=True), raw])
    assert answer == Completion("", "stop")
    assert text.finish == "enough"


@pytest.mark.parametrize("architecture", ["gpt2", "gpt-neo", "gpt-neox"])
def test_a_text_stops_when_its_own_context_is_full(tmp_path, folders, architecture):
    config = AutoConfig.from_pretrained(folders[architecture])
    config.max_position_embeddings = 12
    engine = TransformersEngine(save(tmp_path, folders[architecture], config), "float32")
    requests = [Request(" the" * words, 0, 20, never) for words in (2, 11, 12, 30)]
    completions = complete(engine, requests)
    assert [completion.finish for completion in completions] == ["stop"] * 4
    assert [bool(completion.text) for completion in completions] == [True, True, False, False]
    assert completions[0] == complete(engine, requests[:1])[0]


def test_a_model_stuck_in_blanks_stops_early(tmp_path, folders):
    space = AutoTokenizer.from_pretrained(folders["llama"]).convert_tokens_to_ids("▁")
    stuck = complete(favouring(tmp_path, folders, {space: 50}), [Request("the", 0, 60, never)])
    assert stuck == [Completion(" " * 33, "stop")]


def test_a_chat_request_past_the_context_is_refused(folders):
    with pytest.raises(InputError, match="shorten `instruction`"):
        complete(
            TransformersEngine(folders["llama"], "float32"), [Request("the " * 2000, 0, 5, never, chat=True)]
        )


def test_running_out_of_memory_halves_the_batch_and_changes_no_text(folders, monkeypatch):
    engine, requests = TransformersEngine(folders["gpt2"], "float32"), uneven_requests()
    expected, most = complete(engine, requests), 2

    class SmallDevice(CpuBatch):
        def append(self, tokens):
            if len(tokens) > most:
                raise torch.OutOfMemoryError
            super().append(tokens)

    monkeypatch.setattr(transformers_engine, "CpuBatch", SmallDevice)
    assert complete(engine, requests) == expected
    most = 0
    with pytest.raises(AccgapError, match="use a smaller model"):
        complete(engine, requests)


@pytest.mark.parametrize("architecture", GENERATOR_ARCHITECTURES)
@pytest.mark.parametrize("redraws", ["ample", "none"])
def test_running_a_step_ahead_changes_no_text(tmp_path, folders, monkeypatch, architecture, redraws):
    config = AutoConfig.from_pretrained(folders[architecture])
    config.max_position_embeddings = 32
    engine = TransformersEngine(save(tmp_path, folders[architecture], config), "float32")
    requests, sampling = [*uneven_requests(), Request(" the" * 20, 0, 20, never)], Sampling(0.7, 0, 1)
    expected = complete(engine, requests, sampling)
    assert {completion.finish for completion in expected} >= {"enough", "stop"}
    monkeypatch.setattr(transformers_engine, "CpuBatch", GpuBatch)
    if redraws == "none":
        monkeypatch.setattr(Sampler, "_rooms", lambda _self, _rows: iter([]))
    assert complete(engine, requests, sampling) == expected


def test_logits_that_overflow_in_a_later_step_raise_when_running_ahead(tmp_path, folders, monkeypatch):
    config = AutoConfig.from_pretrained(folders["gpt2"])
    folder = save(
        tmp_path, folders["gpt2"], config, lambda model: model.transformer.wpe.weight[6].fill_(math.nan)
    )
    monkeypatch.setattr(transformers_engine, "CpuBatch", GpuBatch)
    with pytest.raises(InputError, match="not finite"):
        complete(TransformersEngine(folder, "float32"), [Request(" the", 0, 20, never)])


def test_batches_fit_the_memory_allowed(folders, monkeypatch):
    engine, sizes = TransformersEngine(folders["gpt2"], "float32"), []

    def recording(model, prompts, steps, tick):
        sizes.append(2 * 2 * 32 * 4 * len(prompts) * (max(map(len, prompts)) + steps))
        return CpuBatch(model, prompts, steps, tick)

    monkeypatch.setattr(transformers_engine, "CpuBatch", recording)
    monkeypatch.setattr(batch_size, "HOST_BYTES", 500_000)
    complete(engine, [Request("the old", n, 100, bool) for n in range(30)])
    assert 250_000 < max(sizes) <= 500_000


def test_progress_rises_to_one_and_texts_are_seldom_decoded(folders, monkeypatch):
    monkeypatch.setattr(transformers_engine, "REPORT_SECONDS", 0)
    engine, shares, checks = TransformersEngine(folders["gpt2"], "float32"), [], []
    engine.complete(
        [Request("the", 0, 60, lambda text: checks.append(text) or len(text) > 150)], NUCLEUS, shares.append
    )
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    assert len(checks) < len(shares) / 4
    assert complete(engine, []) == []


def test_each_call_gives_the_gaps_in_the_heap_back(folders):
    engine = TransformersEngine(folders["gpt2"], "float32")
    blocks = [b"." * 2**16 for _ in range(4096)]  # 256 MB, in pieces too small to be mapped apart
    blocks, before = blocks[::64], psutil.Process().memory_info().rss
    complete(engine, [])
    is_glibc = platform.libc_ver()[0] == "glibc"
    assert before - psutil.Process().memory_info().rss > 200e6 or not is_glibc


def test_broken_weights_raise(tmp_path, folders):
    with pytest.raises(InputError, match="not finite"):
        complete(favouring(tmp_path, folders, {9: math.nan}), uneven_requests())


def test_an_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match="bert is an encoder"):
        TransformersEngine(save_tiny_encoder(tmp_path), "float32")


@pytest.mark.parametrize("lost", ["model.safetensors", "config.json", "tokenizer*"])
def test_an_incomplete_folder_is_refused(tmp_path, folders, lost):
    folder = shutil.copytree(folders["gpt2"], tmp_path / "model", ignore=shutil.ignore_patterns(lost))
    with pytest.raises(InputError, match="cannot be a generator"):
        TransformersEngine(folder, "float32")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"n_layer": 3}, "no weights for"),
        (
            {"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModelForCausalLM": "own.B"}},
            "custom code",
        ),
    ],
)
def test_missing_weights_and_a_models_own_code_are_refused(tmp_path, folders, changes, cause):
    folder = shutil.copytree(folders["gpt2"], tmp_path / "model")
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))
    (folder / "own.py").write_text("raise SystemExit('this code must not run')")
    with pytest.raises(InputError, match=cause):
        TransformersEngine(folder, "float32")
