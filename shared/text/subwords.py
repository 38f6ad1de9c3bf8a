"""How many of a model's subword tokens a text takes, for output limits and for estimates of their cost."""

import math

SUBWORDS_PER_TOKEN = 1.4  # generous for English
SPARE_SUBWORDS = 8
PREAMBLE_SUBWORDS = 48


def continuation_subwords(tokens: int) -> int:
    """Room for that many more words and marks."""
    return math.ceil(tokens * SUBWORDS_PER_TOKEN) + SPARE_SUBWORDS


def answer_subwords(length_tokens: int) -> int:
    """Room for a chat answer that opens with a preamble and repeats the prompt."""
    return continuation_subwords(length_tokens) + PREAMBLE_SUBWORDS
