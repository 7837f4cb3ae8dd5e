"""Functions that give a view: an array that shares the memory of their operand."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.stride_tricks import sliding_window_view

from frit._errors import Error
from frit._jit.array import Array, View
from frit._jit.build import as_axes, as_tuple, convert, keeps_byte_order, op
from frit._jit.layout import Layout, elementwise_order, named_order
from frit._jit.number import pinned
from frit._jit.table import rule


def _view(
    a: Array,
    read: Callable[[Array], Array],
    write: Callable[[Array], Array] | None,
    layout: Layout,
) -> Array:
    return read(a).as_view(View(a, read, write), layout)


def _op(name: str, **attributes: Any) -> Callable[[Array], Array]:
    return functools.partial(op, name, **attributes)


def cut(a: Array, axis: int, start: int | None, stop: int | None) -> Array:
    return a[(*[slice(None)] * normalize_axis_index(axis, a.ndim), slice(start, stop))]


# Other shapes


def reshaped_view(a: Array, shape: Sequence[int], layout: Layout) -> Array:
    return _view(a, _op("reshape", shape=shape), _op("reshape", shape=a.shape), layout)


@rule(np.reshape)
@keeps_byte_order
def reshape(a: Array, shape: Any, order: str = "C", *, copy: bool | None = None) -> Array:
    sizes = as_tuple(shape)
    if order in ("K", "k"):
        raise ValueError("order 'K' is not permitted for reshaping")
    if order in ("F", "f") or named_order(order, a.layout, a.itemsize) != list(range(a.ndim)):
        return transpose(reshape(transpose(a), sizes[::-1], copy=copy))
    result = op("reshape", a, shape=[max(size, -1) for size in sizes])
    layout = None if copy else a.layout.reshaped(result.shape, a.itemsize)
    if layout is not None:
        return reshaped_view(a, result.shape, layout)
    if copy is False:
        raise ValueError(f"an array with these strides cannot take the shape {sizes} as a view")
    return result if a.is_scalar else result.as_array()


@rule(np.ravel)
@keeps_byte_order
def ravel(a: Array, order: str = "C") -> Array:
    """Unlike `reshape`, it copies unless the view would have no gaps."""
    axes = named_order(order, a.layout, a.itemsize)
    if order in ("K", "k") and not a.layout.permuted(axes).is_contiguous(a.itemsize):
        axes = elementwise_order([a.layout]) or list(range(a.ndim))
        return op("reshape", transpose(a, axes), shape=[a.size])
    a = transpose(a, axes)
    return reshape(a, a.size, copy=not a.layout.is_contiguous(a.itemsize))


@rule(np.squeeze)
def squeeze(a: Array, axis: Any = None) -> Array:
    if axis is None or (a.ndim == 0 and axis in (0, -1)):
        axis = [at for at, size in enumerate(a.shape) if size == 1]
    axes = as_axes(axis, a.ndim)
    if any(a.shape[at] != 1 for at in axes):
        raise ValueError(f"cannot squeeze the axes {axes} out of the shape {a.shape}")
    return reshape(a, [size for at, size in enumerate(a.shape) if at not in axes]) if axes else a


@rule(np.expand_dims)
def expand_dims(a: Array, axis: Any) -> Array:
    rank = a.ndim + len(as_tuple(axis))
    axes, sizes = as_axes(axis, rank), iter(a.shape)
    return reshape(a, [1 if at in axes else next(sizes) for at in range(rank)]).as_array()


def at_least(rank: int, *arys: Any) -> Any:
    def widen(x: Array) -> Array:
        if x.ndim >= rank:
            return x
        return expand_dims(
            x, [[0, 1, 2], [0, 2], [2]][x.ndim] if rank == 3 else range(rank - x.ndim)
        )

    results = tuple(widen(convert(x)) for x in arys)
    return results[0] if len(results) == 1 else results


for _rank in (1, 2, 3):
    rule(getattr(np, f"atleast_{_rank}d"))(functools.partial(at_least, _rank))


# Other orders


@rule(np.transpose)
def transpose(a: Array, axes: Any = None) -> Array:
    order = as_axes(axes, a.ndim)[:: -1 if axes is None else 1]
    if len(order) != a.ndim:
        raise ValueError(f"the axes {order} do not match an array of {a.ndim} axes")
    inverse = sorted(range(a.ndim), key=order.__getitem__)
    read, write = _op("permute", axes=order), _op("permute", axes=inverse)
    return _view(a, read, write, a.layout.permuted(order))


@rule(np.swapaxes)
def swapaxes(a: Array, axis1: Any, axis2: Any) -> Array:
    axes = list(range(a.ndim))
    first, second = (normalize_axis_index(axis, a.ndim) for axis in (axis1, axis2))
    axes[first], axes[second] = second, first
    return transpose(a, axes)


@rule(np.matrix_transpose, np.linalg.matrix_transpose)
def matrix_transpose(x: Array, /) -> Array:
    return swapaxes(x, -1, -2)


@rule(np.moveaxis)
def moveaxis(a: Array, source: Any, destination: Any) -> Array:
    moved = dict(zip(as_axes(destination, a.ndim), as_axes(source, a.ndim), strict=True))
    others = (axis for axis in range(a.ndim) if axis not in moved.values())
    return transpose(a, [moved[at] if at in moved else next(others) for at in range(a.ndim)])


@rule(np.rollaxis)
def rollaxis(a: Array, axis: Any, start: Any = 0) -> Array:
    axis = normalize_axis_index(axis, a.ndim)
    before = a.ndim if start == a.ndim else normalize_axis_index(start, a.ndim)
    return moveaxis(a, axis, before - (axis < before))


@rule(np.flip)
def flip(m: Array, axis: Any = None) -> Array:
    axes = as_axes(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if at in axes else 1) for at in range(m.ndim))]


rule(np.flipud)(lambda m: flip(m, 0))
rule(np.fliplr)(lambda m: flip(m, 1))


@rule(np.rot90)
def rot90(m: Array, k: Any = 1, axes: Any = (0, 1)) -> Array:
    first, second = as_axes(axes, m.ndim)
    result = m[:]
    for _ in range(k % 4):
        result = swapaxes(flip(result, second), first, second)
    return result


# Pieces


def _split(
    function: Callable[..., Any], ary: Array, indices_or_sections: Any, axis: Any = 0
) -> list[Array]:
    """NumPy itself says where the cuts fall."""
    pieces = function(np.arange(ary.shape[axis]), pinned(indices_or_sections))
    return [cut(ary, axis, *((at[0], at[-1] + 1) if at.size else (0, 0))) for at in pieces]


def _split_along(axis: int, least_rank: int, ary: Array, indices_or_sections: Any) -> list[Array]:
    if ary.ndim < least_rank:
        raise ValueError(f"this split needs an array of {least_rank} or more axes")
    return _split(np.split, ary, indices_or_sections, min(axis, ary.ndim - 1))


rule(np.split)(functools.partial(_split, np.split))
rule(np.array_split)(functools.partial(_split, np.array_split))
rule(np.vsplit)(functools.partial(_split_along, 0, 2))
rule(np.hsplit)(functools.partial(_split_along, 1, 1))
rule(np.dsplit)(functools.partial(_split_along, 2, 3))


@rule(np.unstack)
def unstack(x: Array, /, *, axis: Any = 0) -> tuple[Array, ...]:
    return tuple(moveaxis(x, axis, 0))


# Other types


@rule(np.ndarray.view)
def view(a: Array, dtype: Any = None) -> Array:
    dtype = a.dtype if dtype is None or dtype is np.ndarray else np.dtype(dtype)
    if a.is_swapped and dtype != a.dtype:
        raise Error("frit.jit cannot view a byte-swapped array as another type")
    read = _op("reinterpret", dtype=dtype)
    shape, layout = read(a).shape, a.layout
    if shape != a.shape:
        if a.shape[-1] > 1 and a.size > 0 and layout.strides[-1] != a.itemsize:
            raise ValueError("to change to a type of another size, the last axis must be dense")
        layout = layout.with_axes(shape, [*layout.strides[:-1], dtype.itemsize])
    return _view(a, read, _op("reinterpret", dtype=a.dtype), layout)


@rule(np.real)
def real(val: Array) -> Array:
    if val.handle.dtype.kind != "complex":
        return val
    return _view(val, _op("real"), lambda new: op("complex", new, op("imag", val)), val.layout)


@rule(np.imag)
def imag(val: Array) -> Array:
    if val.handle.dtype.kind != "complex":
        zeros = op("imag", val).in_order(named_order("A", val.layout, val.itemsize))
        return zeros if val.is_scalar else _view(zeros.as_array(), Array.copy, None, zeros.layout)
    layout = val.layout._replace(offset=val.layout.offset + val.itemsize // 2)
    return _view(val, _op("imag"), lambda new: op("complex", op("real", val), new), layout)


# Views that are read-only


@rule(np.broadcast_to)
def broadcast_to(array: Array, shape: Any, subok: bool = False) -> Array:
    sizes = as_tuple(shape)
    kept = zip(array.shape, array.layout.strides, strict=True)
    strides = [0] * (len(sizes) - array.ndim) + [0 if size == 1 else step for size, step in kept]
    layout = array.layout.with_axes(sizes, strides)
    return _view(array, _op("broadcast", shape=sizes), None, layout).as_array()


@rule(np.diagonal)
def diagonal(a: Array, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Array:
    (offset,), axes = as_tuple(offset), as_axes([axis1, axis2], a.ndim)
    read = _op("diagonal", axes=axes, offset=offset)
    down, across = (a.layout.strides[at] for at in axes)
    others = [stride for at, stride in enumerate(a.layout.strides) if at not in axes]
    shift = offset * across if offset > 0 else -offset * down
    return _view(a, read, None, a.layout.with_axes(read(a).shape, [*others, down + across], shift))


@rule(sliding_window_view)
def sliding_windows(x: Array, window_shape: Any, axis: Any = None) -> Array:
    axes = range(x.ndim) if axis is None else as_tuple(axis)
    result = x
    for size, given in zip(as_tuple(window_shape), axes, strict=True):
        along, layout = normalize_axis_index(given, x.ndim), result.layout
        read = _op("windows", axis=along, size=size)
        strides = [*layout.strides, layout.strides[along]]
        result = _view(result, read, None, layout.with_axes(read(result).shape, strides))
    return result
