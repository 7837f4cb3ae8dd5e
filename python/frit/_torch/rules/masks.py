"""Ops whose results have sizes that depend on data, and the checks on such sizes."""

from collections.abc import Sequence
from typing import Any

import torch

from frit._torch.builder import Number, Operand, UnsupportedError, Value
from frit._torch.computed import check
from frit._torch.rules.table import Call, aten, rule
from frit._torch.sizes import Size


def is_mask(index: Operand) -> bool:
    return index.dtype in (torch.bool, torch.uint8)


def indices_by_axis(call: Call, indices: Sequence[Operand | None]) -> dict[int, Value]:
    """A mask stands for the coordinates at which it holds, along as many axes as it has."""
    found: dict[int, Value] = {}
    axis = 0
    for index in indices:
        if index is not None and is_mask(index):
            if index.rank == 0:
                raise UnsupportedError("with a mask of rank 0")
            coordinates = call("nonzero", index)
            for column in range(index.rank):
                found[axis + column] = call("pick", coordinates, axis=1, index=column)
            axis += index.rank
            continue
        if index is not None:
            found[axis] = index
        axis += 1
    return found


@rule(aten.nonzero.default)
def nonzero(call: Call, x: Value) -> Value:
    return call("nonzero", x)


@rule(aten.masked_select.default)
def masked_select(call: Call, x: Value, mask: Value) -> Value:
    return call("masked_select", x, mask)


@rule(aten._unique.default, aten._unique2.default)
def unique(call: Call, x: Operand, *_: Any, **__: Any) -> list[Value | int]:
    """Eager's kernel sorts whether it is asked to or not."""
    flat = call("reshape", x, shape=[x.example.numel()])
    ordered, order = call.builder.apply("sort", flat)
    return _runs(call, ordered, 0, x.example.numel(), order)


@rule(aten.unique_dim.default)
def unique_slices(call: Call, x: Operand, dim: int, *_: Any, **__: Any) -> list[Value | int]:
    """Frit's `unique` only gives the order, since eager's keeps each NaN apart."""
    _values, _firsts, ranks, _counts = call.builder.apply("unique", x, axis=dim)
    _ranks, order = call.builder.apply("sort", ranks)
    return _runs(call, call("index", x, order, axes=[dim]), dim % x.rank, x.shape[dim], order)


@rule(aten.unique_consecutive.default)
def unique_consecutive(
    call: Call,
    x: Operand,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> list[Value | int]:
    if dim is None:
        return _runs(call, call("reshape", x, shape=[x.example.numel()]), 0, x.example.numel())
    return _runs(call, x, dim % x.rank, x.shape[dim])


def _runs(
    call: Call, x: Value, axis: int, length: Size, order: Value | None = None
) -> list[Value | int]:
    """Of the runs of equal slices: a slice of each, the run of each slice, and their lengths.

    `order` holds the position from which each slice came. Results that the op was not asked for
    are empty.
    """
    positions, one = call("arange", stop=length), call.cast(1, torch.int64)
    before = call("max", call("sub", positions, one), call.cast(0, torch.int64))
    others = [other for other in range(len(x.handle.sizes)) if other != axis]
    changes = call("ne", x, call("index", x, before, axes=[axis]))
    changes = call("any", changes, axes=others) if others else changes
    starts_run = call("or", changes, call("lt", positions, one))

    starts = call("compress", positions, starts_run, axis=0)
    bounds = call("concat", starts, call("full", value=length, shape=[1]), axis=0)
    counts = call("sub", call("slice", bounds, axis=0, start=1), starts)
    inverse = call("sub", call("cumsum", call.cast(starts_run, torch.int64), axis=0), one)
    if order is not None:
        inverse = call("scatter", positions, inverse, order, axis=0)

    results: list[Value | int] = [call("index", x, starts, axes=[axis])]
    for value, example in zip((inverse, counts), call.examples[1:], strict=False):
        if any(isinstance(size, int) and size == 0 for size in example.shape):
            results.append(0)
        else:
            results.append(call("reshape", value, shape=example) if value is inverse else value)
    return results


@rule(aten._local_scalar_dense.default)
def item(call: Call, x: Value) -> Value:
    return call("reshape", x, shape=[])


@rule(aten._assert_scalar.default)
def assert_scalar(call: Call, condition: Number, message: str) -> None:
    check(call.builder, condition, message)


@rule(aten._assert_async)
def assert_tensor(call: Call, x: Value, message: str = "an assertion failed") -> None:
    check(call.builder, x, message)


@rule(aten.sym_constrain_range.default, aten.sym_constrain_range_for_size.default)
def constrain_range(call: Call, size: Size, min: int | None = None, max: int | None = None) -> None:
    if min is not None:
        check(call.builder, size >= min, f"a size must be at least {min}")
    if max is not None:
        check(call.builder, size <= max, f"a size must be at most {max}")
