"""Sorting, medians and searches."""

import functools
import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from frit._jit.array import Array
from frit._jit.build import (
    as_axes,
    convert,
    dtype_of,
    fail_if,
    fit,
    keeps_byte_order,
    op,
    ops,
    store,
)
from frit._jit.layout import miniature, order_of
from frit._jit.table import rule


def _sorted(a: Array, axis: Any, kind: Any, stable: Any) -> list[Array]:
    """Every kind of sort is the stable one."""
    np.sort(np.zeros(1), kind=kind, stable=stable)  # Refuses an unknown kind.
    a = a.ravel() if axis is None else a
    return ops("sort", a, axis=normalize_axis_index(0 if axis is None else axis, a.ndim))


@rule(np.sort)
@keeps_byte_order
def sort(a: Array, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Array:
    a = convert(a)
    values, _ = _sorted(a, axis, kind, stable)
    return values if axis is None else values.in_order(order_of(a.layout.strides))


@rule(np.argsort)
def argsort(a: Array, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Array:
    a = convert(a)
    return _sorted(a if a.ndim else a.ravel(), axis, kind, stable)[1]


def _median(
    skips_nans: bool,
    a: Any,
    axis: Any = None,
    out: Any = None,
    overwrite_input: Any = False,
    keepdims: Any = False,
) -> Array:
    a = convert(a)
    axes = as_axes(axis, a.ndim)
    others = [at for at in range(a.ndim) if at not in axes]
    kept, length = [a.shape[at] for at in others], math.prod(a.shape[at] for at in axes)
    rows = op("reshape", op("permute", a, axes=[*others, *axes]), shape=[*kept, length])
    rows = convert(rows, np.mean(np.ones(1, a.dtype)).dtype)
    if length == 0:
        result = fit(convert(math.nan, rows.dtype), kept)
    else:
        result = op("median", rows, mean=True, skip_nans=skips_nans)
    result = op("unsqueeze", result, axes=axes if keepdims else [])
    if not a.layout.is_ordered():
        model = np.median(miniature(a.layout), axis and axes, keepdims=bool(keepdims))
        result.in_order(order_of(model.strides))
    return store(result.as_array() if keepdims else result, out, "unsafe")


rule(np.median)(functools.partial(_median, False))
rule(np.nanmedian)(functools.partial(_median, True))


@rule(np.searchsorted)
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Array:
    np.searchsorted([], 0, side)  # Refuses an unknown side.
    dtype = np.result_type(dtype_of(a), dtype_of(v))
    rows = convert(a, dtype)
    if rows.ndim != 1:
        raise ValueError(f"searchsorted needs an array with one axis, not {rows.ndim}")
    if sorter is not None:
        rows = op("index", rows, _checked_sorter(convert(sorter), rows.size))
    return op("searchsorted", rows, convert(v, dtype), right=side == "right")


def _checked_sorter(sorter: Array, size: int) -> Array:
    if sorter.dtype.kind not in "iu" or sorter.ndim != 1:
        raise TypeError(f"the sorter must be a vector of integers, not {sorter!r}")
    if sorter.size != size:
        raise ValueError(f"the sorter has {sorter.size} elements, and the array has {size}")
    error = functools.partial(ValueError, "the sorter has an index out of range")
    fail_if((sorter < 0) | (sorter >= size), error)
    return convert(convert(sorter, np.intp).clip(0, size - 1))
