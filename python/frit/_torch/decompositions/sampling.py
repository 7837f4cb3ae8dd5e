"""Ops that read images at computed coordinates: resizing and adaptive pooling."""

import functools
import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from frit._torch.builder import UnsupportedError
from frit._torch.decompositions.table import (
    aten,
    decomposition,
    positions,
    static,
    widened,
)


def _triangle(distance: Tensor) -> Tensor:
    return (1 - distance.abs()).clamp_min(0)


def _cubic_near(distance: Tensor, slope: float) -> Tensor:
    """Keys' kernel at distances up to 1. `slope` is its derivative there."""
    return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1


def _cubic_far(distance: Tensor, slope: float) -> Tensor:
    return (((distance - 5) * distance + 8) * distance - 4) * slope


def _cubic(distance: Tensor) -> Tensor:
    distance = distance.abs().clamp_max(2)
    return torch.where(distance < 1, _cubic_near(distance, -0.5), _cubic_far(distance, -0.5))


def _resize_axis(
    x: Tensor, axis: int, size: int, step: float, kernel: Callable[[Tensor], Tensor], reach: int
) -> Tensor:
    """Stretches `kernel`, which is 0 beyond `reach`, by as much as the image shrinks."""
    stretch = max(step, 1.0)
    support = reach * stretch
    centres = (positions(size, x).to(x.dtype).unsqueeze(1) + 0.5) * step
    first = (centres - support + 0.5).long().clamp_min(0)
    ends = (centres + support + 0.5).long().clamp_max(x.shape[axis])
    read = first + positions(2 * math.ceil(support) + 1, x)
    is_read = read < ends
    weights = torch.where(is_read, kernel((read - centres + 0.5) / stretch), 0)
    totals = weights.sum(1, keepdim=True)
    weights = weights / torch.where(totals == 0, 1, totals)
    pixels = aten.index(
        x.movedim(axis, -1), [None] * (x.dim() - 1) + [torch.where(is_read, read, 0)]
    )
    return torch.where(is_read, pixels * weights, 0).sum(-1).movedim(-1, axis)


def _antialiased(
    kernel: Callable[[Tensor], Tensor],
    reach: int,
    x: Tensor,
    shape: Sequence[int],
    align_corners: bool,
    scales_h: float | None = None,
    scales_w: float | None = None,
) -> Tensor:
    if not x.is_floating_point():
        raise UnsupportedError(f"on {x.dtype}")
    x = widened(x)
    for axis, scale in ((-1, scales_w), (-2, scales_h)):
        before, after = static(x.shape[axis]), static(shape[axis])
        if align_corners:
            step = (before - 1) / (after - 1) if after > 1 else 0.0
        else:
            step = 1 / scale if scale else before / after
        if before != after:
            x = _resize_axis(x, axis, after, step, kernel, reach)
    return x


decomposition(aten._upsample_bilinear2d_aa.default)(functools.partial(_antialiased, _triangle, 1))
decomposition(aten._upsample_bicubic2d_aa.default)(functools.partial(_antialiased, _cubic, 2))


def _adaptive_windows(size: int, count: int, like: Tensor) -> Tensor:
    """The positions in each of `count` windows, of which the short ones repeat their last."""
    windows = positions(count, like).unsqueeze(1)
    longest = size // count + (0 if statically_known_true(size % count == 0) else 2)
    last = ((windows + 1) * size - 1) // count
    return torch.minimum(windows * size // count + positions(longest, like), last)


@decomposition(aten.adaptive_max_pool2d.default, aten.adaptive_max_pool3d.default)
def adaptive_max_pool(x: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor]:
    rank = len(shape)
    read = x.new_zeros((), dtype=torch.int64)
    for axis, (size, count) in enumerate(zip(x.shape[-rank:], shape, strict=True)):
        windows = _adaptive_windows(size, count, x)
        spread = [1] * (2 * rank)
        spread[axis], spread[rank + axis] = windows.shape
        read = read * size + windows.view(spread)
    read = read.flatten(rank)
    elements = aten.index(x.flatten(-rank), [None] * (x.dim() - rank) + [read])
    values, chosen = elements.max(-1)
    # Of several NaNs, eager takes the last.
    last_nan = torch.where(elements.isnan(), positions(elements.shape[-1], x), 0).amax(-1)
    chosen = torch.where(values.isnan(), last_nan, chosen)
    return values, read.expand_as(elements).gather(-1, chosen.unsqueeze(-1)).squeeze(-1)
