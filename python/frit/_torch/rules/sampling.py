"""Ops that read images at computed coordinates."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch

from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.resizing import KERNELS, Settings, read_kernel_call
from frit._torch.rules.table import Call, aten, rule
from frit._torch.sizes import Size

# By PyTorch's numbers.
_MODES = "linear", "nearest", "cubic"
_PADDINGS = "zeros", "border", "reflection"


@rule(aten.grid_sampler_2d.default, aten.grid_sampler_3d.default)
def grid_sampler(
    call: Call, x: Value, grid: Value, mode: int, padding: int, align_corners: bool
) -> Value:
    settings = {"mode": _MODES[mode], "padding": _PADDINGS[padding]}
    return call("grid_sample", x, grid, align_corners=align_corners, **settings)


@rule(aten.adaptive_max_pool2d.default, aten.adaptive_max_pool3d.default)
def adaptive_max_pool(call: Call, x: Value, size: Sequence[Size]) -> list[Value]:
    return call.builder.apply("adaptive_max_pool", x, size=size, positions=True)


def _resize(op: str, call: Call, x: Operand, settings: Settings) -> Value:
    """`op` is "resize" or its gradient."""
    image, resized = (x.example, call.result) if op == "resize" else (call.result, x.example)
    if settings.departs_from_formula(image, resized):
        raise UnsupportedError("where eager's kernel departs from its formula")
    method, aligns_corners = KERNELS[settings.kernel], bool(settings.align_corners)
    scales = list(settings.scales or ()) if not aligns_corners else []
    if aligns_corners and method.antialias:
        scales = list(map(_scale_between_corners, image.shape[2:], resized.shape[2:]))
        aligns_corners = False
    axes_by_scale: dict[float, list[int]] = {}
    for axis, scale in enumerate(scales or [0.0] * (x.rank - 2), start=2):
        axes_by_scale.setdefault(scale, []).append(axis)
    result = call.cast(x, call.compute_dtype) if len(axes_by_scale) > 1 else x
    common = {"align_corners": aligns_corners, **method._asdict()}
    for scale, axes in axes_by_scale.items():
        size = [call.result.shape[axis] for axis in axes]
        result = call(op, result, size=size, axes=axes, scale=scale or None, **common)
    return result


def _scale_between_corners(before: Size, after: Size) -> float:
    """With antialiasing, eager takes the scale from the corners, but does not align them."""
    if not (isinstance(before, int) and isinstance(after, int)):
        raise UnsupportedError("with antialias and align_corners, along a dynamic size")
    if before == after:
        return 1.0
    return (after - 1) / (before - 1) if min(before, after) > 1 else math.inf


def _resize_as_traced(op: str, call: Call, x: Operand, shape: Any, *settings: Any) -> Value:
    return _resize(op, call, x, Settings(*settings))


def _resize_as_in_aten(op: str, kernel: str, call: Call, *args: Any, **kwargs: Any) -> Value:
    return _resize(op, call, *read_kernel_call(kernel, *args, **kwargs))


for _op, _suffix in (("resize", ""), ("resize_gradient", "_backward")):
    rule(getattr(torch.ops.frit, f"resize{_suffix}"))(functools.partial(_resize_as_traced, _op))
    for _kernel in (name + _suffix for name in KERNELS):
        rule(getattr(aten, _kernel))(functools.partial(_resize_as_in_aten, _op, _kernel))
