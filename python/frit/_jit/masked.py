"""Writes through a mask whose values only a run has, such as `x[:, x.sum(0) < 0] = 0`.

The size of `x[mask]` is unknown, so no graph can hold it. But a write needs no such array: it
computes a new value for every element, and then chooses by the mask.
"""

import functools
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from frit._jit.array import Array
from frit._jit.build import convert, fail_if, fit, op, require_cast
from frit._jit.number import is_number
from frit._jit.selection import axes_taken, is_index, is_traced_mask, mask_error, require_fit


class Masked(NDArrayOperatorsMixin):
    """The stand-in for `x[key]`, where the key has one traced mask.

    It serves `x[mask] *= 2` and `x[mask] = np.exp(y[mask])`: ufuncs work on it, and it can be
    written through the same mask. Any other use raises `frit.Error`.

    `whole` holds the elements that the mask leaves out as well. It has the axes of the mask where
    `x[key]` has one axis of unknown size, and `later` axes after those.
    """

    def __init__(self, whole: Array, mask: Array, later: int) -> None:
        self.whole = whole
        self.mask = mask
        self.later = later

    def refuse(self, *_: object, **__: object) -> NoReturn:
        raise mask_error(self.mask)

    __array__ = __array_function__ = __len__ = __getitem__ = __setitem__ = __bool__ = refuse

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.whole.dtype if name == "dtype" else self.refuse()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        (target, *_) = kwargs.pop("out", [None])
        is_elementwise = method == "__call__" and ufunc.nout == 1 and ufunc.signature is None
        if not is_elementwise or (target is not None and type(target) is not Masked):
            self.refuse()
        operands = [x if is_number(x) else self._aligned(x) for x in inputs]
        if ufunc is np.power and not is_number(operands[1]):  # Only chosen exponents may raise.
            operands[1] = np.where(self._chosen(), operands[1], operands[1].dtype.type(1))
        result = ufunc(*operands, **kwargs)
        if target is None:
            return Masked(result, self.mask, self.later)
        require_cast(result.dtype, self._aligned(target).dtype, kwargs.get("casting", "same_kind"))
        target.whole = fit(convert(result, target.dtype), target.whole.shape)
        return target

    def write(self, values: Any) -> None:
        """Assigns `values` to the selection. `whole` must be a view."""
        chosen = self._chosen()
        if type(values) is not Masked:
            values = convert(values, self.whole.dtype)
            axis = values.ndim - self.later - 1
            if axis >= 0 and (count := values.shape[axis]) != 1:
                # The chosen elements take the values in turn.
                is_wrong = self.mask.sum() != count
                message = f"cannot assign {count} values through a mask that chooses another number"
                fail_if(is_wrong, functools.partial(ValueError, message))
                if count == 0 or self.mask.size == 0:
                    return
                turns = (self.mask.cumsum() - 1).clip(0, count - 1).reshape(self.mask.shape)
                values = Masked(op("index", values, turns, axes=[axis]), self.mask, self.later)
                chosen = chosen & ~is_wrong
        values = fit(convert(self._aligned(values), self.whole.dtype), self.whole.shape)
        self.whole.assign(op("select", chosen, values, self.whole))

    def _chosen(self) -> Array:
        return op("reshape", self.mask, shape=self.mask.shape + (1,) * self.later)

    def _aligned(self, x: Any) -> Array:
        """`x`, which broadcasts against the selection, such that it broadcasts against `whole`."""
        if type(x) is Masked:
            if x.mask.handle is not self.mask.handle or x.later != self.later:
                self.refuse()
            return x.whole
        return self._stretched(convert(x))

    def _stretched(self, x: Array) -> Array:
        axis = x.ndim - self.later - 1
        if axis < 0:
            return x
        if x.shape[axis] != 1:
            self.refuse()
        return op("reshape", x, shape=x.shape[:axis] + (1,) * self.mask.ndim + x.shape[axis + 1 :])


def masked(x: Array, key: tuple[Any, ...]) -> Masked:
    """`x[key]`, whose `whole` is a view of `x`. Beside its mask, the key may have no array."""
    indices = [at for at, entry in enumerate(key) if is_index(entry)]
    place = next(at for at in indices if is_traced_mask(key[at]))
    mask = key[place]
    if any(np.ndim(key[at]) or is_traced_mask(key[at]) for at in indices if at != place):
        raise mask_error(mask)
    before, after = key[:place], key[place + 1 :]
    has_ellipsis = any(entry is Ellipsis for entry in key)
    whole = x[(*before, *[slice(None)] * mask.ndim, *after, *([] if has_ellipsis else [...]))]
    axis = sum(not is_index(entry) for entry in before)
    if any(entry is Ellipsis for entry in before):
        axis += x.ndim - sum(map(axes_taken, key)) - 1
    require_fit(mask, whole.shape, axis)
    if indices[-1] - indices[0] >= len(indices):  # The axis of indices that stand apart leads.
        end = axis + mask.ndim
        whole = whole.transpose([*range(axis, end), *range(axis), *range(end, whole.ndim)])
        axis = 0
    return Masked(whole, mask.copy(), whole.ndim - axis - mask.ndim)
