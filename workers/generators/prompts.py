"""From a request to token ids, and from new token ids back to text."""

from collections.abc import Sequence
from typing import cast

from jinja2 import TemplateError
from transformers import PreTrainedTokenizerBase

from accgap.shared.errors import InputError
from accgap.workers.generators.engine import Request

BROKEN_CHARACTER = "\ufffd"
LONGEST_CHARACTER_BYTES = 4


def encode(tokenizer: PreTrainedTokenizerBase, request: Request) -> list[int]:
    ids = _encode_chat(tokenizer, request) if request.chat else encode_raw(tokenizer, request.prompt)
    if not ids:
        raise InputError(
            f"the model's tokenizer reads nothing in the prompt {request.prompt[:80]!r}; "
            "use a model for this corpus's language, or raise `prompt_tokens`"
        )
    return ids


def new_text(tokenizer: PreTrainedTokenizerBase, prompt_ids: Sequence[int], new_ids: Sequence[int]) -> str:
    """What `new_ids` add to the prompt. Decoded alone, they would lose the space before their first word."""
    before = _decode(tokenizer, list(prompt_ids))
    after = _decode_whole_characters(tokenizer, prompt_ids, new_ids)
    return after[len(before) :]


def held_back_ids(tokenizer: PreTrainedTokenizerBase) -> list[int]:
    """End-of-text and the other special tokens, which decoding would drop without a trace."""
    added = {token_id for token_id, token in tokenizer.added_tokens_decoder.items() if token.special}
    return sorted(added.union(tokenizer.all_special_ids))


def encode_raw(tokenizer: PreTrainedTokenizerBase, prompt: str) -> list[int]:
    ids: list[int] = tokenizer(prompt, split_special_tokens=True, verbose=False)["input_ids"]
    return ids[:-1] if ids[-1:] == [tokenizer.eos_token_id] else ids  # some tokenizers close every text


def _encode_chat(tokenizer: PreTrainedTokenizerBase, request: Request) -> list[int]:
    if not tokenizer.chat_template:
        raise InputError("this model has no chat template; use `mode: continue`, or name a chat model")
    system = [{"role": "system", "content": request.system}] if request.system else []
    messages = [*system, {"role": "user", "content": request.prompt}]
    try:
        ids = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, enable_thinking=False, return_dict=False
        )
    except TemplateError as error:
        raise InputError(
            f"this model's chat template refuses the request ({error}); move `system` into `instruction`"
        ) from error
    return cast("list[int]", ids)


def _decode_whole_characters(
    tokenizer: PreTrainedTokenizerBase, prompt_ids: Sequence[int], new_ids: Sequence[int]
) -> str:
    """Leaves off a half-written last character, for which byte fallback would garble its neighbours too."""
    for left_off in range(min(LONGEST_CHARACTER_BYTES, len(new_ids) + 1)):
        text = _decode(tokenizer, [*prompt_ids, *new_ids[: len(new_ids) - left_off]])
        if not text.endswith(BROKEN_CHARACTER):
            break
    return text


def _decode(tokenizer: PreTrainedTokenizerBase, ids: list[int]) -> str:
    return cast("str", tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False))
