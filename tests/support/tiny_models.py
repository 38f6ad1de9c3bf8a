"""Tiny random models with small tokenizers, built offline. They write word-like text in milliseconds."""

import json
import string
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

_VOCABULARY = """
the of and to in is was that it for on with as at by from this be are not or have had but they we you he she
one all were when there can an which their said if do will each about how up out them then many some so these
would other into has more her two like him see time could no make than first been its who now people my made
over did down only way find use may water long little very after words called just where most know get through
back much before go good new write our me man too any day same right look think also around another came come
work three must because does part even place well such here take why help put away again off went old number
great tell men say small every found still between name should home big give air line set own under read last
never us left end along while might next sound below saw thought both few those always show large often house
world going want school until form food keep children feet land side without boy once animal life enough took
four head above kind began almost live page got earth need far hand high year mother light country father film
story night river garden window music paper winter market friend
"""
WORDS = _VOCABULARY.split()
GENERATOR_ARCHITECTURES = ("gpt2", "gpt-neo", "gpt1", "llama", "gptj")
ENCODER_ARCHITECTURES = ("bert", "electra", "albert", "roberta", "distilbert")
CONTEXT = 1024
CHAT_TEMPLATE = (
    "{% for message in messages %}<s>{{ message.role }} {{ message.content }}</s>{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant"
    "{% if enable_thinking is not false %} think{% endif %}{% endif %}"
)

_ALPHABET = string.ascii_lowercase + ".,"


def save_tiny_generator(folder: Path, architecture: str = "gpt2", seed: int = 0) -> Path:
    tokenizer = _generator_tokenizer(architecture)
    config = _generator_config(architecture, tokenizer)
    return _save(folder, transformers.AutoModelForCausalLM, config, tokenizer, seed)


def save_tiny_encoder(folder: Path, architecture: str = "bert", seed: int = 0) -> Path:
    tokenizer = _encoder_tokenizer(architecture)
    return _save(folder, transformers.AutoModel, _encoder_config(architecture, tokenizer), tokenizer, seed)


def save_tiny_classifier(folder: Path, architecture: str = "bert", labels: int = 2) -> Path:
    tokenizer = _encoder_tokenizer(architecture)
    config = _encoder_config(architecture, tokenizer)
    config.num_labels, config.initializer_range = labels, 0.2
    return _save(folder, transformers.AutoModelForSequenceClassification, config, tokenizer, seed=0)


def _save(folder, auto_class, config, tokenizer, seed):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        auto_class.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def _generator_config(architecture, tokenizer):
    # Weights wider than the usual 0.02, so that logits depend on the context and seeds differ in style.
    common = {**_token_ids(tokenizer), "initializer_range": 0.2}
    gpt = {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": CONTEXT, **common}
    common |= {"hidden_size": 32, "max_position_embeddings": CONTEXT}
    layers = {"intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, **common}
    return {
        "gpt2": lambda: transformers.GPT2Config(**gpt),
        "gpt1": lambda: transformers.OpenAIGPTConfig(**gpt),
        "gptj": lambda: transformers.GPTJConfig(rotary_dim=4, **gpt),
        "gpt-neo": lambda: transformers.GPTNeoConfig(
            num_layers=2, num_heads=4, attention_types=[[["global", "local"], 1]], window_size=8, **common
        ),
        "llama": lambda: transformers.LlamaConfig(num_key_value_heads=2, **layers),
        "gpt-neox": lambda: transformers.GPTNeoXConfig(**layers),
    }[architecture]()


def _encoder_config(architecture, tokenizer):
    ids = _token_ids(tokenizer)
    if architecture == "distilbert":
        return transformers.DistilBertConfig(dim=32, hidden_dim=64, n_layers=2, n_heads=4, **ids)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    extra = {
        "bert": {},
        "electra": {"embedding_size": 16},
        "albert": {"embedding_size": 16},
        "roberta": {"max_position_embeddings": 514},
    }[architecture]
    return transformers.AutoConfig.for_model(architecture, **sizes, **extra, **ids)


def _token_ids(tokenizer):
    names = ("bos_token_id", "eos_token_id", "pad_token_id")
    return {"vocab_size": len(tokenizer), **{name: getattr(tokenizer, name) for name in names}}


def _generator_tokenizer(architecture):
    if architecture == "gpt1":
        endings = [f"{letter}</w>" for letter in _ALPHABET]  # the trainer would number these at random
        pieces = _bpe(pre_tokenizers.BertPreTokenizer(), ["<unk>", *endings], end_of_word_suffix="</w>")
        return transformers.OpenAIGPTTokenizer(**pieces, model_max_length=CONTEXT)
    if architecture == "llama":
        pieces = _bpe(pre_tokenizers.Metaspace(), ["<unk>", "<s>", "</s>"])
        return transformers.LlamaTokenizer(
            **pieces, add_bos_token=True, chat_template=CHAT_TEMPLATE, model_max_length=CONTEXT
        )
    pieces = _bpe(pre_tokenizers.ByteLevel(), ["<|endoftext|>"])
    return transformers.GPT2Tokenizer(**pieces, model_max_length=CONTEXT)


def _encoder_tokenizer(architecture):
    if architecture == "roberta":
        pieces = _bpe(pre_tokenizers.ByteLevel(), ["<s>", "<pad>", "</s>", "<unk>", "<mask>"])
        return transformers.RobertaTokenizer(**pieces, model_max_length=512)
    characters = string.ascii_lowercase + string.digits
    if architecture == "albert":
        special = ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]"]
        pieces = [*special, "▁", *characters, *string.punctuation, *(f"▁{word}" for word in WORDS)]
        return transformers.AlbertTokenizer(vocab=[(piece, -1.0) for piece in pieces], model_max_length=512)
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces = [*special, *characters, *(f"##{c}" for c in characters), *string.punctuation, *WORDS]
    tokenizer = transformers.DistilBertTokenizer if architecture == "distilbert" else transformers.BertTokenizer
    return tokenizer(vocab={piece: i for i, piece in enumerate(pieces)}, model_max_length=512)


def _bpe(splitter, first_pieces, **options):
    """Pieces that spell each of WORDS as one token, and any other lower-case word as several."""
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.pre_tokenizer = splitter
    trainer = trainers.BpeTrainer(special_tokens=first_pieces, show_progress=False, **options)
    tokenizer.train_from_iterator([*WORDS, *_ALPHABET], trainer)
    learned = json.loads(tokenizer.to_str())["model"]
    return {"vocab": learned["vocab"], "merges": [tuple(pair) for pair in learned["merges"]]}
