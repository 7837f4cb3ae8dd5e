"""Reading and writing by index."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from frit._jit.array import Array
from frit._jit.build import convert, dtype_of, fit, keeps_byte_order, op, require_cast, store
from frit._jit.layout import elementwise_order
from frit._jit.masked import Masked, read_through_mask, write_through_mask
from frit._jit.number import is_number, pinned
from frit._jit.selection import Selection, as_key, checked_index, is_traced_mask
from frit._jit.table import rule
from frit._jit.trees import leaves_of


@rule(operator.getitem)
def getitem(x: Array, key: Any) -> Array | Masked:
    key = as_key(key)
    if not any(map(is_traced_mask, key)):
        return Selection(x, key).get()
    return read_through_mask(x, key)


@rule(operator.setitem)
def setitem(x: Array, key: Any, values: Any) -> None:
    # A number that is a mask chooses all or nothing, as a traced scalar does.
    key = tuple(convert(each) if _is_flag(each) else each for each in as_key(key))
    if x.is_scalar:
        x.assign(x)  # Raises the error.
    if any(map(is_traced_mask, key)):
        write_through_mask(x, key, values)
    else:
        Selection(x, key).set(convert(values, x.dtype))


def _is_flag(entry: Any) -> bool:
    return is_number(entry) and dtype_of(entry).kind == "b"


def along(a: Array, axis: Any) -> tuple[Array, int]:
    """An axis of None stands for the flattened array."""
    if axis is None:
        return a.ravel(), 0
    return a if a.ndim else a.ravel(), normalize_axis_index(axis, max(a.ndim, 1))


def positions(indices: Any, size: int, mode: str) -> Array:
    """The indices of `take` and `put`, whose `mode` says what becomes of one out of range."""
    if not is_number(indices) and not any(type(x) is Array for x in leaves_of(indices)):
        is_array = isinstance(indices, np.ndarray)
        indices = np.asarray(pinned(indices), None if is_array else np.intp)
    require_cast(dtype_of(indices), np.dtype(np.intp), "same_kind")
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    if mode == "raise" or size == 0:
        is_mask = dtype_of(indices).kind == "b"
        return checked_index(convert(indices, np.intp) if is_mask else indices, size)
    wide = convert(indices, np.intp)
    result: Array = wide % size if mode == "wrap" else wide.clip(0, size - 1)
    return result


@rule(np.take)
@keeps_byte_order
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: str = "raise") -> Array:
    a, axis = along(convert(a), axis)
    if type(out) is Array:
        require_cast(out.dtype, a.dtype, "safe")
    result = op("index", a, positions(indices, a.shape[axis], mode), axes=[axis])
    return store(result, out, "unsafe")


@rule(np.take_along_axis)
@keeps_byte_order
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Array:
    x, axis = along(convert(arr), axis)
    if dtype_of(indices).kind not in "iu":
        raise IndexError(f"the indices must be integers, not {dtype_of(indices)}")
    index = checked_index(indices, x.shape[axis])
    if index.ndim != x.ndim:
        raise ValueError(f"the indices have {index.ndim} axes, and the array has {x.ndim}")
    order = elementwise_order([index.layout])
    shape = list(
        np.broadcast_shapes(*((*y.shape[:axis], 1, *y.shape[axis + 1 :]) for y in (x, index)))
    )
    x, index = (fit(y, [*shape[:axis], y.shape[axis], *shape[axis + 1 :]]) for y in (x, index))
    return op("gather", x, index, axis=axis).in_order(order)
