"""Softmax and the norms. Their gradients come from PyTorch's decompositions."""

import functools
from collections.abc import Sequence
from typing import Any

from frit._torch.builder import Operand, Value
from frit._torch.rules.table import Call, aten, rule
from frit._torch.sizes import Size


def _softmax(op: str, call: Call, x: Operand, dim: int, half_to_float: bool) -> Value:
    return call.reshape(call.promoted(op, call.with_an_axis(x), axis=dim))


rule(aten._softmax)(functools.partial(_softmax, "softmax"))
rule(aten._log_softmax)(functools.partial(_softmax, "log_softmax"))


@rule(aten._safe_softmax)
def safe_softmax(call: Call, x: Operand, dim: int, dtype: Any = None) -> Value:
    return call.reshape(call.promoted("softmax", call.with_an_axis(x), axis=dim, masked=True))


def _affine(call: Call, weight: Value | None, bias: Operand | None) -> list[Value]:
    """A bias is the operand after the weight, so it needs one."""
    if bias is None:
        return [weight] if weight else []
    return [weight or call.builder.conform(1, bias.example), bias]


@rule(aten.native_layer_norm)
def layer_norm(
    call: Call,
    x: Value,
    shape: Sequence[Size],
    weight: Value | None,
    bias: Operand | None,
    eps: float,
) -> list[Value]:
    operands = x, *_affine(call, weight, bias)
    settings = {"axis": -len(shape), "epsilon": eps, "statistics": True}
    return call.builder.apply("layer_norm", *operands, **settings)


@rule(aten.native_group_norm)
def group_norm(
    call: Call, x: Value, weight: Value | None, bias: Operand | None, *settings: Any
) -> list[Value]:
    _batch, _channels, _positions, groups, eps = settings
    operands = x, *_affine(call, weight, bias)
    return call.builder.apply("group_norm", *operands, groups=groups, epsilon=eps, statistics=True)


@rule(aten._native_batch_norm_legit_no_training)
def batch_norm(
    call: Call,
    x: Value,
    weight: Value | None,
    bias: Operand | None,
    mean: Value,
    variance: Value,
    momentum: float,
    eps: float,
) -> tuple[Value, int, int]:
    """The other two results are empty."""
    return call("batch_norm", x, mean, variance, *_affine(call, weight, bias), epsilon=eps), 0, 0
