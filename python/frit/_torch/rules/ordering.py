"""Scans, sorting, ranks and searches."""

import functools
import math
from typing import Any

import torch

from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.rules.pointwise import common_dtype
from frit._torch.rules.table import Argument, Call, aten, rule
from frit._torch.sizes import Size

_OVER_BOOLS = {"cumsum": "cummax", "cumprod": "cummin"}


def _running_total(op: str, call: Call, x: Operand, dim: int, **_: Any) -> Value:
    if call.dtype == torch.bool:
        op = _OVER_BOOLS[op]
    return call.promoted(op, x, axis=dim) if x.rank else x


def _running_extreme(op: str, call: Call, x: Operand, dim: int) -> list[Any]:
    return call.builder.apply(op, x, axis=dim, positions=True) if x.rank else [x, 0]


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


def _one_of_each_row(op: str, call: Call, x: Operand, dim: int, **attributes: Any) -> list[Value]:
    """The value and its position. Their shape says whether the axis is kept."""
    chosen = call.builder.apply(op, call.with_an_axis(x), axis=dim, **attributes)
    return list(map(call.reshape, chosen))


@rule(aten.kthvalue.default)
def kthvalue(call: Call, x: Operand, k: Size, dim: int = -1, keepdim: bool = False) -> list[Value]:
    return _one_of_each_row("kth_value", call, x, dim, rank=k - 1)


@rule(aten.mode.default)
def mode(call: Call, x: Operand, dim: int = -1, keepdim: bool = False) -> list[Value]:
    return _one_of_each_row("mode", call, x, dim)


def _median(skips_nans: bool, call: Call, x: Operand, dim: int, keepdim: bool = False) -> Any:
    return _one_of_each_row("median", call, x, dim, skip_nans=skips_nans)


def _median_of_all(skips_nans: bool, call: Call, x: Operand) -> Argument:
    if x.example.numel() == 0:
        return math.nan
    elements = call("reshape", x, shape=[x.example.numel()])
    return call.builder.apply("median", elements, skip_nans=skips_nans)[0]


for _op, _skips_nans in ((aten.median, False), (aten.nanmedian, True)):
    rule(_op.dim)(functools.partial(_median, _skips_nans))
    rule(_op.default)(functools.partial(_median_of_all, _skips_nans))


@rule(aten.searchsorted.Tensor, aten.searchsorted.Scalar)
def searchsorted(
    call: Call,
    rows: Operand,
    wanted: Argument,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Value | None = None,
) -> Value:
    dtype = common_dtype(rows, wanted)
    in_order = rows if sorter is None else call("gather", rows, sorter, axis=-1, negative="error")
    operands = call.cast(in_order, dtype), call.cast(wanted, dtype)
    return call("searchsorted", *operands, right=right or side == "right", unordered_nans=True)


@rule(aten.bucketize.Tensor, aten.bucketize.Scalar)
def bucketize(
    call: Call, x: Argument, boundaries: Operand, out_int32: bool = False, right: bool = False
) -> Value:
    return searchsorted(call, boundaries, x, right=right)
