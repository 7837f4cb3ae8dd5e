"""Leaves to PyTorch's kernels those uses of `interpolate` that its tracing gets wrong.

Tracing replaces `interpolate` by a formula. Where the kernels depart from it, what they do instead
depends on the device, the layout and the size, and may differ between the result and its gradient.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

# By mode, and whether it is antialiased. The braces stand for the number of axes.
_KERNELS = {
    ("nearest", False): "upsample_nearest{}d",
    ("nearest-exact", False): "_upsample_nearest_exact{}d",
    ("linear", False): "upsample_linear{}d",
    ("bilinear", False): "upsample_bilinear{}d",
    ("trilinear", False): "upsample_trilinear{}d",
    ("bicubic", False): "upsample_bicubic{}d",
    ("bilinear", True): "_upsample_bilinear{}d_aa",
    ("bicubic", True): "_upsample_bicubic{}d_aa",
}
KERNEL_NAMES = [
    name
    for pattern in _KERNELS.values()
    for name in map(pattern.format, (1, 2, 3))
    if hasattr(torch.ops.aten, name)
]


def correct_interpolation(
    traced: Tensor,
    input: Tensor,
    size: Any = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Takes the result of `interpolate`, and then its arguments."""
    kernel, rank = _KERNELS.get((mode, antialias)), input.dim() - 2
    scales = None
    if scale_factor is not None and not recompute_scale_factor:
        scales = scale_factor if isinstance(scale_factor, Sequence) else [scale_factor] * rank
    corners = None if mode.startswith("nearest") else bool(align_corners)
    if kernel is None or not _departs_from_formula(input, traced, scales, corners):
        return traced
    return _as_in_eager(kernel.format(rank), input, traced, scales, corners)


def correct_upsample_bilinear(traced: Tensor, input: Tensor, *_: Any, **__: Any) -> Tensor:
    return correct_interpolation(traced, input, mode="bilinear", align_corners=True)


def correct_kernel(kernel: str, traced: Tensor, /, *args: Any, **kwargs: Any) -> Tensor:
    """For one of `KERNEL_NAMES`, in any overload. Takes its result, and then its arguments."""
    parameters = getattr(torch.ops.aten, kernel).default._schema.arguments
    names = [parameter.name for parameter in parameters]
    given = dict(zip(names, args, strict=False)) | kwargs
    x, corners = given["self" if "self" in given else "input"], given.get("align_corners")
    # One overload takes a list of scales. The other takes each by itself, or 0 for none.
    separate = [given.get(name) or 0.0 for name in names if name.startswith("scales")]
    scales = separate[0] if isinstance(separate[0], Sequence) else separate
    scales = given.get("scale_factors") or scales
    # That one also takes sizes, which need not agree with the scales as the formula expects.
    axes = zip(x.shape[2:], traced.shape[2:], scales, strict=True)
    agree = all(not scale or new == torch.sym_int(old * scale) for old, new, scale in axes)
    if agree and not _departs_from_formula(x, traced, scales, corners):
        return traced
    result = _as_in_eager(kernel, x, traced, scales, corners)
    return traced.copy_(result) if "out" in kwargs else result


def _as_in_eager(
    kernel: str,
    x: Tensor,
    traced: Tensor,
    scales: Sequence[float] | None,
    align_corners: bool | None,
) -> Tensor:
    x = x.to(traced.dtype)  # Autocast may have widened it.
    settings = kernel, scales and list(map(float, scales)), align_corners
    return torch.ops.frit.resize(x, traced.shape, *settings)  # type: ignore[no-any-return]


def _departs_from_formula(
    x: Tensor, result: Tensor, scales: Sequence[float] | None, align_corners: bool | None
) -> bool:
    """`align_corners` is None for the modes that take the nearest pixel."""
    is_nearest = align_corners is None
    # The CPU's kernels place f64 pixels in f32 or in f64, and weigh bytes in fixed point.
    if x.is_cpu and x.dtype == (torch.float64 if is_nearest else torch.uint8):
        return True
    if scales is None or align_corners:
        return False
    # They ignore the scale where the size, once rounded down, stays. Some do so where it doubles.
    axes = zip(x.shape[2:], result.shape[2:], scales, strict=True)
    factors = (1, 2) if is_nearest else (1,)
    return any(k < scale < k + 1 and new == k * old for old, new, scale in axes for k in factors)


def _run_kernel(
    name: str, *leading: Any, scales: Sequence[float] | None, align_corners: bool | None
) -> Tensor:
    kernel: Callable[..., Tensor] = getattr(torch.ops.aten, name).default
    return kernel(*leading, *([] if align_corners is None else [align_corners]), *(scales or ()))


@torch.library.custom_op("frit::resize", mutates_args=())
def _resize(
    x: Tensor,
    shape: Sequence[int],
    kernel: str,
    scales: Sequence[float] | None,
    align_corners: bool | None,
) -> Tensor:
    return _run_kernel(kernel, x, shape[2:], scales=scales, align_corners=align_corners)


@torch.library.custom_op("frit::resize_backward", mutates_args=())
def _resize_backward(
    gradient: Tensor,
    shape: Sequence[int],
    kernel: str,
    scales: Sequence[float] | None,
    align_corners: bool | None,
) -> Tensor:
    leading = gradient, gradient.shape[2:], shape
    return _run_kernel(f"{kernel}_backward", *leading, scales=scales, align_corners=align_corners)


@_resize.register_fake
@_resize_backward.register_fake
def _empty_result(x: Tensor, shape: Sequence[int], *_: Any) -> Tensor:
    layout = torch._prims_common.suggest_memory_format(x)
    return torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=layout)


def _remember_settings(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    x, _, *settings = inputs
    ctx.settings = x.shape, *settings


def _gradients(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    return _resize_backward(gradient, *ctx.settings), None, None, None, None


_resize.register_autograd(_gradients, setup_context=_remember_settings)
