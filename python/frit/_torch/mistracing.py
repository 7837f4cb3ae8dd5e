"""Recognises programs of which AOTAutograd makes a wrong graph, and runs them in eager mode."""

import operator
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import fx

from frit._torch import calls
from frit._torch.inputs import TraceFacts, dynamo_example
from frit._torch.layouts import dense_span, fills_its_storage, is_plain, long_axes
from frit._torch.translate import tensors_in

_WRITING_OPERATORS = {
    getattr(operator, f"i{name}")
    for name in "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905
}
# These name elements by their places in the storage.
_ADDRESS_STORAGE = {"as_strided", "as_strided_copy", "as_strided_scatter", "fill_diagonal_"}


class MistracingError(Exception):
    """Ends a trace that has departed from eager mode. Its text is a reason for `eagerly`."""


def eagerly(original: fx.GraphModule, reason: str) -> Callable[..., Any]:
    """Runs Dynamo's graph as the user wrote it, whatever the option `fallback` says."""

    def run(*arguments: Any) -> Any:
        warnings.warn(f"frit: PyTorch runs a call in which {reason}", stacklevel=1)
        return original(*arguments)

    return run


def find_mistake(original: fx.GraphModule, traced: TraceFacts) -> str | None:
    """`traced` tells of the forward graph that AOTAutograd made of `original`."""
    if _writes_through_windows(original.graph, traced):
        return "the result of unfold is written"
    if any(map(_overwrites_its_operand, original.graph.nodes)):
        return "a write partly overlaps what it reads"
    if _addresses_a_lost_storage(original.graph, traced):
        return "as_strided is applied to a mutated argument that is part of a larger tensor"
    return None


def _writes_through_windows(original: fx.Graph, traced: TraceFacts) -> bool:
    """Tracing writes them back by the gradient of `unfold`, which zeroes what lies between them."""
    if not traced.folds_windows:
        return False
    windows = (node for node in original.nodes if calls.op_name(node) == "unfold")
    return any(dynamo_example(node)._version > 0 for node in windows)


def _addresses_a_lost_storage(original: fx.Graph, traced: TraceFacts) -> bool:
    """Tracing replaces a mutated argument by a copy, which lacks the rest of its storage."""
    arguments = [dynamo_example(node) for node in original.find_nodes(op="placeholder")]
    mutated = [arguments[at] for at in traced.mutated if at is not None]
    lost = {x.untyped_storage() for x in mutated if is_plain(x) and not fills_its_storage(x)}
    addressing = (node for node in original.nodes if calls.op_name(node) in _ADDRESS_STORAGE)
    sources = (dynamo_example(calls.operands_of(node)[0]) for node in addressing)
    return any(is_plain(source) and source.untyped_storage() in lost for source in sources)


def _overwrites_its_operand(node: fx.Node) -> bool:
    """Eager mode refuses that for dense tensors, as in `x.add_(x.T)`. Tracing lets it pass."""
    is_assignment = calls.is_item_assignment(node)
    if not (is_assignment or calls.is_named_in_place(node) or node.target in _WRITING_OPERATORS):
        return False
    operands: Any = fx.map_arg(calls.operands_of(node), dynamo_example)
    target, *others = operands
    if not is_plain(target):
        return False
    storage = target.untyped_storage()
    read = [x for x in tensors_in(others) if is_plain(x) and x.untyped_storage() is storage]
    if read and is_assignment:
        if tensors_in(others[0]):
            return False
        with target.fake_mode:
            target = target[others[0]]
    return any(_overlap_partly(target, operand) for operand in read)


def _overlap_partly(a: torch.Tensor, b: torch.Tensor) -> bool:
    """For tensors of one storage, with the sizes of this call."""
    first, second = dense_span(a), dense_span(b)
    if first == second:
        return bool(first) and long_axes(a) != long_axes(b)
    return max(first.start, second.start) < min(first.stop, second.stop)
