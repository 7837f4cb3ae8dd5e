"""The ops behind the fast paths of `nn.MultiheadAttention` and `nn.TransformerEncoderLayer`."""

import math
from collections.abc import Callable

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true

from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.rules.table import Argument, Call, aten, rule

PADDING_MASK = 1  # The `mask_type` of a mask of the shape [batch, keys].


def _linear(call: Call, x: Value, weight: Value, bias: Value) -> Value:
    return call("matmul", x, call("permute", weight, axes=[1, 0]), bias)


def _visible_keys(call: Call, mask: Operand, mask_type: int | None) -> Value:
    """Any element that is not zero hides a key. These ops never add a mask to the scores."""
    if mask.rank != 4 and (mask.rank != 2 or mask_type is None):
        raise UnsupportedError(f"with a mask of rank {mask.rank} and type {mask_type}")
    is_visible = call("not", call.cast(mask, torch.bool))
    is_padding = mask.rank == 2 and mask_type == PADDING_MASK
    return call("unsqueeze", is_visible, axes=[1, 2]) if is_padding else is_visible


@rule(aten._native_multi_head_attention.default)
def multi_head_attention(
    call: Call,
    query: Value,
    key: Value,
    value: Value,
    size: int,
    heads: int,
    weight: Value,
    bias: Value,
    output_weight: Value,
    output_bias: Value,
    mask: Operand | None = None,
    need_weights: bool = True,
    average_attn_weights: bool = True,
    mask_type: int | None = None,
) -> list[Argument]:
    """A query that sees no key gives NaN."""
    if statically_known_true(call.result.numel() == 0):
        return [0, 0]
    batch, length, _ = call.result.shape

    def project(part: int, x: Value) -> Value:
        rows = {"axis": 0, "start": part * size, "stop": (part + 1) * size}
        projected = _linear(call, x, call("slice", weight, **rows), call("slice", bias, **rows))
        by_head = call("reshape", projected, shape=[batch, length, heads, size // heads])
        return call("permute", by_head, axes=[0, 2, 1, 3])

    query, key, value = (project(*each) for each in enumerate((query, key, value)))
    columns = call("permute", key, axes=[0, 1, 3, 2])
    products = call("matmul", query, columns, dtype=call.compute_dtype)
    scores = call.widened("mul", products, 1 / math.sqrt(size // heads))
    if mask is not None:
        hidden = call.cast(-math.inf, scores.dtype)
        scores = call("select", _visible_keys(call, mask, mask_type), scores, hidden)
    weights = call("softmax", scores)
    mixed = call("permute", call("matmul", weights, value, dtype=call.dtype), axes=[0, 2, 1, 3])
    joined = call("reshape", mixed, shape=[batch, length, size])
    result = _linear(call, joined, output_weight, output_bias)
    if not need_weights:
        return [result, 0]
    return [result, call("mean", weights, axes=[1]) if average_attn_weights else weights]


@rule(aten._transformer_encoder_layer_fwd.default)
def encoder_layer(
    call: Call,
    x: Value,
    size: int,
    heads: int,
    weight: Value,
    bias: Value,
    output_weight: Value,
    output_bias: Value,
    use_gelu: bool,
    norm_first: bool,
    epsilon: float,
    first_norm_weight: Value,
    first_norm_bias: Value,
    second_norm_weight: Value,
    second_norm_bias: Value,
    up_weight: Value,
    up_bias: Value,
    down_weight: Value,
    down_bias: Value,
    mask: Operand | None = None,
    mask_type: int | None = None,
) -> Value:
    def attend(x: Value) -> Value:
        parameters = size, heads, weight, bias, output_weight, output_bias
        results = multi_head_attention(call, x, x, x, *parameters, mask, False, False, mask_type)
        return call.cast(results[0])

    def feed_forward(x: Value) -> Value:
        hidden = call("gelu" if use_gelu else "relu", _linear(call, x, up_weight, up_bias))
        return _linear(call, hidden, down_weight, down_bias)

    def with_residual(block: Callable[[Value], Value], x: Value, *affine: Value) -> Value:
        if norm_first:
            return call("add", x, block(call("layer_norm", x, *affine, epsilon=epsilon)))
        return call("layer_norm", call("add", x, block(x)), *affine, epsilon=epsilon)

    x = with_residual(attend, x, first_norm_weight, first_norm_bias)
    return with_residual(feed_forward, x, second_norm_weight, second_norm_bias)
