"""A Frit graph, in PyTorch's types and numbers."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch import fx
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._python_dispatch import _disable_current_modes

from frit import Error, _native
from frit._torch.arithmetic import evaluate
from frit._torch.casts import prepare_cast
from frit._torch.sizes import Sizes, Symbolic, environment_of
from frit._torch.tensors import FRIT_DTYPES, TORCH_DTYPES

Number = bool | int | float | complex | torch.SymBool | torch.SymInt | torch.SymFloat

_INT64_END = 1 << 63
_SCALAR_INPUT_DTYPES = {torch.float32, torch.float64} | {
    dtype for dtype, element in FRIT_DTYPES.items() if element.kind in ("signed", "unsigned")
}


class UnsupportedError(Error):
    """Frit cannot compile this use of an op. The message, if there is one, says why."""


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a Frit graph."""

    handle: _native.Value
    dtype: torch.dtype


@dataclass(frozen=True, eq=False)
class Operand(Value):
    """A value that is also a tensor of the ATen graph, which knows its shape and strides."""

    example: torch.Tensor

    @property
    def shape(self) -> torch.Size:
        return self.example.shape

    @property
    def rank(self) -> int:
        return self.example.dim()


@dataclass(frozen=True)
class Seed:
    """An i64 of rank 0 that the host draws for each call, from PyTorch's generator for `device`."""

    device: torch.device


