"""Ops that count elements, or place them by a running count."""

import math
from collections.abc import Sequence

import torch

from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.computed import define
from frit._torch.rules.table import Call, aten, rule
from frit._torch.sizes import Size


@rule(aten.masked_scatter.default)
def masked_scatter(call: Call, x: Value, mask: Value, values: Value) -> Value:
    return call("masked_scatter", x, mask, values)


@rule(aten.masked_scatter_backward)
def masked_scatter_gradient(
    call: Call, gradient: Value, mask: Value, shape: Sequence[Size]
) -> Value:
    return call.reshape(call("masked_select", gradient, mask, count=math.prod(shape)))


@rule(aten.nonzero_static.default)
def nonzero_static(call: Call, x: Value, size: Size, fill_value: int = -1) -> Value:
    return call("nonzero", x, count=size, fill=fill_value)


@rule(aten.bincount.default)
def bincount(call: Call, x: Operand, weights: Value | None = None, minlength: Size = 0) -> Value:
    bins, (length,) = call.cast(x, torch.int64), call.result.shape
    needed = call("add", call("amax", bins), call.cast(1, torch.int64))
    define(call.builder, length, call("max", needed, call.cast(minlength, torch.int64)))
    return call("bincount", bins, *([call.cast(weights)] if weights else []), length=length)


@rule(aten.repeat_interleave.Tensor)
def repeat_interleave(call: Call, repeats: Value, output_size: Size | None = None) -> Value:
    return call("repeated_positions", repeats, length=call.result.shape[0])


@rule(aten.histc.default)
def histc(call: Call, x: Operand, bins: int = 100, min: float = 0, max: float = 0) -> Value:
    if not -math.inf < min < max < math.inf:
        raise UnsupportedError("unless a finite range is given")
    numbers = x if x.dtype.is_floating_point else call.cast(x, torch.float64)
    return call("histogram", numbers, bins=bins, low=min, high=max)
