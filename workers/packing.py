"""Linear layers whose weights are stored in the order in which the CPU's matrix kernel reads them.

A plain product reorders its weights at every call, and leaves the activation to a second pass."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import GELUActivation, NewGELUActivation
from transformers.pytorch_utils import Conv1D

from accgap.workers.hardware import has_fast_bf16

FUSED_GELUS: dict[type, str] = {GELUActivation: "none", NewGELUActivation: "tanh"}  # by their approximation


def can_pack(device: torch.device, dtype: torch.dtype) -> bool:
    has_kernel = torch.backends.mkldnn.is_available() and "AVX" in torch.backends.cpu.get_cpu_capability()
    is_native = dtype == torch.float32 or (dtype == torch.bfloat16 and has_fast_bf16(device))
    return has_kernel and device.type == "cpu" and is_native


class PackedLinear(nn.Module):
    """For inference. Calls the two oneDNN operators that torch's own compiler emits for a frozen layer."""

    def __init__(self, layer: nn.Linear | Conv1D, dtype: torch.dtype, then: nn.Module | None = None) -> None:
        super().__init__()
        weight = layer.weight.detach().to(dtype)
        by_output = weight.T.contiguous() if isinstance(layer, Conv1D) else weight
        self._weight = torch.ops.mkldnn._reorder_linear_weight(by_output)
        self._bias = None if layer.bias is None else layer.bias.detach().to(dtype)
        gelu = FUSED_GELUS.get(type(then))
        self._fused: tuple[str, list[float], str] = ("gelu", [], gelu) if gelu else ("none", [], "")
        self._then = None if gelu else then

    def forward(self, states: Tensor) -> Any:
        output = torch.ops.mkldnn._linear_pointwise(states, self._weight, self._bias, *self._fused)
        return self._then(output) if self._then else output
