"""What rules are made of: Frit's ops, and NumPy's conversions."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

from frit import _native
from frit._dtypes import NumPyType
from frit._errors import Error
from frit._jit.array import Array
from frit._jit.errors import NeedsValuesError
from frit._jit.layout import elementwise_order, order_of
from frit._jit.number import Number, compute, decide, example_of, is_number, pinned
from frit._jit.trace import Check, active_trace, frit_dtype
from frit._jit.trees import is_sequence, leaves_of, map_leaves
from frit._native import Attribute, Dim


def ops(name: str, /, *operands: Array, **attributes: Any) -> list[Array]:
    """The results of an op of docs/operators.md. An attribute of None is left out."""
    trace, handles = active_trace(), [x.handle for x in operands]
    given = {key: _attribute(x) for key, x in pinned(attributes).items() if x is not None}
    call = name, repr(given), *handles
    if call not in trace.known:
        native = [Attribute(key, _native_attribute(value)) for key, value in given.items()]
        trace.known[call] = trace.graph.apply(name, handles, native)
    return [Array(handle) for handle in trace.known[call]]


def op(name: str, /, *operands: Array, **attributes: Any) -> Array:
    (result,) = ops(name, *operands, **attributes)
    return result


def repeat(count: Array, initial: Array, body: Callable[[Array, Array], Array]) -> Array:
    """A loop in the graph. `body` takes the number of the round and the previous result."""
    trace, zero = active_trace(), op("full", value=0, dtype=np.intp)
    starts = [op("lt", zero, count).handle, zero.handle, initial.handle]
    (loop,) = trace.graph.apply("loop", [], [])
    _, turn, carried = (Array(*trace.graph.apply("carry", [loop, x], [])) for x in starts)
    with trace.in_loop():
        following: Any = turn + 1
        results = [x.handle for x in (following < count, following, body(turn, carried))]
    conditional = Attribute("conditional", Dim(1))
    return Array(trace.graph.apply("end_loop", [loop, *results], [conditional])[-1])


def convert(x: Any, dtype: Any = None) -> Array:
    """`np.asarray(x, dtype)`."""
    if type(x) is Array:
        if dtype is None or x.dtype == dtype:
            return x
        return op("cast", x, dtype=np.dtype(dtype)).in_order(order_of(x.layout.strides))
    dtype = dtype_of(x) if dtype is None else np.dtype(dtype)
    if type(x) is Number:
        return _number(x, dtype)
    if _holds_traced_arrays(x):
        rows = [convert(row, dtype) for row in x]
        if len({row.shape for row in rows}) > 1:
            raise ValueError("the items of a list that stands for an array differ in shape")
        return op("concat", *(op("unsqueeze", row, axes=[0]) for row in rows), axis=0)
    return _constant(np.array(pinned(x), dtype))


def dtype_of(x: Any) -> NumPyType:
    """The type of `np.asarray(x)`, in this machine's byte order."""
    if type(x) is Array:
        return x.dtype
    require_plain(x)
    if is_number(x):
        return np.result_type(weak_type(x))
    if _holds_traced_arrays(x):
        return np.result_type(*map(dtype_of, x))
    dtype: NumPyType = np.asarray(map_leaves(_typical, x)).dtype
    return dtype if dtype.isnative else dtype.newbyteorder("=")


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
    return [convert(_wrapped(x, dtype), dtype) for x in operands]


def like_ufunc(result: Array, operands: Sequence[Array]) -> Array:
    """Gives the new array `result` the layout that a ufunc of `operands` gives its result."""
    return result.in_order(elementwise_order([x.layout for x in operands if x.ndim > 1]))


def keeps_byte_order(function: Callable[..., Array]) -> Callable[..., Array]:
    """Marks a rule that only moves the elements of its first operand, so that the type stays."""

    @functools.wraps(function)
    def keep(*args: Any, **kwargs: Any) -> Array:
        result, given = function(*args, **kwargs), [*args, *kwargs.values()]
        is_new = type(result) is Array and all(result is not x for x in given)
        if is_new and type(given[0]) is Array and given[0].is_swapped and not result.is_scalar:
            result.is_swapped = True
        return result

    return keep


def store(result: Array, out: Any, casting: Any = "same_kind") -> Array:
    """What a function with the parameter `out` gives, after it has written `result` there."""
    (target,) = out if type(out) is tuple else (out,)
    if target is None:
        return result
    if type(target) is np.ndarray:
        raise NeedsValuesError(
            "frit.jit cannot write a traced result to an array that is not traced; "
            "pass that as an argument, or make it with np.zeros(shape, like=x)"
        )
    if type(target) is not Array or target.is_scalar:
        raise TypeError(f"out must be an array, not {target!r}")
    require_cast(result.dtype, target.dtype, casting)
    if result.shape != target.shape:
        raise ValueError(f"out has the shape {target.shape}, and the result {result.shape}")
    target.assign(convert(result, target.dtype))
    return target


