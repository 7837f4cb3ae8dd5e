"""Makes the results that are views of a mutated argument.

AOTAutograd takes their layout from a copy of the argument. With dynamic sizes, that picks the wrong
elements of an argument that has gaps or an offset, and a piece from `split` stays a view of the
copy. The fake tensors of Dynamo's graph lie just as eager's do, so the layout is taken from them.
"""

from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch import fx

from frit._torch import calls
from frit._torch.inputs import TraceFacts, dynamo_example
from frit._torch.layouts import is_plain
from frit._torch.mistracing import MistracingError
from frit._torch.source import evaluate, formula
from frit._torch.translate import tensors_in


def returned_views(original: fx.GraphModule, traced: TraceFacts) -> dict[int, "View"]:
    """By their places among the results. `traced` tells of the forward graph of `original`."""
    arguments = [dynamo_example(node) for node in original.graph.find_nodes(op="placeholder")]
    mutated = traced.mutated
    symbols = {
        argument.node.expr: position
        for position, argument in enumerate(arguments)
        if isinstance(argument, torch.SymInt) and argument.node.expr.is_Symbol
    }
    viewed = _viewed_arguments(original.graph) if mutated else {}
    views = {}
    results: Any = original.graph.output_node().args[0]
    for place, node in enumerate(results):
        result, positions = dynamo_example(node), viewed.get(node, set())
        for position in positions & mutated:
            if len(positions) > 1:
                raise MistracingError("a result may view either of two parts of one tensor")
            if _is_view_of(result, arguments[position]):
                layout = _layout(result, arguments[position])
                if layout.free_symbols <= symbols.keys():
                    views[place] = View(position, layout, symbols, result.requires_grad)
    return views


def _viewed_arguments(graph: fx.Graph) -> dict[fx.Node, set[int]]:
    """For each node, the positions of the arguments that it may be a view of.

    The storage alone does not tell: arguments that share one now may not do so in a later call.
    """
    viewed = {node: {at} for at, node in enumerate(graph.find_nodes(op="placeholder"))}
    for node in graph.nodes:
        if node not in viewed:
            viewed[node] = {at for source in _sources(node) for at in viewed[source]}
    return viewed


def _sources(node: fx.Node) -> list[fx.Node]:
    """The operands that `node` may be a view of."""
    storages = _storages(node)
    sharing = [used for used in node.all_input_nodes if storages & _storages(used)]
    # A write gives its target itself, and an op such as `view_as` views its first operand.
    targets = [used for used in sharing if dynamo_example(used) is dynamo_example(node)]
    is_of_one_tensor = calls.op_name(node) and is_plain(dynamo_example(node))
    return targets or (sharing[:1] if is_of_one_tensor else sharing)


def _storages(node: fx.Node) -> set[torch.UntypedStorage]:
    return {each.untyped_storage() for each in tensors_in(dynamo_example(node)) if is_plain(each)}


def _is_view_of(result: Any, argument: Any) -> bool:
    """For plain tensors of one type."""
    if type(result) is not type(argument) or not isinstance(result, torch._subclasses.FakeTensor):
        return False
    is_alike = result.dtype == argument.dtype and result.layout == argument.layout == torch.strided
    if not is_alike or result is argument or result.is_conj() != argument.is_conj():
        return False
    return result.untyped_storage() is argument.untyped_storage()


def _layout(view: torch.Tensor, argument: torch.Tensor) -> sympy.Tuple:
    """The offset from the argument's first element, then the sizes, and then the strides."""
    numbers = view.storage_offset() - argument.storage_offset(), *view.shape, *view.stride()
    return sympy.Tuple(*(n.node.expr if isinstance(n, torch.SymInt) else n for n in numbers))


class View:
    def __init__(
        self,
        position: int,
        layout: sympy.Tuple,
        symbols: dict[sympy.Symbol, int],
        has_gradient: bool,
    ) -> None:
        """`position` and the values of `symbols` are positions among the arguments."""
        self._description = position, layout, symbols, has_gradient
        self._position = position
        self._symbol_positions = list(symbols.values())
        self._formulas = [evaluate(formula(number, list(symbols))) for number in layout]
        self._has_gradient = has_gradient

    def __reduce__(self) -> tuple[Any, ...]:
        return View, self._description

    def make(self, arguments: Sequence[Any]) -> torch.Tensor:
        values = [arguments[position] for position in self._symbol_positions]
        offset, *numbers = (compute(*values) for compute in self._formulas)
        viewed: torch.Tensor = arguments[self._position]
        if viewed.requires_grad and not self._has_gradient:
            viewed = viewed.detach()
        rank = len(numbers) // 2
        return viewed.as_strided(numbers[:rank], numbers[rank:], viewed.storage_offset() + offset)
