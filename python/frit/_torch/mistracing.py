"""Recognises programs of which AOTAutograd makes a wrong graph, and runs them in eager mode."""

import operator
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import fx

from frit._torch.inputs import dynamo_example
from frit._torch.sizes import hint_of
from frit._torch.translate import tensors_in

_WRITING_OPERATORS = {
    getattr(operator, f"i{name}")
    for name in "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905
}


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
    if any(map(_overwrites_its_operand, original.graph.nodes)):
        return "a write partly overlaps what it reads"
    return None


def _writes_through_windows(original: fx.Graph, traced: fx.Graph) -> bool:
    """Tracing writes them back by the gradient of `unfold`, which zeroes what lies between them."""
    if not traced.find_nodes(op="call_function", target=torch.ops.aten.unfold_backward.default):
        return False
    windows = original.find_nodes(op="call_method", target="unfold")
    return any(dynamo_example(node)._version > 0 for node in windows)


def _overwrites_its_operand(node: fx.Node) -> bool:
    """Eager mode refuses that for dense tensors, as in `x.add_(x.T)`. Tracing lets it pass."""
    name = str(node.target)
    is_method = node.op == "call_method" and name.endswith("_") and not name.endswith("__")
    if not (is_method or node.target in _WRITING_OPERATORS or node.target is operator.setitem):
        return False
    operands: Any = fx.map_arg((*node.args, *node.kwargs.values()), dynamo_example)
    target, *others = operands
    if not _is_plain(target):
        return False
    storage = target.untyped_storage()
    read = [x for x in tensors_in(others) if _is_plain(x) and x.untyped_storage() is storage]
    if read and node.target is operator.setitem:
        if tensors_in(others[0]):
            return False
        with target.fake_mode:
            target = target[others[0]]
    return any(_overlap_partly(target, operand) for operand in read)


def _is_plain(example: Any) -> bool:
    return type(example) is torch._subclasses.FakeTensor and example.layout == torch.strided


def _overlap_partly(a: torch.Tensor, b: torch.Tensor) -> bool:
    """For tensors of one storage, with the sizes of this call."""
    first, second = _dense_span(a), _dense_span(b)
    if first == second:
        return bool(first) and _axes(a) != _axes(b)
    return max(first.start, second.start) < min(first.stop, second.stop)


def _axes(tensor: torch.Tensor) -> list[tuple[int, int]]:
    """The stride and the size of each axis that has several elements."""
    axes = zip(map(hint_of, tensor.stride()), map(hint_of, tensor.shape), strict=True)
    return [(stride, size) for stride, size in axes if size != 1]


def _dense_span(tensor: torch.Tensor) -> range:
    """Its bytes within its storage. It is empty if they have gaps or repeat."""
    count = 1
    for stride, size in sorted(_axes(tensor)):
        if stride != count:
            return range(0)
        count *= size
    start = hint_of(tensor.storage_offset())
    return range(start * tensor.itemsize, (start + count) * tensor.itemsize)
