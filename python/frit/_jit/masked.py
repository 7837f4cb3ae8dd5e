"""Arrays whose size depends on a mask that only a run has, such as `x[x > 0]`.

A trace has fixed shapes. So such an array is traced as the whole of which it is a part, together
with the mask. Ufuncs compute every element of the whole, reductions skip those that the mask leaves
out, and a write chooses by the mask. Elements only move together where their positions matter.
"""

import functools
import operator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from frit._jit.array import TRACED_MARK, Array
from frit._jit.build import convert, fail_if, fit, op
from frit._jit.selection import axes_taken, is_index, is_traced_mask, mask_error, require_fit
from frit._jit.table import Unsized, dispatch, is_traced


class Masked(Unsized, NDArrayOperatorsMixin):
    """The stand-in for `np.compress(mask, whole, axis)`. `mask` is a vector that never changes."""

    def __init__(self, whole: Array, mask: Array, axis: int) -> None:
        self.whole = whole
        self.mask = mask
        self.axis = axis

    @property
    def later(self) -> int:
        """How many axes follow that of the mask."""
        return self.whole.ndim - self.axis - 1

    @property
    def chosen(self) -> Array:
        """The mask, such that it broadcasts against `whole`."""
        return op("reshape", self.mask, shape=self.mask.shape + (1,) * self.later)

    def with_whole(self, whole: Array) -> "Masked":
        """The same selection of another whole, which may have more or fewer leading axes."""
        return Masked(whole, self.mask, whole.ndim - self.later - 1)

    def count(self) -> Array:
        return op("sum", convert(self.mask, np.intp))

    def packed(self) -> "Masked":
        """The same array, from a whole whose chosen slices come first."""
        whole = op("compress", self.whole, self.mask, axis=self.axis, count=self.mask.size)
        whole.is_swapped = self.whole.is_swapped
        return Masked(whole, op("lt", op("arange", stop=self.mask.size), self.count()), self.axis)

    def aligned(self, x: Any) -> Array:
        """`x`, which broadcasts against this array, such that it broadcasts against `whole`."""
        if type(x) is Masked:
            if x.mask.handle is not self.mask.handle or x.later != self.later:
                self.refuse("with an array that another mask chose")
            return x.whole
        array = convert(x)
        if array.ndim > self.later and array.shape[-self.later - 1] != 1:
            self.refuse("with an array of a fixed size along the same axis")
        return array

    def assignable(self, values: Any) -> Array:
        """What an assignment of `values` would write, in the shape of `whole`."""
        if type(values) is not Masked:
            values = convert(values)
            axis = values.ndim - self.later - 1
            if axis >= 0 and values.shape[axis] != 1:
                values = self._in_turn(values, axis)
        return fit(self.aligned(values), self.whole.shape)

    def _in_turn(self, values: Array, axis: int) -> "Masked":
        """Gives each chosen slice the next of the slices of `values`."""
        count = values.shape[axis]
        message = f"cannot assign {count} values through a mask that chooses another number"
        fail_if(self.count() != count, functools.partial(ValueError, message))
        spare = [int(at == axis) for at in range(values.ndim)]
        padded = op("pad", values, before=spare, after=[0] * values.ndim)
        return self.with_whole(op("index", padded, self.mask.cumsum().clip(0, count), axes=[axis]))

    def refuse(self, use: str = "where its size is needed") -> NoReturn:
        raise mask_error(f"cannot use {self!r} {use}")

    # NumPy's protocols

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Lets `isinstance` answer as it would without tracing."""
        return np.ndarray

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return dispatch(function, args, kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return dispatch(ufunc if method == "__call__" else getattr(ufunc, method), inputs, kwargs)

    def __array__(self, *_: object, **__: object) -> NoReturn:
        self.refuse()

    __len__ = __iter__ = __bool__ = __index__ = __int__ = __float__ = __array__

    # Python's protocols, methods and attributes

    def __repr__(self) -> str:
        sizes = ("?" if at == self.axis else str(size) for at, size in enumerate(self.whole.shape))
        return f"{TRACED_MARK}{self.dtype}[{', '.join(sizes)}]>"

    def __getitem__(self, key: Any) -> Any:
        return dispatch(operator.getitem, (self, key), {})

    def __setitem__(self, key: Any, values: Any) -> None:
        dispatch(operator.setitem, (self, key, values), {})

    def __getattr__(self, name: str) -> Any:
        """A method is NumPy's function of the same name."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        if name in ("dtype", "ndim", "itemsize"):
            return getattr(self.whole, name)
        if not callable(getattr(np.ndarray, name)) or not is_traced(getattr(np, name, None)):
            self.refuse(f"for ndarray.{name}")
        return lambda *args, **kwargs: dispatch(getattr(np, name), (self, *args), kwargs)

    def sort(self, *args: Any, **kwargs: Any) -> None:
        self.refuse("for ndarray.sort")


def _viewed_through_mask(x: Array, key: tuple[Any, ...]) -> tuple[Array, Masked]:
    """A view of `x` with the axes of the mask in `key` whole, and `x[key]` as a part of that."""
    indices = [at for at, entry in enumerate(key) if is_index(entry)]
    place = next(at for at in indices if is_traced_mask(key[at]))
    mask = key[place]
    if any(np.ndim(key[at]) or is_traced_mask(key[at]) for at in indices if at != place):
        raise mask_error(f"cannot index with the mask {mask!r} beside another array")
    before, after = key[:place], key[place + 1 :]
    has_ellipsis = any(entry is Ellipsis for entry in key)
    view = x[(*before, *[slice(None)] * mask.ndim, *after, *([] if has_ellipsis else [...]))]
    axis = sum(not is_index(entry) for entry in before)
    if any(entry is Ellipsis for entry in before):
        axis += x.ndim - sum(map(axes_taken, key)) - 1
    require_fit(mask, view.shape, axis)
    if indices[-1] - indices[0] >= len(indices):  # The axis of indices that stand apart leads.
        end = axis + mask.ndim
        view = view.transpose([*range(axis, end), *range(axis), *range(end, view.ndim)])
        axis = 0
    shape = (*view.shape[:axis], mask.size, *view.shape[axis + mask.ndim :])
    whole = op("reshape", view, shape=shape)
    whole.is_swapped = x.is_swapped
    return view, Masked(whole, op("reshape", mask, shape=[mask.size]), axis)


def read_through_mask(x: Array, key: tuple[Any, ...]) -> Masked:
    """`x[key]`, where the key has one traced mask and no other array."""
    return _viewed_through_mask(x, key)[1]


def write_through_mask(x: Array, key: tuple[Any, ...], values: Any) -> None:
    view, part = _viewed_through_mask(x, key)
    given = values if type(values) is Masked else convert(values, x.dtype)
    written = op("select", part.chosen, convert(part.assignable(given), x.dtype), part.whole)
    view.assign(op("reshape", written, shape=view.shape))
