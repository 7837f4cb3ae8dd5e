"""How the elements of fake tensors lie in their storages, with the sizes of the first call."""

from typing import Any

import torch

from frit._torch.sizes import hint_of


def is_plain(example: Any) -> bool:
    """Whether it is a strided fake tensor, and no subclass."""
    return type(example) is torch._subclasses.FakeTensor and example.layout == torch.strided


def long_axes(tensor: torch.Tensor) -> list[tuple[int, int]]:
    """The stride and the size of each axis that has several elements."""
    axes = zip(map(hint_of, tensor.stride()), map(hint_of, tensor.shape), strict=True)
    return [(stride, size) for stride, size in axes if size != 1]


def dense_span(tensor: torch.Tensor) -> range:
    """Its bytes within its storage. It is empty if they have gaps or repeat."""
    count = 1
    for stride, size in sorted(long_axes(tensor)):
        if stride != count:
            return range(0)
        count *= size
    start = hint_of(tensor.storage_offset())
    return range(start * tensor.itemsize, (start + count) * tensor.itemsize)


def is_row_major(tensor: torch.Tensor) -> bool:
    """Unlike `is_contiguous`, it puts no guard on the sizes."""
    axes = long_axes(tensor)
    return bool(dense_span(tensor)) and axes == sorted(axes, reverse=True)


def fills_its_storage(tensor: torch.Tensor) -> bool:
    return dense_span(tensor) == range(hint_of(tensor.untyped_storage().nbytes()))


def may_repeat_elements(tensor: torch.Tensor) -> bool:
    """As an expanded tensor does, or windows that overlap. Such strides cannot hold any values."""
    extent = 1
    for stride, size in sorted(long_axes(tensor)):
        if size > 1 and stride < extent:
            return True
        extent += stride * (size - 1)
    return False
