"""Tries an op on tiny real tensors, to learn whether eager mode refuses its numbers or types.

Fake tensors let much pass that the kernels do not, such as a fill value that overflows the type.
"""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import _disable_current_modes

from frit._torch.builder import Operand, UnsupportedError

aten = torch.ops.aten

# Like the pointwise ops, these accept any tensors whose sizes are all 2.
_ALSO_PROBED = {
    *(aten.fill, aten.full, aten.full_like, aten.new_full, aten.scalar_tensor, aten.masked_fill),
    *(aten.constant_pad_nd, aten.index_fill, aten.scatter, aten.floor_divide),
    *(aten.smooth_l1_loss, aten.mm, aten.bmm, aten.mv, aten.dot, aten.addmm, aten.baddbmm),
}
_MOST_AXES = 8


def require_accepted(op: OpOverload, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    """Refuses what eager mode refuses. PyTorch then runs the op, and raises its own error."""
    if torch.Tag.pointwise not in op.tags and op.overloadpacket not in _ALSO_PROBED:
        return
    args = [[2] * len(arg) if isinstance(arg, list | tuple) else arg for arg in args]
    leaves = [*args, *kwargs.values()]
    has_numbers = any(isinstance(leaf, int | float) for leaf in leaves)
    mixes_types = len({leaf.dtype for leaf in leaves if isinstance(leaf, Operand)}) > 1
    if not (has_numbers or mixes_types) or not all(map(_is_usable, leaves)):
        return
    with _disable_current_modes(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tiny_args, tiny_kwargs = pytree.tree_map_only(Operand, _tiny, (args, kwargs))
        try:
            op(*tiny_args, **tiny_kwargs)
        except NotImplementedError:
            pass  # It only lacks a kernel for this type.
        except (RuntimeError, OverflowError) as error:
            raise UnsupportedError(f"eager mode refuses it: {error}") from error


def _is_usable(argument: Any) -> bool:
    """Not where eager would refuse other things, as on a GPU, nor a number with no value yet."""
    if isinstance(argument, Operand):
        is_empty = statically_known_true(argument.example.numel() == 0)
        return argument.example.is_cpu and argument.rank <= _MOST_AXES and not is_empty
    if isinstance(argument, torch.device):
        return argument.type == "cpu"
    if isinstance(argument, list):
        return len(argument) <= _MOST_AXES
    return not isinstance(argument, torch.SymInt | torch.SymFloat | torch.SymBool)


def _tiny(operand: Operand) -> torch.Tensor:
    return torch.ones([2] * operand.rank, dtype=operand.dtype, device="cpu")
