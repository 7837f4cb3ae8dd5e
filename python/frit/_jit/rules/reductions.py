"""Reductions."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from frit._errors import Error
from frit._jit.array import Array
from frit._jit.build import as_tuple, convert, op
from frit._jit.table import rule


def _reduce(name: str, a: Array, axis: Any = None, *, keepdims: Any = False, **rest: Any) -> Array:
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(as_tuple(axis), a.ndim)
    if name.endswith(("min", "max")) and any(a.shape[each] == 0 for each in axes):
        raise ValueError(f"{name} of no elements has no result")
    return op(name, a, axes=axes, keepdims=bool(keepdims), **rest)


def _in_result_type(function: Callable[..., Any], a: Array, dtype: Any) -> Array:
    """NumPy itself says what that is."""
    return convert(a, function(np.ones(1, a.dtype), dtype=dtype).dtype)


def _plain(name: str, a: Array, axis: Any = None, *, keepdims: Any = False) -> Array:
    return _reduce(name, a, axis, keepdims=keepdims)


def _accumulate(
    name: str, a: Array, axis: Any = None, dtype: Any = None, *, keepdims: Any = False
) -> Array:
    return _reduce(name, _in_result_type(getattr(np, name), a, dtype), axis, keepdims=keepdims)


def _spread(
    name: str,
    a: Array,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: Any = 0,
    keepdims: Any = False,
    correction: Any = None,
) -> Array:
    correction = ddof if correction is None else correction
    if a.dtype.kind == "c":
        parts = (
            np.var(x, axis, dtype, ddof=correction, keepdims=keepdims) for x in (a.real, a.imag)
        )
        variance: Array = np.add(*parts)
        return variance if name == "var" else op("sqrt", variance)
    a = _in_result_type(np.var, a, dtype)
    return _reduce(name, a, axis, keepdims=keepdims, correction=correction)


def _ufunc_reduce(function: Callable[..., Any], array: Array, axis: Any = 0, **rest: Any) -> Any:
    return function(array, axis, **rest)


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
    np.minimum: "min",
    np.maximum: "max",
    np.logical_or: "any",
    np.logical_and: "all",
}.items():
    rule(_ufunc.reduce)(functools.partial(_ufunc_reduce, getattr(np, _name)))


@rule(np.matmul)
def matmul(x1: Any, x2: Any, /) -> Array:
    dtype = np.result_type(x1.dtype, x2.dtype)
    operand_type = np.int32 if dtype.kind == "b" else dtype
    return convert(op("matmul", convert(x1, operand_type), convert(x2, operand_type)), dtype)


@rule(np.cumsum)
def cumsum(a: Array, axis: Any = None, dtype: Any = None) -> Array:
    terms = _in_result_type(np.cumsum, a, dtype)
    return op("cumsum", convert(np.ravel(terms)) if axis is None else terms, axis=axis or 0)


@rule(np.count_nonzero)
def count_nonzero(a: Array, axis: Any = None, *, keepdims: Any = False) -> Array:
    return _accumulate("sum", convert(a, bool), axis, keepdims=keepdims)


@rule(np.linalg.vector_norm)
def vector_norm(x: Array, *, axis: Any = None, keepdims: Any = False, ord: Any = 2) -> Array:
    x = _in_result_type(np.mean, x, None)
    return _reduce("vector_norm", x, axis, keepdims=keepdims, order=ord)


@rule(np.linalg.norm)
def norm(x: Array, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Array:
    if ord is None or ord == "fro":
        return vector_norm(x, axis=axis, keepdims=keepdims)
    if (x.ndim if axis is None else len(as_tuple(axis))) != 1:
        raise Error(f"frit.jit cannot trace numpy.linalg.norm of a matrix with ord={ord}")
    return vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)
