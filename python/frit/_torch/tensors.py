"""Which PyTorch tensors Frit can take, and how it reads and makes them."""

import torch
from torch._C._dynamo.guards import _empty_strided_cpu  # type: ignore[attr-defined]
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols

from frit import _native
from frit._native import DType
from frit._torch.pool import StoragePool

TORCH_DTYPES = {
    DType["bool"]: torch.bool,
    DType["u8"]: torch.uint8,
    DType["u16"]: torch.uint16,
    DType["u32"]: torch.uint32,
    DType["u64"]: torch.uint64,
    DType["i8"]: torch.int8,
    DType["i16"]: torch.int16,
    DType["i32"]: torch.int32,
    DType["i64"]: torch.int64,
    DType["f16"]: torch.float16,
    DType["bf16"]: torch.bfloat16,
    DType["f32"]: torch.float32,
    DType["f64"]: torch.float64,
    DType["f8e5m2"]: torch.float8_e5m2,
    DType["f8e4m3fn"]: torch.float8_e4m3fn,
    DType["f8e5m2fnuz"]: torch.float8_e5m2fnuz,
    DType["f8e4m3fnuz"]: torch.float8_e4m3fnuz,
}
FRIT_DTYPES = {torch_dtype: dtype for dtype, torch_dtype in TORCH_DTYPES.items()}

# Below this size the C library's allocator reuses memory well enough, and is quicker.
POOLED_BYTES = 1 << 20
POOL = StoragePool(capacity=512 << 20)

FRAMEWORK = _native.Framework(
    _native.TensorReader(torch.Tensor),
    TORCH_DTYPES,
    _empty_strided_cpu,
    POOL.empty_strided,
    POOLED_BYTES,
)


def refusal(tensor: torch.Tensor) -> str | None:
    """Why Frit cannot take `tensor`, or None if it can."""
    if tensor.device.type != "cpu":
        return f"on {tensor.device.type}"
    if tensor.dtype not in FRIT_DTYPES:
        return f"on {tensor.dtype}"
    if tensor.layout != torch.strided:
        return f"on {tensor.layout}"
    if tensor.is_neg():
        return "on a negated view"
    if has_free_unbacked_symbols(tensor):
        return "a size depends on data"
    return None
