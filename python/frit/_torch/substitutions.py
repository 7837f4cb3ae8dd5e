"""Stand-ins for the functions whose traced form differs from what eager's kernels do."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, fx
from torch._prims_common import suggest_memory_format

from frit._torch import whole_layers
from frit._torch.calls import graph_modules, route_through
from frit._torch.padded_encoders import zero_padded_positions
from frit._torch.resizing import (
    KERNELS,
    correct_interpolation,
    correct_kernel,
    correct_upsample_bilinear,
)
from frit._torch.sizes import Size
from frit._torch.written_layouts import keep_written_layouts

# It takes the traced result, and then the function's own arguments.
Correction = Callable[..., Tensor]


def _correct_batch_norm(traced: Tensor, input: Tensor, *_: Any, **__: Any) -> Tensor:
    """Tracing keeps the input's order of axes, but the CPU's kernel only keeps channels last."""
    is_row_major = input.is_cpu and suggest_memory_format(input) == torch.contiguous_format
    return traced.contiguous() if is_row_major else traced


def _correct_pad(
    traced: Tensor, input: Tensor, pad: Sequence[Size], mode: str = "constant", value: Any = None
) -> Tensor:
    """Where dynamic amounts turn out to be 0, eager keeps the input's order of axes."""
    if mode != "constant" or all(isinstance(amount, int) for amount in pad):
        return traced
    return traced if input.is_contiguous() or any(amount != 0 for amount in pad) else input.clone()


def _correct_attention(traced: Any, *args: Any, need_weights: bool = True, **_: Any) -> Any:
    """Tracing gives an empty tensor for weights that are not needed, and eager mode None."""
    is_needed = args[10] if len(args) > 10 else need_weights
    return traced if is_needed else (traced[0], None)


def _unique_as_in_eager(function: Callable[..., Any], x: Tensor, *args: Any, **kwargs: Any) -> Any:
    """Along an axis, eager puts that axis first in memory. Tracing also mistakes a negative one."""
    if kwargs.get("dim") is None or x.dim() == 0:
        return function(x, *args, **kwargs)
    dim = kwargs["dim"] % x.dim()
    results = function(x, *args, **kwargs | {"dim": dim})
    values, *others = results if isinstance(results, tuple) else [results]
    values = values.movedim(dim, 0).contiguous().movedim(0, dim)
    return (values, *others) if others else values


def _stand_in(function: Callable[..., Tensor], correction: Correction) -> Callable[..., Tensor]:
    def corrected(*args: Any, **kwargs: Any) -> Tensor:
        # Some of ATen's overloads say `self` where the other spellings say `input`.
        named = {"input" if name == "self" else name: value for name, value in kwargs.items()}
        return correction(function(*args, **kwargs), *args, **named)

    corrected.__name__ = function.__name__
    return corrected


def _in_every_spelling(name: str, correction: Correction) -> dict[Any, Correction]:
    """For an ATen op, its overloads as in an exported graph, and its bindings in Python."""
    op = getattr(torch.ops.aten, name)
    overloads = [getattr(op, overload) for overload in op.overloads()]
    bindings = [getattr(home, name) for home in (torch, torch._C._nn) if hasattr(home, name)]
    return dict.fromkeys([op, *overloads, *bindings], correction)


_CORRECTIONS: dict[Callable[..., Tensor], Correction] = {
    F.batch_norm: _correct_batch_norm,
    F.interpolate: correct_interpolation,
    F.pad: _correct_pad,
    F.upsample: correct_interpolation,
    F.upsample_bilinear: correct_upsample_bilinear,
    F.upsample_nearest: correct_interpolation,
    **_in_every_spelling("_native_multi_head_attention", _correct_attention),
    **_in_every_spelling("batch_norm", _correct_batch_norm),
    **_in_every_spelling("pad", _correct_pad),
}
for _kernel in KERNELS:
    _CORRECTIONS |= _in_every_spelling(_kernel, functools.partial(correct_kernel, _kernel))
_STAND_INS = {function: _stand_in(function, each) for function, each in _CORRECTIONS.items()}
_STAND_INS |= whole_layers.STAND_INS
_UNIQUES = torch.unique, torch.unique_consecutive, "unique", "unique_consecutive"


def substitute_functions(module: fx.GraphModule) -> fx.GraphModule:
    """Changes one of Dynamo's graphs, and the graphs within it. Gives that graph."""
    for part in graph_modules(module):
        for node in part.graph.nodes:
            if node.op == "call_function" and node.target in _STAND_INS:
                node.target = _STAND_INS[node.target]
            elif node.op.startswith("call_") and node.target in _UNIQUES:
                route_through(_unique_as_in_eager, node)
        zero_padded_positions(part.graph)
        keep_written_layouts(part.graph)
        part.recompile()
    return module
