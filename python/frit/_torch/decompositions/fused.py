"""The fused kernels that PyTorch chooses, most of them only on GPUs."""

from typing import Any

import torch
from torch import Tensor

from frit._torch.decompositions.table import aten, decomposition, widened


@decomposition(aten.miopen_batch_norm)
def miopen_batch_norm(*args: Any) -> Any:
    return aten.cudnn_batch_norm(*args)[:3]


@decomposition(aten._fused_rms_norm)
def rms_norm(
    x: Tensor, shape: list[int], weight: Tensor | None, epsilon: float | None
) -> tuple[Tensor, Tensor]:
    x = widened(x)
    mean_square = (x * x).mean(list(range(-len(shape), 0)), keepdim=True)
    scale = (mean_square + (torch.finfo(x.dtype).eps if epsilon is None else epsilon)).rsqrt()
    return x * scale if weight is None else x * scale * weight, scale


@decomposition(aten._weight_norm_interface_backward)
def weight_norm_gradients(
    gradient: Tensor, direction: Tensor, scale: Tensor, norms: Tensor, dim: int
) -> tuple[Tensor, Tensor]:
    others = [axis for axis in range(direction.dim()) if axis != dim % direction.dim()]
    products = widened(gradient) * direction
    along = (products.sum(others, keepdim=True) if others else products) / norms
    return scale / norms * (gradient - direction * (along / norms)), along


def _gates(products: Tensor, bias: Tensor | None) -> Tensor:
    return widened(products) if bias is None else widened(products) + bias


@decomposition(aten._thnn_fused_lstm_cell)
def lstm_cell(
    from_input: Tensor,
    from_hidden: Tensor,
    cell: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, None]:
    """The last result is a workspace for PyTorch's gradient."""
    gates = _gates(from_input, input_bias) + _gates(from_hidden, hidden_bias)
    admit, forget, candidate, emit = gates.chunk(4, 1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, None


@decomposition(aten._thnn_fused_gru_cell)
def gru_cell(
    from_input: Tensor,
    from_hidden: Tensor,
    hidden: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, None]:
    input_reset, input_keep, input_new = _gates(from_input, input_bias).chunk(3, 1)
    hidden_reset, hidden_keep, hidden_new = _gates(from_hidden, hidden_bias).chunk(3, 1)
    new = (input_new + (input_reset + hidden_reset).sigmoid() * hidden_new).tanh()
    return new + (input_keep + hidden_keep).sigmoid() * (hidden - new), None
