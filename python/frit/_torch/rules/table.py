"""What a rule is.

A rule takes a `Call` and then the ATen op's own arguments, with an `Operand` for each tensor. It
returns a tensor or a number for each result, and the caller casts and broadcasts that to the type
and shape that PyTorch expects. A rule that only converts or expands thus returns its operand.
"""

from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import fx
from torch._ops import HigherOrderOperator, OpOverload

from frit._registry import Registry
from frit._torch.builder import Builder, Number, Operand, Value

aten = torch.ops.aten
prims = torch.ops.prims

Argument = Value | Number
Rule = Callable[..., Any]

_RULES = Registry()
_COMPUTE_DTYPES = {
    torch.float16: torch.float32,
    torch.bfloat16: torch.float32,
    torch.complex32: torch.complex64,
}


class Subgraph(Protocol):
    """What a rule is given for a graph among the arguments, such as a branch of `torch.cond`."""

    module: fx.GraphModule

    @property
    def is_random(self) -> bool: ...

    def __call__(self, *arguments: Any) -> list[Value | None]:
        """Applies its ops. A number among its results comes as a tensor of rank 0."""


# Registers a function for overloads, packets of them, or the names of other libraries' ops.
rule = _RULES.register


def find_rule(op: object) -> Rule | None:
    if isinstance(op, HigherOrderOperator):
        return _RULES.get(op)
    if not isinstance(op, OpOverload) or op._schema.is_mutable:
        return None
    return _RULES.get(op) or _RULES.get(op.overloadpacket) or _RULES.get(op.name())


class Call:
    """One use of an ATen op."""

    def __init__(self, builder: Builder, example: Any) -> None:
        self.builder = builder
        self.examples = [example] if isinstance(example, torch.Tensor) else example

    def __call__(self, op: str, *operands: Value, **attributes: Any) -> Value:
        (result,) = self.builder.apply(op, *operands, **attributes)
        return result

    @property
    def result(self) -> torch.Tensor:
        """A fake tensor like the first result."""
        first: torch.Tensor = self.examples[0]
        return first

    @property
    def dtype(self) -> torch.dtype:
        return self.result.dtype

    @property
    def compute_dtype(self) -> torch.dtype:
        """The type of eager's intermediate values."""
        return _COMPUTE_DTYPES.get(self.dtype, self.dtype)

    def cast(self, x: Argument, dtype: torch.dtype | None = None) -> Value:
        """`x` in `dtype`, or in the type of the result."""
        return self.builder.convert(x, dtype or self.dtype)

    def promoted(self, op: str, *operands: Argument, **attributes: Any) -> Value:
        """Applies `op` in the type of the result, which is what type promotion comes to."""
        return self(op, *map(self.cast, operands), **attributes)

    def widened(self, op: str, *operands: Argument) -> Value:
        """Applies `op` without rounding to f16 or bf16."""
        return self(op, *(self.cast(x, self.compute_dtype) for x in operands))

    def reshape(self, x: Value) -> Value:
        """`x` in the shape of the result."""
        return self("reshape", x, shape=self.result)

    def with_an_axis(self, x: Operand) -> Value:
        """Along an axis, PyTorch takes a tensor of rank 0 for a vector."""
        return x if x.rank else self("unsqueeze", x, axes=[0])


def promoting(op: str) -> Rule:
    """The rule of an ATen op that is `op` in the type of its result."""
    return lambda call, *operands: call.promoted(op, *operands)


def is_constant(x: Argument, number: int) -> bool:
    """Whether `x` is that number in every call."""
    return isinstance(x, int | float | complex) and x == number
