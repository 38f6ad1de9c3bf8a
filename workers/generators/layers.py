"""Stand-ins for a causal model's stock layers that are slow, or lose precision."""

from typing import Any

import torch
from torch import nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from accgap.workers.packing import PackedLinear, can_pack

BEFORE_ACTIVATION = ("c_fc", "fc_in")  # in a feed-forward module, the layers whose output goes to its `act`


def tune_layers(model: Any) -> None:
    """For an architecture with a fast path."""
    centre_logits(model)
    if can_pack(model.device, model.dtype):
        _pack(model)
    for module in list(model.modules()):
        if isinstance(getattr(module, "act", None), NewGELUActivation):  # eight passes over its input
            module.act = nn.GELU("tanh")


def centre_logits(model: Any) -> None:
    """Shifts all of a row's logits alike. GPT-2's lie near -100, where bfloat16 moves in steps of 0.5."""
    if model.dtype.itemsize < 4:
        head = model.get_output_embeddings()
        head.weight = centred(head.weight, model.dtype)


def centred(output_weights: torch.Tensor, dtype: torch.dtype) -> nn.Parameter:
    weights = output_weights.detach()
    return nn.Parameter((weights - weights.mean(0)).to(dtype), requires_grad=False)


def _pack(model: Any) -> None:
    # By name, so that each plain layer is freed before the next is packed.
    for path in [path for path, layer in model.named_modules() if type(layer) in (nn.Linear, Conv1D)]:
        owner, _, name = path.rpartition(".")
        module, activation = model.get_submodule(owner), None
        if name in BEFORE_ACTIVATION:
            activation, module.act = module.act, nn.Identity()
        setattr(module, name, PackedLinear(getattr(module, name), model.dtype, activation))
