"""Tries an op on tiny real tensors, to learn whether eager mode refuses its numbers or types.

Fake tensors let much pass that the kernels do not, such as a fill value that overflows the type.
"""

import functools
import itertools
import math
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._python_dispatch import _disable_current_modes

from frit._torch.builder import Builder, Number, Operand, UnsupportedError
from frit._torch.rules import find_precondition

aten = torch.ops.aten

# Like the pointwise ops, these accept any tensors whose sizes are all 2.
_ALSO_PROBED = {
    *(aten.fill, aten.full, aten.full_like, aten.new_full, aten.scalar_tensor, aten.masked_fill),
    *(aten.constant_pad_nd, aten.index_fill, aten.scatter, aten.floor_divide),
    *(aten.smooth_l1_loss, aten.mm, aten.bmm, aten.mv, aten.dot, aten.addmm, aten.baddbmm),
}
_MOST_AXES = 8
_INT64 = torch.iinfo(torch.int64)


# A number that is only known at run time, and the first and the last of a run of refused values.
Refused = tuple[torch.SymInt | torch.SymFloat, float, float]


def find_refused_values(
    op: OpOverload, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> list[Refused]:
    """Those that eager mode refuses for the numbers that are only known at run time.

    If it refuses the other arguments, so does this. PyTorch then runs the op, and raises its error.
    """
    if torch.Tag.pointwise not in op.tags and op.overloadpacket not in _ALSO_PROBED:
        return []
    args = [[2] * len(arg) if isinstance(arg, list | tuple) else arg for arg in args]
    leaves = [*args, *kwargs.values()]
    has_numbers = any(isinstance(leaf, Number) for leaf in leaves)
    dtypes = {leaf.dtype for leaf in leaves if isinstance(leaf, Operand)}
    if not (has_numbers or len(dtypes) > 1) or not all(map(_is_usable, leaves)):
        return []
    dtypes |= {torch.get_default_dtype(), *(x for x in leaves if isinstance(x, torch.dtype))}
    unknown = [leaf for leaf in leaves if isinstance(leaf, torch.SymInt | torch.SymFloat)]
    indexed = {aten.scatter: leaves, aten.index_fill: args[:1]}.get(op.overloadpacket, ())
    indexed = [leaf for leaf in indexed if isinstance(leaf, Operand)]

    def refusal(varied: Sequence[Any] = (), value: float = 1) -> Exception | None:
        def tiny(leaf: Any) -> Any:
            made = _tiny(leaf, value if any(leaf is each for each in varied) else 1)
            return _with_two_elements(made) if any(leaf is each for each in indexed) else made

        return _refusal(op, map(tiny, args), {name: tiny(x) for name, x in kwargs.items()})

    def is_refused(number: Any, value: float) -> bool:
        """Not if it only conflicts with the value that stands in for another unknown number."""
        return bool(refusal([number], value) and refusal(unknown, value))

    if error := refusal():
        raise UnsupportedError(f"eager mode refuses it: {error}") from error
    found: list[Refused] = []
    for number in () if find_precondition(op) else unknown:  # A precondition checks its own.
        edges = _edges(dtypes, isinstance(number, torch.SymInt))
        for is_bad, values in itertools.groupby(edges, functools.partial(is_refused, number)):
            if is_bad:
                run = list(values)
                found.append((number, run[0], run[-1]))
    return found


def without_refused_values(
    builder: Builder, result: Operand, refused: Iterable[Refused]
) -> Operand:
    """`result`, but reading it fails the run if a number has a refused value."""
    for number, first, last in refused:
        is_integer = isinstance(number, torch.SymInt)
        if is_integer and any(map(statically_known_true, (number < first, number > last))):
            continue
        dtype = torch.int64 if is_integer else torch.float64
        value, low, high = (builder.convert(each, dtype) for each in (number, first, last))
        bounds = *builder.apply("ge", value, low), *builder.apply("le", value, high)
        (is_accepted,) = builder.apply("not", *builder.apply("and", *bounds))
        checked = builder.require(result, is_accepted, "a number is out of range for this op")
        result = Operand(checked.handle, result.dtype, result.example)
    return result


def _edges(dtypes: Iterable[torch.dtype], is_integer: bool) -> list[float]:
    """The values at which a kernel may begin or cease to refuse a number, in ascending order."""
    limits: set[float] = {0, 1}
    for dtype in (*dtypes, torch.int64):
        if dtype != torch.bool:
            info = torch.finfo(dtype) if dtype.is_floating_point else torch.iinfo(dtype)
            limits |= {info.min, info.max, -info.max}  # An unsigned type takes negative numbers.
    if is_integer:
        near = {int(limit) + step for limit in limits for step in (-1, 0, 1)}
        return sorted(value for value in near if _INT64.min <= value <= _INT64.max)
    ends = -math.inf, math.inf
    beside = {math.nextafter(limit, end) for limit in limits for end in ends}
    return sorted({*map(float, limits), *beside, *ends, -sys.float_info.max, sys.float_info.max})


def _refusal(op: OpOverload, args: Iterable[Any], kwargs: Mapping[str, Any]) -> Exception | None:
    with _disable_current_modes(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            op(*args, **kwargs)
        except NotImplementedError:
            pass  # It only lacks a kernel for this type.
        except (RuntimeError, OverflowError) as error:
            return error
    return None


def _is_usable(argument: Any) -> bool:
    """Not where eager would refuse other things, as on a GPU."""
    if isinstance(argument, Operand):
        is_empty = statically_known_true(argument.example.numel() == 0)
        return argument.example.is_cpu and argument.rank <= _MOST_AXES and not is_empty
    if isinstance(argument, torch.device):
        return argument.type == "cpu"
    if isinstance(argument, list):
        return len(argument) <= _MOST_AXES
    return True


def _with_two_elements(tensor: torch.Tensor) -> torch.Tensor:
    """An index of 1 would lie outside a tensor of rank 0."""
    with _disable_current_modes():
        return tensor if tensor.dim() else tensor.repeat(2)


def _tiny(argument: Any, unknown: float) -> Any:
    """A real argument like this one. A number with no value yet gets the value `unknown`."""
    if isinstance(argument, Operand):
        with _disable_current_modes():
            return torch.ones([2] * argument.rank, dtype=argument.dtype, device="cpu")
    if isinstance(argument, torch.SymInt):
        return int(min(max(unknown, _INT64.min), _INT64.max))
    if isinstance(argument, torch.SymFloat):
        return float(unknown)
    return True if isinstance(argument, torch.SymBool) else argument
