"""Long text in pieces as long as those that a detector was trained on."""

import math
from collections.abc import Sequence

from accgap.shared.text.rule import TextRule
from accgap.shared.text.tokens import find_tokens

Span = tuple[int, int]


def cover(tokens: Sequence[Span], length: int) -> list[Span]:
    """The fewest windows of `length` tokens that hold every token, evenly spaced.

    They overlap so that the last is no stub, whose score would be on another scale.
    """
    if len(tokens) <= length:
        return [(0, tokens[-1][1])]
    gaps = math.ceil(len(tokens) / length) - 1
    firsts = (number * (len(tokens) - length) // gaps for number in range(gaps + 1))
    return [(tokens[first][0] if first else 0, tokens[first + length - 1][1]) for first in firsts]


def windows_by_rule(text: str, rule: TextRule) -> list[Span]:
    """Each is cut as a training text is, so the first is the one that the study would have scored."""
    spans = cover([token.span() for token in find_tokens(text)], rule.length_tokens)
    if rule.cut == "token":
        return spans
    return [_to_sentence_end(text, start, end, rule) for start, end in spans]


def _to_sentence_end(text: str, start: int, end: int, rule: TextRule) -> Span:
    """Unless that leaves less than training would have accepted."""
    cut = rule.cut_only(text[start : end + 2])  # the rule looks two characters past a full stop
    return (start, start + len(cut)) if len(find_tokens(cut)) >= rule.min_tokens else (start, end)
