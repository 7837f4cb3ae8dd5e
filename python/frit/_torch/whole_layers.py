"""Keeps recurrent layers whole while AOTAutograd traces them.

It would write a layer out step by step, which gives kernels for each step and compiles slowly. So
in inference, each of ATen's ops is replaced by a twin that AOTAutograd cannot look into.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils import _pytree as pytree

Function = Callable[..., Any]


def _fake_results(
    x: Tensor, initial: Tensor | Sequence[Tensor], *settings: Any
) -> tuple[Tensor, ...]:
    """The steps lie first in memory, even where the batch is the first axis."""
    *_, is_bidirectional, is_batch_first = settings
    states = [state.new_empty(state.shape) for state in pytree.tree_leaves(initial)]
    shape = [*x.shape[:2], states[0].shape[-1] * (1 + is_bidirectional)]
    order = [1, 0, 2] if is_batch_first else [0, 1, 2]
    return torch.empty_permuted(shape, order, dtype=x.dtype, device=x.device), *states


def _define_twin(kind: str) -> OpOverload:
    original, name = getattr(torch.ops.aten, kind).input, f"frit_layers::{kind}"
    schema = str(original._schema)
    torch.library.define(name, schema[schema.index("(") :])
    torch.library.impl(name, "default", original)
    torch.library.register_fake(name, _fake_results)
    twin: OpOverload = getattr(torch.ops.frit_layers, kind).default
    return twin


TWINS = {kind: _define_twin(kind) for kind in ("lstm", "gru", "rnn_tanh", "rnn_relu")}


def _stand_in(kind: str) -> Function:
    original = getattr(torch, kind)

    def layers(*args: Any, **kwargs: Any) -> Any:
        if not kwargs and _can_stay_whole(*args):
            return TWINS[kind](*args)
        # oneDNN's LSTM is traced without the workspace that its gradient reads.
        with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None, fp32_precision=None):
            return original(*args, **kwargs)

    layers.__name__ = kind
    return layers


def _can_stay_whole(x: Tensor, initial: Any, parameters: Any, *settings: Any) -> bool:
    has_biases, layers, dropout, is_training, is_bidirectional, _ = settings
    if not isinstance(has_biases, bool):
        return False  # It is the overload for packed sequences.
    tensors = pytree.tree_leaves([x, initial, parameters])
    needs_gradient = torch.is_grad_enabled() and any(each.requires_grad for each in tensors)
    has_projections = len(parameters) != layers * (1 + is_bidirectional) * (4 if has_biases else 2)
    is_cast = torch.is_autocast_enabled(x.device.type)
    return not (needs_gradient or has_projections or is_cast or (dropout and is_training))


STAND_INS: dict[Function, Function] = {
    spelling: _stand_in(kind)
    for kind in TWINS
    for spelling in (getattr(torch, kind), getattr(torch.ops.aten, kind).input)
}
