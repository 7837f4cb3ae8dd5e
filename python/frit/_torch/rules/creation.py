"""Ops that make a tensor from numbers. Its type and shape are those of the call's result."""

from typing import Any

import torch

from frit._torch.builder import UnsupportedError, Value
from frit._torch.rules.table import Argument, Call, aten, prims, rule


@rule(aten.zeros, aten.zeros_like, aten.new_zeros, aten.zero)
@rule(aten.empty, aten.empty_like, aten.new_empty, aten.empty_permuted)
def zeros(call: Call, *_: Any, **__: Any) -> int:
    return 0


@rule(aten.empty_strided, aten.new_empty_strided)
def empty_strided(call: Call, *_: Any, **__: Any) -> int:
    """Kernels only write tensors in which each axis steps over all the narrower ones."""
    reach = 1
    for stride, size in sorted(zip(call.result.stride(), call.result.shape, strict=True)):
        if size > 1 and stride < reach:
            raise UnsupportedError("with strides that may overlap")
        reach += stride * (size - 1)
    return 0


@rule(aten.ones, aten.ones_like, aten.new_ones)
def ones(call: Call, *_: Any, **__: Any) -> int:
    return 1


@rule(aten.scalar_tensor)
def scalar_tensor(call: Call, value: Argument, **_: Any) -> Argument:
    return value


@rule(aten.full, aten.full_like, aten.fill)
def full(call: Call, like: Any, value: Argument, **_: Any) -> Argument:
    return value


@rule(aten.new_full)
def new_full(call: Call, like: Value, shape: Any, value: Argument, **_: Any) -> Argument:
    return value


def _progression(call: Call, start: Any, step: Any) -> Value:
    length = call.result.shape[0]
    if isinstance(start, int | torch.SymInt) and isinstance(step, int):
        return call("arange", start=start, stop=start + step * length, step=step)
    dtype = torch.float64 if call.dtype.is_floating_point else torch.int64
    distance = call("mul", call("arange", stop=length, dtype=dtype), call.cast(step, dtype))
    return call("add", call.cast(start, dtype), distance)


@rule(aten.arange.default)
def arange_from_zero(call: Call, stop: Any, **_: Any) -> Value:
    return _progression(call, 0, 1)


@rule(aten.arange.start, aten.arange.start_step)
def arange(call: Call, start: Any, stop: Any, step: Any = 1, **_: Any) -> Value:
    return _progression(call, start, step)


@rule(prims.iota)
def iota(call: Call, length: Any, *, start: Any, step: Any, **_: Any) -> Value:
    return _progression(call, start, step)
