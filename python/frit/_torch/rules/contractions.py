"""Matrix products, convolution and pooling."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from frit._torch.builder import Number, Operand, UnsupportedError, Value
from frit._torch.rules.table import Call, aten, is_constant, rule
from frit._torch.sizes import Size
from frit._torch.switches import is_translating_with_tf32

Sizes = Sequence[Size]


@rule(aten.mm, aten.bmm, aten.mv, aten.dot, aten._int_mm)
def matmul(call: Call, a: Value, b: Value, *_: Any) -> Value:
    return call("matmul", a, b, dtype=call.dtype)


@rule(aten.addmm.default, aten.baddbmm.default, aten.addmv.default)
def matmul_and_add(
    call: Call, bias: Value, a: Value, b: Value, beta: Number = 1, alpha: Number = 1
) -> Value:
    """A bias with a `beta` of 0 is ignored, NaNs included."""
    product = _scaled(call, call("matmul", a, b, dtype=call.compute_dtype), alpha)
    return (
        product if is_constant(beta, 0) else call.widened("add", product, _scaled(call, bias, beta))
    )


@rule(aten.addmm.dtype, aten.baddbmm.dtype)
def matmul_and_add_as(
    call: Call, bias: Value, a: Value, b: Value, dtype: torch.dtype, **factors: Number
) -> Value:
    return matmul_and_add(call, bias, a, b, **factors)


def _scaled(call: Call, x: Value, factor: Number) -> Value:
    return x if is_constant(factor, 1) else call.widened("mul", x, factor)


@rule(aten._weight_int8pack_mm)
def matmul_by_int8(call: Call, x: Value, weight: Value, scales: Value) -> Value:
    columns = call("permute", weight, axes=[1, 0])
    return call.widened("mul", call("matmul", x, columns, dtype=call.compute_dtype), scales)


@rule(aten._scaled_mm.default)
def scaled_matmul(
    call: Call,
    a: Value,
    b: Value,
    a_scale: Operand,
    b_scale: Operand,
    bias: Value | None = None,
    scale_result: Value | None = None,
    *_: Any,
    **__: Any,
) -> Value:
    if not (_is_uniform(a_scale, along=-1) and _is_uniform(b_scale, along=0)):
        raise UnsupportedError("with scales for blocks")
    if scale_result is not None:
        raise UnsupportedError("with a scale for the result")
    product = call("matmul", a, b, dtype=torch.float32)
    scaled = call("mul", call("mul", product, a_scale), b_scale)
    return call.reshape(call("add", scaled, call.cast(bias, torch.float32)) if bias else scaled)


def _is_uniform(scale: Operand, along: int) -> bool:
    is_flat = scale.rank == 0 or statically_known_true(scale.shape[along] == 1)
    return scale.dtype == torch.float32 and is_flat


def convolution_precision(call: Call) -> dict[str, Any]:
    example = next(each for each in call.examples if each is not None)
    is_rounded = example.is_cuda and example.dtype == torch.float32 and is_translating_with_tf32()
    return {"tf32": True} if is_rounded else {}


@rule(aten.convolution)
def convolution(
    call: Call,
    x: Value,
    weight: Operand,
    bias: Value | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: Size,
) -> Value | int:
    if statically_known_true(call.result.numel() == 0):  # As for an input without channels.
        return 0
    operands = x, weight, *([bias] if bias else [])
    settings = {"stride": stride, "dilation": dilation, "before": padding, "groups": groups}
    settings |= convolution_precision(call)
    if not transposed:
        return call("conv", *operands, **settings)
    pairs = zip(
        along_each_axis(padding, weight.rank - 2),
        along_each_axis(output_padding, weight.rank - 2),
        strict=True,
    )
    return call(
        "conv_transpose", *operands, after=[cut - added for cut, added in pairs], **settings
    )


def along_each_axis(sizes: Size | Sizes, rank: int) -> Sizes:
    """One size stands for that size along every axis."""
    listed = sizes if isinstance(sizes, Sequence) else [sizes]
    return [*listed] * (rank if len(listed) == 1 else 1)


def _max_pool(
    rank: int,
    call: Call,
    x: Operand,
    size: Sizes,
    stride: Sizes = (),
    padding: Size | Sizes = 0,
    dilation: Size | Sizes = 1,
    ceil_mode: bool = False,
) -> list[Value]:
    window = {"size": along_each_axis(size, rank), "stride": stride or None, "dilation": dilation}
    pool = functools.partial(
        call.builder.apply, "max_pool", before=padding, partial=ceil_mode, **window
    )
    values, positions = pool(x, positions=True)
    # Among several NaNs in a window, Frit's op gives the position of the first, and eager the last.
    plane = x.shape[-rank:]
    everywhere = call("reshape", call("arange", stop=math.prod(plane)), shape=plane)
    (last_nan,) = pool(call("select", call("isnan", x), everywhere, call.cast(0, torch.int64)))
    return [values, call("select", call("isnan", values), last_nan, positions)]


def _avg_pool(
    rank: int,
    call: Call,
    x: Value,
    size: Sizes,
    stride: Sizes = (),
    padding: Size | Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Value:
    window = {"size": along_each_axis(size, rank), "stride": stride or None, "before": padding}
    counting = {"count_padding": count_include_pad, "divisor": divisor_override}
    return call("avg_pool", x, partial=ceil_mode, **window, **counting)


for _rank in (2, 3):
    rule(getattr(aten, f"max_pool{_rank}d_with_indices"))(functools.partial(_max_pool, _rank))
    rule(getattr(aten, f"avg_pool{_rank}d"))(functools.partial(_avg_pool, _rank))


@rule(aten._adaptive_avg_pool2d, aten._adaptive_avg_pool3d)
def adaptive_avg_pool(call: Call, x: Value, size: Sizes) -> Value:
    return call("adaptive_avg_pool", x, size=size)
