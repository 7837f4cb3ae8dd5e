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

# Each saved tensor of the forward graph, with its placeholder in the backward graph.
SavedPairs = list[tuple[fx.Node, fx.Node]]


def save_channels_last(forward: fx.Graph, pairs: SavedPairs) -> None:
    output = forward.output_node()
    outputs: Any = output.args[0]
    activations = _activations(forward)
    # Another layout of a tensor that is returned or viewed as well would be a second copy.
    shared = [nodes.base(node) for node in outputs if isinstance(node, fx.Node)]
    for node, placeholder in pairs:
        if node not in activations or shared.count(node) > 1:
            continue
        example = nodes.example(node)
        if not is_plain(example) or not is_row_major(example):
            continue
        # Each copy stands next to what it fuses with, so that no op that falls back parts them.
        with forward.inserting_before(node.next):
            moved = _move_axis(node, 1, -1)
        output.replace_input_with(node, moved)
        placeholder.meta["val"] = nodes.example(moved)
        for user in list(placeholder.users):
            with placeholder.graph.inserting_before(user):
                restored = _move_axis(placeholder, -1, 1)
            restored.meta["val"] = example
            user.replace_input_with(placeholder, restored)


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
