"""`embedding_bag` and its gradients."""

from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.rules.table import Argument, Call, aten, rule
from frit._torch.sizes import Size

_MODES = "sum", "mean", "max"  # By PyTorch's numbers.


@rule(aten._embedding_bag.default, aten._embedding_bag_forward_only.default)
def embedding_bag(
    call: Call,
    weight: Value,
    indices: Value,
    offsets: Value,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Value | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> list[Argument]:
    """The other results serve the gradient. PyTorch leaves empty those that it can do without."""
    if statically_known_true(call.result.shape[0] == 0):
        return [0, 0, 0, 0]
    operands = weight, indices, offsets, *filter(None, [per_sample_weights])
    settings = {"mode": _MODES[mode], "padding": padding_idx if padding_idx >= 0 else None}
    rows, owners, sizes, winners = call.builder.apply(
        "embedding_bag", *operands, has_end=include_last_offset, details=True, **settings
    )
    spare = call.examples[2].shape[0] - call.result.shape[0]
    return [
        rows,
        0 if statically_known_true(call.examples[1].numel() == 0) else owners,
        call("pad", sizes, before=[0], after=[spare]),
        winners if _MODES[mode] == "max" else 0,
    ]


def _shares(call: Call, gradient: Value, indices: Operand, offsets: Value) -> Value:
    """For each index, the row of `gradient` for its bag, or zeros after the last bag."""
    length = indices.shape[0]
    marks = call("bincount", offsets, length=length + 1)
    started = call("cumsum", call("slice", marks, axis=0, stop=length), axis=0)
    padded = call("pad", gradient, before=[1, 0], after=[1, 0])
    return call("index", padded, started, negative="error")


def _without_padding(call: Call, rows: Value, indices: Value, padding_idx: int) -> Value:
    counts = call("ne", indices, call.cast(padding_idx, indices.dtype))
    return call("select", call("unsqueeze", counts, axes=[1]), rows, call.cast(0, rows.dtype))


@rule(aten._embedding_bag_backward.default)
def table_gradient(
    call: Call,
    gradient: Operand,
    indices: Operand,
    offsets: Value,
    offset2bag: Value,
    bag_size: Value,
    maximum_indices: Value,
    num_weights: Size,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Value | None,
    padding_idx: int = -1,
) -> Value:
    if scale_grad_by_freq:
        raise UnsupportedError("with scale_grad_by_freq")
    wide = call.cast(gradient, call.compute_dtype)
    zeros = call("full", value=0, shape=call.result, dtype=wide.dtype)
    sizes = call("unsqueeze", call("slice", bag_size, axis=0, stop=gradient.shape[0]), axes=[1])
    if _MODES[mode] == "max":
        shares = call("select", call.cast(sizes, torch.bool), wide, call.cast(0, wide.dtype))
        return call("scatter", zeros, shares, maximum_indices, axis=0, combine="add")
    if _MODES[mode] == "mean":
        wide = call.widened("div", wide, call.widened("max", sizes, 1))
    rows = _shares(call, wide, indices, offsets)
    if per_sample_weights is not None:
        rows = call.widened("mul", rows, call("unsqueeze", per_sample_weights, axes=[1]))
    rows = _without_padding(call, rows, indices, padding_idx)
    return call("set_index", zeros, rows, indices, negative="error", combine="add")


@rule(aten._embedding_bag_per_sample_weights_backward.default)
def weights_gradient(
    call: Call, gradient: Value, table: Value, indices: Operand, offsets: Value, *rest: Any
) -> Value:
    _offset2bag, _mode, padding_idx = (*rest, -1)[:3]
    rows = call("index", table, indices, negative="error")
    products = call.widened("mul", _shares(call, gradient, indices, offsets), rows)
    return call("sum", _without_padding(call, products, indices, padding_idx), axes=[1])
