"""What rules are made of: Frit's ops, and NumPy's conversions."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frit import _native
from frit._dtypes import NumPyType
from frit._errors import Error
from frit._jit.array import Array
from frit._jit.number import Number, compute, example_of, is_number, pinned
from frit._jit.trace import active_trace, frit_dtype
from frit._native import Attribute, Dim


def ops(name: str, /, *operands: Array, **attributes: Any) -> list[Array]:
    """The results of an op of docs/operators.md. An attribute of None is left out."""
    given = [
        Attribute(key, _attribute(value))
        for key, value in pinned(attributes).items()
        if value is not None
    ]
    handles = active_trace().graph.apply(name, [x.handle for x in operands], given)
    return [Array(handle) for handle in handles]


def op(name: str, /, *operands: Array, **attributes: Any) -> Array:
    (result,) = ops(name, *operands, **attributes)
    return result


def convert(x: Any, dtype: Any = None) -> Array:
    """`np.asarray(x, dtype)`."""
    if type(x) is Array:
        if dtype is None or x.dtype == dtype:
            return x
        return op("cast", x, dtype=np.dtype(dtype))
    dtype = dtype_of(x) if dtype is None else np.dtype(dtype)
    if type(x) is Number:
        value = compute(np.array, x, dtype)
        return Array(active_trace().add_input("number", value.slot, value.example))
    return _constant(np.array(pinned(x), dtype))


def dtype_of(x: Any) -> NumPyType:
    if type(x) is Array:
        return x.dtype
    require_plain(x)
    return np.result_type(weak_type(x)) if is_number(x) else np.asarray(pinned(x)).dtype


def weak_type(x: Any) -> Any:
    """The type of `x` as NumPy promotes it: Python's numbers adapt to the other operands."""
    if not is_number(x):
        return dtype_of(x)
    kind = type(example_of(x))
    return kind if kind in (int, float, complex) else np.dtype(kind)


def common_type(operands: Sequence[Any]) -> NumPyType:
    """`np.result_type`."""
    kinds = map(weak_type, operands)
    return np.result_type(*(kind if isinstance(kind, np.dtype) else kind() for kind in kinds))


def promote(operands: Sequence[Any]) -> list[Array]:
    dtype = common_type(operands)
    return [convert(x, dtype) for x in operands]


def fit(values: Array, shape: Sequence[int]) -> Array:
    """Broadcasts as an assignment does, which drops leading axes of size 1."""
    while values.ndim > len(shape) and values.shape[0] == 1:
        values = op("squeeze", values, axes=[0])
    return op("broadcast", values, shape=shape)


def as_tuple(sizes: Any) -> tuple[int, ...]:
    """One integer or several, as NumPy takes shapes and axes."""
    return tuple(map(operator.index, sizes if np.iterable(sizes) else [sizes]))


def require_plain(x: object) -> None:
    """Subclasses such as masked arrays and matrices give the operators other meanings."""
    if issubclass(type(x), np.ndarray) and type(x) not in (np.ndarray, np.memmap):
        raise Error(f"frit.jit cannot trace a {type(x).__name__}; convert it with np.asarray")


def _constant(values: NDArray[Any]) -> Array:
    kind = frit_dtype(values.dtype).kind
    if values.ndim > 0 or values.dtype.names:
        trace = active_trace()
        return Array(trace.add_input("constant", trace.tape.add_constant(values), values))
    if kind == "complex" and (values.imag != 0 or np.signbit(values.imag)):
        return op("complex", _constant(values.real), _constant(values.imag))
    exact = values.real.astype(np.float64 if kind in ("float", "complex") else np.int64)
    return op("full", value=exact.item(), dtype=values.dtype)


def _attribute(value: Any) -> Any:
    if isinstance(value, np.dtype | type):
        return frit_dtype(np.dtype(value)).name
    if isinstance(value, _native.dtype):
        return value.name
    if isinstance(value, str):
        return value
    if isinstance(value, float | np.floating):
        return float(value)
    if np.iterable(value):
        return [Dim(size) for size in as_tuple(value)]
    return Dim(int(operator.index(value)))
