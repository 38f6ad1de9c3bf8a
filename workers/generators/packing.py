"""Weights stored in the order in which the CPU's matrix kernel reads them.

A plain product reorders them at every call, which slows a decode step of a hundred rows or fewer."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D


def pack_weights(model: Any) -> None:
    """For float32 on an x86 processor. Any other model stays as it is."""
    has_kernel = torch.backends.mkldnn.is_available() and "AVX" in torch.backends.cpu.get_cpu_capability()
    if not (has_kernel and model.device.type == "cpu" and model.dtype == torch.float32):
        return
    # By name, so that each plain layer is freed before the next is packed.
    body = model.base_model
    for name in [name for name, layer in body.named_modules() if type(layer) in (nn.Linear, Conv1D)]:
        body.set_submodule(name, _PackedLinear(body.get_submodule(name)))


class _PackedLinear(nn.Module):
    """Calls the two oneDNN operators that torch's own compiler emits for a frozen linear layer."""

    def __init__(self, layer: nn.Linear | Conv1D) -> None:
        super().__init__()
        weight = layer.weight.detach()
        by_output = weight.T.contiguous() if isinstance(layer, Conv1D) else weight
        self._weight = torch.ops.mkldnn._reorder_linear_weight(by_output)
        self._bias = None if layer.bias is None else layer.bias.detach()

    def forward(self, states: Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(states, self._weight, self._bias, "none", [], "")
