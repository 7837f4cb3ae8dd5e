"""PyTorch's fused attentions, and their gradients.

A forward op and its backward op refuse the same calls, so both run in Frit or both in PyTorch. The
logsumexp that passes between them is laid out as PyTorch's kernels have it.
"""

import math
from collections.abc import Sequence
from typing import Any

from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.rules.table import Argument, Call, aten, rule

# Without dropout, nothing reads the seed and the offset of the generator.
_UNUSED_GENERATOR = 0, 0
# Where each of several sequences begins, and the greatest lengths.
_NO_SEQUENCES = None, None, None, None


def _refuse_dropout(dropout_p: float) -> None:
    if dropout_p != 0:
        raise UnsupportedError("with dropout")


def _refuse_shifted_mask(query: Operand, key: Operand, is_causal: bool) -> None:
    """Flash attention's starts from the last query and key, and the others' from the first."""
    if is_causal and query.shape[-2] != key.shape[-2]:
        raise UnsupportedError("causal, with fewer or more queries than keys")


@rule(aten._scaled_dot_product_flash_attention_for_cpu)
def attention(
    call: Call,
    query: Value,
    key: Value,
    value: Value,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    attn_mask: Value | None = None,
    scale: float | None = None,
) -> list[Value]:
    _refuse_dropout(dropout_p)
    operands = query, key, value, *([attn_mask] if attn_mask else [])
    return call.builder.apply(
        "attention", *operands, causal=is_causal, scale=scale, statistics=True
    )


@rule(aten._scaled_dot_product_flash_attention.default)
def flash_attention(
    call: Call,
    query: Operand,
    key: Operand,
    value: Value,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    scale: float | None = None,
) -> list[Argument | None]:
    _refuse_shifted_mask(query, key, is_causal)
    results = attention(call, query, key, value, dropout_p, is_causal, None, scale)
    return [*results, *_NO_SEQUENCES, *_UNUSED_GENERATOR, None]


@rule(aten._scaled_dot_product_efficient_attention)
def efficient_attention(
    call: Call,
    query: Operand,
    key: Value,
    value: Value,
    attn_bias: Value | None,
    compute_log_sumexp: bool,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
) -> list[Argument]:
    result, logsumexp = attention(call, query, key, value, dropout_p, is_causal, attn_bias, scale)
    added = [0, 0, call.examples[1].shape[-1] - query.shape[-2]]
    padded = call("pad", logsumexp, before=[0, 0, 0], after=added, value=math.inf)
    return [result, padded, *_UNUSED_GENERATOR]


@rule(aten._scaled_dot_product_cudnn_attention)
def cudnn_attention(
    call: Call,
    query: Value,
    key: Value,
    value: Value,
    attn_bias: Value | None,
    compute_log_sumexp: bool,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    return_debug_mask: bool = False,
    scale: float | None = None,
) -> list[Argument | None]:
    result, logsumexp = attention(call, query, key, value, dropout_p, is_causal, attn_bias, scale)
    column = call("reshape", logsumexp, shape=call.examples[1])
    return [result, column, *_NO_SEQUENCES, *_UNUSED_GENERATOR, None]


@rule(aten._scaled_dot_product_flash_attention_for_cpu_backward)
def attention_gradients(
    call: Call,
    gradient: Value,
    query: Operand,
    key: Value,
    value: Value,
    result: Value,
    logsumexp: Operand,
    dropout_p: float,
    is_causal: bool,
    attn_mask: Value | None = None,
    scale: float | None = None,
) -> list[Value | None]:
    _refuse_dropout(dropout_p)
    unpadded = call("slice", logsumexp, axis=2, stop=query.shape[2])
    rows = call("reshape", unpadded, shape=query.shape[:-1])
    operands = gradient, query, key, value, result, rows, *([attn_mask] if attn_mask else [])
    gradients = call.builder.apply("attention_gradients", *operands, causal=is_causal, scale=scale)
    return [*gradients, None][: len(call.examples)]


@rule(aten._scaled_dot_product_flash_attention_backward.default)
def flash_attention_gradients(
    call: Call, *arguments: Any, scale: float | None = None
) -> list[Value | None]:
    gradient, query, key, value, result, logsumexp, *_, dropout_p, is_causal, _, _ = arguments
    _refuse_shifted_mask(query, key, is_causal)
    return attention_gradients(
        call, gradient, query, key, value, result, logsumexp, dropout_p, is_causal, None, scale
    )


@rule(aten._scaled_dot_product_efficient_attention_backward)
def efficient_attention_gradients(
    call: Call,
    gradient: Value,
    query: Operand,
    key: Value,
    value: Value,
    attn_bias: Value | None,
    result: Value,
    logsumexp: Operand,
    seed: Value,
    offset: Value,
    dropout_p: float,
    wanted: Sequence[bool],
    is_causal: bool = False,
    scale: float | None = None,
) -> list[Value | None]:
    return attention_gradients(
        call, gradient, query, key, value, result, logsumexp, dropout_p, is_causal, attn_bias, scale
    )


@rule(aten._scaled_dot_product_cudnn_attention_backward)
def cudnn_attention_gradients(
    call: Call, *arguments: Any, scale: float | None = None
) -> list[Value | None]:
    gradient, query, key, value, result, logsumexp, _, _, mask, *_, dropout_p, is_causal = arguments
    return attention_gradients(
        call, gradient, query, key, value, result, logsumexp, dropout_p, is_causal, mask, scale
    )
