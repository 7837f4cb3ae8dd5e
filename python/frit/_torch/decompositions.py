"""How an ATen op without a rule is written in other ATen ops: PyTorch's way, or else Frit's."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._decomp import _core_aten_decompositions_post_autograd, get_decompositions
from torch._ops import OpOverload

aten = torch.ops.aten

Decomposition = Callable[..., Any]


def find_decomposition(op: OpOverload) -> Decomposition | None:
    if op._schema.is_mutable:
        return None
    own = _table().get(op) or _for_each(op)
    return own or (op.decompose if op._can_decompose() else None)


@functools.cache
def _table() -> dict[Any, Decomposition]:
    table = _core_aten_decompositions_post_autograd() | get_decompositions(
        [aten._native_batch_norm_legit, aten._native_batch_norm_legit_functional]
    )
    # Its decomposition gives the attention weights where the backward op reads a logsumexp.
    table.pop(aten._scaled_dot_product_flash_attention_for_cpu.default, None)
    # In older versions, the first is missing and the second writes in place.
    table[aten.miopen_batch_norm.default] = lambda *args: aten.cudnn_batch_norm(*args)[:3]
    table[aten._fused_rms_norm.default] = _rms_norm
    table[aten._thnn_fused_lstm_cell.default] = _lstm_cell
    table[aten._thnn_fused_gru_cell.default] = _gru_cell
    return table


def _widened(x: Tensor) -> Tensor:
    """In the type that fused kernels compute in."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def _rms_norm(
    x: Tensor, shape: list[int], weight: Tensor | None, epsilon: float | None
) -> tuple[Tensor, Tensor]:
    x = _widened(x)
    mean_square = (x * x).mean(list(range(-len(shape), 0)), keepdim=True)
    scale = (mean_square + (torch.finfo(x.dtype).eps if epsilon is None else epsilon)).rsqrt()
    return x * scale if weight is None else x * scale * weight, scale


def _gates(products: Tensor, bias: Tensor | None) -> Tensor:
    return _widened(products) if bias is None else _widened(products) + bias


def _lstm_cell(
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


def _gru_cell(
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


# The ops on lists of tensors, which optimizers use on GPUs. These differ from the op of their name.
_FOR_EACH: dict[str, Decomposition] = {
    "addcmul": lambda x, a, b, value=1: torch.addcmul(x, a, b, value=value),
    "addcdiv": lambda x, a, b, value=1: torch.addcdiv(x, a, b, value=value),
    "maximum": torch.clamp_min,
    "minimum": torch.clamp_max,
    "norm": lambda x, order=2, dtype=None: torch.linalg.vector_norm(x, order, dtype=dtype),
    "copy": aten.copy,
    "zero": torch.zeros_like,
}
# Their last tensor holds a number for each member of the lists.
_WITH_PACKED_NUMBERS = (aten._foreach_addcmul.Tensor, aten._foreach_addcdiv.Tensor)


def _for_each(op: OpOverload) -> Decomposition | None:
    prefix, found, name = op._schema.name.partition("::_foreach_")
    if prefix != "aten" or not found or op in _WITH_PACKED_NUMBERS:
        return None
    function = _FOR_EACH.get(name) or getattr(torch, name, None)
    return function and functools.partial(_apply_to_members, function)


def _apply_to_members(function: Decomposition, *args: Any, **kwargs: Any) -> list[Tensor]:
    count = next(len(arg) for arg in args if isinstance(arg, list))
    columns = [arg if isinstance(arg, list) else [arg] * count for arg in args]
    return [function(*members, **kwargs) for members in zip(*columns, strict=True)]