class Builder:
    def __init__(self, device: torch.device) -> None:
        self._device = device
        self.graph = _native.Graph()
        self.sizes = Sizes(self.graph, lambda *given: evaluate(self, *given).handle)
        # What the host passes for each input: a tensor of its graph, or a number that it computes.
        self.inputs: dict[fx.Node | sympy.Basic | Seed, Value] = {}
        self._random_keys = 0
        self._loop_seed: Value | None = None
        self._is_in_subgraph = False
        self._label = ""
        self.complaints: dict[str, str] = {}  # Those of `require`, and the labels of their ops.

    def set_label(self, label: str) -> None:
        """Names the ops that are applied from now on."""
        self._label = label
        self.graph.set_label(label)

    def add_input(self, node: fx.Node) -> Operand:
        """A CPU tensor of rank 0 reaches a GPU as an argument of the kernels, with no copy."""
        example = node.meta["val"]
        is_scalar = example.dim() == 0 and example.dtype in _SCALAR_INPUT_DTYPES
        if is_scalar and example.device != self._device:
            handle = self.graph.scalar_input(node.name, FRIT_DTYPES[example.dtype])
        else:
            layout = self.sizes.shape(example), self.sizes.strides(example)
            handle = self.graph.input(node.name, FRIT_DTYPES[example.dtype], *layout)
        stored = self.inputs[node] = Value(handle, example.dtype)
        return Operand(self._with_lazy_signs(stored, example).handle, example.dtype, example)

    def add_update(self, name: str, target: fx.Node, values: Operand) -> None:
        """Writes `values`, which have the layout of the input `target`, to its memory."""
        stored = self._with_lazy_signs(values, values.example)
        self.graph.update(name, stored.handle, self.inputs[target].handle)

    def constant(self, tensor: torch.Tensor) -> Value:
        """A copy of a real tensor."""
        with _disable_current_modes():
            elements = tensor.detach().cpu().resolve_conj().resolve_neg()
            capsule = elements.__dlpack__(max_version=(1, 0))
        return Value(_native.Tensor.borrow(capsule, False).add_constant(self.graph), tensor.dtype)

    @contextlib.contextmanager
    def subgraph(self) -> Iterator[None]:
        """For a block that may apply its ops inside a branch or a loop."""
        label, was_inside, self._is_in_subgraph = self._label, self._is_in_subgraph, True
        try:
            with self.sizes.scope():
                yield
        finally:
            self._is_in_subgraph = was_inside
            self.set_label(label)

    @contextlib.contextmanager
    def seeded_by(self, seed: Value) -> Iterator[None]:
        """For the body of a loop, whose keys must differ between its iterations."""
        outer, self._loop_seed = self._loop_seed, seed
        try:
            yield
        finally:
            self._loop_seed = outer

    def seed(self) -> Value:
        seed = Seed(self._device)
        if seed not in self.inputs:
            self.inputs[seed] = self._new_seed()
        return self._loop_seed or self.inputs[seed]

    def new_random_key(self) -> Value:
        """One that differs from call to call, and from every other of this graph."""
        self._random_keys += 1
        return self.apply("add", self.seed(), self._number(self._random_keys))[0]

    def apply(self, op: str, *operands: Value, **attributes: Any) -> list[Value]:
        """An op of docs/operators.md. An attribute of None is left out."""
        given = [
            _native.Attribute(name, self._attribute(value))
            for name, value in attributes.items()
            if value is not None
        ]
        return self.values(self.graph.apply(op, [operand.handle for operand in operands], given))

    def values(self, handles: Iterable[_native.Value]) -> list[Value]:
        return [Value(handle, TORCH_DTYPES[handle.dtype]) for handle in handles]

    def convert(self, x: Value | Number, dtype: torch.dtype) -> Value:
        """A tensor or a number as a tensor of `dtype`."""
        if not isinstance(x, Value):
            x = self._number(x)
        if x.dtype == dtype:
            return x
        return self.apply("cast", prepare_cast(self, x, dtype), dtype=dtype)[0]

    def tensor(self, x: Value | Number) -> Value:
        """A number becomes a tensor of rank 0 that holds it exactly."""
        if isinstance(x, bool | torch.SymBool):
            return self.convert(x, torch.bool)
        return x if isinstance(x, Value) else self._number(x)

    def value_of(self, symbol: sympy.Symbol, environment: ShapeEnv) -> Value:
        """As a tensor of rank 0."""
        found = self.sizes.defined.get(symbol)
        if isinstance(found, _native.Value):
            return self.values([found])[0]
        if not symbol.is_integer:
            return self._number_input(symbol, torch.float64)
        size = _native.Dim(self.sizes.spell(symbol, environment))
        return self.apply("full", value=size, dtype=torch.int64)[0]

    def require(self, x: Value, condition: Value, complaint: str) -> Value:
        """`x`, but a run fails if it reads an element for which `condition` is false.

        Such an element makes the kernel read past the end of a table. The error names the label
        of that read, which is the complaint.
        """
        (table,) = self.apply("full", value=1, shape=[1], dtype=torch.bool)
        (is_broken,) = self.apply("not", condition)
        position = self.convert(is_broken, torch.int32)
        with self.complaining(complaint):
            (passed,) = self.apply("index", table, position, negative="error")
        return self.apply("select", passed, x, self.convert(0, x.dtype))[0]

    def conform(self, x: Value | Number, example: torch.Tensor) -> Operand:
        """`x`, cast and broadcast to the type and shape of `example`."""
        (value,) = self.apply("broadcast", self.convert(x, example.dtype), shape=example)
        return Operand(value.handle, value.dtype, example)

    @contextlib.contextmanager
    def complaining(self, complaint: str) -> Iterator[None]:
        """If an op of the block fails a run, the error is `complaint`."""
        label = f"{self._label}: {complaint}"
        self.complaints[label] = self._label
        self.graph.set_label(label)
        try:
            yield
        finally:
            self.graph.set_label(self._label)

    def _new_seed(self) -> Value:
        return Value(self.graph.input("#seed", FRIT_DTYPES[torch.int64], [], []), torch.int64)

    def _with_lazy_signs(self, x: Value, example: torch.Tensor) -> Value:
        """From the numbers in the memory of `example` to its values, or the other way round."""
        conjugated = self.apply("conj", x)[0] if example.is_conj() else x
        return self.apply("neg", conjugated)[0] if example.is_neg() else conjugated

    def _number(self, number: Number) -> Value:
        """The exact value, as a tensor of rank 0."""
        if isinstance(number, Symbolic):
            needs_input = not isinstance(number, torch.SymInt)
            if self.sizes.is_computed(number.node.expr) or (needs_input and self._is_in_subgraph):
                return evaluate(self, number.node.expr, environment_of(number))
        if isinstance(number, torch.SymFloat | torch.SymBool):
            dtype = torch.float64 if isinstance(number, torch.SymFloat) else torch.int64
            return self._number_input(number.node.expr, dtype)
        if isinstance(number, int) and number >= _INT64_END:
            return self.apply("full", value=number - 2 * _INT64_END, dtype=torch.uint64)[0]
        if isinstance(number, int | torch.SymInt):
            return self.apply("full", value=number, dtype=torch.int64)[0]
        if isinstance(number, float):
            return self.apply("full", value=number, dtype=torch.float64)[0]
        if isinstance(number, complex):
            return self.apply("complex", self._number(number.real), self._number(number.imag))[0]
        raise UnsupportedError(f"on a {type(number).__name__}")

    def _number_input(self, expression: sympy.Basic, dtype: torch.dtype) -> Value:
        if expression not in self.inputs:
            handle = self.graph.scalar_input(f"#{len(self.inputs)}", FRIT_DTYPES[dtype])
            self.inputs[expression] = Value(handle, dtype)
        return self.inputs[expression]

    def _attribute(self, value: Any) -> Any:
        """A tensor stands for its shape."""
        if isinstance(value, torch.Tensor):
            return self.sizes.shape(value)
        if isinstance(value, torch.dtype):
            return FRIT_DTYPES[value].name
        if isinstance(value, list | tuple | range):
            return [self._attribute(item) for item in value]
        if isinstance(value, int | torch.SymInt):
            return self.sizes.convert(value)
        if isinstance(value, complex):
            raise UnsupportedError("a setting is complex")
        if isinstance(value, torch.SymFloat | torch.SymBool):
            raise UnsupportedError("a setting is only known at run time")
        return value
