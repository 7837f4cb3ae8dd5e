"""The Python function that calls the regions, and runs in PyTorch whatever lies between them.

Views that leave a region are made here too, so they share memory just as they do in eager mode.
"""

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch import fx
from torch.fx.graph import _BoxedCodeGen

from frit import Error
from frit._torch import nodes
from frit._torch.builder import Seed
from frit._torch.region import Region
from frit._torch.sizes import Symbolic, symbol_behind, unbacked_symbols
from frit._torch.source import Source, formula
from frit._torch.tensors import refusal, with_lazy_signs


def host_source(
    module: fx.GraphModule, order: Sequence[fx.Node | Region], compiled: Mapping[Region, str]
) -> Source:
    """`order` holds the regions of `module`, and the nodes that PyTorch runs between them.

    Each `compiled` region is run by the method of that name, and any other by PyTorch.
    """
    host = _Host()
    for step in order:
        if isinstance(step, fx.Node):
            host.add(step)
        elif step in compiled:
            host.add_region(step, compiled[step])
        else:
            for node in step.members:
                host.add(node)
    return host.source(module)


class _Host:
    def __init__(self) -> None:
        self._graph = fx.Graph()
        self._graph.set_codegen(_BoxedCodeGen())
        self._values: dict[fx.Node, Any] = {}
        self._symbols: dict[sympy.Symbol, fx.Node] = {}
        self._formulas: dict[str, str] = {}  # The name of each, by its text.
        self._tensors: list[fx.Node] = []  # Those from which symbols may be read.

    def add(self, node: fx.Node) -> None:
        """Runs `node` in PyTorch."""
        copy = self._values[node] = self._graph.node_copy(node, self._value_of)
        example = nodes.example(node)
        if (symbol := symbol_behind(example)) is not None:
            self._symbols.setdefault(symbol, copy)
        elif isinstance(example, torch.Tensor):
            if node.op == "placeholder" or unbacked_symbols(example):
                self._tensors.append(node)
            if refusal(example) is None and _makes_tensor(node) and example.dim() > 0:
                strides = tuple(map(self._number, example.stride()))
                self._values[node] = self._graph.call_function(_with_strides, (copy, strides))
            if nodes.is_gradient_input(node) or (_makes_tensor(node) and example.is_complex()):
                self._match_lazy_signs(node)

    def add_region(self, region: Region, name: str) -> None:
        arguments = [self._argument(argument) for argument in region.arguments]
        results = self._graph.call_module(name, tuple(arguments))
        for position, node in enumerate(region.outputs):
            self._values[node] = self._graph.call_function(operator.getitem, (results, position))
            if nodes.example(node).is_conj() or nodes.example(node).is_neg():
                self._match_lazy_signs(node)
        for position, symbol in enumerate(region.reported_symbols, len(region.outputs)):
            held = self._graph.call_function(operator.getitem, (results, position))
            self._symbols[symbol] = self._graph.call_method("item", (held,))
        for node in region.updates:
            self._values[node] = self._values[nodes.source(node)]

    def source(self, module: fx.GraphModule) -> Source:
        formulas = {name: text for text, name in self._formulas.items()}
        return Source.of(self._graph, module, formulas)

    def _match_lazy_signs(self, node: fx.Node) -> None:
        """For a tensor that may be conjugated or negated lazily where its example is not."""
        bits = nodes.example(node).is_conj(), nodes.example(node).is_neg()
        self._values[node] = self._graph.call_function(with_lazy_signs, (self._values[node], *bits))

    def _argument(self, argument: fx.Node | sympy.Basic | Seed) -> Any:
        if isinstance(argument, Seed):
            return self._graph.call_function(_draw_seed, (argument.device,))
        if isinstance(argument, fx.Node):
            return self._value_of(argument)
        return self._compute(argument)

    def _value_of(self, node: fx.Node) -> Any:
        """Views and most numbers are only made when something here needs them."""
        if node not in self._values:
            if nodes.is_number(node) and not self._asks_for_data_size(node):
                self._values[node] = self._number(nodes.example(node))
            elif node.target is operator.getitem and nodes.example(node) is None:
                self._values[node] = None  # An optional result that a region did not make.
            else:
                self.add(node)
        return self._values[node]

    def _asks_for_data_size(self, node: fx.Node) -> bool:
        """After an assertion on such a size, its symbols only say what it ought to be."""
        if not nodes.is_size_query(node) or nodes.source(node) not in self._values:
            return False
        return bool(nodes.source(node).meta.get("unbacked_bindings"))

    def _number(self, number: Symbolic | float) -> Any:
        return self._compute(number.node.expr) if isinstance(number, Symbolic) else number

    def _compute(self, expression: sympy.Basic) -> Any:
        if expression.is_Symbol:
            return self._symbols.get(expression) or self._read_from_tensors(expression)
        symbols = sorted(expression.free_symbols, key=str)
        arguments = tuple(map(self._compute, symbols))
        name = self._formulas.setdefault(formula(expression, symbols), f"size{len(self._formulas)}")
        return self._graph.call_module(name, arguments)

    def _read_from_tensors(self, symbol: sympy.Symbol) -> fx.Node:
        for node in self._tensors:
            for method in ("size", "stride")[: 1 + (nodes.example(node).layout == torch.strided)]:
                for axis, size in enumerate(getattr(nodes.example(node), method)()):
                    if isinstance(size, torch.SymInt) and size.node.expr == symbol:
                        return self._graph.call_method(method, (self._values[node], axis))
        raise Error(f"no tensor of the graph gives the size {symbol}")


def _draw_seed(device: torch.device) -> torch.Tensor:
    """It is drawn on a GPU itself, so that each replay of a captured graph gets a new one."""
    return torch.empty((), dtype=torch.int64, device=device).random_()


def _makes_tensor(node: fx.Node) -> bool:
    return node.op == "call_function" and not nodes.is_view(node) and not nodes.mutates(node)


def _with_strides(tensor: torch.Tensor | None, strides: Sequence[int]) -> torch.Tensor | None:
    """Some of PyTorch's kernels choose other strides than their fake versions foretold."""
    if tensor is None or tensor.stride() == strides:
        return tensor
    axes = zip(tensor.shape, tensor.stride(), strides, strict=True)
    if all(size <= 1 or actual == wanted for size, actual, wanted in axes):
        return tensor
    return tensor.new_empty_strided(tensor.shape, strides).copy_(tensor)
