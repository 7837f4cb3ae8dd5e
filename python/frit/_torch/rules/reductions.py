"""Reductions."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.computed import check_not_empty
from frit._torch.rules.table import Call, aten, prims, rule

Dims = int | Sequence[int] | None

_OVER_BOOLS = {"sum": "any", "prod": "all"}


def _axes(x: Operand, dim: Dims) -> Sequence[int] | None:
    """None stands for all axes, and so does PyTorch's empty list."""
    if x.rank == 0:
        return None
    return [dim] if isinstance(dim, int) else dim or None


def _reduce(op: str, call: Call, x: Operand, dim: Dims = None, keepdim: bool = False) -> Value:
    axes = _axes(x, dim)
    if op != "mean":
        for axis in axes or range(x.rank):
            check_not_empty(
                call.builder, x.shape[axis], "there is no element to take an extreme of"
            )
    return call(op, x, axes=axes, keepdims=keepdim)


def _extreme_of_all(op: str, call: Call, x: Operand) -> Value:
    if statically_known_true(x.example.numel() == 0):
        raise UnsupportedError("of no elements")
    return _reduce(op, call, x)


def _accumulate(
    op: str, call: Call, x: Operand, dim: Dims = None, keepdim: bool = False, **_: Any
) -> Value:
    """Reduces in the type of the result, which covers `dtype=` and the widening of integers."""
    if call.dtype == torch.bool:
        op = _OVER_BOOLS[op]
    return call.promoted(op, x, axes=_axes(x, dim), keepdims=keepdim)


def _test(op: str, call: Call, x: Operand, dim: Dims = None, keepdim: bool = False) -> Value:
    """For `any` and `all`, an empty list stands for no axes."""
    return call(op, x, axes=[] if dim == [] else _axes(x, dim), keepdims=keepdim)


def _with_position(op: str, call: Call, x: Operand, *args: Any, **kwargs: Any) -> list[Value]:
    return [_reduce(prefix + op, call, x, *args, **kwargs) for prefix in ("a", "arg")]


def _spread(
    op: str,
    call: Call,
    x: Operand,
    dim: Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
) -> Value:
    correction = 1 if correction is None else correction
    return call(op, x, axes=_axes(x, dim), keepdims=keepdim, correction=correction)


def _spread_and_mean(
    op: str,
    call: Call,
    x: Operand,
    dim: Dims = None,
    correction: float | None = None,
    keepdim: bool = False,
) -> tuple[Value, Value]:
    return _spread(op, call, x, dim, correction, keepdim), _reduce("mean", call, x, dim, keepdim)


for _name in ("sum", "prod", "mean"):
    rule(getattr(aten, _name))(functools.partial(_accumulate, _name))
for _name in ("amin", "amax", "argmin", "argmax"):
    rule(getattr(aten, _name))(functools.partial(_reduce, _name))
for _name in ("any", "all"):
    rule(getattr(aten, _name))(functools.partial(_test, _name))
for _name in ("min", "max"):
    rule(getattr(aten, _name).default)(functools.partial(_extreme_of_all, f"a{_name}"))
    rule(getattr(aten, _name).dim)(functools.partial(_with_position, _name))
for _name in ("var", "std"):
    rule(getattr(aten, _name).correction)(functools.partial(_spread, _name))
    rule(getattr(aten, f"{_name}_mean").correction)(functools.partial(_spread_and_mean, _name))
rule(aten.logsumexp.default)(functools.partial(_accumulate, "logsumexp"))


@rule(prims.sum)
def sum_over(call: Call, x: Value, dims: Sequence[int], **_: Any) -> Value:
    return call.promoted("sum", x, axes=dims)


@rule(aten.linalg_vector_norm)
def vector_norm(
    call: Call, x: Operand, order: float = 2, dim: Dims = None, keepdim: bool = False, **_: Any
) -> Value:
    return call.promoted("vector_norm", x, axes=_axes(x, dim), keepdims=keepdim, order=order)


@rule(aten._cdist_forward)
def cdist(call: Call, a: Value, b: Value, order: float, compute_mode: int | None) -> Value:
    return call("cdist", a, b, order=order)


@rule(aten._pdist_forward)
def pdist(call: Call, x: Value, order: float = 2) -> Value:
    return call("pdist", x, order=order)
