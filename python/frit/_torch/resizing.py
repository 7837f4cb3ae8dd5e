"""Keeps `interpolate` whole while PyTorch traces it.

Tracing replaces `interpolate` by gathers, whose gradients are scatters. It is recorded as the op
`frit::resize` instead, which has a rule. Where eager's kernels depart from their usual formula,
what they do depends on the device, the layout and the size, and may differ between the result and
its gradient. Such a use is recorded as `frit::resize_in_eager`, which is left to those kernels.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format
from torch.autograd import forward_ad
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from frit._torch.sizes import Size


class Method(NamedTuple):
    """In the terms of Frit's op `resize`."""

    mode: str
    antialias: bool = False


# By the arguments `mode` and `antialias`. The braces stand for the number of axes.
_PATTERNS = {
    ("nearest", False): ("upsample_nearest{}d", Method("nearest")),
    ("nearest-exact", False): ("_upsample_nearest_exact{}d", Method("nearest_exact")),
    ("linear", False): ("upsample_linear{}d", Method("linear")),
    ("bilinear", False): ("upsample_bilinear{}d", Method("linear")),
    ("trilinear", False): ("upsample_trilinear{}d", Method("linear")),
    ("bicubic", False): ("upsample_bicubic{}d", Method("cubic")),
    ("bilinear", True): ("_upsample_bilinear{}d_aa", Method("linear", antialias=True)),
    ("bicubic", True): ("_upsample_bicubic{}d_aa", Method("cubic", antialias=True)),
}
KERNELS = {
    name: method
    for pattern, method in _PATTERNS.values()
    for name in map(pattern.format, (1, 2, 3))
    if hasattr(torch.ops.aten, name)
}


class Settings(NamedTuple):
    kernel: str
    scales: Sequence[float] | None  # One for each axis, or 0 for none.
    align_corners: bool | None  # None for the modes that take the nearest pixel.

    def departs_from_formula(self, x: Tensor, result: Tensor) -> bool:
        is_nearest = self.align_corners is None
        # The CPU's kernels place f64 pixels in f32 or in f64, and weigh bytes in fixed point.
        if x.is_cpu and x.dtype == (torch.float64 if is_nearest else torch.uint8):
            return True
        if self.scales is None or self.align_corners:
            return False
        # They ignore the scale where the size stays. Some do so where it doubles.
        axes = zip(x.shape[2:], result.shape[2:], self.scales, strict=True)
        factors = (1, 2) if is_nearest else (1,)
        return any(s not in (0, k) and new == k * old for old, new, s in axes for k in factors)


def read_kernel_call(kernel: str, *args: Any, **kwargs: Any) -> tuple[Any, Settings]:
    """The first operand and the settings, for any overload of one of `KERNELS` or its gradient."""
    parameters = getattr(torch.ops.aten, kernel).default._schema.arguments
    names = [parameter.name for parameter in parameters]
    given = dict(zip(names, args, strict=False)) | kwargs
    # One overload takes a list of scales. The other takes each by itself.
    separate = [given.get(name) or 0.0 for name in names if name.startswith("scales")]
    scales = separate[0] if isinstance(separate[0], Sequence) else separate
    scales = [max(float(scale), 0.0) for scale in given.get("scale_factors") or scales]
    settings = Settings(kernel.removesuffix("_backward"), scales, given.get("align_corners"))
    return given.get(names[0], given.get("input")), settings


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
    if (mode, antialias) not in _PATTERNS:
        return traced
    rank, scales = input.dim() - 2, None
    if scale_factor is not None and not recompute_scale_factor:
        listed = scale_factor if isinstance(scale_factor, Sequence) else [scale_factor] * rank
        scales = list(map(float, listed))
    corners = None if mode.startswith("nearest") else bool(align_corners)
    kernel = _PATTERNS[mode, antialias][0].format(rank)
    return _as_one_op(input, traced, Settings(kernel, scales, corners))


def correct_upsample_bilinear(traced: Tensor, input: Tensor, *_: Any, **__: Any) -> Tensor:
    return correct_interpolation(traced, input, mode="bilinear", align_corners=True)


def correct_kernel(kernel: str, traced: Tensor, /, *args: Any, **kwargs: Any) -> Tensor:
    """For one of `KERNELS`, in any overload. Takes its result, and then its arguments."""
    x, settings = read_kernel_call(kernel, *args, **kwargs)
    result = _as_one_op(x, traced, settings)
    return traced.copy_(result) if "out" in kwargs else result


def _as_one_op(x: Tensor, traced: Tensor, settings: Settings) -> Tensor:
    x = x.to(traced.dtype)  # Autocast may have widened it.
    if settings.departs_from_formula(x, traced):
        return _RESIZE_IN_EAGER(x, traced.shape, *settings)
    if _needs_aten_ops(x):
        return traced
    result = _RESIZE(x, traced.shape, *settings)
    return result.contiguous(memory_format=suggest_memory_format(traced))


def _needs_aten_ops(x: Tensor) -> bool:
    """`torch.func`, forward-mode gradients and subclasses such as DTensor know no op of Frit's."""
    is_transformed = torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0
    return is_transformed or is_traceable_wrapper_subclass(x)


def _run_kernel(name: str, *leading: Any, settings: Settings) -> Tensor:
    kernel: Callable[..., Tensor] = getattr(torch.ops.aten, name).default
    corners = [] if settings.align_corners is None else [settings.align_corners]
    return kernel(*leading, *corners, *(settings.scales or ()))


def _forward(x: Tensor, shape: Sequence[int], kernel: str, *rest: Any) -> Tensor:
    return _run_kernel(kernel, x, shape[2:], settings=Settings(kernel, *rest))


def _backward(gradient: Tensor, shape: Sequence[int], kernel: str, *rest: Any) -> Tensor:
    leading = gradient, gradient.shape[2:], shape
    return _run_kernel(f"{kernel}_backward", *leading, settings=Settings(kernel, *rest))


def _empty_result(x: Tensor, shape: Sequence[Size], *_: Any) -> Tensor:
    layout = suggest_memory_format(x)
    return torch.empty(shape, dtype=x.dtype, device=x.device, memory_format=layout)


def _remember_settings(ctx: Any, inputs: Sequence[Any], output: Tensor) -> None:
    x, _, *settings = inputs
    ctx.settings = x.shape, *settings


def _define(name: str) -> Callable[..., Tensor]:
    """An op that takes an image, the shape of the result and the `Settings`, and its gradient."""
    schema = "(Tensor x, SymInt[] shape, str kernel, float[]? scales, bool? corners) -> Tensor"
    forward = torch.library.custom_op(name, _forward, mutates_args=(), schema=schema)
    backward = torch.library.custom_op(
        f"{name}_backward", _backward, mutates_args=(), schema=schema
    )

    def gradients(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return backward(gradient, *ctx.settings), None, None, None, None

    forward.register_fake(_empty_result)
    backward.register_fake(_empty_result)
    forward.register_autograd(gradients, setup_context=_remember_settings)
    return forward


_RESIZE = _define("frit::resize")
_RESIZE_IN_EAGER = _define("frit::resize_in_eager")
