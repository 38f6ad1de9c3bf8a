"""Random weights in the shapes of real models, so that a benchmark downloads nothing."""

import zlib
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoModelForSequenceClassification

from benchmarks.texts import WORDS
from benchmarks.trial import Trial

SPECIAL = {"pad_token": "<pad>", "unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
SPECIAL_IDS = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}


def _shape(model_type: str, layers: int, width: int, heads: int, **rest: object) -> dict[str, object]:
    sizes = {"num_hidden_layers": layers, "hidden_size": width, "num_attention_heads": heads}
    return {"model_type": model_type, **sizes, **SPECIAL_IDS, **rest}


GENERATORS = {
    "distilgpt2": _shape("gpt2", 6, 768, 12),
    "gpt2": _shape("gpt2", 12, 768, 12),
    "gpt2-medium": _shape("gpt2", 24, 1024, 16),
    "gpt1": _shape("openai-gpt", 12, 768, 12),
    "gpt-neo-125m": _shape("gpt_neo", 12, 768, 12, num_layers=12, attention_types=[[["global", "local"], 6]]),
    "smollm2-135m": _shape(
        "llama",
        30,
        576,
        9,
        num_key_value_heads=3,
        intermediate_size=1536,
        vocab_size=49152,
        tie_word_embeddings=True,
    ),
}
ENCODERS = {
    "minilm": _shape("bert", 6, 384, 12, intermediate_size=1536),
    "distilbert": _shape("distilbert", 6, 768, 12),
    "electra-large": _shape("electra", 24, 1024, 16, intermediate_size=4096, embedding_size=1024),
}


def build(trial: Trial) -> None:
    """`NAME-other` has the shape of `NAME`, and other weights."""
    for name in trial.models:
        if not (folder := Path(trial.root, name)).exists():
            config = AutoConfig.for_model(**(GENERATORS | ENCODERS)[name.removesuffix("-other")])
            torch.manual_seed(zlib.crc32(name.encode()))
            draft = folder.with_suffix(".draft")
            auto = AutoModelForSequenceClassification if name in ENCODERS else AutoModelForCausalLM
            auto.from_config(config).save_pretrained(draft)
            _tokenizer(config.vocab_size, for_encoder=name in ENCODERS).save_pretrained(draft)
            draft.rename(folder)


def _tokenizer(size: int, *, for_encoder: bool) -> transformers.PreTrainedTokenizerFast:
    pieces = [*SPECIAL.values(), *WORDS][:size]
    tokenizer = Tokenizer(models.WordLevel({piece: i for i, piece in enumerate(pieces)}, SPECIAL["unk_token"]))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    if for_encoder:
        tokenizer.post_processor = processors.BertProcessing(("</s>", 3), ("<s>", 2))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        **SPECIAL,
        model_max_length=512,
        model_input_names=["input_ids", "attention_mask"],
    )


def flops_per_token(folder: Path) -> tuple[int, int]:
    """In the blocks' linear layers, and in a generator's output layer."""
    config = AutoConfig.from_pretrained(folder)
    with torch.device("meta"):
        body = AutoModel.from_config(config)
    [blocks] = [module for module in body.modules() if isinstance(module, torch.nn.ModuleList)]
    weights = sum(weight.numel() for weight in blocks.parameters() if weight.dim() == 2)
    return 2 * weights, 2 * config.vocab_size * config.hidden_size


def encoder_flops(folder: Path, tokens: int) -> float:
    """Of the last block, a classifier needs only the keys and values at every position."""
    config = AutoConfig.from_pretrained(folder)
    blocks, _ = flops_per_token(folder)
    return tokens * (blocks * (1 - 1 / config.num_hidden_layers) + 4 * config.hidden_size**2)
