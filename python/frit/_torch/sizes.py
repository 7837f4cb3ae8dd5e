"""Dynamo's symbolic integers as Frit's size expressions."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils import _pytree as pytree
from torch.utils._sympy import functions
from torch.utils._sympy.symbol import SymT, symbol_is_type

from frit import _native
from frit._native import Dim, Graph

Size = int | torch.SymInt
Symbolic = torch.SymInt | torch.SymFloat | torch.SymBool

_INT64 = torch.iinfo(torch.int64)
_DIVISIONS = {
    functions.FloorDiv: "/",
    functions.CleanDiv: "/",
    functions.Mod: "%",
    functions.PythonMod: "%",
}
_EXTREMES = {functions.Min: "min", functions.Max: "max", sympy.Min: "min", sympy.Max: "max"}
# For each comparison of two sizes, one that is not negative just where it holds.
_MARGINS = {
    sympy.Ge: "{0} - {1}",
    sympy.Gt: "{0} - {1} - 1",
    sympy.Le: "{1} - {0}",
    sympy.Lt: "{1} - {0} - 1",
    sympy.Eq: "min({0} - {1}, {1} - {0})",
    sympy.Ne: "max({0} - {1}, {1} - {0}) - 1",
}
_CONNECTIVES = {sympy.And: "min", sympy.Or: "max"}


class Sizes:
    """The symbols of one graph.

    Each stands for one of Dynamo's symbols, or for an expression that Frit's index algebra lacks.
    The host computes those in `symbols`, for every call.

    The others depend on data that the graph itself computes. PyTorch calls such a symbol unbacked.
    An op *defines* it, as a size of its result or as the element of a tensor.
    """

    def __init__(
        self, graph: Graph, evaluate: Callable[[sympy.Basic, ShapeEnv], _native.Value]
    ) -> None:
        """`evaluate` gives the value of an expression as a tensor of rank 0."""
        self._graph = graph
        self._evaluate = evaluate
        self.symbols: dict[sympy.Expr, str] = {}
        self.defined: dict[sympy.Symbol, str | _native.Value] = {}
        self._measured: dict[sympy.Expr, str] = {}

    def is_computed(self, expression: sympy.Basic) -> bool:
        return not self.defined.keys().isdisjoint(expression.free_symbols)

    def is_undefined(self, expression: sympy.Basic) -> bool:
        """Whether it is a symbol that depends on data, and neither an op nor the host gives it."""
        is_known = expression in self.defined or expression in self.symbols
        return bool(expression.is_Symbol) and _is_unbacked(expression) and not is_known

    def has_undefined(self, tensor: torch.Tensor) -> bool:
        return any(map(self.is_undefined, unbacked_symbols(tensor)))

    def take_from_host(self, symbol: sympy.Symbol, environment: ShapeEnv) -> None:
        """No op can define it after this."""
        if symbol.is_integer and self.is_undefined(symbol):
            self._symbol(symbol, environment)

    def define_shape(self, tensor: torch.Tensor, value: _native.Value) -> None:
        """Defines the undefined sizes of `tensor` as those of `value`."""
        for size, own in zip(tensor.shape, value.sizes, strict=False):
            if isinstance(size, torch.SymInt) and self.is_undefined(size.node.expr):
                self.defined[size.node.expr] = str(own)

    @contextlib.contextmanager
    def scope(self, keep: bool = False) -> Iterator[None]:
        """Forgets what is defined in the block. With `keep`, only if the block raises an error."""
        before = dict(self.defined), dict(self._measured)
        try:
            yield
            if keep:
                before = self.defined, self._measured
        finally:
            self.defined, self._measured = before

    def margin(self, condition: sympy.Basic, environment: ShapeEnv) -> str:
        """A size that is not negative just where `condition` holds."""
        kind = type(condition)
        if kind in _MARGINS and all(side.is_integer for side in condition.args):
            sides = (f"({self.spell(side, environment)})" for side in condition.args)
            return _MARGINS[kind].format(*sides)
        if kind in _CONNECTIVES:
            parts = (self.margin(part, environment) for part in condition.args)
            return functools.reduce(lambda a, b: f"{_CONNECTIVES[kind]}({a}, {b})", parts)
        if condition in (sympy.true, sympy.false):
            return str(int(bool(condition)) - 1)
        return margin_of(self._evaluate(condition, environment))

    def convert(self, size: Size) -> Dim:
        if isinstance(size, int):
            return Dim(int(size))
        return Dim(self.spell(size.node.expr, environment_of(size)))

    def shape(self, tensor: torch.Tensor) -> list[Dim]:
        """Frit only broadcasts a constant 1, so a size such as n // 2 is pinned where it is 1."""
        return [self.convert(1 if _is_one(size) else size) for size in tensor.shape]

    def strides(self, tensor: torch.Tensor) -> list[Dim]:
        return [self.convert(stride) for stride in tensor.stride()]

    def spell(self, expression: sympy.Expr, environment: ShapeEnv) -> str:
        def operands() -> list[str]:
            return [f"({self.spell(operand, environment)})" for operand in expression.args]

        if expression.is_Integer:
            return str(expression)
        if all(operand.is_integer for operand in expression.args):
            kind = type(expression)
            if expression.is_Add or expression.is_Mul:
                return ("+" if expression.is_Add else "*").join(operands())
            if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
                return "*".join(operands()[:1] * int(expression.exp))
            if kind in _DIVISIONS and environment.bound_sympy(expression.args[1]).lower > 0:
                dividend, divisor = operands()
                if self.is_computed(expression.args[1]):
                    divisor = f"max({divisor}, 1)"  # Its bound may come from an assertion.
                return f"{dividend}{_DIVISIONS[kind]}{divisor}"
            if kind in _EXTREMES:
                return functools.reduce(lambda a, b: f"{_EXTREMES[kind]}({a}, {b})", operands())
        if isinstance(size := self.defined.get(expression), str):
            return size
        if self.is_computed(expression):
            return self._measure(expression, environment)
        return self._symbol(expression, environment)

    def _symbol(self, expression: sympy.Expr, environment: ShapeEnv) -> str:
        if expression not in self.symbols:
            name = f"s{len(self.symbols)}"
            least, most = _bounds(expression, environment)
            self._graph.symbol(name, least, most, _hint(expression, environment))
            self.symbols[expression] = name
        return self.symbols[expression]

    def _measure(self, expression: sympy.Expr, environment: ShapeEnv) -> str:
        if expression not in self._measured:
            least, most = _bounds(expression, environment)
            hint = min(max(_hint(expression, environment), least), most)
            value = self._evaluate(expression, environment)
            self._measured[expression] = _native.measure(value, "", least, most, 1, hint)
        return self._measured[expression]


