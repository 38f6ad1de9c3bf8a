"""One machine text per prompt, from any engine: continued, redrawn or dropped by the same rules."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from accgap.shared.text.answers import read_answer
from accgap.shared.text.rule import TextRule
from accgap.shared.text.subwords import answer_subwords, continuation_subwords
from accgap.shared.text.tokens import count_tokens
from accgap.workers.generators.engine import Completion, Engine, Request, Sampling

MAX_DRAWS = 4
MAX_ROUNDS = 6
COUNTS = ("requested", "redraws", "refusals", "empty", "short", "preambles", "repeated_prompts", "dropped")

WORDS_ASKED_PER_TOKEN = 1.25
SHARE_PER_CALL = 0.9  # of the progress left, since a later call may follow


@dataclass(frozen=True)
class Recipe:
    model: str
    seed: int
    sampling: Sampling
    instruction: str | None  # None continues the prompt as raw text
    system: str | None


@dataclass(frozen=True)
class DrawnText:
    text: str
    raw: str


@dataclass(frozen=True)
class Drawn:
    texts: dict[str, DrawnText]
    counts: dict[str, int]


@dataclass(frozen=True)
class _Draw:
    """One try at a document's text. It goes on for another round when it runs out of subword tokens."""

    source_id: str
    prompt: str
    number: int = 0
    round: int = 0
    written: str = ""


def draw_texts(
    engine: Engine,
    prompts: Mapping[str, str],
    rule: TextRule,
    recipe: Recipe,
    progress: Callable[[float], None],
) -> Drawn:
    """Asks only what the earlier completions settle, so that stored answers replay after a crash."""
    drawing = _Drawing(rule, recipe)
    draws = [_Draw(source_id, prompt) for source_id, prompt in prompts.items()]
    done = 0.0
    while draws:
        span = (1 - done) * SHARE_PER_CALL
        requests = [drawing.request(draw) for draw in draws]
        completions = engine.complete(requests, recipe.sampling, _within(progress, done, span))
        following = [drawing.receive(*pair) for pair in zip(draws, completions, strict=True)]
        draws = [draw for draw in following if draw]
        done += span
    progress(1.0)
    texts = {source_id: drawing.texts[source_id] for source_id in prompts if source_id in drawing.texts}
    return Drawn(texts, drawing.counts | {"requested": len(prompts), "dropped": len(prompts) - len(texts)})


def _within(progress: Callable[[float], None], start: float, span: float) -> Callable[[float], None]:
    return lambda share: progress(start + span * share)


class _Drawing:
    def __init__(self, rule: TextRule, recipe: Recipe) -> None:
        self.rule = rule
        self.recipe = recipe
        self.texts: dict[str, DrawnText] = {}
        self.counts = dict.fromkeys(COUNTS, 0)

    def request(self, draw: _Draw) -> Request:
        if self.recipe.instruction is None:
            return self._raw_request(draw)
        return self._chat_request(draw, self.recipe.instruction)

    def receive(self, draw: _Draw, completion: Completion) -> _Draw | None:
        """The draw that follows, if the document needs another."""
        if completion.finish == "refusal":
            self.counts["refusals"] += 1
            return self._redraw(draw)
        if self.recipe.instruction is None:
            return self._receive_raw(draw, completion)
        return self._receive_answer(draw, completion.text)

    def _raw_request(self, draw: _Draw) -> Request:
        start = draw.prompt + draw.written
        missing = max(self.rule.length_tokens - count_tokens(start), 0)
        # A text that ran out of budget is dense in subwords, so each round allows more of them per token.
        expected = continuation_subwords(missing) * (1 + draw.round)
        return Request(start, self._seed(draw), expected, lambda new: self.rule.enough(start + new))

    def _chat_request(self, draw: _Draw, instruction: str) -> Request:
        words = math.ceil(self.rule.length_tokens * WORDS_ASKED_PER_TOKEN / 10) * 10
        return Request(
            prompt=instruction.replace("{words}", str(words)).replace("{prompt}", draw.prompt),
            seed=self._seed(draw),
            # More on a redraw, in case the limit cut the last answer short.
            expected_tokens=answer_subwords(self.rule.length_tokens) * (1 + draw.number),
            enough=lambda new: self.rule.enough(draw.prompt + read_answer(new, draw.prompt).continuation),
            chat=True,
            system=self.recipe.system,
        )

    def _seed(self, draw: _Draw) -> int:
        identity = json.dumps([self.recipe.seed, self.recipe.model, draw.source_id, draw.number, draw.round])
        return int.from_bytes(hashlib.sha256(identity.encode()).digest()[:8]) >> 1

    def _receive_raw(self, draw: _Draw, completion: Completion) -> _Draw | None:
        written = draw.written + completion.text
        unfinished = completion.finish == "budget" and self._is_under_way(draw, completion.text)
        if unfinished and draw.round + 1 < MAX_ROUNDS:
            return _Draw(draw.source_id, draw.prompt, draw.number, draw.round + 1, written)
        # Redrawing a text for its subword count would select against rare words.
        return None if self._keep(draw, written) or unfinished else self._redraw(draw)

    def _is_under_way(self, draw: _Draw, added: str) -> bool:
        """Short of the cut, and not stuck in blank lines or other text that cleaning removes."""
        start, whole = draw.prompt + draw.written, replace(self.rule, cut="token", min_tokens=0)
        return not self.rule.enough(start + added) and whole.finish(start + added) != whole.finish(start)

    def _receive_answer(self, draw: _Draw, text: str) -> _Draw | None:
        answer = read_answer(text, draw.prompt)
        self.counts["preambles"] += answer.preamble
        self.counts["repeated_prompts"] += answer.repeated_prompt
        self.counts["refusals"] += answer.refusal
        return None if not answer.refusal and self._keep(draw, answer.continuation) else self._redraw(draw)

    def _keep(self, draw: _Draw, continuation: str) -> bool:
        if not continuation.strip():
            self.counts["empty"] += 1
            return False
        text = self.rule.finish(draw.prompt + continuation)
        if text is None or self._is_short(text, draw.prompt):
            self.counts["short"] += 1
            return False
        self.texts[draw.source_id] = DrawnText(text, self.rule.cut_only(draw.prompt + continuation))
        return True

    def _is_short(self, text: str, prompt: str) -> bool:
        if self.rule.cut == "token":
            return count_tokens(text) < self.rule.length_tokens
        return count_tokens(text) <= count_tokens(prompt)  # the last sentence ended inside the human prompt

    def _redraw(self, draw: _Draw) -> _Draw | None:
        greedy = self.recipe.sampling.temperature == 0  # would write the same text again
        if greedy or draw.number + 1 == MAX_DRAWS:
            return None
        self.counts["redraws"] += 1
        return _Draw(draw.source_id, draw.prompt, draw.number + 1)
