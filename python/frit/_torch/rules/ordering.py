"""Scans and sorting."""

import functools
from typing import Any

import torch

from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.rules.table import Argument, Call, aten, rule
from frit._torch.sizes import Size

_OVER_BOOLS = {"cumsum": "cummax", "cumprod": "cummin"}


def _running_total(op: str, call: Call, x: Operand, dim: int, **_: Any) -> Value:
    if call.dtype == torch.bool:
        op = _OVER_BOOLS[op]
    return call.promoted(op, x, axis=dim) if x.rank else x


def _running_extreme(op: str, call: Call, x: Operand, dim: int) -> list[Argument]:
    """Its position is the last one that reaches it, or that holds a NaN."""
    if x.rank == 0:
        return [x, 0]
    extremes = call(op, x, axis=dim)
    reaches = call("or", call("eq", x, extremes), call("isnan", x))
    others = [axis for axis in range(x.rank) if axis != dim % x.rank]
    positions = call("unsqueeze", call("arange", stop=x.shape[dim]), axes=others)
    reached = call("select", reaches, positions, call.cast(0, torch.int64))
    return [extremes, call("cummax", reached, axis=dim)]


for _name in ("cumsum", "cumprod"):
    rule(getattr(aten, _name).default)(functools.partial(_running_total, _name))
for _name in ("cummin", "cummax"):
    rule(getattr(aten, _name).default)(functools.partial(_running_extreme, _name))


@rule(aten.logcumsumexp.default, aten._logcumsumexp.default)
def logcumsumexp(call: Call, x: Operand, dim: int) -> Value:
    if x.rank and not isinstance(x.shape[dim], int):  # It would take the steps of the longest row.
        raise UnsupportedError("along a dynamic size")
    return _running_total("logcumsumexp", call, x, dim)


@rule(aten.sort.default, aten.sort.stable)
def sort(
    call: Call, x: Operand, dim: int = -1, descending: bool = False, stable: bool | None = None
) -> list[Any]:
    return call.builder.apply("sort", x, axis=dim, descending=descending) if x.rank else [x, 0]


@rule(aten.topk.default)
def top_k(
    call: Call, x: Operand, k: Size, dim: int = -1, largest: bool = True, sorted: bool = True
) -> list[Any]:
    return call.builder.apply("top_k", x, k=k, axis=dim, smallest=not largest) if x.rank else [x, 0]