def environment_of(number: Symbolic) -> ShapeEnv:
    assert number.node.shape_env is not None
    return number.node.shape_env


def margin_of(flag: _native.Value) -> str:
    """A size that is not negative just where a bool of one element holds."""
    return f"{_native.measure(flag, '', 0, 1, 1, 1)} - 1"


def symbol_behind(number: object) -> sympy.Symbol | None:
    """The one symbol that a number is. A bool that is read from a tensor has one that is 0 or 1."""
    if not isinstance(number, Symbolic):
        return None
    expression = number.node.expr
    if isinstance(expression, sympy.Eq) and expression.rhs == 1:
        is_bit = _bounds(expression.lhs, environment_of(number)) == (0, 1)
        expression = expression.lhs if is_bit else expression
    return expression if expression.is_Symbol else None


def unbacked_symbols(examples: Any) -> dict[sympy.Symbol, ShapeEnv]:
    """Those that depend on data, in some numbers and in the shapes and strides of some tensors."""
    numbers = []
    for leaf in pytree.tree_leaves(examples):
        if not isinstance(leaf, torch.Tensor):
            numbers.append(leaf)
        elif leaf._has_symbolic_sizes_strides and leaf.layout == torch.strided:
            numbers += [*leaf.shape, *leaf.stride()]
    return {
        symbol: environment_of(number)
        for number in numbers
        if isinstance(number, Symbolic) and number.node.is_symbolic()
        for symbol in sorted(filter(_is_unbacked, number.node.expr.free_symbols), key=str)
    }


def _is_unbacked(symbol: sympy.Symbol) -> bool:
    return symbol_is_type(symbol, (SymT.UNBACKED_INT, SymT.UNBACKED_FLOAT))


def _bounds(expression: sympy.Expr, environment: ShapeEnv) -> tuple[int, int]:
    bounds = environment.bound_sympy(expression)
    return _to_int64(bounds.lower), _to_int64(bounds.upper)


def hint_of(size: Size) -> int:
    if isinstance(size, int):
        return size
    return _hint(size.node.expr, environment_of(size))


def _hint(expression: sympy.Expr, environment: ShapeEnv) -> int:
    """A typical value. Older versions of PyTorch have none for one that depends on data."""
    if hasattr(environment, "optimization_hint"):
        return environment.optimization_hint(expression)
    return int(environment.size_hint(expression, allow_none=True) or 1)


def _is_one(size: Size) -> bool:
    return isinstance(size, torch.SymInt) and bool(size.node.hint == 1 and size == 1)


def _to_int64(bound: sympy.Expr) -> int:
    return int(min(max(bound, _INT64.min), _INT64.max))
