"""Ops that read and write at indices which are tensors."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.rules.masks import indices_by_axis, is_mask
from frit._torch.rules.table import Argument, Call, aten, rule

_COMBINE = {
    "add": "add",
    "sum": "add",
    "multiply": "mul",
    "prod": "mul",
    "amin": "min",
    "amax": "max",
}
_COMBINE_BOOLS = {"add": "max", "mul": "min"}


def _combine(call: Call, name: str) -> str:
    if name not in _COMBINE:
        raise UnsupportedError(f"with reduce={name}")
    op = _COMBINE[name]
    return _COMBINE_BOOLS.get(op, op) if call.dtype == torch.bool else op


def _is_empty(index: Operand) -> bool:
    """PyTorch does not look at the rank or the type of an empty index."""
    return statically_known_true(index.example.numel() == 0)


@rule(aten.embedding)
def embedding(call: Call, weight: Value, indices: Value, *_: Any, **__: Any) -> Value:
    return call("index", weight, indices, negative="error")


@rule(aten.index_select.default)
def index_select(call: Call, x: Operand, dim: int, index: Value) -> Value:
    return call.reshape(call("index", call.with_an_axis(x), index, axes=[dim], negative="error"))


@rule(aten.gather.default)
def gather(call: Call, x: Operand, dim: int, index: Operand, sparse_grad: bool = False) -> Argument:
    if _is_empty(index):
        return 0
    operands = call.with_an_axis(x), call.with_an_axis(index)
    return call.reshape(call("gather", *operands, axis=dim, negative="error"))


@rule(aten.index.Tensor, aten._unsafe_index)
def index(call: Call, x: Value, indices: Sequence[Operand | None]) -> Value:
    given = indices_by_axis(call, indices)
    return call("index", x, *given.values(), axes=list(given))


@rule(aten.index_put, aten._unsafe_index_put)
def index_put(
    call: Call,
    x: Operand,
    indices: Sequence[Operand | None],
    values: Operand,
    accumulate: bool = False,
) -> Value:
    first, *others = indices
    combine = _combine(call, "add") if accumulate else None
    if first and is_mask(first) and not others and values.rank <= x.rank - first.rank:
        mask = call("unsqueeze", call.cast(first, torch.bool), axes=range(first.rank, x.rank))
        written = call.promoted(combine, x, values) if combine else call.cast(values)
        return call("select", mask, written, x)
    if values.dtype != x.dtype and values.rank > 0:
        raise UnsupportedError("with values of another type")
    given = indices_by_axis(call, indices)
    operands = x, call.cast(values), *given.values()
    return call("set_index", *operands, axes=list(given), combine=combine)


@rule(aten.scatter.src, aten.scatter.value, aten.scatter.reduce, aten.scatter.value_reduce)
def scatter(
    call: Call, x: Operand, dim: int, index: Operand, values: Argument, reduce: str | None = None
) -> Value:
    if _is_empty(index):
        return x
    if isinstance(values, Operand):
        cropped: Value = values
        for axis, size in enumerate(index.shape[: values.rank]):
            cropped = call("slice", cropped, axis=axis, stop=size)
        values = cropped
    operands = call.with_an_axis(x), call.cast(values), call.with_an_axis(index)
    combine = reduce and _combine(call, reduce)
    return call.reshape(call("scatter", *operands, axis=dim, negative="error", combine=combine))


@rule(aten.scatter_add.default)
def scatter_add(call: Call, x: Operand, dim: int, index: Operand, values: Operand) -> Value:
    return scatter(call, x, dim, index, values, "add")


@rule(aten.scatter_reduce.two)
def scatter_reduce(
    call: Call,
    x: Operand,
    dim: int,
    index: Operand,
    values: Operand,
    reduce: str,
    include_self: bool = True,
) -> Value:
    if reduce == "mean":
        return _scatter_mean(call, x, dim, index, values, include_self)
    if not include_self:
        cleared = scatter(call, x, dim, index, _identity(_combine(call, reduce), call.dtype))
        x = call.builder.conform(cleared, call.result)
    return scatter(call, x, dim, index, values, reduce)


def _scatter_mean(
    call: Call, x: Operand, dim: int, index: Operand, values: Operand, include_self: bool
) -> Value:
    summing = Call(call.builder, call.result.to(call.compute_dtype))
    wide = call.builder.conform(x, summing.result)
    totals = scatter_reduce(summing, wide, dim, index, values, "sum", include_self)
    counting = Call(call.builder, call.result.long())
    own = call.builder.conform(int(include_self), counting.result)
    counts = counting.promoted("max", scatter(counting, own, dim, index, 1, "add"), 1)
    return call.widened("div" if call.dtype.is_floating_point else "floor_div", totals, counts)


def _identity(op: str, dtype: torch.dtype) -> float:
    if op in ("add", "mul") or dtype == torch.bool:
        return int(op in ("mul", "min"))
    if dtype.is_floating_point:
        return math.inf if op == "min" else -math.inf
    return torch.iinfo(dtype).max if op == "min" else torch.iinfo(dtype).min
