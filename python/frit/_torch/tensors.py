"""Which PyTorch tensors Frit can take, and how it reads and makes them."""

import functools
import math
from collections.abc import Callable, Sequence

import torch
from torch._C._dynamo.guards import _empty_strided_cpu  # type: ignore[attr-defined]

from frit import _native
from frit._torch.pool import StoragePool

# PyTorch keeps the ops on quantized, raw and sub-byte tensors.
TORCH_DTYPES: dict[_native.dtype, torch.dtype] = {
    element: getattr(torch, element.torch_name)
    for element in _native.dtype
    if element.kind in ("bool", "signed", "unsigned", "float", "complex")
    and element.bits >= 8
    and not element.name.endswith("in8")
}
FRIT_DTYPES = {torch_dtype: dtype for dtype, torch_dtype in TORCH_DTYPES.items()}

# Below this size the C library's allocator reuses memory well enough, and is quicker.
POOLED_BYTES = 1 << 20
POOL = StoragePool(capacity=512 << 20)


def _allocator_for(
    shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype
) -> Callable[[], torch.Tensor]:
    is_large = math.prod(shape) * dtype.itemsize >= POOLED_BYTES
    allocate = POOL.empty_strided if is_large else _empty_strided_cpu
    return functools.partial(allocate, shape, strides, dtype)


READER = _native.TensorReader(torch.Tensor)
CPU_FRAMEWORK = _native.Framework(
    READER, TORCH_DTYPES, _allocator_for, uses_openmp=torch.backends.openmp.is_available()
)


def with_lazy_signs(
    tensor: torch.Tensor | None, is_conj: bool, is_neg: bool
) -> torch.Tensor | None:
    """The same values, in a tensor whose bits for conjugation and negation are as given.

    With such a bit, a tensor's values are the conjugates or the negatives of those in its memory.
    """
    if tensor is None or (tensor.is_conj() == is_conj and tensor.is_neg() == is_neg):
        return tensor
    copy = tensor.new_empty_strided(tensor.shape, tensor.stride())
    copy = copy.conj() if is_conj else copy
    return (torch._neg_view(copy) if is_neg else copy).copy_(tensor)


def refusal(tensor: torch.Tensor) -> str | None:
    """Why Frit cannot take `tensor`, or None if it can."""
    if tensor.device.type not in ("cpu", "cuda"):
        return f"on {tensor.device.type}"
    if tensor.dtype not in FRIT_DTYPES:
        return f"on {tensor.dtype}"
    if tensor.layout != torch.strided:
        return f"on {tensor.layout}"
    return None
