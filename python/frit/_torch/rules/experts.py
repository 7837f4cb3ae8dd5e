"""Products in groups, as a mixture of experts needs them."""

import torch

from frit._torch.builder import UnsupportedError, Value
from frit._torch.rules.table import Call, aten, rule


# `transformers` has an op of its own for the types that PyTorch's once could not be traced with.
@rule(aten._grouped_mm.default, "transformers::grouped_mm_fallback")
def grouped_matmul(
    call: Call,
    a: Value,
    b: Value,
    offs: Value | None = None,
    bias: Value | None = None,
    out_dtype: torch.dtype | None = None,
) -> Value:
    if bias is not None or call.dtype != a.dtype:
        raise UnsupportedError("with a bias, or a result of another type")
    return call("matmul", a, b) if offs is None else call("grouped_matmul", a, b, offs)


@rule("transformers::grouped_mm_fallback_backward")
def grouped_matmul_gradients(
    call: Call, x: Value, weights: Value, ends: Value, gradient: Value
) -> list[Value]:
    return [
        call("grouped_matmul", gradient, call("permute", weights, axes=[0, 2, 1]), ends),
        call("grouped_matmul", call("permute", x, axes=[1, 0]), gradient, ends),
    ]
