"""Arithmetic, comparisons and logic."""

import functools
from typing import Any

import torch
from torch._inductor import inductor_prims

from frit._torch.builder import Operand, Value
from frit._torch.rules.table import Argument, Call, aten, is_constant, prims, promoting, rule

_SAME_NAME = """
    abs acos acosh asin asinh atan atan2 atanh copysign cos cosh erf erfc exp exp2 expm1 fmax fmin
    log log10 log1p log2 logaddexp neg pow reciprocal rsqrt sign sin sinh sqrt tan tanh
"""
_RENAMED = {
    aten.sgn: "sign",
    aten.fmod: "rem",
    aten.remainder: "mod",
    aten.maximum: "max",
    aten.minimum: "min",
    aten.max.other: "max",
    aten.min.other: "min",
    aten.clamp_min: "max",
    aten.clamp_max: "min",
    aten.bitwise_and: "and",
    aten.bitwise_or: "or",
    aten.bitwise_xor: "xor",
    aten.bitwise_not: "not",
    aten.bitwise_left_shift: "shl",
    aten.bitwise_right_shift: "shr",
    aten.__lshift__: "shl",
    aten.__rshift__: "shr",
}


def _rounding(op: str, call: Call, x: Value) -> Value:
    return call(op, x) if x.dtype.is_floating_point else x


def _classification(op: str, call: Call, x: Value) -> Value:
    return call(op, x)


def common_dtype(a: Any, b: Any) -> torch.dtype:
    return torch.result_type(_for_promotion(a), _for_promotion(b))


def _comparison(op: str, call: Call, a: Any, b: Any) -> Value:
    dtype = common_dtype(a, b)
    return call(op, call.cast(a, dtype), call.cast(b, dtype))


def _for_promotion(x: Any) -> Any:
    """Something small that `torch.result_type` treats as it does `x`."""
    if isinstance(x, Operand):
        return torch.empty([0] * min(x.rank, 1), dtype=x.dtype, device="meta")
    return x.node.pytype() if isinstance(x, torch.SymInt | torch.SymFloat | torch.SymBool) else x


for _name in _SAME_NAME.split():
    rule(getattr(aten, _name))(promoting(_name))
for _op, _name in _RENAMED.items():
    rule(_op)(promoting(_name))
for _name in ("and", "or", "xor", "not"):
    rule(getattr(aten, f"logical_{_name}"))(promoting(_name))
for _name in ("floor", "ceil", "trunc", "round"):
    rule(getattr(aten, _name).default)(functools.partial(_rounding, _name))
for _name in ("isnan", "isinf", "isfinite", "signbit"):
    rule(getattr(aten, _name))(functools.partial(_classification, _name))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    rule(getattr(aten, _name))(functools.partial(_comparison, _name))


@rule(aten._to_copy, aten.clone, aten.lift_fresh_copy)
@rule(prims.convert_element_type, prims.copy_strided)
def convert(call: Call, x: Value, *_: Any, **__: Any) -> Value:
    return x


@rule(aten.copy)
def copy(call: Call, target: Value, values: Argument, non_blocking: bool = False) -> Argument:
    return values


def _add_scaled(call: Call, a: Argument, b: Argument, alpha: Any) -> Value:
    """Eager rounds a + alpha * b once."""
    if call.dtype.is_floating_point:
        return call.promoted("mul_add", b, alpha, a)
    return add(call, a, mul(call, b, alpha))


@rule(aten.add)
def add(call: Call, a: Argument, b: Argument, alpha: Any = 1) -> Value:
    if not is_constant(alpha, 1):
        return _add_scaled(call, a, b, alpha)
    return call.promoted("or" if call.dtype == torch.bool else "add", a, b)


@rule(aten.sub)
def sub(call: Call, a: Argument, b: Argument, alpha: Any = 1) -> Value:
    return call.promoted("sub", a, b) if is_constant(alpha, 1) else _add_scaled(call, a, b, -alpha)


@rule(aten.rsub)
def rsub(call: Call, a: Argument, b: Argument, alpha: Any = 1) -> Value:
    return sub(call, b, a, alpha)


def _scaling_operands(call: Call, a: Argument, b: Argument) -> tuple[Value, Value]:
    """Eager does not round a scalar factor or divisor to f16 or bf16, if it comes second."""
    is_scalar = not isinstance(b, Value) or (isinstance(b, Operand) and b.rank == 0)
    dtype = call.compute_dtype if is_scalar else call.dtype
    return call.cast(call.cast(a), dtype), call.cast(b, dtype)


@rule(aten.mul)
def mul(call: Call, a: Argument, b: Argument) -> Value:
    return call("and" if call.dtype == torch.bool else "mul", *_scaling_operands(call, a, b))


@rule(aten.div)
def div(call: Call, a: Argument, b: Argument, rounding_mode: str | None = None) -> Value:
    operands = _scaling_operands(call, a, b)
    if rounding_mode == "floor":
        return call("floor_div", *operands)
    quotient = call("div", *operands)
    return _rounding("trunc", call, quotient) if rounding_mode == "trunc" else quotient


@rule(aten.floor_divide)
def floor_divide(call: Call, a: Argument, b: Argument) -> Value:
    return div(call, a, b, "floor")


@rule(aten.addcmul)
def addcmul(call: Call, x: Value, a: Value, b: Value, value: Argument = 1) -> Value:
    scaled = a if is_constant(value, 1) else call.widened("mul", value, a)
    if call.dtype.is_floating_point:
        return call.widened("mul_add", scaled, b, x)
    return call.widened("add", x, call.widened("mul", scaled, b))


@rule(aten.addcdiv)
def addcdiv(call: Call, x: Value, a: Value, b: Value, value: Argument = 1) -> Value:
    return call.widened("add", x, call.widened("div", call.widened("mul", value, a), b))


@rule(inductor_prims.fma)
def fused_multiply_add(call: Call, a: Argument, b: Argument, addend: Argument) -> Value:
    """Dynamo writes updates by a tensor's multiple with it, as in the steps of optimizers."""
    if call.dtype.is_floating_point:
        return call.widened("mul_add", a, b, addend)
    return add(call, mul(call, a, b), addend)


@rule(aten.lerp)
def lerp(call: Call, start: Value, end: Value, weight: Argument) -> Value:
    if isinstance(weight, Value):
        return call.promoted("lerp", start, end, weight)
    return call.widened("lerp", start, end, weight)


@rule(aten.clamp)
def clamp(call: Call, x: Value, min: Argument | None = None, max: Argument | None = None) -> Value:
    above = x if min is None else call.promoted("max", x, min)
    return above if max is None else call.promoted("min", above, max)


@rule(aten.where.self, aten.where.ScalarSelf, aten.where.ScalarOther, aten.where.Scalar)
def where(call: Call, condition: Value, a: Argument, b: Argument) -> Value:
    return call("select", call.cast(condition, torch.bool), call.cast(a), call.cast(b))


@rule(aten.masked_fill)
def masked_fill(call: Call, x: Value, mask: Value, value: Argument) -> Value:
    return where(call, mask, value, x)
