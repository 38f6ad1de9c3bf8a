import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from accgap.shared.errors import InputError
from accgap.workers.baselines import language_model, zero_shot
from accgap.workers.baselines.methods import HIGHEST_LRR, METHODS, text_scores
from accgap.workers.baselines.zero_shot import ZeroShotScorer
from tests.support.detectors import ignore
from tests.support.tiny_models import GENERATOR_ARCHITECTURES, WORDS, save_tiny_encoder, save_tiny_generator
from tests.support.zero_shot import direct_scores, stock_model

TEXTS = [" ".join(WORDS[3 * length : 4 * length]) for length in (5, 40, 2, 17, 60, 9, 40)]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    """So that chunks begin and end inside texts."""
    monkeypatch.setattr(zero_shot, "POSITIONS_AT_ONCE", 23)
    monkeypatch.setattr(zero_shot, "CPU_CACHE_LOGITS", 5000)
    monkeypatch.setattr(zero_shot, "TEXTS_AT_ONCE", 5)


@pytest.fixture(scope="module")
def scorer(model_root):
    return lambda second=None: ZeroShotScorer(model_root / "a", second and model_root / second, "float32")


def assert_direct(folder, second=None, window=None):
    scored = ZeroShotScorer(folder, second, "float32").score(TEXTS, ignore)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    models = [stock_model(path) for path in (folder, second) if path]
    for number, text in enumerate(TEXTS):
        ours = {method: column[number] for method, column in scored.columns.items()}
        assert ours == pytest.approx(direct_scores(tokenizer.encode(text)[:window], *models), abs=1e-3)
    return scored


def replace_model(folder, model_type, **settings):
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.3}
    ids = {"vocab_size": transformers.AutoConfig.from_pretrained(folder).vocab_size}
    ids |= {"bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(model_type, **sizes | ids | settings)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("architecture", [*GENERATOR_ARCHITECTURES, "gpt-neox"])
def test_padded_batches_give_the_direct_scores(tmp_path, architecture):
    scored = assert_direct(save_tiny_generator(tmp_path, architecture))
    assert (scored.truncated, scored.unscored) == (0, 0)


def test_two_models_give_the_direct_scores(model_root):
    assert tuple(assert_direct(model_root / "a", model_root / "b").columns) == METHODS


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        ("gemma2", {"final_logit_softcapping": 3.0, "head_dim": 16}),
        ("cohere", {"logit_scale": 0.25}),
        ("granite", {"logits_scaling": 4.0}),
    ],
)
def test_a_head_that_scales_or_caps_its_logits_stays_right(tmp_path, model_type, settings):
    folder = save_tiny_generator(tmp_path)
    assert_direct(replace_model(folder, model_type, intermediate_size=32, num_key_value_heads=2, **settings))


def test_long_texts_are_cut_to_the_smaller_window_and_counted(tmp_path, model_root):
    second = replace_model(save_tiny_generator(tmp_path), "gpt2", n_positions=40)
    lengths = map(len, transformers.AutoTokenizer.from_pretrained(second)(TEXTS)["input_ids"])
    longer = sum(length > 40 for length in lengths)
    assert assert_direct(model_root / "a", second, window=40).truncated == longer > 0


def test_output_layers_may_differ_in_their_spare_rows(tmp_path, model_root, scorer):
    wide = replace_model(save_tiny_generator(tmp_path), "gpt2", vocab_size=2048)
    alone = scorer().score(TEXTS, ignore).columns
    beside = ZeroShotScorer(model_root / "a", wide, "float32").score(TEXTS, ignore)
    assert beside.columns["entropy"] == pytest.approx(alone["entropy"])
    assert (
        beside.unscored == ZeroShotScorer(wide, model_root / "a", "float32").score(TEXTS, ignore).unscored == 0
    )


def test_each_model_reads_each_text_once_and_logits_come_in_chunks(scorer, monkeypatch):
    both, read, rows = scorer("b"), [], []
    states, terms = language_model.LanguageModel.states, language_model.LanguageModel.logits
    monkeypatch.setattr(language_model.LanguageModel, "states", lambda *a: read.append(len(a[1])) or states(*a))
    monkeypatch.setattr(language_model.LanguageModel, "logits", lambda *a: rows.append(len(a[1])) or terms(*a))
    both.score(TEXTS, ignore)
    assert (sum(read), max(read), max(rows)) == (2 * len(TEXTS), 5, 23)


@pytest.mark.parametrize("name", ["a", "c"], ids=["no start token", "a start token"])
def test_empty_and_one_token_texts_get_no_score(model_root, name):
    scorer = ZeroShotScorer(model_root / name, None, "float32")
    scored = scorer.score(["", "a", TEXTS[0], " \n \n"], ignore)
    assert scored.unscored == 3
    assert all(np.isnan(column).tolist() == [True, True, False, True] for column in scored.columns.values())
    assert scorer.score([], ignore).unscored == 0


def test_bfloat16_keeps_the_differences_between_large_logits(tmp_path):
    model = transformers.AutoModelForCausalLM.from_pretrained(save_tiny_generator(tmp_path, "gptj"))
    with torch.no_grad():  # as in GPT-2, whose logits all lie near -100
        model.transformer.ln_f.weight[0], model.transformer.ln_f.bias[0] = 0, 100
        model.lm_head.weight[:, 0] = -1
    model.save_pretrained(tmp_path)
    exact, rounded = (
        ZeroShotScorer(tmp_path, None, dtype).score(TEXTS, ignore) for dtype in ("float32", "bfloat16")
    )
    assert rounded.columns["rank"] == pytest.approx(exact.columns["rank"], rel=0.03)


@given(st.lists(st.tuples(st.floats(-30, 0), st.integers(1, 3)), min_size=2, max_size=20))
def test_a_text_of_first_choices_has_the_highest_lrr(tokens):
    terms = np.array([[log_p, rank, 1, -1, 1] for log_p, rank in tokens])
    lrr = text_scores(terms)["lrr"]
    assert lrr == HIGHEST_LRR if (terms[:-1, 1] == 1).all() else 0 <= lrr < HIGHEST_LRR


def test_a_model_that_is_certain_everywhere_gives_no_ratio():
    scores = text_scores(np.array([[0.0, 1, 0, 0, 0]] * 3))
    assert [method for method, score in scores.items() if np.isnan(score)] == ["fast-detectgpt", "binoculars"]


def test_different_vocabularies_are_refused(scorer):
    with pytest.raises(InputError, match="different vocabularies"):
        scorer("c")


def test_an_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be a zero-shot scorer"):
        ZeroShotScorer(save_tiny_encoder(tmp_path), None, "float32")


def test_broken_weights_fail_the_job_and_make_no_scores(tmp_path):
    model = transformers.AutoModelForCausalLM.from_pretrained(save_tiny_generator(tmp_path))
    model.transformer.ln_f.bias.data[0] = torch.nan
    model.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="not finite"):
        ZeroShotScorer(tmp_path, None, "float32").score(TEXTS, ignore)
