"""Building and inspecting graphs. docs/graphs.md and docs/inspection.md are the manuals."""

from __future__ import annotations

import json
import numbers
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, Unpack

import numpy as np

from frit import _control, _native
from frit._contents import Contents, as_bytes
from frit._dim import Dim, Size, all_from_native, all_to_native, from_native, to_native
from frit._dtypes import type_for_scaling
from frit._engine import engine_name
from frit._errors import Error, Status
from frit._options import Options, native_options
from frit._tensor import borrow

_INT64_MAX = (1 << 63) - 1


def _unary(op: str) -> Callable[[Value], Value]:
    return lambda x: x.graph._apply(op, [x], {})[0]


def _binary(op: str) -> Callable[[Value, Value | complex], Value]:
    return lambda x, other: x.graph._apply(op, [x, other], {})[0]


def _reflected(op: str) -> Callable[[Value, float], Value]:
    return lambda x, other: x.graph._apply(op, [other, x], {})[0]


class Value:
    """A tensor or a scalar in a graph. Its operators add ops to that graph."""

    def __init__(self, graph: Graph, handle: _native.Value) -> None:
        self._graph = graph
        self._handle = handle

    @property
    def graph(self) -> Graph:
        return self._graph

    @property
    def dtype(self) -> _native.dtype:
        return self._handle.dtype

    @property
    def shape(self) -> tuple[int | Dim, ...]:
        """The sizes, outermost first."""
        return all_from_native(self._handle.sizes)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def numel(self) -> int | Dim:
        """The product of the sizes."""
        return from_native(self._handle.numel)

    @property
    def strides(self) -> tuple[int | Dim, ...] | None:
        """In elements. None for a value that may never lie in memory."""
        strides = self._handle.strides
        return None if strides is None else all_from_native(strides)

    @property
    def device(self) -> str | None:
        """As in "cuda:0". None if none of the inputs that it depends on names a device."""
        return self._handle.device or None

    @property
    def device_type(self) -> str | None:
        """The device without its index."""
        return self._handle.device_type or None

    @property
    def is_complete(self) -> bool:
        """Whether it has a device, and sizes and strides that are all constants."""
        return self._handle.is_complete

    @property
    def is_scalar(self) -> bool:
        """Whether it is an integer or a float that comes from no tensor, not even one of rank 0."""
        return self._handle.is_scalar

    def get_int(self) -> int | None:
        """The number, if this is an integer scalar that no run can change."""
        return self._handle.get_int()

    def get_float(self) -> float | None:
        """The number, if this is a float scalar that no run can change."""
        return self._handle.get_float()

    def get_as_float(self) -> float | None:
        """Either of those. A value that is no scalar raises `frit.Error`."""
        return self._handle.get_as_float()

    def same_device(self, other: Value) -> bool:
        """Whether both name one device, or neither names any."""
        return self._handle.same_device(other._handle)

    def same_dtype(self, other: Value) -> bool:
        """Whether both have one element type."""
        return self._handle.same_dtype(other._handle)

    def same_sizes(self, other: Value) -> bool:
        """Whether the sizes are known to be equal, with no broadcasting."""
        return self._handle.same_sizes(other._handle)

    def same_strides(self, other: Value) -> bool:
        """Whether the strides are known to be equal, along axes of size 1 too."""
        return self._handle.same_strides(other._handle)

    def same_tensor_type(self, other: Value) -> bool:
        """All four comparisons at once."""
        return self._handle.same_tensor_type(other._handle)

    def format_sizes(self) -> str:
        """As in "Sizes=(2, 3)"."""
        return self._handle.print_sizes()

    def format_strides(self) -> str:
        """As in "Strides=(3, 1)"."""
        return self._handle.print_strides()

    def format_tensor(self) -> str:
        """Two lines: the device, the type and the rank; then the sizes and the strides."""
        return self._handle.print_tensor()

    def format_scalar(self) -> str:
        """One line, as in "Const Scalar: float 2.5"."""
        return self._handle.print_scalar()

    def format_value(self) -> str:
        """As a complete tensor or as a scalar, if it is either."""
        return self._handle.print_value()

    def __repr__(self) -> str:
        try:
            sizes = "" if self.is_scalar else f"[{', '.join(map(str, self.shape))}]"
        except Error:
            return "<frit.Value that opens a subgraph>"
        place = f" on {self.device}" if self.device else ""
        return f"<frit.Value {self.dtype.name}{sizes}{place}>"

    def __bool__(self) -> bool:
        raise Error(f"{self!r} has no truth value while its graph is built; use the op 'select'")

    __array_ufunc__ = None  # NumPy's numbers then leave the operators to this class.
    __neg__, __invert__, __abs__ = _unary("neg"), _unary("not"), _unary("abs")
    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("sub"), _reflected("sub")
    __matmul__ = _binary("matmul")
    __mul__, __rmul__ = _binary("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _binary("div"), _reflected("div")
    __floordiv__, __rfloordiv__ = _binary("floor_div"), _reflected("floor_div")
    __mod__, __rmod__ = _binary("mod"), _reflected("mod")
    __pow__, __rpow__ = _binary("pow"), _reflected("pow")
    __and__, __rand__ = _binary("and"), _reflected("and")
    __or__, __ror__ = _binary("or"), _reflected("or")
    __xor__, __rxor__ = _binary("xor"), _reflected("xor")
    __lshift__, __rlshift__ = _binary("shl"), _reflected("shl")
    __rshift__, __rrshift__ = _binary("shr"), _reflected("shr")
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    __eq__, __ne__ = _binary("eq"), _binary("ne")  # type: ignore[assignment]
    __hash__ = object.__hash__


class Graph:
    """A pure tensor program, for one thread at a time. `str` gives its text form.

    A type is anything that `frit.dtype` takes. In a shape, a string stands for a `Dim`. Strides
    count elements; without them, a tensor is row-major.
    """

    def __init__(self) -> None:
        self._handle = _native.Graph()

    @classmethod
    def _around(cls, handle: _native.Graph) -> Self:
        graph = cls.__new__(cls)
        graph._handle = handle
        return graph

    @classmethod
    def parse(cls, text: str | bytes) -> Self:
        """Reads the text form."""
        return cls._around(_native.Graph.parse(text.encode() if isinstance(text, str) else text))

    @classmethod
    def load(cls, path: str | os.PathLike[str] | Contents) -> Self:
        """Reads an ONNX model or the text form, from a file or from the contents of one."""
        if isinstance(path, Contents):
            return cls._around(_native.Graph.load_memory(as_bytes(path)))
        return cls._around(_native.Graph.load(os.fsencode(path)))

    def symbol(
        self, name: str, *, min: int = 0, max: int = _INT64_MAX, divisor: int = 1, hint: int = 1024
    ) -> Dim:
        """Declares a size that is only known when the graph runs. `hint` is a typical value."""
        self._handle.symbol(name, min, max, hint, divisor)
        return Dim(name)

    def input(
        self,
        name: str,
        dtype: object,
        shape: Iterable[Size],
        strides: Iterable[Size] = (),
        *,
        device: object = None,
    ) -> Value:
        """A stride of "?" may have any value. With a `device`, only that engine runs the graph."""
        place = "" if device is None else engine_name(device)
        layout = all_to_native(shape), all_to_native(strides)
        return Value(self, self._handle.input(name, _native.dtype(dtype), *layout, place))

    def scalar_input(self, name: str, dtype: object) -> Value:
        """An input that is a number, which each run gives anew."""
        return Value(self, self._handle.scalar_input(name, _native.dtype(dtype)))

    def scalar(self, number: complex, dtype: object = None) -> Value:
        """A constant: `number`, cast to `dtype`. Without one it is bool, i64, f64 or c128."""
        if isinstance(number, np.generic):
            number = number.item()
        if isinstance(number, complex):
            parts = self.scalar(number.real), self.scalar(number.imag)
            exact = self._apply("complex", parts, {})
            return self._apply("cast", exact, {"dtype": "c128" if dtype is None else dtype})[0]
        if not isinstance(number, int | float):
            raise Error(f"a scalar must be a number, not a {type(number).__name__}")
        if (
            dtype is None
            and isinstance(number, int)
            and not -_INT64_MAX - 1 <= number <= _INT64_MAX
        ):
            raise Error(f"i64 cannot hold {number}; name a type", Status.invalid_data_type)
        element = _native.dtype(type(number) if dtype is None else dtype)
        return Value(self, self._handle.scalar(+number, element))

    def constant(self, array: Any) -> Value:
        """A copy of a contiguous array that has `__dlpack__`."""
        return Value(self, borrow(array, "a constant").add_constant(self._handle))

    def apply(self, op: str, /, *operands: Value | complex, **attributes: Any) -> Any:
        """Applies an op of docs/operators.md. It gives a value, or a tuple if the op has several.

        A number takes the type of the first value that is not bool, but a scale is f32 or f64. An
        attribute of None is left out.
        """
        results = self._apply(op, operands, attributes)
        return results[0] if len(results) == 1 else tuple(results)

    measure = _control.measure
    branch = _control.branch
    repeat = _control.repeat
    while_loop = _control.while_loop
    scan = _control.scan

    def output(self, name: str, result: Value, strides: Iterable[Size] = ()) -> None:
        """Makes `result` an output."""
        self._handle.output(name, result._handle, all_to_native(strides))

    def update(self, name: str, result: Value, target: Value) -> None:
        """An output that is written into the input `target`. Every op sees its old elements."""
        self._handle.update(name, result._handle, target._handle)

    def set_label(self, label: str) -> None:
        """Names the ops applied from now on, for messages and explanations. "" ends that."""
        self._handle.set_label(label)

    @property
    def metadata(self) -> dict[str, str]:
        """A copy of what a model's author says about it. Executables keep it, also saved ones."""
        return self._handle.metadata

    def set_metadata(self, key: str, text: str) -> None:
        self._handle.set_metadata(key, text.encode(errors="surrogateescape"))

    @property
    def inputs(self) -> dict[str, Value]:
        """By name, in order."""
        return {name: Value(self, handle) for name, handle in self._handle.inputs.items()}

    @property
    def outputs(self) -> dict[str, Value]:
        """By name, in order."""
        return {name: Value(self, handle) for name, handle in self._handle.outputs.items()}

    @property
    def device(self) -> str | None:
        """The device that the inputs name, if any does. Several raise `frit.Error`."""
        return self._handle.device or None

    @property
    def device_type(self) -> str | None:
        """The device without its index."""
        return self._handle.device_type or None

    def explain(self, **options: Unpack[Options]) -> dict[str, Any]:
        """What fuses, what does not and why, and the types chosen: `frit explain --json`."""
        explanation: dict[str, Any] = json.loads(self._handle.explain(native_options(**options)))
        return explanation

    def __str__(self) -> str:
        return str(self._handle)

    def _apply(
        self, op: str, operands: Sequence[Value | complex], attributes: dict[str, Any]
    ) -> list[Value]:
        # Only numbers need the types, and a value that opens a subgraph has none.
        has_numbers = not all(isinstance(x, Value) for x in operands)
        types = [x.dtype for x in operands if has_numbers and isinstance(x, Value)]
        beside = next((each for each in types if each.name != "bool"), None)
        dtype = type_for_scaling(op, *types, attributes.get("dtype")) or beside
        values = [x if isinstance(x, Value) else self._operand(op, x, dtype) for x in operands]
        given = [
            _native.Attribute(name, _attribute(value))
            for name, value in attributes.items()
            if value is not None
        ]
        results = self._handle.apply(op, [x._handle for x in values], given)
        return [Value(self, handle) for handle in results]

    def _value_of(self, handle: _native.Value) -> Value:
        return Value(self, handle)

    def _handle_of(self, given: Value | complex) -> _native.Value:
        """A number becomes a scalar of the widest type of its kind."""
        if isinstance(given, Value):
            return given._handle
        if not isinstance(given, numbers.Complex | np.bool_):
            raise Error(f"a value or a number is needed, not a {type(given).__name__}")
        return self.scalar(given)._handle

    def _operand(self, op: str, number: complex, dtype: _native.dtype | None) -> Value:
        """A number never changes silently to fit an integer type, or loses its imaginary part."""
        if not isinstance(number, numbers.Complex | np.bool_):
            kind = type(number).__name__
            raise Error(f"{op}: an operand must be a value or a number, not a {kind}")
        if dtype is not None and dtype.kind != "complex" and np.iscomplexobj(number):
            raise Error(f"{op}: {dtype.name} cannot hold {number}", Status.invalid_data_type)
        scalar = self.scalar(number, dtype)
        is_integer = scalar.is_scalar and scalar.get_float() is None
        if is_integer and scalar.get_as_float() != float(number):
            raise Error(f"{op}: {scalar.dtype.name} cannot hold {number}", Status.invalid_data_type)
        return scalar


def _attribute(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, Dim):
        return to_native(value)
    if isinstance(value, numbers.Integral | np.bool_):
        return to_native(int(value))
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, list | tuple | range | np.ndarray):
        return all_to_native(value)
    return _native.dtype(value).name
