"""Functions that copy elements into a new array: they join, repeat, shift and pad."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from frit._errors import Error
from frit._jit.array import Array
from frit._jit.build import (
    as_tuple,
    common_type,
    convert,
    fit,
    keeps_byte_order,
    like_ufunc,
    op,
    promote,
    require_cast,
    store,
)
from frit._jit.layout import miniature, named_order, order_of
from frit._jit.number import Number, is_number, pinned
from frit._jit.rules.indexing import along, take
from frit._jit.rules.views import at_least, broadcast_to, cut, diagonal, expand_dims, ravel
from frit._jit.table import rule
from frit._jit.trace import active_trace


@rule(np.concatenate)
def concatenate(
    arrays: Sequence[Any],
    axis: Any = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Array:
    pieces = list(arrays)
    if not pieces:
        raise ValueError("there is no array to concatenate")
    if dtype is not None and out is not None:
        raise TypeError("concatenate takes out or dtype, but not both")
    dtype = out.dtype if type(out) is Array else common_type(pieces) if dtype is None else dtype
    pieces = promote(pieces) if any(map(is_number, pieces)) else list(map(convert, pieces))
    if axis is None:
        pieces, axis = list(map(ravel, pieces)), 0
    for piece in pieces:
        require_cast(piece.dtype, np.dtype(dtype), casting)
    at = normalize_axis_index(axis, pieces[0].ndim)
    result = op("concat", *(convert(piece, dtype) for piece in pieces), axis=at)
    if not all(piece.layout.is_ordered() for piece in pieces):
        model = np.concatenate([miniature(piece.layout) for piece in pieces], at)
        result.in_order(order_of(model.strides))
    if type(out) is Array and out.shape == result.shape and _shares_memory(out, pieces):
        start = 0
        for piece in pieces:  # NumPy reads each piece after it has written those before.
            cut(out, at, start, start + piece.shape[at])[...] = piece
            start += piece.shape[at]
        return out
    return store(result, out)


def _shares_memory(a: Array, others: Sequence[Array]) -> bool:
    return any(a.owner is other.owner for other in others)


@rule(np.stack)
def stack(
    arrays: Sequence[Any],
    axis: Any = 0,
    out: Any = None,
    *,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Array:
    pieces = list(map(convert, arrays))
    at = normalize_axis_index(axis, pieces[0].ndim + 1)
    pieces = [x[(*[slice(None)] * at, None)] for x in pieces]
    return concatenate(pieces, at, out, dtype=dtype, casting=casting)


def _stack_along(
    axis: int, rank: int, tup: Sequence[Any], *, dtype: Any = None, casting: Any = "same_kind"
) -> Array:
    pieces = [at_least(rank, x) for x in tup]
    return concatenate(pieces, min(axis, pieces[0].ndim - 1), dtype=dtype, casting=casting)


rule(np.vstack)(functools.partial(_stack_along, 0, 2))
rule(np.hstack)(functools.partial(_stack_along, 1, 1))
rule(np.dstack)(functools.partial(_stack_along, 2, 3))


@rule(np.column_stack)
def column_stack(tup: Sequence[Any]) -> Array:
    return concatenate([x if x.ndim > 1 else at_least(2, x).T for x in map(convert, tup)], 1)


@rule(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Array:
    return concatenate([convert(arr), convert(values)], axis)


@rule(np.repeat)
@keeps_byte_order
def repeat(a: Array, repeats: Any, axis: Any = None) -> Array:
    a, axis = along(a, axis)
    if not is_number(repeats):
        return take(a, np.repeat(np.arange(a.shape[axis]), np.asarray(pinned(repeats))), axis)
    before, size, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    count = operator.index(repeats)
    copies = fit(expand_dims(a, axis + 1), (*before, size, count, *after))
    return op("reshape", copies, shape=(*before, size * count, *after))


@rule(np.tile)
@keeps_byte_order
def tile(A: Array, reps: Any) -> Array:
    repeats = as_tuple(reps)
    a = expand_dims(A, range(len(repeats) - A.ndim))
    if all(count == 1 for count in repeats):
        return a.copy("K")
    return op("tile", a, repeats=(1,) * (a.ndim - len(repeats)) + repeats)


@rule(np.roll)
@keeps_byte_order
def roll(a: Array, shift: Any, axis: Any = None) -> Array:
    result = ravel(a) if axis is None else a
    for amount, at in np.broadcast(as_tuple(shift), as_tuple(0 if axis is None else axis)):
        result = op("roll", result, axis=normalize_axis_index(at, result.ndim), shift=amount)
    order = None if axis is None else order_of(a.layout.strides)
    return op("reshape", result, shape=a.shape).in_order(order).as_array()


def _triangle(name: str, m: Array, k: Any = 0) -> Array:
    m = broadcast_to(m, m.shape * 2) if m.ndim == 1 else m
    row_major = op("full", value=0, shape=m.shape[-2:])  # NumPy chooses by such a mask.
    return like_ufunc(op(name, m, offset=k), [row_major, m])


rule(np.tril)(functools.partial(_triangle, "tril"))
rule(np.triu)(functools.partial(_triangle, "triu"))


@rule(np.diag)
@keeps_byte_order
def diag(v: Array, k: Any = 0) -> Array:
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag takes a vector or a matrix, not an array of {v.ndim} axes")
    (k,) = as_tuple(k)
    columns = pad(v, (max(k, 0), max(-k, 0)))
    return op("triu", _triangle("tril", columns, k), offset=k)


@rule(np.pad)
@keeps_byte_order
def pad(array: Array, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    if mode not in ("constant", "edge", "reflect", "wrap") or np.ndim(constant_values) > 0:
        raise Error(f"frit.jit cannot trace numpy.pad with mode {mode!r}, or with several values")
    widths = np.broadcast_to(pinned(pad_width), (array.ndim, 2))
    if (widths < 0).any():
        raise ValueError("a width to pad by is negative")
    is_traced = type(constant_values) in (Array, Number)
    if mode == "constant" and (is_traced or active_trace().varies(np.array(constant_values))):
        # The op takes its value as a constant, which would be compiled in.
        is_inside = _pad(op("full", value=1, shape=array.shape, dtype=bool), widths, "constant", 0)
        value = convert(convert(constant_values), array.dtype)
        result = op("select", is_inside, _pad(array, widths, mode, 0), value)
    else:
        result = _pad(
            array, widths, mode, np.array(pinned(constant_values)).astype(array.dtype).item()
        )
    return result.in_order(named_order("A", array.layout, array.itemsize))


def _pad(array: Array, widths: Any, mode: str, value: Any) -> Array:
    if array.dtype.kind == "c":
        parts = (op("real", array), value.real), (op("imag", array), value.imag)
        return op("complex", *(_pad(part, widths, mode, number) for part, number in parts))
    return op("pad", array, before=widths[:, 0], after=widths[:, 1], mode=mode, value=value)


@rule(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None) -> Any:
    if n < 0:
        raise ValueError(f"the order of a difference is negative: {n}")
    if n == 0:
        return a
    a = convert(a)
    if prepend is not None or append is not None:
        edge = list(a.shape)
        edge[axis] = 1
        pieces = [convert(x) for x in (prepend, a, append) if x is not None]
        a = concatenate([x if x.ndim else broadcast_to(x, edge) for x in pieces], axis)
    subtract = operator.ne if a.dtype.kind == "b" else operator.sub
    for _ in range(n):
        a = subtract(cut(a, axis, 1, None), cut(a, axis, None, -1))
    return a
