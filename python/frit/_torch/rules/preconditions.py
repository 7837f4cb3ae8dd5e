"""The values that eager's kernels refuse, and that PyTorch's tracing cannot see.

A precondition takes what a rule takes, and gives the op's positional arguments back. Reading one
that went through `_required` fails the run if it breaks the condition.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._ops import OpOverload
from torch.fx.experimental.symbolic_shapes import statically_known_true

from frit._registry import Registry
from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.computed import define
from frit._torch.rules.table import Argument, Call, aten

Precondition = Callable[..., Sequence[Any]]

_PRECONDITIONS = Registry()
_precondition = _PRECONDITIONS.register


def find_precondition(op: OpOverload) -> Precondition | None:
    return _PRECONDITIONS.get(op) or _PRECONDITIONS.get(op.overloadpacket)


def _required(call: Call, x: Operand, condition: Value, complaint: str) -> Operand:
    return Operand(call.builder.require(x, condition, complaint).handle, x.dtype, x.example)


def _compare(call: Call, op: str, x: Value, bound: Argument) -> Value:
    return call(op, x, call.cast(bound, x.dtype))


def _within(call: Call, x: Operand, least: Argument, greatest: Argument, complaint: str) -> Operand:
    is_inside = call("and", _compare(call, "ge", x, least), _compare(call, "le", x, greatest))
    return _required(call, x, is_inside, complaint)


def _probability(call: Call, x: Any, name: str) -> Any:
    """A number is checked by the op's rule."""
    if not isinstance(x, Operand):
        return x
    return _within(call, x, 0, 1, f"{name} must lie between 0 and 1")


def _not_negative(call: Call, x: Operand, name: str) -> Operand:
    return _required(call, x, _compare(call, "ge", x, 0), f"{name} must not be negative")


@_precondition(aten.binary_cross_entropy.default)
def _probabilities(call: Call, x: Operand, target: Operand, *rest: Any) -> Sequence[Any]:
    return _probability(call, x, "the input"), _probability(call, target, "the target"), *rest


@_precondition(aten.bernoulli)
def _chances(call: Call, *arguments: Any, **_: Any) -> Sequence[Any]:
    """With two arguments, the first only gives the shape."""
    return *arguments[:-1], _probability(call, arguments[-1], "a probability")


@_precondition(aten.normal.Tensor_Tensor, aten.normal.float_Tensor)
def _deviation(call: Call, mean: Any, std: Operand, **_: Any) -> Sequence[Any]:
    return mean, _not_negative(call, std, "the deviation")


@_precondition(aten.index_add.default, aten.index_copy.default)
def _slices(
    call: Call, x: Operand, dim: int, index: Operand, values: Operand, **_: Any
) -> Sequence[Any]:
    """Their decompositions would broadcast the values, and count a negative index from the end."""
    axes = enumerate(zip(x.shape, values.shape, strict=False))
    if any(statically_known_true(a != b) for axis, (a, b) in axes if axis != dim % x.rank):
        raise UnsupportedError("with values of another shape")
    return x, dim, _not_negative(call, index, "an index"), values


@_precondition(aten.max_unpool2d.default, aten.max_unpool3d.default)
def _positions(call: Call, x: Operand, indices: Operand, *rest: Any) -> Sequence[Any]:
    """Their decompositions would let a bad position reach into another plane."""
    last = math.prod(rest[0]) - 1
    return x, _within(call, indices, 0, last, "an index is out of range"), *rest


@_precondition(aten.repeat_interleave.Tensor)
def _repeats(call: Call, repeats: Operand, output_size: Any = None) -> Sequence[Any]:
    repeats = _not_negative(call, repeats, "a repeat")
    total = call("sum", call.cast(repeats, torch.int64))
    if output_size is None:
        define(call.builder, call.result.shape[0], total)
        return [repeats]
    is_complete = _compare(call, "eq", total, output_size)
    return [_required(call, repeats, is_complete, "the repeats must add up to output_size")]


@_precondition(aten.searchsorted)
def _sorter(
    call: Call, rows: Operand, wanted: Any, sorter: Operand | None = None, **_: Any
) -> Sequence[Any]:
    """Eager refuses a bad position even if the search never visits it."""
    if sorter is None:
        return rows, wanted
    is_inside = call(
        "and", _compare(call, "ge", sorter, 0), _compare(call, "lt", sorter, rows.shape[-1])
    )
    return _required(
        call, rows, call("all", is_inside), "the sorter has an index out of range"
    ), wanted


@_precondition(aten._embedding_bag, aten._embedding_bag_forward_only)
def _offsets(call: Call, weight: Any, indices: Any, offsets: Operand, *rest: Any) -> Sequence[Any]:
    """Each offset is used as an index, which checks that it lies among the indices."""
    earlier = call("pad", offsets, before=[1], after=[-1])
    is_first = _compare(call, "eq", call("arange", stop=offsets.shape[0]), 0)
    is_right = call("select", is_first, call("eq", offsets, earlier), call("ge", offsets, earlier))
    return (
        weight,
        indices,
        _required(call, offsets, is_right, "the offsets must ascend from 0"),
        *rest,
    )


@_precondition(aten.div, aten.floor_divide, aten.remainder, aten.fmod)
def _divisor(call: Call, a: Any, b: Any, **_: Any) -> Sequence[Any]:
    """On a GPU, eager mode divides integers by zero without an error."""
    if call.dtype.is_floating_point or call.dtype.is_complex or call.result.device.type != "cpu":
        return a, b
    if isinstance(b, int) or (isinstance(b, torch.SymInt) and statically_known_true(b > 0)):
        return a, b  # A constant has been tried out in eager mode.
    divisor = call.cast(b)
    return a, call.builder.require(divisor, _compare(call, "ne", divisor, 0), "ZeroDivisionError")
