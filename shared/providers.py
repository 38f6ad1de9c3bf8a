"""OpenAI-compatible services, as the operator describes them."""

import math
import os
import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from accgap.shared.errors import InputError
from accgap.shared.text.subwords import SUBWORDS_PER_TOKEN, answer_subwords, continuation_subwords

Feature = Literal[
    "completions",
    "max_tokens",
    "top_k",
    "min_p",
    "min_tokens",
    "repetition_penalty",
    "generation_config",
    "store",
]

CHARACTERS_PER_SUBWORD = 4
CHAT_TEMPLATE_TOKENS = 12
_MAXIMA = {
    "concurrency": 512,
    "requests_per_minute": 1_000_000,
    "timeout_seconds": 3600,
    "attempts": 100,
    "backoff_seconds": 60,
}


@dataclass(frozen=True)
class Price:
    """USD per million subword tokens."""

    input: float
    output: float

    def __post_init__(self) -> None:
        if not (0 <= self.input < math.inf and 0 <= self.output < math.inf):
            raise ValueError("a price is 0 or more USD per million tokens")

    def usd(self, input_tokens: float, output_tokens: float) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1_000_000


@dataclass(frozen=True)
class Provider:
    base_url: str
    models: dict[str, Price]
    api_key_env: str | None = None
    concurrency: int = 8
    requests_per_minute: float | None = None
    timeout_seconds: float = 120
    attempts: int = 8
    backoff_seconds: float = 0.5
    # What the server takes beyond a plain chat request.
    accepts: tuple[Feature, ...] = ()
    # Leave out a top_p or temperature of 1. Wrong for a server that fills them from the model's own defaults.
    omit_defaults: bool = False

    def __post_init__(self) -> None:
        if not _is_plain_url(self.base_url):
            raise ValueError("`base_url` must look like https://host/v1, without a password or a query")
        if self.api_key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", self.api_key_env):
            raise ValueError("`api_key_env` must be an environment variable's name, in capitals, not the key")
        if not self.models:
            raise ValueError("list at least one model, with its price, in `models`")
        for name, most in _MAXIMA.items():
            value = getattr(self, name)
            if value is not None and not 0 < value <= most:
                raise ValueError(f"`{name}` must be above 0 and at most {most:,}")

    def api_key(self) -> str:
        return os.environ.get(self.api_key_env, "").strip() if self.api_key_env else ""

    def usable(self) -> bool:
        return self.api_key_env is None or bool(self.api_key())

    def price(self, model: str) -> Price:
        if model not in self.models:
            raise InputError(
                f"the provider has no model {model!r}; choose from {', '.join(self.models)}, or have the "
                "operator list it with its price in providers.yaml"
            )
        return self.models[model]


def _is_plain_url(url: str) -> bool:
    return bool(re.fullmatch(r"https?://[^/:@?#\s][^@?#\s]*", url)) and urlsplit(url).port != 0


def check_request(provider: Provider, mode: Literal["continue", "chat"], top_k: int) -> None:
    """Refuse a setting that the provider could not honour."""
    if mode == "continue" and "completions" not in provider.accepts:
        raise InputError(
            "the provider cannot continue raw text; use `mode: chat`, or have the operator add "
            "`completions` to its `accepts` if the server has that route"
        )
    if top_k and not {"top_k", "generation_config"} & set(provider.accepts):
        raise InputError(
            "the provider takes no top_k; give this generator `sampling: {top_k: 0}`, or have the operator "
            "add `top_k` to its `accepts` if the server takes it"
        )


def estimate_usd(
    price: Price, *, texts: int, prompt_tokens: int, length_tokens: int, instruction: str
) -> float:
    """The cost of `texts` answers that run to their limit, with no redraw. Tokens are words and marks."""
    read = prompt_tokens * SUBWORDS_PER_TOKEN
    if instruction:
        framing = CHAT_TEMPLATE_TOKENS + len(instruction) / CHARACTERS_PER_SUBWORD
        return texts * price.usd(read + framing, answer_subwords(length_tokens))
    return texts * price.usd(read, continuation_subwords(max(length_tokens - prompt_tokens, 0)))
