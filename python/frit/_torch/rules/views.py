"""Ops that rearrange, cut, join and pad."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.rules.table import Call, aten, prims, rule
from frit._torch.sizes import Size


@rule(aten.alias, aten.detach, aten.detach_copy, aten.lift_fresh, aten.expand, prims.view_of)
def expand(call: Call, x: Value, *_: Any, **__: Any) -> Value:
    return x


@rule(aten.view.default, aten._unsafe_view, aten.view_copy.default, aten.squeeze, aten.unsqueeze)
def reshape(call: Call, x: Value, *_: Any) -> Value:
    return call.reshape(x)


@rule(aten.view.dtype)
def bitcast(call: Call, x: Value, dtype: torch.dtype) -> Value:
    if torch.bool in (x.dtype, dtype):
        return x  # The only valid bytes are 0 and 1, which a cast keeps.
    return call(
        "reinterpret" if x.dtype.is_complex or dtype.is_complex else "bitcast", x, dtype=dtype
    )


@rule(prims.broadcast_in_dim)
def broadcast_in_dim(call: Call, x: Value, shape: Sequence[Size], kept: Sequence[int]) -> Value:
    return call("unsqueeze", x, axes=[axis for axis in range(len(shape)) if axis not in kept])


@rule(aten.permute)
def permute(call: Call, x: Value, dims: Sequence[int]) -> Value:
    return call("permute", x, axes=dims)


@rule(aten.transpose.int, aten.t)
def transpose(call: Call, x: Operand, first: int = 0, second: int = -1) -> Value:
    axes = list(range(x.rank))
    if axes:
        axes[first], axes[second] = axes[second], axes[first]
    return permute(call, x, axes)


@rule(aten.slice.Tensor)
def slice_(
    call: Call,
    x: Value,
    dim: int = 0,
    start: Size | None = None,
    end: Size | None = None,
    step: Size = 1,
) -> Value:
    return call("slice", x, axis=dim, start=start, stop=end, step=step)


@rule(aten.slice_scatter)
def slice_scatter(
    call: Call,
    x: Value,
    values: Value,
    dim: int = 0,
    start: Size | None = None,
    end: Size | None = None,
    step: Size = 1,
) -> Value:
    return call.promoted("set_slice", x, values, axis=dim, start=start, stop=end, step=step)


@rule(aten.select.int)
def select(call: Call, x: Value, dim: int, index: Size) -> Value:
    return call("pick", x, axis=dim, index=index)


@rule(aten.select_scatter)
def select_scatter(call: Call, x: Value, values: Value, dim: int, index: Size) -> Value:
    return call.promoted("set_pick", x, values, axis=dim, index=index)


@rule(aten.split.Tensor, aten.split_with_sizes, aten.unsafe_split, aten.unsafe_split_with_sizes)
def split(call: Call, x: Value, _: Any, dim: int = 0) -> list[Value]:
    sizes = [piece.shape[dim] for piece in call.examples]
    return call.builder.apply("split", x, axis=dim, sizes=sizes)


@rule(aten.unbind.int)
def unbind(call: Call, x: Value, dim: int = 0) -> list[Value]:
    return [select(call, x, dim, index) for index in range(len(call.examples))]


@rule(aten.diagonal.default)
def diagonal(call: Call, x: Value, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Value:
    return call("diagonal", x, axes=[dim1, dim2], offset=offset)


@rule(aten.unfold)
def unfold(call: Call, x: Operand, dim: int, size: Size, step: Size) -> Value:
    return call("windows", x, axis=dim, size=size, step=step) if x.rank else x


@rule(aten.flip)
def flip(call: Call, x: Operand, dims: Sequence[int]) -> Value:
    return call("flip", x, axes=dims) if x.rank else x


@rule(aten.roll)
def roll(call: Call, x: Value, shifts: Sequence[Size], dims: Sequence[int] = ()) -> Value:
    if not dims:
        x = call("reshape", x, shape=[call.result.numel()])
    for shift, axis in zip(shifts, dims or [0], strict=True):
        x = call("roll", x, axis=axis, shift=shift)
    return call.reshape(x)


@rule(aten.repeat)
def repeat(call: Call, x: Operand, repeats: Sequence[Size]) -> Value:
    return call("tile", call("unsqueeze", x, axes=range(len(repeats) - x.rank)), repeats=repeats)


@rule(aten.cat.default)
def cat(call: Call, tensors: Sequence[Operand], dim: int = 0) -> Value | int:
    """PyTorch lets an empty vector join tensors of any shape."""
    pieces = [x for x in tensors if not statically_known_true(x.example.numel() == 0)]
    return call.promoted("concat", *pieces, axis=dim) if pieces else 0


def _amounts(x: Operand, pad: Sequence[Size]) -> dict[str, Sequence[Size]]:
    """`pad` holds pairs, starting from the last axis."""
    amounts = [*pad, *[0] * (2 * x.rank - len(pad))]
    return {"before": amounts[0::2][::-1], "after": amounts[1::2][::-1]}


def _pad(mode: str, call: Call, x: Operand, pad: Sequence[Size], value: Any = 0) -> Value:
    return call("pad", x, mode=mode, value=value, **_amounts(x, pad))


def _pad_gradient(mode: str, call: Call, gradient: Value, x: Operand, pad: Sequence[Size]) -> Value:
    return call("pad_gradient", gradient, mode=mode, **_amounts(x, pad))


rule(aten.constant_pad_nd)(functools.partial(_pad, "constant"))
for _name, _mode in ("reflection", "reflect"), ("replication", "edge"):
    for _op in (f"{_name}_pad{rank}d" for rank in (1, 2, 3)):
        rule(getattr(aten, _op))(functools.partial(_pad, _mode))
        rule(getattr(aten, f"{_op}_backward"))(functools.partial(_pad_gradient, _mode))


@rule(aten.im2col.default)
def image_to_columns(call: Call, x: Operand, *settings: Sequence[Size]) -> Value:
    sizes, dilations, (rows, columns), strides = settings
    taps = _pad("constant", call, x, [columns, columns, rows, rows])
    for axis, size, step, dilation in zip((-2, -1), sizes, strides, dilations, strict=True):
        taps = call("windows", taps, axis=x.rank + axis, size=size, step=step, dilation=dilation)
    return call.reshape(call("permute", taps, axes=[*range(x.rank - 2), -2, -1, -4, -3]))


@rule(aten.tril)
def tril(call: Call, x: Value, diagonal: Size = 0) -> Value:
    return call("tril", x, offset=diagonal)


@rule(aten.triu)
def triu(call: Call, x: Value, diagonal: Size = 0) -> Value:
    return call("triu", x, offset=diagonal)


@rule(aten.diagonal_scatter)
def diagonal_scatter(call: Call, x: Operand, values: Value, *args: int, **kwargs: int) -> Value:
    coordinates = []
    for axis, size in enumerate(x.shape):
        others = [other for other in range(x.rank) if other != axis]
        line = call("unsqueeze", call("arange", stop=size), axes=others)
        coordinates.append(
            diagonal(call, call("broadcast", line, shape=x.example), *args, **kwargs)
        )
    return call("set_index", x, call.cast(values), *coordinates, negative="error")


@rule(aten.as_strided_scatter)
def as_strided_scatter(
    call: Call,
    x: Operand,
    values: Value,
    size: Sequence[Size],
    stride: Sequence[Size],
    storage_offset: Size | None = None,
) -> Value:
    """How AOTAutograd mutates arguments that share a storage."""
    _require_storage_in_order(x)
    positions = call("arange", stop=x.example.numel())
    positions = call("as_strided", positions, shape=size, strides=stride, offset=storage_offset)
    flat = call("reshape", x, shape=[x.example.numel()])
    return call.reshape(call("set_index", flat, call.cast(values), positions, negative="error"))


@rule(aten.as_strided_copy)
def as_strided_copy(
    call: Call,
    x: Operand,
    size: Sequence[Size],
    stride: Sequence[Size],
    storage_offset: Size | None = None,
) -> Value:
    _require_storage_in_order(x)
    return call("as_strided", x, shape=size, strides=stride, offset=storage_offset)


def _require_storage_in_order(x: Operand) -> None:
    if not x.example.is_contiguous() or x.example.storage_offset() != 0:
        raise UnsupportedError("on a tensor that does not fill its storage in order")
