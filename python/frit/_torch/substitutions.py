"""Stand-ins for the functions whose traced form differs from what eager's kernels do."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, fx
from torch._prims_common import is_contiguous_or_false, suggest_memory_format

from frit._torch.inputs import dynamo_example
from frit._torch.resizing import (
    KERNEL_NAMES,
    correct_interpolation,
    correct_kernel,
    correct_upsample_bilinear,
)
from frit._torch.sizes import Size

# It takes the traced result, and then the function's own arguments.
Correction = Callable[..., Tensor]

# Such writes follow their target's order of axes, or change no element.
_KEEP_STRIDES = {torch.Tag.pointwise, torch.Tag.nondeterministic_seeded, torch.Tag.inplace_view}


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
    **_in_every_spelling("batch_norm", _correct_batch_norm),
    **_in_every_spelling("pad", _correct_pad),
}
for _kernel in KERNEL_NAMES:
    _CORRECTIONS |= _in_every_spelling(_kernel, functools.partial(correct_kernel, _kernel))
_STAND_INS = {function: _stand_in(function, each) for function, each in _CORRECTIONS.items()}


def _write_keeping_strides(target: Tensor, method: str, /, *args: Any, **kwargs: Any) -> Tensor:
    """Tracing turns a write into the op that makes a new tensor, and gives the target its strides.

    That of `copy_` keeps the old ones, as every write does in eager mode.
    """
    return target.copy_(getattr(target.clone(), method)(*args, **kwargs))


def _would_change_strides(node: fx.Node) -> bool:
    """Whether `node` writes to a tensor that is not row-major, and may leave it otherwise."""
    name = str(node.target)
    if node.op != "call_method" or not name.endswith("_") or name.endswith("__"):
        return False
    target = dynamo_example(node.args[0]) if isinstance(node.args[0], fx.Node) else None
    if type(target) is not torch._subclasses.FakeTensor or target.layout != torch.strided:
        return False
    if not hasattr(torch.ops.aten, name[:-1]) or name in ("copy_", "fill_", "zero_"):
        return False
    writes = getattr(torch.ops.aten, name)
    tags = {tag for overload in writes.overloads() for tag in getattr(writes, overload).tags}
    return not tags & _KEEP_STRIDES and not is_contiguous_or_false(target)


def substitute_functions(module: fx.GraphModule) -> None:
    """Changes one of Dynamo's graphs, and the graphs within it."""
    for part in module.modules():
        if not isinstance(part, fx.GraphModule):
            continue
        for node in part.graph.nodes:
            if node.op == "call_function" and node.target in _STAND_INS:
                node.target = _STAND_INS[node.target]
            elif _would_change_strides(node):
                node.args = node.args[0], node.target, *node.args[1:]
                node.op, node.target = "call_function", _write_keeping_strides
        part.recompile()
