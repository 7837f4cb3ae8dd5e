"""Python's arithmetic on numbers that the host cannot know, as ops on tensors of rank 0."""

import functools
from typing import TYPE_CHECKING

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._sympy import functions

from frit import Error

if TYPE_CHECKING:
    from frit._torch.builder import Builder, Value

# Those of sympy's functions that are one op, or a chain of it, in the type of their operands.
_OPS = {
    sympy.Add: "add",
    sympy.Mul: "mul",
    sympy.Pow: "pow",
    sympy.Abs: "abs",
    sympy.Min: "min",
    sympy.Max: "max",
    sympy.Eq: "eq",
    sympy.Ne: "ne",
    sympy.Lt: "lt",
    sympy.Le: "le",
    sympy.Gt: "gt",
    sympy.Ge: "ge",
    sympy.And: "and",
    sympy.Or: "or",
    sympy.Not: "not",
    functions.Min: "min",
    functions.Max: "max",
    functions.PowByNatural: "pow",
    functions.FloatPow: "pow",
    functions.TruncToFloat: "trunc",
    functions.BitwiseFn_bitwise_and: "and",
    functions.BitwiseFn_bitwise_or: "or",
}
_DIVISIONS = {
    sympy.Mod: "mod",
    functions.FloorDiv: "floor_div",
    functions.CleanDiv: "floor_div",
    functions.Mod: "mod",
    functions.PythonMod: "mod",
    functions.IntTrueDiv: "div",
    functions.FloatTrueDiv: "div",
}
_ROUNDINGS = {
    sympy.floor: "floor",
    sympy.ceiling: "ceil",
    functions.TruncToInt: "trunc",
    functions.FloorToInt: "floor",
    functions.CeilToInt: "ceil",
    functions.RoundToInt: "round",
}
_MATH_PREFIX = "OpaqueUnaryFn_"  # The rest is a name in Python's `math`, and in Frit.


def evaluate(builder: "Builder", expression: sympy.Basic, environment: ShapeEnv) -> "Value":
    """Gives a bool, an i64 or an f64."""
    if expression.is_Symbol:
        return builder.value_of(expression, environment)
    if expression in (sympy.true, sympy.false):
        return builder.tensor(bool(expression))
    if expression.is_Number:
        return builder.tensor(int(expression) if expression.is_Integer else float(expression))
    if isinstance(expression, sympy.Piecewise):
        (value, condition), *others = expression.args
        parts = condition, value, sympy.Piecewise(*others)
        return _apply(builder, functions.Where, [evaluate(builder, x, environment) for x in parts])
    operands = [evaluate(builder, operand, environment) for operand in expression.args]
    return _apply(builder, type(expression), operands)


def _apply(builder: "Builder", kind: type, operands: list["Value"]) -> "Value":
    if kind is functions.Identity:
        return operands[0]
    if kind is functions.ToFloat:
        return builder.convert(operands[0], torch.float64)
    if kind is functions.Where:
        return builder.apply("select", operands[0], *_promoted(builder, operands[1:]))[0]
    if kind in _DIVISIONS:
        return _divide(builder, _DIVISIONS[kind], *operands)
    if kind in _ROUNDINGS:
        return builder.convert(_on_float(builder, _ROUNDINGS[kind], *operands), torch.int64)
    if kind.__name__.startswith(_MATH_PREFIX):
        return _on_float(builder, kind.__name__.removeprefix(_MATH_PREFIX), *operands)
    if kind not in _OPS:
        raise Error(f"it needs {kind.__name__} of a number that the run computes")
    first, *others = _promoted(builder, operands)
    if not others:
        return builder.apply(_OPS[kind], first)[0]
    return functools.reduce(lambda a, b: builder.apply(_OPS[kind], a, b)[0], others, first)


def _promoted(builder: "Builder", operands: list["Value"]) -> list["Value"]:
    dtype = functools.reduce(torch.promote_types, (operand.dtype for operand in operands))
    return [builder.convert(operand, dtype) for operand in operands]


def _on_float(builder: "Builder", op: str, x: "Value") -> "Value":
    return builder.apply(op, builder.convert(x, torch.float64))[0]


def _divide(builder: "Builder", op: str, a: "Value", b: "Value") -> "Value":
    a, b = _promoted(builder, [builder.convert(a, torch.float64) if op == "div" else a, b])
    (is_allowed,) = builder.apply("ne", b, builder.convert(0, b.dtype))
    return builder.apply(op, a, builder.require(b, is_allowed, "ZeroDivisionError"))[0]
