"""A generator's model and tokenizer, from a local folder. Code in that folder is never run."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerBase
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from accgap.shared.errors import InputError
from accgap.workers.generators.layers import centred


def load_generator(
    folder: Path, dtype: torch.dtype, role: str = "generator"
) -> tuple[Any, PreTrainedTokenizerBase]:
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
        model, report = _load(folder, dtype)
    except (OSError, ValueError) as error:
        raise _unfit(role, str(error).partition("\n")[0]) from error
    config = model.config
    if config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False):
        raise _unfit(role, f"{config.model_type} is an encoder")
    if report["missing_keys"]:
        raise _unfit(role, f"it has no weights for {min(report['missing_keys'])}")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise _unfit(role, "it has no tokenizer files")
    if config.model_type == "gpt2" and dtype.itemsize < 4:
        # Centred before it is rounded: GPT-2 multiplies this layer's errors by features near 200.
        exact, _ = _load(folder, torch.float32)
        model.lm_head.weight = centred(exact.lm_head.weight, dtype)
    return model, tokenizer


def _load(folder: Path, dtype: torch.dtype) -> Any:
    return AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, local_files_only=True, trust_remote_code=False, output_loading_info=True
    )


def _unfit(role: str, cause: str) -> InputError:
    return InputError(f"this model cannot be a {role}; name a causal language model such as GPT-2 ({cause})")
