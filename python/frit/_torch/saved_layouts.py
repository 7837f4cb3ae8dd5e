"""Saves the activations of a convolutional network channels-last for the backward pass.

Frit keeps them so between convolutions. With eager mode's strides, the forward pass would write
each in two layouts, and the backward pass would gather from both. The transpositions here are
ordinary ops on both sides of the cut, which fuse into their neighbours.
"""

from typing import Any

import torch
from torch import fx

from frit._torch import nodes
from frit._torch.layouts import is_plain, is_row_major

aten = torch.ops.aten


def save_channels_last(forward: fx.Graph, backward: fx.Graph, result_count: int) -> None:
    """A saved tensor has the same name in both graphs."""
    output = forward.output_node()
    outputs: Any = output.args[0]
    results, saved = outputs[:result_count], list(outputs[result_count:])
    activations = _activations(forward)
    received = {node.name: node for node in backward.find_nodes(op="placeholder")}
    # Another layout of a tensor that is returned or viewed as well would be a second copy.
    shared = [nodes.base(node) for node in outputs if isinstance(node, fx.Node)]
    for position, node in enumerate(saved):
        if node not in activations or node.name not in received or node in results:
            continue
        example = nodes.example(node)
        if shared.count(node) > 1 or not is_plain(example) or not is_row_major(example):
            continue
        # Each copy stands next to what it fuses with, so that no op that falls back parts them.
        with forward.inserting_before(node.next):
            saved[position] = _move_axis(node, 1, -1)
        placeholder = received[node.name]
        placeholder.meta["val"] = nodes.example(saved[position])
        for user in list(placeholder.users):
            with backward.inserting_before(user):
                restored = _move_axis(placeholder, -1, 1)
            restored.meta["val"] = example
            user.replace_input_with(placeholder, restored)
    output.args = ((*results, *saved),)


def _activations(graph: fx.Graph) -> set[fx.Node]:
    """The results of convolutions, and the tensors of the same rank that follow from them."""
    ranks: dict[fx.Node, int] = {}
    for node in graph.nodes:
        example = nodes.example(node)
        rank = next((ranks[used] for used in node.all_input_nodes if used in ranks), None)
        if node.target is aten.convolution.default:
            rank = example.ndim
        if rank is None or nodes.is_view(node):
            continue
        if isinstance(example, tuple | list) or getattr(example, "ndim", None) == rank:
            ranks[node] = rank
    return set(ranks)


def _move_axis(node: fx.Node, source: int, target: int) -> fx.Node:
    """A row-major copy with that axis moved."""
    example = nodes.example(node)
    axes = list(range(example.ndim))
    axes.insert(target % example.ndim, axes.pop(source))
    dense: dict[str, Any] = {"memory_format": torch.contiguous_format}
    moved = node.graph.call_function(aten.permute.default, (node, axes))
    copy = node.graph.call_function(aten.clone.default, (moved,), dense)
    with example.fake_mode:
        moved.meta["val"] = example.permute(axes)
        copy.meta["val"] = moved.meta["val"].clone(**dense)
    return copy
