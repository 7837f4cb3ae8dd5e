"""The stand-in for an array."""

import functools
import math
import operator
from collections.abc import Iterator
from typing import Any, NoReturn, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from frit._dtypes import NUMPY_DTYPES
from frit._errors import Error
from frit._jit.table import dispatch
from frit._jit.trace import active_trace
from frit._native import Value

# The methods that are NumPy's functions of the same name.
_METHODS = """
    all any argmax argmin clip conj conjugate diagonal max mean min prod ravel repeat round squeeze
    std sum swapaxes take var
"""
_COPY_FIRST = "; make a copy of the view first"


class Array(NDArrayOperatorsMixin):
    """A tensor in the graph being traced. Writing to it gives it a new `handle`.

    A view follows its base, and writes through to it, if indexing made it. Whether other views
    share memory in NumPy can depend on strides, so what would reveal that is an error.
    """

    def __init__(self, handle: Value) -> None:
        self._trace = active_trace()
        self._handle: Value | None = handle
        self._base: Array | None = None
        self._base_handle: Value | None = None  # The state of the base that this view shows.
        self._key: tuple[Any, ...] | None = None
        self.dtype = NUMPY_DTYPES[handle.dtype]
        self.shape = handle.shape
        self.ndim = len(self.shape)
        self.size = math.prod(self.shape)
        self.is_scalar = self.ndim == 0  # NumPy's scalars never change, unlike arrays of rank 0.
        self.is_argument = False

    def view_of(self, base: "Array", key: tuple[Any, ...] | None = None) -> Self:
        """Declares that this is `base[key]`, or without a key some other view of `base`."""
        self._base, self._base_handle, self._key = base, base.handle, key
        self.is_scalar &= base.is_scalar
        return self

    @property
    def handle(self) -> Value:
        """The elements as they are now."""
        self._trace.require_active()
        if self._base is not None and self._base.handle is not self._base_handle:
            if self._key is None:
                raise Error(f"frit.jit cannot read a view after a write to its base{_COPY_FIRST}")
            self._handle, self._base_handle = self._base[self._key].handle, self._base.handle
        if self._handle is None:
            raise Error(f"frit.jit cannot read an array after a write to its view{_COPY_FIRST}")
        return self._handle

    def assign(self, values: "Array") -> None:
        """Replaces the elements by `values`, which has the same type and shape."""
        if self.is_scalar:
            raise TypeError(f"a {self.dtype} scalar does not support assignment")
        if self._base is not None and self._key is not None:
            self._base[self._key] = values
            return
        handle = values.handle
        if self._base is not None:
            self._base._abandon()
        self._base, self._handle = None, handle

    def _abandon(self) -> None:
        if self.is_argument:
            raise Error(f"frit.jit can only write to an argument by indexing it{_COPY_FIRST}")
        if self._base is not None:
            self._base._abandon()
        self._handle = None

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
        raise Error(
            f"frit.jit cannot turn {self!r} into a NumPy array, or store it in one: use astype "
            "for np.asarray, np.stack for np.array, and np.zeros(shape, like=x) for np.zeros"
        )

    # Python's protocols

    def __repr__(self) -> str:
        return f"<traced {self.dtype}{list(self.shape)}>"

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
        copy = Array(self.handle)
        copy.is_scalar = self.is_scalar
        return copy

    __deepcopy__ = __copy__

    def __bool__(self) -> NoReturn:
        raise Error(f"frit.jit cannot branch on the value of {self!r}; use np.where")

    def item(self, *_: object) -> NoReturn:
        raise Error(f"frit.jit cannot make a Python number of {self!r}, which has no value yet")

    __index__ = __int__ = __float__ = __complex__ = __round__ = item

    # Methods and attributes

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS.split():
            return functools.partial(getattr(np, name), self)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array has no attribute {name!r}")
        raise Error(f"frit.jit cannot trace ndarray.{name}")

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("real", "imag") or (name in ("shape", "dtype") and name in vars(self)):
            raise Error(f"frit.jit cannot trace an assignment to ndarray.{name}")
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

    def transpose(self, *axes: Any) -> Any:
        return dispatch(np.transpose, (self, axes[0] if len(axes) == 1 else axes or None), {})

    def reshape(self, *shape: Any, **kwargs: Any) -> Any:
        return dispatch(np.reshape, (self, shape[0] if len(shape) == 1 else shape), kwargs)

    def copy(self, order: str = "C") -> "Array":
        return self.__copy__()

    def flatten(self, *args: Any, **kwargs: Any) -> Any:
        return self.ravel(*args, **kwargs).copy()

    def astype(self, *args: Any, **kwargs: Any) -> Any:
        return dispatch(np.astype, (self, *args), kwargs)

    def view(self, *args: Any, **kwargs: Any) -> Any:
        return dispatch(np.ndarray.view, (self, *args), kwargs)

    def fill(self, value: Any) -> None:
        self[...] = value
