"""Keeps a tensor that is written behaving as its strides in eager mode say.

Tracing replaces each write by an op that makes a new tensor, and that op chooses its own strides.
So the target may change its order of axes, and an argument with gaps loses them.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, fx
from torch._prims_common import is_contiguous_or_false
from torch.utils import _pytree as pytree

from frit._torch import calls
from frit._torch.inputs import dynamo_example
from frit._torch.layouts import dense_span, is_plain
from frit._torch.mistracing import MistracingError
from frit._torch.translate import tensors_in

Function = Callable[..., Any]

# Such writes follow their target's order of axes, or change no element.
_KEEP_STRIDES = {torch.Tag.pointwise, torch.Tag.nondeterministic_seeded, torch.Tag.inplace_view}
# These give a view if the strides allow one, and otherwise a copy.
_VIEW_OR_COPY = {"contiguous", "flatten", "ravel", "reshape", "reshape_as"}


def keep_written_layouts(graph: fx.Graph) -> None:
    """Changes one of Dynamo's graphs."""
    arguments = filter(is_plain, map(dynamo_example, graph.find_nodes(op="placeholder")))
    with_gaps = {argument.untyped_storage() for argument in arguments if not dense_span(argument)}
    for node in graph.nodes:
        if _would_change_strides(node):
            calls.route_through(_write_keeping_strides, node)
        elif _would_change_strides_of_out(node):
            calls.route_through(_write_to_out_keeping_strides, node)
        elif calls.op_name(node) in _VIEW_OR_COPY:
            source, result = dynamo_example(calls.operands_of(node)[0]), dynamo_example(node)
            if is_plain(source) and is_plain(result) and source.untyped_storage() in with_gaps:
                is_view = result.untyped_storage() is source.untyped_storage()
                calls.route_through(functools.partial(_view_or_copy, is_view), node)


def _would_change_strides(node: fx.Node) -> bool:
    """Whether `node` writes to a tensor that is not row-major, and may leave it otherwise."""
    if calls.is_item_assignment(node):
        chooses_strides = _has_mask(node.args[1])  # Then it may be `masked_fill_`.
    else:
        chooses_strides = calls.is_named_in_place(node) and _chooses_strides(calls.op_name(node))
    operands = calls.operands_of(node) if chooses_strides else []
    return bool(operands) and _is_not_row_major(dynamo_example(operands[0]))


def _chooses_strides(name: str) -> bool:
    """For an op that works in place."""
    if not hasattr(torch.ops.aten, name[:-1]) or name in ("copy_", "fill_", "zero_"):
        return False
    writes = getattr(torch.ops.aten, name)
    tags = {tag for overload in writes.overloads() for tag in getattr(writes, overload).tags}
    return not tags & _KEEP_STRIDES


def _has_mask(index: Any) -> bool:
    if isinstance(index, tuple | list):
        return any(isinstance(part, bool) or _has_mask(part) for part in index)
    return getattr(dynamo_example(index), "dtype", None) in (torch.bool, torch.uint8)


def _would_change_strides_of_out(node: fx.Node) -> bool:
    """A tensor given as `out` takes the strides of the result, which follow the operands."""
    if node.kwargs.get("out") is None or not calls.op_name(node):
        return False
    tensors = tensors_in([dynamo_example(used) for used in node.all_input_nodes])
    return any(map(_is_not_row_major, tensors))


def _is_not_row_major(example: Any) -> bool:
    return is_plain(example) and not is_contiguous_or_false(example)


def _write_keeping_strides(write: Function, target: Tensor, /, *args: Any, **kwargs: Any) -> Tensor:
    """The traced form of `copy_` keeps the old strides, as every write does in eager mode."""
    written = target.clone()
    write(written, *args, **kwargs)
    return target.copy_(written)


def _write_to_out_keeping_strides(write: Function, /, *args: Any, out: Any, **kwargs: Any) -> Any:
    written = pytree.tree_map(torch.clone, out)
    results = write(*args, out=written, **kwargs)
    pairs = zip(tensors_in(out), tensors_in(written), strict=True)
    targets = {id(values): target.copy_(values) for target, values in pairs}
    return pytree.tree_map(lambda result: targets.get(id(result), result), results)


def _view_or_copy(
    is_view: bool, function: Function, source: Tensor, /, *args: Any, **kwargs: Any
) -> Tensor:
    """`is_view` is what eager mode chooses. Tracing only differs if the argument is written."""
    result: Tensor = function(source, *args, **kwargs)
    if torch._C._is_alias_of(result, source) == is_view:  # type: ignore[attr-defined]
        return result
    if is_view:
        raise MistracingError("a view needs the gaps of a mutated argument")
    return result.clone(memory_format=kwargs.get("memory_format", torch.contiguous_format))
