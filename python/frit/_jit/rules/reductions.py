"""Reductions."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from frit._errors import Error
from frit._jit.array import Array
from frit._jit.build import as_tuple, convert, op, require_cast, store
from frit._jit.layout import Layout, elementwise_order, miniature, order_of
from frit._jit.table import rule


def _reduce(name: str, a: Array, axis: Any = None, *, keepdims: Any = False, **rest: Any) -> Array:
    is_whole = axis is None or (a.ndim == 0 and axis in (0, -1))
    axes = tuple(range(a.ndim)) if is_whole else normalize_axis_tuple(as_tuple(axis), a.ndim)
    if name.endswith(("min", "max")) and any(a.shape[each] == 0 for each in axes):
        raise ValueError(f"{name} of no elements has no result")
    result = op(name, a, axes=axes, keepdims=bool(keepdims), **rest)
    if name.startswith("arg") or a.layout.is_ordered():
        return result
    model = miniature(a.layout).max(axes, keepdims=bool(keepdims))
    return result.in_order(order_of(model.strides))


def _in_result_type(function: Callable[..., Any], a: Any, dtype: Any, out: Any = None) -> Array:
    """NumPy itself says what that is. Without `dtype`, a wider `out` widens it."""
    a, (target,) = convert(a), out if type(out) is tuple else (out,)
    if dtype is None and type(target) is Array:
        a = convert(a, np.result_type(a.dtype, target.dtype))
    return convert(a, function(np.ones(1, a.dtype), dtype=dtype).dtype)


def _plain(name: str, a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Array:
    if name.startswith("arg") and axis is not None:
        axis = operator.index(axis)
    if name.startswith("arg") and type(out) is Array:
        require_cast(out.dtype, np.dtype(np.intp), "safe")
    return store(_reduce(name, convert(a), axis, keepdims=keepdims), out, "unsafe")


def _accumulate(
    name: str, a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
) -> Array:
    terms = _in_result_type(getattr(np, name), a, dtype, out)
    if terms.dtype.kind == "b":  # Only `dtype=bool` leads here.
        name = {"sum": "any", "prod": "all"}.get(name, name)
    return store(_reduce(name, terms, axis, keepdims=keepdims), out, "unsafe")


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
) -> Array:
    a, correction = convert(a), ddof if correction is None else correction
    if a.dtype.kind == "c":
        real, imaginary = (
            _spread("var", x, axis, dtype, None, correction, keepdims) for x in (a.real, a.imag)
        )
        result: Any = real + imaginary if name == "var" else np.sqrt(real + imaginary)
    else:
        a = _in_result_type(np.var, a, dtype)
        result = _reduce(name, a, axis, keepdims=keepdims, correction=correction)
    return store(result, out, "unsafe" if name == "var" else "same_kind")


def _ufunc_reduce(
    name: str, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None, keepdims: Any = False
) -> Array:
    if name in ("sum", "prod"):
        return _accumulate(name, array, axis, dtype, out, keepdims)
    return _plain(name, convert(array, dtype), axis, out, keepdims)


for _name in ("amin", "amax", "argmin", "argmax", "any", "all"):
    rule(getattr(np, _name))(functools.partial(_plain, _name))
for _name in ("min", "max"):
    rule(getattr(np, _name))(functools.partial(_plain, f"a{_name}"))
for _name in ("sum", "prod", "mean"):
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


@rule(np.matmul)
def matmul(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> Array:
    a, b = convert(x1), convert(x2)
    dtype = np.result_type(a.dtype, b.dtype) if dtype is None else np.dtype(dtype)
    for operand in (a, b):
        require_cast(operand.dtype, dtype, "same_kind")
    operand_type = np.int32 if dtype.kind == "b" else dtype
    result = convert(op("matmul", convert(a, operand_type), convert(b, operand_type)), dtype)
    # Each matrix is row-major, and the matrices lie in the order of those of the operands.
    stacks = [Layout(x.shape[:-2], x.layout.strides[:-2]) for x in (a, b)]
    if (order := elementwise_order(stacks)) is not None:
        result.in_order([*order, *range(len(order), result.ndim)])
    return store(result, out)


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
