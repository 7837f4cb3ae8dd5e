"""The gradients of convolution, pooling and windows. Most others are PyTorch's decompositions."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from frit._torch.builder import Operand, Value
from frit._torch.rules.contractions import Sizes, along_each_axis, convolution_precision
from frit._torch.rules.table import Call, aten, rule
from frit._torch.sizes import Size


class _Sliding:
    """How the windows of a convolution or a pooling cut `lengths` into `steps`."""

    def __init__(self, lengths: Sizes, steps: Sizes, size: Sizes, **settings: Size | Sizes) -> None:
        self.stride, self.dilation, self.before = (
            along_each_axis(settings[name], len(lengths))
            for name in ("stride", "dilation", "before")
        )
        # The padding with which the last window ends exactly at the end. It may be negative.
        axes = zip(lengths, steps, size, self.stride, self.dilation, self.before, strict=True)
        self.after = [
            (count - 1) * stride + (taps - 1) * dilation + 1 - before - length
            for length, count, taps, stride, dilation, before in axes
        ]

    def settings(self) -> dict[str, Sizes]:
        return dict(vars(self))


@rule(aten.convolution_backward.default)
def convolution_gradients(
    call: Call,
    gradient: Operand,
    x: Operand,
    weight: Operand,
    bias_sizes: Sizes | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: Size,
    output_mask: Sequence[bool],
) -> list[Value | None]:
    # A transposed convolution is the gradient of a plain one, with input and result swapped.
    source, result = (gradient, x) if transposed else (x, gradient)
    lengths, steps, size = (tensor.shape[2:] for tensor in (source, result, weight))
    sliding = _Sliding(lengths, steps, size, stride=stride, dilation=dilation, before=padding)
    reverse = "conv" if transposed else "conv_transpose"
    makers: tuple[Callable[[], Value], ...] = (
        lambda: call(
            reverse,
            gradient,
            weight,
            groups=groups,
            **sliding.settings(),
            **convolution_precision(call),
        ),
        lambda: _filter_gradient(call, source, result, sliding, groups),
        lambda: call("sum", gradient, axes=[0, *range(2, gradient.rank)]),
    )
    return [make() if wanted else None for make, wanted in zip(makers, output_mask, strict=True)]


def _filter_gradient(
    call: Call, x: Operand, gradient: Operand, sliding: _Sliding, groups: Size
) -> Value:
    """A convolution of `x` by the gradient, in which the batch plays the part of the channels."""
    batch, channels, *lengths = x.shape
    swap = [1, 0, *range(2, x.rank)]
    grouped = call("reshape", x, shape=[batch, groups, channels // groups, *lengths])
    turned = call("permute", grouped, axes=[2, 1, 0, *range(3, x.rank + 1)])
    images = call("reshape", turned, shape=[channels // groups, groups * batch, *lengths])
    settings = sliding.settings() | {"stride": sliding.dilation, "dilation": sliding.stride}
    sums = call(
        "conv",
        images,
        call("permute", gradient, axes=swap),
        groups=groups,
        **settings,
        **convolution_precision(call),
    )
    return call("permute", sums, axes=swap)


def _max_pool_gradient(rank: int, call: Call, gradient: Operand, x: Operand, *rest: Any) -> Value:
    size, stride, padding, dilation, ceil_mode, positions = rest
    if not all(isinstance(each, int) for each in (*(stride or size), *dilation)):
        return _scattered_gradient(rank, call, gradient, x, positions)
    window = {"size": along_each_axis(size, rank), "stride": stride or None, "dilation": dilation}
    image = {"shape": x.shape[-rank:], "before": padding, "partial": ceil_mode}
    return call("max_pool_gradient", gradient, positions, **window, **image)


def _scattered_gradient(rank: int, call: Call, gradient: Operand, x: Operand, *rest: Any) -> Value:
    """For maxima of any windows. The last argument holds the position of each."""
    others = x.shape[:-rank]
    flat_gradient, positions = (
        call("reshape", tensor, shape=[*others, math.prod(gradient.shape[-rank:])])
        for tensor in (call.cast(gradient, call.compute_dtype), rest[-1])
    )
    zeros = call(
        "full", value=0, shape=[*others, math.prod(x.shape[-rank:])], dtype=call.compute_dtype
    )
    return call.reshape(call("scatter", zeros, flat_gradient, positions, axis=-1, combine="add"))


def _avg_pool_gradient(
    rank: int,
    call: Call,
    gradient: Operand,
    x: Operand,
    size: Sizes,
    stride: Sizes,
    padding: Sizes,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> Value:
    window = {"size": along_each_axis(size, rank), "stride": stride or None, "before": padding}
    counting = {"count_padding": count_include_pad, "divisor": divisor_override}
    image = {"shape": x.shape[-rank:], "partial": ceil_mode}
    return call("avg_pool_gradient", gradient, **window, **counting, **image)


def _adaptive_avg_pool_gradient(rank: int, call: Call, gradient: Operand, x: Operand) -> Value:
    """An element lies in a window exactly if, pooling the other way, that lies in its own."""
    lengths, steps = x.shape[-rank:], gradient.shape[-rank:]
    shares = call.widened("div", gradient, _adaptive_window_sizes(call, lengths, steps))
    means = call("adaptive_avg_pool", shares, size=lengths)
    return call.widened("mul", means, _adaptive_window_sizes(call, steps, lengths))


def _adaptive_window_sizes(call: Call, lengths: Sizes, steps: Sizes) -> Value:
    sizes = call.cast(1, torch.int64)
    for length, count in zip(lengths, steps, strict=True):
        step = call("arange", stop=count)
        whole, parts, rounding = (call.cast(n, torch.int64) for n in (length, count, count - 1))
        begin = call("mul", step, whole)
        end = call("add", call("add", begin, whole), rounding)
        size = call("sub", call("div", end, parts), call("div", begin, parts))
        sizes = call("mul", call("unsqueeze", sizes, axes=[-1]), size)
    return sizes


def _register_pooling(name: str, gradient: Callable[..., Value]) -> None:
    for rank in (2, 3):
        rule(getattr(aten, f"{name.format(rank)}_backward"))(functools.partial(gradient, rank))


_register_pooling("max_pool{}d_with_indices", _max_pool_gradient)
_register_pooling("adaptive_max_pool{}d", _scattered_gradient)
_register_pooling("avg_pool{}d", _avg_pool_gradient)
_register_pooling("_adaptive_avg_pool{}d", _adaptive_avg_pool_gradient)


@rule(aten.col2im.default)
def fold(call: Call, columns: Operand, shape: Sizes, size: Sizes, *settings: Sizes) -> Value:
    window = dict(zip(("dilation", "before", "stride"), settings, strict=True))
    batch = columns if columns.rank == 3 else call("unsqueeze", columns, axes=[0])
    return call.reshape(call("col2im", batch, shape=shape, size=size, **window))


@rule(aten.unfold_backward.default)
def unfold_gradient(
    call: Call, gradient: Operand, shape: Sizes, dim: int, size: Size, step: Size
) -> Value:
    if not shape:
        return call("sum", gradient)
    axis, rank = dim % len(shape), len(shape)
    others = [other for other in range(rank) if other != axis]
    sizes = [gradient.shape[other] for other in others]  # They may broadcast to `shape`.
    last = call("permute", gradient, axes=[*others, rank, axis])
    columns = call("reshape", last, shape=[math.prod(sizes), size, gradient.shape[axis]])
    lines = call("col2im", columns, shape=[shape[axis]], size=[size], stride=[step])
    back = [*range(axis), rank - 1, *range(axis, rank - 1)]
    return call("permute", call("reshape", lines, shape=[*sizes, shape[axis]]), axes=back)