def as_mask(where: Any) -> Array:
    """The parameter `where`. NumPy converts a list or a number, but no array of another type."""
    if isinstance(where, np.ndarray):
        require_cast(where.dtype, np.dtype(bool), "safe")
    return convert(where, bool)


def require_cast(source: NumPyType, target: NumPyType, casting: Any) -> None:
    if not np.can_cast(source, target, casting):
        raise TypeError(f"cannot cast {source} to {target} under the rule {casting!r}")


def fail_if(is_wrong: Array, error: Callable[[], Exception]) -> None:
    """Has each run raise `error()` if an element of `is_wrong` is true."""
    active_trace().checks.append(Check(op("any", is_wrong).handle, error))


def holds_for(test: Callable[[NDArray[Any]], bool], x: Array) -> bool | None:
    """`test` of the elements of `x`, if the host has them before a run, and else None.

    The trace then only serves calls for which the answer is the same.
    """
    trace = active_trace()
    slot = trace.leaf_slots.get(x.handle)
    if slot is None or type(trace.leaves[slot]) is not np.ndarray:
        return None
    answer: bool = decide(test, Number(trace, slot, trace.leaves[slot]))
    return answer


def fit(values: Array, shape: Sequence[int]) -> Array:
    """Broadcasts as an assignment does, which drops leading axes of size 1."""
    while values.ndim > len(shape) and values.shape[0] == 1:
        values = op("squeeze", values, axes=[0])
    return op("broadcast", values, shape=shape)


def as_tuple(sizes: Any) -> tuple[int, ...]:
    """One integer or several, as NumPy takes shapes and axes."""
    return tuple(map(operator.index, sizes if np.iterable(sizes) else [sizes]))


def as_axes(axis: Any, rank: int) -> tuple[int, ...]:
    """One axis or several, each counted from the first. None stands for all."""
    return tuple(range(rank)) if axis is None else normalize_axis_tuple(as_tuple(axis), rank)


def require_plain(x: object) -> None:
    """Subclasses such as masked arrays and matrices give the operators other meanings."""
    if issubclass(type(x), np.ndarray) and type(x) not in (np.ndarray, np.memmap):
        raise Error(f"frit.jit cannot trace a {type(x).__name__}; convert it with np.asarray")


def _holds_traced_arrays(x: Any) -> bool:
    return is_sequence(type(x)) and any(type(leaf) is Array for leaf in leaves_of(x))


def _typical(x: Any) -> Any:
    """Of the numbers, only a Python integer gives a list a type that depends on its value."""
    return pinned(x) if type(example_of(x)) is int else example_of(x)


def _wrapped(x: Any, dtype: NumPyType) -> Any:
    """Outside ufuncs NumPy may wrap a Python integer that `dtype` cannot hold. It decides."""
    if weak_type(x) is not int or dtype.kind not in "iu":
        return x
    return compute(_choose_first, x, dtype.type(0))


def _choose_first(first: Any, second: Any) -> Any:
    return np.where(True, first, second)[()]


def _number(x: Number, dtype: NumPyType) -> Array:
    x.trace.require_active()
    if (x.slot, dtype) not in x.trace.known:
        value = compute(np.array, x, dtype)
        x.trace.known[x.slot, dtype] = [x.trace.add_input("number", value.slot, value.example)]
    return Array(*x.trace.known[x.slot, dtype])


def _constant(values: NDArray[Any]) -> Array:
    trace = active_trace()
    if values.ndim > 0 or values.dtype.names:
        return Array(trace.add_constant(values)).in_order(order_of(values.strides))
    if not trace.varies(values):
        return literal(values)
    scalar = values.dtype, values.tobytes()
    if scalar not in trace.known:
        trace.known[scalar] = [trace.add_constant(values)]
    return Array(*trace.known[scalar])


def literal(values: NDArray[Any]) -> Array:
    """A constant of rank 0 that is compiled into the kernels."""
    kind = frit_dtype(values.dtype).kind
    if kind == "complex" and (values.imag != 0 or np.signbit(values.imag)):
        return op("complex", literal(values.real), literal(values.imag))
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
    return as_tuple(value) if np.iterable(value) else int(operator.index(value))


def _native_attribute(value: Any) -> Any:
    if type(value) is tuple:
        return [Dim(size) for size in value]
    return Dim(value) if type(value) is int else value
