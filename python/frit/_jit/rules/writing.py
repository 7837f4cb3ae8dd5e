"""Functions whose work is to write to an array."""

from typing import Any

import numpy as np

from frit._errors import Error
from frit._jit.array import Array
from frit._jit.build import (
    as_mask,
    common_type,
    convert,
    dtype_of,
    fit,
    op,
    require_cast,
    store,
    weak_type,
)
from frit._jit.rules.indexing import positions
from frit._jit.rules.views import reshaped_view
from frit._jit.selection import is_traced_mask
from frit._jit.table import rule


@rule(np.flatiter)
class Flat:
    """The stand-in for `x.flat`. Reading it copies, and writing to it works with any strides."""

    def __init__(self, array: Array) -> None:
        self._array = array

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Any:
        return iter(self._elements())

    def __getitem__(self, key: Any) -> Any:
        return self._elements()[key].copy()

    def __setitem__(self, key: Any, values: Any) -> None:
        elements, values = self._elements(), convert(values, self._array.dtype)
        if values.size == 1:
            elements[key] = values.reshape(())
        elif values.size > 0 and is_traced_mask(key):
            elements[key] = values.ravel()
        elif values.size > 0:
            elements[key] = _repeated(values, elements[key])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._array.__array__()

    def _elements(self) -> Array:
        """No strides may describe this view, so it never leaves this class."""
        array = self._array
        return reshaped_view(array, [array.size], array.layout.with_axes([array.size], [0]))


def _repeated(values: Array, model: Array) -> Array:
    """The elements of `values` in the shape of `model`, over again if there are too few."""
    enough = op("tile", values.ravel(), repeats=[-(-model.size // values.size)])
    return op("reshape", enough[: model.size], shape=model.shape)


def writable(array: Any) -> Array:
    """Raises what `out=array` raises if that cannot be written."""
    return array if type(array) is Array and not array.is_scalar else store(convert(0), (array,))


def _are_the_same_elements(a: Array, b: Array) -> bool:
    return a.dtype == b.dtype and not (a.layout.picks or b.layout.picks) and a.layout == b.layout


@rule(np.copyto)
def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    dst = writable(dst)
    if type(src) is Array and src.owner is dst.owner and _are_the_same_elements(src, dst):
        return  # NumPy allows this even for an array that is read-only.
    is_weak = not isinstance(weak_type(src), np.dtype)
    require_cast(common_type([dst, src]) if is_weak else dtype_of(src), dst.dtype, casting)
    values = fit(convert(src, dst.dtype), dst.shape)
    if where is not True:
        values = op("select", fit(as_mask(where), dst.shape), values, dst)
    dst.assign(values)


@rule(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    a, mask = writable(a), convert(mask, bool)
    if mask.size != a.size:
        raise ValueError(f"the mask has {mask.size} elements, and the array has {a.size}")
    if isinstance(values, np.ndarray):
        require_cast(values.dtype, a.dtype, "safe")
    values = convert(values, a.dtype)
    if values.size > 0:
        a.assign(op("select", mask.reshape(a.shape), _repeated(values, a), a))


@rule(np.put)
def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    a = writable(a)
    a.flat[positions(ind, a.size, mode).ravel()] = v


@rule(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> None:
    arr = writable(arr)
    if axis is None:
        raise Error("frit.jit cannot trace numpy.put_along_axis without an axis; use numpy.put")
    if np.ndim(indices) != arr.ndim:
        raise ValueError(f"the indices have {np.ndim(indices)} axes, and the array has {arr.ndim}")
    key: list[Any] = list(np.indices(arr.shape, sparse=True))
    key[axis] = indices
    arr[tuple(key)] = values


@rule(np.fill_diagonal)
def fill_diagonal(a: Array, val: Any, wrap: bool = False) -> None:
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"an array of shape {a.shape} has no diagonal to fill")
    columns = a.shape[-1]
    step = sum(columns**power for power in range(a.ndim))
    a.flat[: None if wrap else columns**a.ndim : step] = val
