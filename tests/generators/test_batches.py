"""Every way of running a batch gives the logits of the stock model reading one unpadded text."""

import weakref

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from accgap.workers.generators import cpu_batch
from accgap.workers.generators.architectures import FORWARDS
from accgap.workers.generators.cpu_batch import BagLayer, CpuBatch
from accgap.workers.generators.gpu_batch import GpuBatch
from accgap.workers.generators.layers import tune_layers
from accgap.workers.generators.loading import load_generator
from accgap.workers.generators.stock_batch import StockBatch
from accgap.workers.replaying import REHEARSALS
from tests.support.recording import record_operators
from tests.support.tiny_models import GENERATOR_ARCHITECTURES, save_tiny_generator

LENGTHS = (19, 12, 12, 3, 1)  # on both sides of GPT-Neo's window
STEPS = 12
LEAVING = {3: [0, 4, 2, 3], 7: [3, 1]}
YARN = {"rope_type": "yarn", "rope_theta": 500.0, "factor": 4.0, "original_max_position_embeddings": 256}
VARIANTS = [
    *((architecture, {}) for architecture in GENERATOR_ARCHITECTURES),
    ("gpt2", {"scale_attn_by_inverse_layer_idx": True, "activation_function": "relu"}),
    ("gpt2", {"scale_attn_weights": False}),
    ("llama", {"num_key_value_heads": 4, "head_dim": 16, "attention_bias": True, "rope_parameters": YARN}),
]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    names = (*GENERATOR_ARCHITECTURES, "gpt-neox")
    return {name: save_tiny_generator(tmp_path_factory.mktemp(name), name) for name in names}


@pytest.fixture(params=[CpuBatch, GpuBatch])
def kind(request, monkeypatch):
    monkeypatch.setattr(cpu_batch, "PAGE", 7)  # so that prompts, steps and windows begin inside pages
    return request.param


def build(folder, dtype=torch.float32, **changes):
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder, **changes)).eval()
    for parameter in model.parameters():  # fresh biases and norms are all alike, and would hide a mix-up
        parameter.data += 0.1 * torch.randn_like(parameter)
    return model.to(dtype)


def fast(model, kind=CpuBatch):
    tune_layers(model)
    return lambda prompts: kind(model, prompts, STEPS, lambda: None)


@torch.inference_mode()
def largest_error(start, stock):
    """In log-probability, over steps in which rows leave and change places."""
    random = torch.Generator().manual_seed(0)
    texts = [torch.randint(400, (length,), generator=random).tolist() for length in LENGTHS]
    batch, errors = start(texts), []
    for step in range(STEPS):
        expected = torch.cat([stock(torch.tensor([text])).logits[:, -1] for text in texts])
        errors.append((batch.logits().float().log_softmax(1) - expected.log_softmax(1)).abs().max())
        if step in LEAVING:
            batch.keep(LEAVING[step])
            texts = [texts[row] for row in LEAVING[step]]
        tokens = torch.randint(400, (len(texts),), generator=random)
        texts = [[*text, token] for text, token in zip(texts, tokens.tolist(), strict=True)]
        batch.append(tokens)
    return torch.stack(errors).max()


def test_every_fast_path_is_tested(folders):
    assert {AutoConfig.from_pretrained(folders[name]).model_type for name, _ in VARIANTS} == set(FORWARDS)


@pytest.mark.parametrize(("architecture", "changes"), VARIANTS)
def test_fast_path(folders, kind, architecture, changes):
    model, stock = (build(folders[architecture], **changes) for _ in range(2))
    assert largest_error(fast(model, kind), stock) < 1e-4


@pytest.mark.parametrize("architecture", GENERATOR_ARCHITECTURES)
def test_fast_path_in_half_precision(folders, kind, architecture):
    assert (
        largest_error(fast(build(folders[architecture], torch.float16), kind), build(folders[architecture]))
        < 0.05
    )


@pytest.mark.parametrize("architecture", [*GENERATOR_ARCHITECTURES, "gpt-neox"])
def test_stock_path(folders, architecture):
    model = build(folders[architecture])
    assert largest_error(lambda prompts: StockBatch(model, prompts), model) < 1e-4


@pytest.mark.parametrize("architecture", GENERATOR_ARCHITECTURES)
def test_in_bfloat16_the_fast_path_rounds_about_as_much_as_the_stock_model(folders, architecture):
    exact, rounded = build(folders[architecture]), build(folders[architecture], torch.bfloat16)
    stock_error = largest_error(lambda prompts: StockBatch(rounded, prompts), exact)
    assert largest_error(fast(rounded), exact) < 1.5 * stock_error


def test_a_huge_feature_like_gpt2s_does_not_magnify_the_rounding(tmp_path):
    exact = build(save_tiny_generator(tmp_path, "gpt2"))
    exact.transformer.ln_f.bias.data[0] = 200
    exact.lm_head.weight.data[:, 0].normal_(-0.6, 0.003)
    exact.save_pretrained(tmp_path)
    rounded_first = AutoModelForCausalLM.from_pretrained(tmp_path, dtype=torch.bfloat16)
    ours, _ = load_generator(tmp_path, torch.bfloat16)
    assert largest_error(fast(ours), exact) < 0.5 * largest_error(fast(rounded_first), exact)


@pytest.mark.parametrize("architecture", GENERATOR_ARCHITECTURES)
def test_recorded_steps(folders, monkeypatch, architecture):
    recorder = record_operators(monkeypatch)
    model, stock = (build(folders[architecture]) for _ in range(2))
    assert largest_error(fast(model, GpuBatch), stock) < 1e-4
    assert (recorder.recordings, recorder.replays) == (1, STEPS - REHEARSALS)


@torch.inference_mode()
def test_a_finished_batch_frees_its_cache_at_once(folders, kind):
    batch = fast(build(folders["gpt2"]), kind)([[1, 2]])
    batch.append(torch.tensor([3]))
    reference = weakref.ref(batch)
    del batch
    assert reference() is None


def test_attention_scores_may_pass_the_range_of_float16():
    key = torch.tensor([300.0, 296.0]).view(1, 1, 2, 1).expand(1, 1, 2, 4).bfloat16()
    value, columns = torch.eye(2, 4).view_as(key).bfloat16(), slice(0, 2)
    layer = BagLayer(key, 1, 2, 2)
    layer.write(slice(1), columns, key, value)
    assert layer.attend(key[:, :, :1], columns, torch.zeros(1, 1, 1, 2)).flatten().tolist() == [1, 0, 0, 0]


def test_a_large_offset_in_the_logits_costs_no_precision(folders):
    models = [build(folders["gpt2"], tie_word_embeddings=False) for _ in range(2)]
    for model in models:
        model.transformer.ln_f.bias.data += 1
        model.lm_head.weight.data = (model.lm_head.weight.data - 8).half().float()
    rounded, exact = models[0].half(), models[1]
    assert largest_error(lambda prompts: StockBatch(rounded, prompts), exact) > 0.1
    assert largest_error(fast(rounded), exact) < 0.05
