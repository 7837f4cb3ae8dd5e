"""Functions that make an array, and those that only ask about one."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from frit._jit.array import Array
from frit._jit.build import as_tuple, convert, fit
from frit._jit.layout import Layout, named_order
from frit._jit.number import example_of, pinned
from frit._jit.table import rule


@rule(np.copy)
def copy(a: Array, order: str = "K", subok: bool = False) -> Array:
    return a.copy(order).as_array()


@rule(np.full)
def full(
    shape: Any, fill_value: Any, dtype: Any = None, order: str = "C", device: Any = None
) -> Array:
    result = fit(convert(fill_value, dtype), as_tuple(shape))
    return result.in_order(named_order(order, result.layout, result.itemsize)).as_array()


@rule(np.full_like)
def full_like(
    a: Array,
    fill_value: Any,
    dtype: Any = None,
    order: str = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> Array:
    result = full(
        a.shape if shape is None else shape, fill_value, a.dtype if dtype is None else dtype
    )
    result.is_swapped = a.is_swapped and dtype is None
    model = a.layout if a.ndim == result.ndim else Layout.dense(result.shape, a.itemsize)
    return result.in_order(named_order(order, model, a.itemsize))


def _filled(
    value: int, shape: Any, dtype: Any = None, order: str = "C", device: Any = None
) -> Array:
    return full(shape, value, np.dtype(dtype), order)


def _filled_like(value: int, a: Array, *args: Any, **kwargs: Any) -> Array:
    return full_like(a, value, *args, **kwargs)


def _query(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Asks NumPy about arrays of the same types and shapes."""

    def example(x: Any) -> Any:
        return np.broadcast_to(x.dtype.type(0), x.shape) if type(x) is Array else x

    args = tuple(map(example_of, args)) if function is np.result_type else pinned(args)
    return function(*map(example, args), **pinned(kwargs))


for _name, _value in {"zeros": 0, "empty": 0, "ones": 1}.items():
    rule(getattr(np, _name))(functools.partial(_filled, _value))
    rule(getattr(np, f"{_name}_like"))(functools.partial(_filled_like, _value))
for _name in ("shape", "ndim", "size", "result_type", "iscomplexobj", "isrealobj"):
    rule(getattr(np, _name))(functools.partial(_query, getattr(np, _name)))
