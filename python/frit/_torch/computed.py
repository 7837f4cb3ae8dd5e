"""Ties the numbers and sizes that a run computes to PyTorch's symbols, and checks them."""

import torch

from frit._native import Dim
from frit._torch.builder import Builder, Number, Value
from frit._torch.sizes import (
    Size,
    Symbolic,
    environment_of,
    margin_of,
    symbol_behind,
    unbacked_symbols,
)


def define(builder: Builder, number: Number, x: Value) -> None:
    """Says that a number is the element of `x`. If it is known already, a run checks that."""
    is_float = isinstance(number, float | torch.SymFloat)
    x = builder.convert(x, torch.float64 if is_float else torch.int64)
    symbol = symbol_behind(number)
    if symbol is not None and (is_float or builder.sizes.is_undefined(symbol)):
        builder.sizes.defined[symbol] = x.handle
    elif not is_float:
        (is_same,) = builder.apply("eq", x, builder.convert(number, x.dtype))
        check(builder, is_same, f"a number is not {number}, as it was asserted to be")


def with_shape_of(builder: Builder, x: Value, example: torch.Tensor) -> Value:
    """Says that `example` has the shape of `x`. A run checks the sizes that are known already."""
    builder.sizes.define_shape(example, x.handle)
    return builder.apply("reshape", x, shape=example)[0]


def margin(builder: Builder, condition: Value | Number) -> str:
    """A size that is not negative just where a number, or a tensor's one element, is true."""
    if isinstance(condition, torch.SymBool):
        return builder.sizes.margin(condition.node.expr, environment_of(condition))
    if isinstance(condition, Value | Symbolic):
        return margin_of(builder.convert(condition, torch.bool).handle)
    return "0" if condition else "-1"


def check(builder: Builder, condition: Value | Number, complaint: str) -> None:
    """A run that comes here fails if `condition` is false, whether or not any result is used."""
    _check_margin(builder, margin(builder, condition), complaint)


def check_not_empty(builder: Builder, size: Size, complaint: str) -> None:
    """Tracing takes this for granted of a size that may vary, unless Dynamo guards that size."""
    if not isinstance(size, torch.SymInt):
        return
    if unbacked_symbols(size) or builder.sizes.is_computed(size.node.expr):
        spelled = builder.sizes.spell(size.node.expr, environment_of(size))
        _check_margin(builder, f"({spelled}) - 1", complaint)


def _check_margin(builder: Builder, margin: str, complaint: str) -> None:
    """Declares a tensor whose size is negative if the margin is, which Frit refuses."""
    with builder.complaining(complaint):
        builder.apply("full", value=0, shape=[Dim(f"min({margin}, 0)")])
