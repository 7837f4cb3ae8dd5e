"""The calls in Dynamo's graph, whether they are spelled as methods, functions or ATen's ops."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import fx

_NAMES_OF_FIRST_OPERAND = "input", "self"


def graph_modules(module: fx.GraphModule) -> list[fx.GraphModule]:
    """It and those within it at any depth, such as the branches of a `torch.cond`."""
    return [part for part in module.modules() if isinstance(part, fx.GraphModule)]


def op_name(node: fx.Node) -> str:
    """As in `tril_`. It is empty if the node calls nothing that ATen has a name for."""
    if node.op not in ("call_method", "call_function"):
        return ""
    function = getattr(node.target, "overloadpacket", node.target)
    name = function if isinstance(function, str) else getattr(function, "__name__", "")
    is_known = isinstance(getattr(torch.ops.aten, name, None), torch._ops.OpOverloadPacket)
    return name if is_known else ""


def is_named_in_place(node: fx.Node) -> bool:
    name = op_name(node)
    return name.endswith("_") and not name.endswith("__")


def is_item_assignment(node: fx.Node) -> bool:
    return node.target is operator.setitem or node.target == "__setitem__"


def operands_of(node: fx.Node) -> list[Any]:
    """All that it is given. The tensor that a method would be called on comes first."""
    args, kwargs = _with_first_operand(node)
    return [*args, *kwargs.values()]


def route_through(wrapper: Callable[..., Any], node: fx.Node) -> None:
    """Makes `node` call `wrapper`, with its old function and then its arguments.

    The node keeps its `op_name`.
    """
    name, function = op_name(node), _function_of(node)

    def routed(*args: Any, **kwargs: Any) -> Any:
        return wrapper(function, *args, **kwargs)

    routed.__name__ = name or wrapper.__name__
    node.args, node.kwargs = _with_first_operand(node)
    node.op, node.target = "call_function", routed


def _function_of(node: fx.Node) -> Callable[..., Any]:
    target = node.target
    if not isinstance(target, str):
        return target
    return lambda tensor, /, *args, **kwargs: getattr(tensor, target)(*args, **kwargs)


def _with_first_operand(node: fx.Node) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Its arguments, of which the first is by position even if it was given by keyword."""
    kwargs = dict(node.kwargs)
    args = node.args or [kwargs.pop(name) for name in _NAMES_OF_FIRST_OPERAND if name in kwargs]
    return tuple(args), kwargs
