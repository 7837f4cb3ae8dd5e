"""Recognises programs of which AOTAutograd makes a wrong graph, and runs them in eager mode."""

import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import fx

from frit._torch.inputs import dynamo_example


def eagerly(original: fx.GraphModule, reason: str) -> Callable[..., Any]:
    """Runs Dynamo's graph as the user wrote it, whatever the option `fallback` says."""

    def run(*arguments: Any) -> Any:
        warnings.warn(f"frit: PyTorch runs a call in which {reason}", stacklevel=1)
        return original(*arguments)

    return run


def find_mistake(original: fx.GraphModule, traced: fx.Graph) -> str | None:
    """`traced` is the forward graph that AOTAutograd made of `original`."""
    if _writes_through_windows(original.graph, traced):
        return "the result of unfold is written"
    return None


def _writes_through_windows(original: fx.Graph, traced: fx.Graph) -> bool:
    """Tracing writes them back by the gradient of `unfold`, which zeroes what lies between them."""
    if not traced.find_nodes(op="call_function", target=torch.ops.aten.unfold_backward.default):
        return False
    windows = original.find_nodes(op="call_method", target="unfold")
    return any(dynamo_example(node)._version > 0 for node in windows)
