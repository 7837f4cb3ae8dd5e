"""The stand-in for an array."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from frit._dtypes import NUMPY_DTYPES
from frit._errors import Error
from frit._jit.errors import NeedsValuesError, ReadOnlyError
from frit._jit.layout import Layout, named_order
from frit._jit.number import decide, example_of
from frit._jit.table import dispatch, is_traced
from frit._jit.trace import Trace, active_trace
from frit._native import Value

_IN_PLACE = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"


class View(NamedTuple):
    """How an array derives from the array `base`, whose memory it shares."""

    base: "Array"
    read: Callable[["Array"], "Array"]  # From the elements of the base, those of the view.
    # From new elements of the view, those of the base. None if the view is read-only.
    write: Callable[["Array"], "Array"] | None


TRACED_MARK = "<traced "  # Begins the text of an array that has no elements yet.


class Array(NDArrayOperatorsMixin):
    """A tensor in the graph being traced. Writing to it gives it a new `handle`.

    A write to a view is passed on from base to base, up to the `owner` of the memory. Every other
    view of that memory derives its elements anew when it is next read.
    """

    def __init__(self, handle: Value) -> None:
        shape = handle.shape
        vars(self).update(dtype=NUMPY_DTYPES[handle.dtype], shape=shape, ndim=len(shape))
        vars(self).update(size=math.prod(shape), _trace=active_trace(), _handle=handle)
        vars(self).update(is_scalar=not shape)

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    ndim: int
    size: int
    is_scalar: bool  # NumPy's scalars never change, unlike arrays of rank 0.
    is_swapped = False  # Whether it stands for memory in the other byte order.
    is_written = False  # Whether it owns memory that has been written to.
    _trace: Trace
    _handle: Value
    _view: View | None = None
    _base_handle: Value | None = None  # The state of the base that `_handle` shows.

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout.dense(self.shape, self.itemsize)

    @property
    def owner(self) -> "Array":
        return self if self._view is None else self._view.base.owner

    @property
    def is_writable(self) -> bool:
        view = self._view
        return view is None or (view.write is not None and view.base.is_writable)

    def in_order(self, order: Sequence[int] | None) -> Self:
        """Declares the order of the axes in the memory of a new array. None is row-major."""
        if order is not None:
            self.layout = Layout.dense(self.shape, self.itemsize, order)
        return self

    def as_array(self) -> Self:
        """Declares that a new array is no scalar, even at rank 0."""
        self.is_scalar = False
        return self

    def as_view(self, view: View, layout: Layout) -> Self:
        """Declares that a new array, which holds `view.read(view.base)`, is that view."""
        self.layout, self.is_swapped = layout, view.base.is_swapped
        if view.base.is_scalar:  # A scalar lends its memory to nobody.
            view = view._replace(base=Array(view.base.handle).as_array())
        else:
            self.is_scalar = False
        self._view, self._base_handle = view, view.base.handle
        return self

    @property
    def handle(self) -> Value:
        """The elements as they are now."""
        self._trace.require_active()
        if self._view is not None and (current := self._view.base.handle) is not self._base_handle:
            self._handle, self._base_handle = self._view.read(self._view.base).handle, current
        return self._handle

    def assign(self, values: "Array") -> None:
        """Replaces the elements by `values`, which has the same type and shape."""
        if self.is_scalar:
            raise TypeError(f"a {self.dtype} scalar does not support assignment")
        if self._view is None:
            self._handle = values.handle
            self.is_written = True
        elif self._view.write is None:
            raise ReadOnlyError("the function writes to a view that is read-only")
        else:
            self._view.base.assign(self._view.write(values))

    # NumPy's protocols

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Lets `isinstance` answer as it would without tracing."""
        kind: type = self.dtype.type if self.is_scalar else np.ndarray
        return kind

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return dispatch(function, args, kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return dispatch(ufunc if method == "__call__" else getattr(ufunc, method), inputs, kwargs)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        raise NeedsValuesError(
            f"frit.jit cannot turn {self!r} into a NumPy array, or store it in one: use astype "
            "for np.asarray, np.stack for np.array, and np.zeros(shape, like=x) for np.zeros"
        )

    # Python's protocols

    def __repr__(self) -> str:
        return f"{TRACED_MARK}{self.dtype}{list(self.shape)}>"

    def __format__(self, specification: str) -> str:
        return self.item() if specification else repr(self)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> "Array":
        result: Array = dispatch(operator.getitem, (self, key), {})
        return result

    def __setitem__(self, key: Any, values: Any) -> None:
        dispatch(operator.setitem, (self, key, values), {})

    def __copy__(self, memo: object = None) -> "Array":
        return self.copy("K")

    __deepcopy__ = __copy__

    def __pow__(self, exponent: Any) -> Any:
        """NumPy squares an array instead, which gives bools another type than a power does."""
        is_special = self.dtype.kind == "b" and type(example_of(exponent)) is int
        if is_special and not self.is_scalar and decide((2).__eq__, exponent):
            return np.square(self)
        return super().__pow__(exponent)

    def __bool__(self) -> NoReturn:
        raise Error(f"frit.jit cannot branch on the value of {self!r}; use np.where")

    def item(self, *_: object) -> NoReturn:
        raise NeedsValuesError(
            f"frit.jit cannot make a Python number of {self!r}, which has no value yet"
        )

    __index__ = __int__ = __float__ = __complex__ = __round__ = item

    # Methods and attributes

    def __getattr__(self, name: str) -> Any:
        """Any other method is NumPy's function of the same name."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        if not is_traced(getattr(np, name, None)):
            raise Error(f"frit.jit cannot trace ndarray.{name}")
        return lambda *args, **kwargs: dispatch(getattr(np, name), (self, *args), kwargs)

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("real", "imag", "flat"):
            getattr(self, name)[...] = value
        elif name in ("shape", "dtype", "strides"):
            raise Error(f"frit.jit cannot trace an assignment to ndarray.{name}")
        else:
            super().__setattr__(name, value)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.handle.dtype.bits // 8

    @property
    def real(self) -> Any:
        return dispatch(np.real, (self,), {})

    @property
    def imag(self) -> Any:
        return dispatch(np.imag, (self,), {})

    @property
    def T(self) -> Any:
        return self.transpose()

    @property
    def mT(self) -> Any:
        return self.swapaxes(-1, -2)

    @property
    def flat(self) -> Any:
        return dispatch(np.flatiter, (self,), {})

    def conjugate(self) -> Any:
        """Unlike the function, the method gives a real array itself."""
        return np.conjugate(self) if self.dtype.kind == "c" else self

    conj = conjugate

    def transpose(self, *axes: Any) -> Any:
        return dispatch(np.transpose, (self, axes[0] if len(axes) == 1 else axes or None), {})

    def reshape(self, *shape: Any, **kwargs: Any) -> Any:
        return dispatch(np.reshape, (self, shape[0] if len(shape) == 1 else shape), kwargs)

    def copy(self, order: str = "C") -> "Array":
        copy = Array(self.handle).in_order(named_order(order, self.layout, self.itemsize))
        copy.is_scalar, copy.is_swapped = self.is_scalar, self.is_swapped
        return copy

    def flatten(self, *args: Any, **kwargs: Any) -> Any:
        return self.ravel(*args, **kwargs).copy()

    def astype(self, *args: Any, **kwargs: Any) -> Any:
        return dispatch(np.astype, (self, *args), kwargs)

    def view(self, *args: Any, **kwargs: Any) -> Any:
        return dispatch(np.ndarray.view, (self, *args), kwargs)

    def sort(self, axis: Any = -1, *args: Any, **kwargs: Any) -> None:
        """Unlike the function, the method sorts in place."""
        self.assign(dispatch(np.sort, (self, operator.index(axis), *args), kwargs))

    def fill(self, value: Any) -> None:
        if np.ndim(value) > 0:
            raise ValueError("cannot fill an array with a sequence")
        self[...] = value


def _in_place(name: str) -> Callable[[Array, Any], Any]:
    """For a scalar, `total += x` only binds the name anew."""
    inherited = getattr(NDArrayOperatorsMixin, name)
    return lambda array, other: NotImplemented if array.is_scalar else inherited(array, other)


for _name in _IN_PLACE.split():
    setattr(Array, f"__i{_name}__", _in_place(f"__i{_name}__"))
