"""A token is a word or a punctuation mark, the same for every generator."""

import re
import unicodedata
from functools import lru_cache

import regex

OPENING_KEY_LENGTH = 40

# Scripts written without spaces, where each character counts as a token.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=SA}ー]"

_MARK = r"[\p{M}\u200c\u200d]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}]"

_MARKUP = regex.compile(r"</?[a-zA-Z][^<>]{0,200}>|&#?\w{1,10};")
_NOT_ALPHANUMERIC = regex.compile(r"[^\p{L}\p{N}\p{M}]+")


def find_tokens(text: str) -> list[re.Match[str] | regex.Match[str]]:
    return list(_pattern(text.isascii()).finditer(text))


def count_tokens(text: str) -> int:
    return len(_pattern(text.isascii()).findall(text))


def first_tokens(text: str, n: int) -> str:
    """The slice of `text` that ends with its nth token, or with its last if it has fewer."""
    match = _pattern(text.isascii(), n).match(text)
    return match[0] if match else ""


def opening_key(text: str) -> str:
    """The first letters and digits, which survive word tokenisation, markup and lower-casing."""
    opening = _MARKUP.sub("", text[: 50 * OPENING_KEY_LENGTH])
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", opening).casefold())[:OPENING_KEY_LENGTH]


@lru_cache(maxsize=64)
def _pattern(is_ascii: bool, leading: int | None = None) -> re.Pattern[str] | regex.Pattern[str]:
    """For one token, or for a text's `leading` ones. On ASCII, `re` is several times faster."""
    part, mark = ("[a-zA-Z0-9]++", r"\S") if is_ascii else (rf"{_LETTER}[{_LETTER}{_MARK}]*+", r"(?=\S)\X")
    # No group is possessive: before Python 3.11.5, `re` matches those wrongly.
    token = rf"(?>{part}(?:(?:['’]|(?<=\d)[.,:](?=\d)){part})*|\.{{2,}}|{mark})"
    pattern = token if leading is None else rf"(?:\s*+{token}){{0,{leading}}}"
    return re.compile(pattern, re.ASCII) if is_ascii else regex.compile(pattern, regex.V1)
