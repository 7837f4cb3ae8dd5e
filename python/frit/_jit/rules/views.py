"""Functions that rearrange, cut, join and pad."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from frit._errors import Error
from frit._jit.array import Array
from frit._jit.build import as_tuple, convert, op, promote
from frit._jit.number import pinned
from frit._jit.table import rule


def _view(name: str, a: Array, **attributes: Any) -> Array:
    return op(name, a, **attributes).view_of(a)


def _axes(axis: Any, rank: int) -> tuple[int, ...]:
    return tuple(range(rank)) if axis is None else normalize_axis_tuple(as_tuple(axis), rank)


def _cut(a: Array, axis: int, start: int | None, stop: int | None) -> Array:
    return a[(*[slice(None)] * normalize_axis_index(axis, a.ndim), slice(start, stop))]


@rule(np.reshape)
def reshape(a: Array, shape: Any) -> Array:
    return _view("reshape", a, shape=as_tuple(shape))


@rule(np.ndarray.view)
def view(a: Array, dtype: Any = None) -> Array:
    return _view("reinterpret", a, dtype=a.dtype if dtype is None else np.dtype(dtype))


@rule(np.ravel)
def ravel(a: Array) -> Array:
    return reshape(a, a.size)


@rule(np.transpose)
def transpose(a: Array, axes: Any = None) -> Array:
    return _view("permute", a, axes=range(a.ndim)[::-1] if axes is None else as_tuple(axes))


@rule(np.swapaxes)
def swapaxes(a: Array, axis1: Any, axis2: Any) -> Array:
    axes = list(range(a.ndim))
    first, second = (normalize_axis_index(axis, a.ndim) for axis in (axis1, axis2))
    axes[first], axes[second] = second, first
    return transpose(a, axes)


@rule(np.moveaxis)
def moveaxis(a: Array, source: Any, destination: Any) -> Array:
    moved = dict(zip(_axes(destination, a.ndim), _axes(source, a.ndim), strict=True))
    others = (axis for axis in range(a.ndim) if axis not in moved.values())
    return transpose(a, [moved[at] if at in moved else next(others) for at in range(a.ndim)])


@rule(np.squeeze)
def squeeze(a: Array, axis: Any = None) -> Array:
    ones = [at for at, size in enumerate(a.shape) if size == 1]
    return _view("squeeze", a, axes=ones if axis is None else as_tuple(axis))


@rule(np.expand_dims)
def expand_dims(a: Array, axis: Any) -> Array:
    return _view("unsqueeze", a, axes=as_tuple(axis))


@rule(np.broadcast_to)
def broadcast_to(array: Array, shape: Any) -> Array:
    return _view("broadcast", array, shape=as_tuple(shape))


@rule(np.flip)
def flip(m: Array, axis: Any = None) -> Array:
    axes = _axes(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if at in axes else 1) for at in range(m.ndim))]


@rule(np.diagonal)
def diagonal(a: Array, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Array:
    return _view("diagonal", a, axes=[axis1, axis2], offset=offset)


@rule(sliding_window_view)
def sliding_windows(x: Array, window_shape: Any, axis: Any = None) -> Array:
    axes = range(x.ndim) if axis is None else as_tuple(axis)
    result = x
    for size, along in zip(as_tuple(window_shape), axes, strict=True):
        result = _view("windows", result, axis=normalize_axis_index(along, x.ndim), size=size)
    return result


def _split(
    function: Callable[..., Any], ary: Array, indices_or_sections: Any, axis: Any = 0
) -> list[Array]:
    """NumPy itself says where the cuts fall."""
    pieces = function(np.arange(ary.shape[axis]), pinned(indices_or_sections))
    return [_cut(ary, axis, *((at[0], at[-1] + 1) if at.size else (0, 0))) for at in pieces]


rule(np.split)(functools.partial(_split, np.split))
rule(np.array_split)(functools.partial(_split, np.array_split))


@rule(np.roll)
def roll(a: Array, shift: Any, axis: Any = None) -> Array:
    result = ravel(a) if axis is None else a
    for amount, along in np.broadcast(as_tuple(shift), as_tuple(0 if axis is None else axis)):
        result = op("roll", result, axis=along, shift=amount)
    return op("reshape", result, shape=a.shape)


@rule(np.tile)
def tile(A: Array, reps: Any) -> Array:
    repeats = as_tuple(reps)
    a = op("unsqueeze", A, axes=range(len(repeats) - A.ndim))
    return op("tile", a, repeats=(1,) * (a.ndim - len(repeats)) + repeats)


def _triangle(name: str, m: Array, k: Any = 0) -> Array:
    return op(name, broadcast_to(m, m.shape * 2) if m.ndim == 1 else m, offset=k)


rule(np.tril)(functools.partial(_triangle, "tril"))
rule(np.triu)(functools.partial(_triangle, "triu"))


@rule(np.pad)
def pad(array: Array, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    if mode not in ("constant", "edge", "reflect", "wrap") or np.ndim(constant_values) > 0:
        raise Error(f"frit.jit cannot trace numpy.pad with mode {mode!r}, or with several values")
    widths = np.broadcast_to(pinned(pad_width), (array.ndim, 2))
    if (widths < 0).any():
        raise ValueError("a width to pad by is negative")
    value = np.array(pinned(constant_values)).astype(array.dtype).item()
    if isinstance(value, complex):
        real = pad(op("real", array), pad_width, mode, constant_values=value.real)
        imaginary = pad(op("imag", array), pad_width, mode, constant_values=value.imag)
        return op("complex", real, imaginary)
    return op("pad", array, before=widths[:, 0], after=widths[:, 1], mode=mode, value=value)


@rule(np.diff)
def diff(a: Array, n: Any = 1, axis: Any = -1) -> Array:
    if n < 0:
        raise ValueError(f"the order of a difference is negative: {n}")
    subtract = operator.ne if a.dtype.kind == "b" else operator.sub
    for _ in range(n):
        a = subtract(_cut(a, axis, 1, None), _cut(a, axis, None, -1))
    return a


@rule(np.concatenate)
def concatenate(arrays: Sequence[Any], axis: Any = 0) -> Array:
    pieces = promote(list(arrays))
    if axis is None:
        return op("concat", *map(ravel, pieces), axis=0)
    return op("concat", *pieces, axis=axis)


@rule(np.stack)
def stack(arrays: Sequence[Any], axis: Any = 0) -> Array:
    return concatenate([expand_dims(convert(x), axis) for x in arrays], axis)


def _with_rank(rank: int, arrays: Sequence[Any]) -> list[Array]:
    return [op("unsqueeze", x, axes=range(rank - x.ndim)) for x in map(convert, arrays)]


@rule(np.vstack)
def vstack(tup: Sequence[Any]) -> Array:
    return concatenate(_with_rank(2, tup))


@rule(np.hstack)
def hstack(tup: Sequence[Any]) -> Array:
    pieces = _with_rank(1, tup)
    return concatenate(pieces, 0 if pieces[0].ndim == 1 else 1)
