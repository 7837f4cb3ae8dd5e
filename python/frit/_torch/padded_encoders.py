"""Gives `nn.TransformerEncoder` the zeros that it has in eager mode where its input is padded.

In inference, eager mode drops the padding from the ends of the sequences, runs the layers on a
nested tensor, and pads the result with zeros. While Dynamo traces, the encoder skips all that, and
so computes other values for those positions.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._guards import TracingContext

from frit._torch import calls
from frit._torch.rules.transformer import PADDING_MASK


def nested_chains(graph: fx.Graph) -> list[tuple[fx.Node, fx.Node]]:
    """The calls of the first and the last layer, wherever eager mode would drop the padding."""
    fused = graph.find_nodes(op="call_function", target=torch._transformer_encoder_layer_fwd)
    padded = [node for node in fused if node.args[-1] == PADDING_MASK]
    return [
        (first, last)
        for encoder in (_encoders_that_would_nest() if padded else ())
        for first in _calls_within(encoder, padded)
        if (last := _last_of_chain(first, list(encoder.layers), padded))
    ]


def zero_padded_positions(graph: fx.Graph) -> None:
    """Changes one of Dynamo's graphs."""
    for first, last in nested_chains(graph):
        calls.route_through(_with_zeros_in_input, first)
        calls.route_through(_with_zeros_in_result, last)


def _calls_within(encoder: nn.Module, layer_calls: Sequence[fx.Node]) -> Sequence[fx.Node]:
    """A layer may be called directly too. Dynamo records no encoder whose `forward` was called."""
    return [node for node in layer_calls if _is_call_of(encoder, node)] or layer_calls


def _encoders_that_would_nest() -> Iterator[nn.TransformerEncoder]:
    """Among the objects that Dynamo has met. The graph itself holds no modules."""
    if nn.TransformerEncoder.forward.__code__ not in (TracingContext.get_traced_code() or ()):
        return
    for each in InstructionTranslator.current_tx().output.side_effects.keepalive:
        if isinstance(each, nn.TransformerEncoder) and getattr(each, "use_nested_tensor", False):
            yield each


def _last_of_chain(
    node: fx.Node, layers: Sequence[nn.Module], padded: Sequence[fx.Node]
) -> fx.Node | None:
    """The call of the last of `layers`, if `node` calls the first and each feeds the next."""
    if not _is_call_of(layers[0], node):
        return None
    if len(layers) == 1:
        return node
    following = (user for user in node.users if user in padded and user.args[-2] is node.args[-2])
    return next(
        filter(None, (_last_of_chain(each, layers[1:], padded) for each in following)), None
    )


def _is_call_of(module: nn.Module, node: fx.Node) -> bool:
    """Dynamo names a call by the module's `id`, and from the second call on by a count too."""
    return any(key.partition("@")[0] == str(id(module)) for key in node.meta["nn_module_stack"])


def _dropped(mask: Tensor) -> Tensor:
    """No position is dropped unless all the padding lies at the ends of the sequences."""
    is_padding = mask.bool()
    return (is_padding & (is_padding[:, :-1] <= is_padding[:, 1:]).all()).unsqueeze(-1)


def _with_zeros_in_input(layer: Callable[..., Tensor], x: Tensor, *arguments: Any) -> Tensor:
    """A NaN in the padding would otherwise spread to the whole sequence."""
    return layer(torch.where(_dropped(arguments[-2]), 0, x), *arguments)


def _with_zeros_in_result(layer: Callable[..., Tensor], *arguments: Any) -> Tensor:
    return layer(*arguments).masked_fill(_dropped(arguments[-2]), 0)
