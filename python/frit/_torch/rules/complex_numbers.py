"""Complex tensors: the ops that make and split them, and which other rules serve them.

A rule for real numbers may be wrong for complex ones without failing, as when it casts them to the
type of a real result. So it is only used for them if its op is listed here.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._ops import OpOverload

from frit._registry import Registry
from frit._torch.builder import Operand, Value
from frit._torch.rules import reductions
from frit._torch.rules.table import Argument, Call, Rule, aten, find_rule, prims, rule

_ONLY_FOR_COMPLEX = """
    _conj _neg_view complex polar view_as_complex view_as_real _fft_c2c _fft_c2r _fft_r2c
"""
_MOVING = """
    _to_copy clone copy lift_fresh lift_fresh_copy alias detach expand view _unsafe_view view_copy
    squeeze unsqueeze permute transpose t slice slice_scatter select select_scatter split
    split_with_sizes unsafe_split unsafe_split_with_sizes unbind diagonal diagonal_scatter unfold
    flip roll repeat cat tril triu as_strided_copy as_strided_scatter where masked_fill
    constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d
    replication_pad2d replication_pad3d embedding index_select gather index _unsafe_index index_put
    _unsafe_index_put scatter scatter_add
"""
_CREATING = """
    zeros zeros_like new_zeros zero empty empty_like new_empty empty_permuted empty_strided
    new_empty_strided ones ones_like new_ones scalar_tensor full full_like new_full fill
"""
_COMPUTING = """
    add sub rsub mul div neg reciprocal addcmul addcdiv pow sqrt rsqrt exp exp2 expm1 log log2 log10
    log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh eq ne isnan isinf isfinite
    logical_and logical_or logical_xor logical_not sum prod mean any all
    mm bmm mv dot addmm baddbmm addmv
"""
_SHARED = {
    *(
        getattr(aten, name)
        for name in (_ONLY_FOR_COMPLEX + _MOVING + _CREATING + _COMPUTING).split()
    ),
    *(prims.convert_element_type, prims.copy_strided, prims.view_of, prims.broadcast_in_dim),
    prims.sum,
}
_OWN = Registry()
_complex_rule = _OWN.register


def find_complex_rule(op: OpOverload) -> Rule | None:
    """The rule for a use of `op` in which an operand or a result is complex."""
    return find_rule(op) if op.overloadpacket in _SHARED else _OWN.get(op)


def part_by_part(call: Call, linear: Callable[[Value], Value], x: Value) -> Value:
    """Applies a function of real numbers to `x`, or to each of its parts."""
    if not x.dtype.is_complex:
        return linear(x)
    return call("complex", linear(call("real", x)), linear(call("imag", x)))


@rule(aten.complex.default)
def from_parts(call: Call, real: Value, imaginary: Value) -> Value:
    return call("complex", real, imaginary)


@rule(aten.polar.default)
def polar(call: Call, modulus: Value, angle: Value) -> Value:
    return call("complex", *(call("mul", modulus, call(op, angle)) for op in ("cos", "sin")))


@rule(aten.view_as_complex.default)
def view_as_complex(call: Call, pairs: Value) -> Value:
    return call("complex", *(call("pick", pairs, axis=-1, index=part) for part in (0, 1)))


@rule(aten.view_as_real.default)
def view_as_real(call: Call, z: Value) -> Value:
    return call("reinterpret", call("unsqueeze", z, axes=[-1]), dtype=call.dtype)


@rule(aten._conj.default)
@_complex_rule(aten.conj_physical.default, aten._conj_physical.default)
def conjugate(call: Call, z: Argument) -> Value:
    return call.promoted("conj", z)


@rule(aten._neg_view.default)
def negate(call: Call, x: Value) -> Value:
    return call("neg", x)


@_complex_rule(aten.abs.default)
def modulus(call: Call, z: Value) -> Value:
    return call("abs", z)


@_complex_rule(aten.angle.default)
def angle(call: Call, z: Value) -> Value:
    return call("angle", z)


@_complex_rule(aten.sgn.default)
def direction(call: Call, z: Value) -> Value:
    length = call("abs", z)
    unit = part_by_part(call, lambda part: call("div", part, length), z)
    return call("select", call.cast(length, torch.bool), unit, call.cast(0))


@_complex_rule(aten.sigmoid.default)
def sigmoid(call: Call, z: Value) -> Value:
    return call("reciprocal", call.widened("add", call.widened("exp", call("neg", z)), 1))


@_complex_rule(aten.lerp.Scalar, aten.lerp.Tensor)
def lerp(call: Call, start: Value, end: Value, weight: Argument) -> Value:
    """Starting from the nearer end makes both ends exact."""
    size = call.widened("abs", weight)
    is_near_start = call("lt", size, call.cast(0.5, size.dtype))
    span = call.widened("sub", end, start)
    from_start = call.widened("add", start, call.widened("mul", weight, span))
    from_end = call.widened("add", end, call("mul", call.widened("sub", weight, 1), span))
    return call("select", is_near_start, from_start, from_end)


@_complex_rule(aten.cumsum.default)
def running_sum(call: Call, z: Operand, dim: int, **_: Any) -> Value:
    def sums(part: Value) -> Value:
        return call("cumsum", part, axis=dim)

    return part_by_part(call, sums, call.cast(z)) if z.rank else z


@_complex_rule(aten.linalg_vector_norm.default)
def vector_norm(call: Call, z: Operand, *args: Any, **kwargs: Any) -> Value:
    moduli = call("abs", call.cast(z, call.dtype.to_complex()))
    operand = Operand(moduli.handle, moduli.dtype, z.example)
    return reductions.vector_norm(call, operand, *args, **kwargs)


@_complex_rule(aten.var.correction)
def variance(
    call: Call,
    z: Operand,
    dim: Sequence[int] | None = None,
    correction: float | None = None,
    keepdim: bool = False,
) -> Value:
    axes = dim if dim and z.rank else None
    settings = {
        "axes": axes,
        "keepdims": keepdim,
        "correction": 1 if correction is None else correction,
    }
    return call("add", *(call("var", call(part, z), **settings) for part in ("real", "imag")))


@_complex_rule(aten.std.correction)
def deviation(call: Call, *args: Any, **kwargs: Any) -> Value:
    return call("sqrt", variance(call, *args, **kwargs))
