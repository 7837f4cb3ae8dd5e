"""The stand-in for an argument that is a number."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from frit._dtypes import FRIT_DTYPES
from frit._jit.table import dispatch
from frit._jit.trace import Trace
from frit._jit.trees import map_leaves

_ARITHMETIC = "add sub mul truediv floordiv mod pow lshift rshift and or xor"
_COMPARISONS = "eq ne lt le gt ge"
_UNARY = "neg pos abs invert"
_SCALAR_TYPES = {each.type for each in FRIT_DTYPES if not each.names}


class Number:
    """A Python or NumPy scalar that may change between calls.

    Arithmetic on it is recorded, for Python to repeat. Wherever Python needs the value itself, it
    gets it, and the trace only serves calls for which that value is the same.
    """

    def __init__(self, trace: Trace, slot: int, example: Any) -> None:
        self.trace = trace
        self.slot = slot
        self.example = example

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Lets `isinstance` answer as it would without tracing."""
        return type(self.example)

    def __bool__(self) -> bool:
        return bool(decide(bool, self))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        is_of_type = name in ("dtype", "shape", "ndim", "size")
        return getattr(self.example if is_of_type else pinned(self), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(pinned(self), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if any(isinstance(x, NDArrayOperatorsMixin) for x in (*inputs, *kwargs.get("out", ()))):
            return NotImplemented  # NumPy asks the traced array next.
        if method == "__call__" and ufunc.nout == 1 and not kwargs:
            if all(map(is_number, inputs)):
                return compute(ufunc, *inputs)
            return dispatch(ufunc, inputs, {})
        return getattr(ufunc, method)(*pinned(inputs), **pinned(kwargs))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if not set(types) <= {Number, np.ndarray}:
            return NotImplemented
        return function(*pinned(args), **pinned(kwargs))


def is_numpy_number(kind: type) -> bool:
    """The scalars of ml_dtypes are no `np.number`s."""
    return issubclass(kind, np.number | np.bool_) or kind in _SCALAR_TYPES


def is_number(x: object) -> bool:
    return type(x) in (Number, bool, int, float, complex) or is_numpy_number(type(x))


def example_of(x: Any) -> Any:
    return x.example if type(x) is Number else x


def pinned(tree: Any) -> Any:
    """`tree` with the value of each `Number`, on which the trace depends from now on."""

    def pin(x: Any) -> Any:
        if type(x) is Number:
            decide(repr, x)  # Unlike ==, this tells -0.0 from 0.0, and finds NaN equal to itself.
        return example_of(x)

    return map_leaves(pin, tree)


def decide(function: Callable[[Any], Any], x: Any) -> Any:
    """`function(x)`. The trace only serves calls for which it is the same."""
    answer = function(example_of(x))
    if type(x) is Number:
        x.trace.require_active()
        x.trace.tape.add_step(function, [x.slot], answer)
    return answer


def compute(function: Callable[..., Any], *operands: Any) -> Any:
    """`function(*operands)`, which is a `Number` if one of them is."""
    numbers = [x for x in operands if type(x) is Number]
    try:
        example = function(*map(example_of, operands))
    except (ArithmeticError, ValueError):
        pinned(numbers)  # The traced function may handle the exception.
        raise
    if not numbers:
        return example
    for number in numbers:
        number.trace.require_active()
    tape = numbers[0].trace.tape
    slots = [x.slot if type(x) is Number else tape.add_constant(x) for x in operands]
    result = Number(numbers[0].trace, tape.add_step(function, slots), example)
    if function is operator.__pow__:
        decide(type, result)  # The type of a power depends on the signs of its operands.
    return result


def _recorded(name: str, order: int = 1) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        if not all(map(is_number, operands)):
            return NotImplemented
        return compute(getattr(operator, f"__{name}__"), *operands[::order])

    return method


def _by_value(function: Callable[..., Any], order: int = 1) -> Callable[..., Any]:
    return lambda *operands: function(*pinned(operands)[::order])


for _name in f"{_ARITHMETIC} {_COMPARISONS} {_UNARY}".split():
    setattr(Number, f"__{_name}__", _recorded(_name))
for _name in _ARITHMETIC.split():
    setattr(Number, f"__r{_name}__", _recorded(_name, order=-1))
_CONVERSIONS: list[Callable[..., Any]] = [
    *(operator.index, int, float, complex, hash, str, repr, format),
    *(round, divmod, math.floor, math.ceil, math.trunc),
]
for _function in _CONVERSIONS:
    setattr(Number, f"__{_function.__name__}__", _by_value(_function))
Number.__rdivmod__ = _by_value(divmod, order=-1)  # type: ignore[attr-defined]
