"""Dynamo's symbolic integers as Frit's size expressions."""

import functools

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._sympy import functions

from frit._native import Dim, Graph

Size = int | torch.SymInt

_INT64 = torch.iinfo(torch.int64)
_DIVISIONS = {
    functions.FloorDiv: "/",
    functions.CleanDiv: "/",
    functions.Mod: "%",
    functions.PythonMod: "%",
}
_EXTREMES = {functions.Min: "min", functions.Max: "max", sympy.Min: "min", sympy.Max: "max"}


class Sizes:
    """The symbols of one graph.

    Each stands for one of Dynamo's symbols, or for an expression that Frit's index algebra lacks.
    The host computes the value of each, for every call.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.symbols: dict[sympy.Expr, str] = {}

    def convert(self, size: Size) -> Dim:
        if isinstance(size, int):
            return Dim(int(size))
        assert size.node.shape_env is not None
        return Dim(self._spell(size.node.expr, size.node.shape_env))

    def shape(self, tensor: torch.Tensor) -> list[Dim]:
        """Frit only broadcasts a constant 1, so a size such as n // 2 is pinned where it is 1."""
        return [self.convert(1 if _is_one(size) else size) for size in tensor.shape]

    def strides(self, tensor: torch.Tensor) -> list[Dim]:
        return [self.convert(stride) for stride in tensor.stride()]

    def _spell(self, expression: sympy.Expr, environment: ShapeEnv) -> str:
        def operands() -> list[str]:
            return [f"({self._spell(operand, environment)})" for operand in expression.args]

        if expression.is_Integer:
            return str(expression)
        if all(operand.is_integer for operand in expression.args):
            kind = type(expression)
            if expression.is_Add or expression.is_Mul:
                return ("+" if expression.is_Add else "*").join(operands())
            if expression.is_Pow and expression.exp.is_Integer and expression.exp > 0:
                return "*".join(operands()[:1] * int(expression.exp))
            if kind in _DIVISIONS and environment.bound_sympy(expression.args[1]).lower > 0:
                return _DIVISIONS[kind].join(operands())
            if kind in _EXTREMES:
                return functools.reduce(lambda a, b: f"{_EXTREMES[kind]}({a}, {b})", operands())
        return self._symbol(expression, environment)

    def _symbol(self, expression: sympy.Expr, environment: ShapeEnv) -> str:
        if expression not in self.symbols:
            name = f"s{len(self.symbols)}"
            bounds = environment.bound_sympy(expression)
            hint = _hint(expression, environment)
            self._graph.symbol(name, _to_int64(bounds.lower), _to_int64(bounds.upper), hint)
            self.symbols[expression] = name
        return self.symbols[expression]


def hint_of(size: Size) -> int:
    if isinstance(size, int):
        return size
    assert size.node.shape_env is not None
    return _hint(size.node.expr, size.node.shape_env)


def _hint(expression: sympy.Expr, environment: ShapeEnv) -> int:
    """A typical value. Older versions of PyTorch have none for one that depends on data."""
    if hasattr(environment, "optimization_hint"):
        return environment.optimization_hint(expression)
    return int(environment.size_hint(expression, allow_none=True) or 1)


def _is_one(size: Size) -> bool:
    return isinstance(size, torch.SymInt) and bool(size.node.hint == 1 and size == 1)


def _to_int64(bound: sympy.Expr) -> int:
    return int(min(max(bound, _INT64.min), _INT64.max))
