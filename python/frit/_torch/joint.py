"""Splits the joint graph of a training step into its forward and its backward graph."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx
from torch._functorch.partitioners import min_cut_rematerialization_partition, must_recompute
from torch.utils.checkpoint import CheckpointPolicy


def split_joint_graph(
    module: fx.GraphModule, inputs: Sequence[Any], **settings: Any
) -> tuple[fx.GraphModule, fx.GraphModule]:
    for node in module.graph.nodes:
        is_random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        if is_random and must_recompute(node) and not _is_attention(node):
            _keep_for_backward(node)
    return min_cut_rematerialization_partition(module, inputs, **settings)


def _is_attention(node: fx.Node) -> bool:
    return "_attention" in str(node.target)


def _keep_for_backward(node: fx.Node) -> None:
    """Activation checkpointing would draw these numbers again, by rewinding PyTorch's generator."""
    picks = [user for user in node.users if user.target is operator.getitem]
    for kept in (node, *picks):
        kept.meta["recompute"] = CheckpointPolicy.MUST_SAVE
