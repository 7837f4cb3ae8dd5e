"""Reductions."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from frit._errors import Error
from frit._jit.array import Array
from frit._jit.build import as_axes, as_mask, as_tuple, convert, op, require_cast, store
from frit._jit.layout import elementwise_order, miniature, order_of
from frit._jit.table import rule

_JOIN = {"sum": "add", "prod": "mul", "amin": "min", "amax": "max", "any": "or", "all": "and"}
_IDENTITY = {"sum": 0, "prod": 1, "any": False, "all": True}


def _axes(a: Array, axis: Any) -> tuple[int, ...]:
    return () if a.ndim == 0 and axis in (0, -1) else as_axes(axis, a.ndim)


def _laid_out(result: Array, a: Array, axis: Any, keepdims: Any) -> Array:
    """Gives the new array `result` the layout of a reduction of `a`."""
    if a.layout.is_ordered():
        return result
    model = miniature(a.layout).max(_axes(a, axis), keepdims=bool(keepdims))
    return result.in_order(order_of(model.strides))


def _reduce(name: str, a: Array, axis: Any = None, *, keepdims: Any = False, **rest: Any) -> Array:
    axes = _axes(a, axis)
    if name.endswith(("min", "max")) and any(a.shape[each] == 0 for each in axes):
        raise ValueError(f"{name} of no elements has no result")
    result = op(name, a, axes=axes, keepdims=bool(keepdims), **rest)
    return result if name.startswith("arg") else _laid_out(result, a, axis, keepdims)


def _counted(a: Array, where: Any) -> Array:
    """For each element of `a`, whether it counts."""
    mask = as_mask(where)
    if np.broadcast_shapes(mask.shape, a.shape) != a.shape:
        raise ValueError(f"where has the shape {mask.shape}, and the array {a.shape}")
    return op("broadcast", mask, shape=a.shape)


def _fold(name: str, a: Array, axis: Any, keepdims: Any, initial: Any, where: Any) -> Array:
    """One of `_JOIN`, of `initial` and the elements for which `where` holds."""
    if initial is None and where is True:
        return _reduce(name, a, axis, keepdims=keepdims)
    if initial is None and name not in _IDENTITY:
        raise ValueError(f"{name} with where needs an initial value")
    if np.ndim(initial) > 0:
        raise ValueError("the initial value must be a scalar")
    terms = convert(a, bool) if name in ("any", "all") else a
    if where is not True:
        neutral = convert(_IDENTITY.get(name, initial), terms.dtype)
        terms = op("select", _counted(a, where), terms, neutral)
    wide = np.float32 if terms.dtype == np.float16 else terms.dtype
    result = op(name, convert(terms, wide), axes=_axes(a, axis), keepdims=bool(keepdims))
    if initial is not None:
        result = op(_JOIN[name], result, convert(convert(initial, terms.dtype), wide))
    result = convert(result, terms.dtype)
    return _laid_out(result, a, axis, keepdims)


def _mean_where(a: Array, axis: Any, keepdims: Any, where: Any, correction: Any = 0) -> Array:
    """Divides by the count less `correction`. A narrow float is summed in f32."""
    terms = convert(a, np.result_type(a.dtype, np.float32))
    count = _reduce("sum", convert(_counted(a, where), np.intp), axis, keepdims=keepdims)
    mean = _fold("sum", terms, axis, keepdims, None, where) / np.maximum(count - correction, 0)
    return _laid_out(Array(convert(mean, a.dtype).handle), a, axis, keepdims)


def _in_result_type(function: Callable[..., Any], a: Any, dtype: Any, out: Any = None) -> Array:
    """NumPy itself says what that is. Without `dtype`, a wider `out` widens it."""
    a, (target,) = convert(a), out if type(out) is tuple else (out,)
    if dtype is None and type(target) is Array:
        a = convert(a, np.result_type(a.dtype, target.dtype))
    return convert(a, function(np.ones(1, a.dtype), dtype=dtype).dtype)


def _position(name: str, a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Array:
    axis = None if axis is None else operator.index(axis)
    if type(out) is Array:
        require_cast(out.dtype, np.dtype(np.intp), "safe")
    return store(_reduce(name, convert(a), axis, keepdims=keepdims), out, "unsafe")


def _plain(
    name: str,
    a: Any,
    axis: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    return store(_fold(name, convert(a), axis, keepdims, initial, where), out, "unsafe")


def _accumulate(
    name: str,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    terms = _in_result_type(getattr(np, name), a, dtype, out)
    if terms.dtype.kind == "b":  # Only `dtype=bool` leads here.
        name = {"sum": "any", "prod": "all"}[name]
    return _plain(name, terms, axis, out, keepdims, initial, where)


@rule(np.mean)
def mean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Array:
    terms = _in_result_type(np.mean, a, dtype, out)
    if where is True:
        return store(_reduce("mean", terms, axis, keepdims=keepdims), out, "unsafe")
    return store(_mean_where(terms, axis, keepdims, where), out, "unsafe")


def _spread(
    name: str,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
    *,
    correction: Any = None,
    where: Any = True,
) -> Array:
    a, correction = convert(a), ddof if correction is None else correction
    if a.dtype.kind == "c":
        real, imaginary = (
            _spread("var", x, axis, dtype, None, correction, keepdims, where=where)
            for x in (a.real, a.imag)
        )
        result: Any = real + imaginary if name == "var" else np.sqrt(real + imaginary)
    elif where is not True:
        a = _in_result_type(np.var, a, dtype)
        wide = convert(a, np.float64)
        deviations = wide - _mean_where(wide, axis, True, where)
        variance = _mean_where(deviations * deviations, axis, keepdims, where, correction)
        result = convert(variance if name == "var" else np.sqrt(variance), a.dtype)
    else:
        a = _in_result_type(np.var, a, dtype)
        result = _reduce(name, a, axis, keepdims=keepdims, correction=correction)
    return store(result, out, "unsafe" if name == "var" else "same_kind")


def _ufunc_reduce(
    name: str,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    if name in ("sum", "prod"):
        return _accumulate(name, array, axis, dtype, out, keepdims, initial, where)
    return _plain(name, convert(array, dtype), axis, out, keepdims, initial, where)


for _name in ("argmin", "argmax"):
    rule(getattr(np, _name))(functools.partial(_position, _name))
for _name in ("amin", "amax", "any", "all"):
    rule(getattr(np, _name))(functools.partial(_plain, _name))
for _name in ("min", "max"):
    rule(getattr(np, _name))(functools.partial(_plain, f"a{_name}"))
for _name in ("sum", "prod"):
    rule(getattr(np, _name))(functools.partial(_accumulate, _name))
for _name in ("var", "std"):
    rule(getattr(np, _name))(functools.partial(_spread, _name))
for _ufunc, _name in {
    np.add: "sum",
    np.multiply: "prod",
    np.minimum: "amin",
    np.maximum: "amax",
    np.logical_or: "any",
    np.logical_and: "all",
}.items():
    rule(_ufunc.reduce)(functools.partial(_ufunc_reduce, _name))


@rule(np.cumsum)
def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Array:
    terms = _in_result_type(np.cumsum, a, dtype, out)
    terms = terms.ravel() if axis is None or terms.ndim == 0 else terms
    along = normalize_axis_index(0 if axis is None else axis, terms.ndim)
    if terms.dtype.kind == "c":
        result = op("complex", *(op("cumsum", x, axis=along) for x in (terms.real, terms.imag)))
    else:
        result = op("cumsum", terms, axis=along)
    return store(result.in_order(elementwise_order([terms.layout])), out, "unsafe")


@rule(np.trace)
def trace(
    a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None, out: Any = None
) -> Array:
    return _accumulate("sum", convert(a).diagonal(offset, axis1, axis2), -1, dtype, out)


@rule(np.count_nonzero)
def count_nonzero(a: Array, axis: Any = None, *, keepdims: Any = False) -> Array:
    return _accumulate("sum", convert(a, bool), axis, keepdims=keepdims)


@rule(np.linalg.vector_norm)
def vector_norm(x: Array, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Array:
    x = _in_result_type(np.mean, x, None)
    return _reduce("vector_norm", x, axis, keepdims=keepdims, order=ord)


@rule(np.linalg.norm)
def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Array:
    rank = x.ndim if axis is None else len(as_tuple(axis))
    if (rank not in (1, 2) and (ord, axis) != (None, None)) or (rank == 1 and ord == "fro"):
        raise ValueError(f"there is no norm of {rank} axes with ord={ord!r}")
    if ord is None or ord == "fro":
        return vector_norm(x, axis=axis, keepdims=keepdims)
    if rank != 1:
        raise Error(f"frit.jit cannot trace numpy.linalg.norm of a matrix with ord={ord}")
    return vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
