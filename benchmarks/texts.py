"""Texts of made-up words. Each word is one token to every benchmark model."""

import random
from itertools import islice, product

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aiou"]
WORDS = ["".join(parts) for parts in islice(product(SYLLABLES, repeat=3), 2**16)]
COMMON_WORDS = WORDS[:30_000]  # in the smallest vocabulary
PROMPT_TOKENS = (20, 32)  # twenty words of real text take more subwords than that, unevenly
TEXT_TOKENS = (108, 132)
DOCUMENT_TOKENS = (130, 200)
STUDY_TEXT = {"prompt_tokens": 20, "length_tokens": 120}
TRAIN_SHARE = 0.8  # the rest is for testing


def make_texts(count: int, seed: int = 0, tokens: tuple[int, int] = TEXT_TOKENS) -> list[str]:
    draw = random.Random(seed)
    return [" ".join(draw.choices(COMMON_WORDS, k=draw.randint(*tokens))) for _ in range(count)]


def count_words(texts: list[str]) -> int:
    return sum(len(text.split()) for text in texts)
