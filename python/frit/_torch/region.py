"""A part of an ATen graph that becomes one Frit graph."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import sympy
import torch
from torch import fx

from frit._torch import nodes
from frit._torch.builder import Builder, Operand, Seed, UnsupportedError
from frit._torch.origins import Origin, origin_of
from frit._torch.probing import find_refused_values, without_refused_values
from frit._torch.sizes import unbacked_symbols
from frit._torch.subgraphs import InlinedGraph
from frit._torch.translate import require_supported, tensors_in, translate
from frit._torch.translated import TranslatedRegion


class Region:
    """Its results are on `device`. On a GPU, it may read CPU tensors too."""

    def __init__(self, device: torch.device, builder: Builder | None = None) -> None:
        self.device = device
        self._builder = builder or Builder(device)
        self._operands: dict[fx.Node, Any] = {}
        self.members: dict[fx.Node, None] = {}  # What is computed here, in order.
        self.updates: list[fx.Node] = []
        self.outputs: list[fx.Node] = []
        # The numbers that are computed here from data, and that the host needs afterwards.
        self.reported_symbols: list[sympy.Symbol] = []
        self._origins: dict[str, Origin] = {}  # By the labels of the graph's ops.

    def feeds(self, node: fx.Node) -> bool:
        """Whether `node` needs a member, a view of one, or a size that is computed here."""
        if any(_viewed(used) in self.members for used in node.all_input_nodes):
            return True
        defined = self._builder.sizes.defined
        return bool(defined) and not defined.keys().isdisjoint(_symbols_used_by(node))

    def reads(self, node: fx.Node) -> bool:
        """Whether `node`, or a view of it, is an input."""
        inputs = (given for given in self._builder.inputs if isinstance(given, fx.Node))
        return any(nodes.base(given) is node for given in inputs)

    def add(self, node: fx.Node) -> None:
        """Makes members of `node` and of what picks its results. After an error they are none.

        A view is never a member, but it may have to define a size.
        """
        self._require_readable([nodes.example(used) for used in node.all_input_nodes])
        with self._builder.sizes.scope(keep=True):
            if nodes.is_portable_view(node):
                self._operands[node] = self._translate(node, self.operand_of)
            elif nodes.is_update(node):
                self._add_update(node)
            else:
                self._add_results(node, self._translate(node, self.operand_of))

    def bind(self, node: fx.Node, operand: Operand) -> None:
        """Gives `node` a value of the builder's graph, so that it becomes no input."""
        self._operands[node] = operand

    def close(self) -> None:
        """Makes an output of each member that something outside the region needs."""
        for node in self.members:
            if node in self.updates or not isinstance(nodes.example(node), torch.Tensor):
                continue
            if any(user not in self.members for user in _readers(node)):
                strides = self._builder.sizes.strides(nodes.example(node))
                self._builder.graph.output(node.name, self._operands[node].handle, strides)
                self.outputs.append(node)
        for symbol, environment in self._symbols_to_report().items():
            value = self._builder.value_of(symbol, environment)
            self._builder.graph.output(f"#{symbol}", value.handle, [])
            self.reported_symbols.append(symbol)

    @property
    def arguments(self) -> list[fx.Node | sympy.Basic | Seed]:
        return [*self._builder.inputs, *self._builder.sizes.symbols]

    @property
    def local_inputs(self) -> list[fx.Node]:
        """The tensors among the arguments that lie on the region's own device."""
        tensors = (given for given in self._builder.inputs if isinstance(given, fx.Node))
        return [node for node in tensors if nodes.device(node) == self.device]

    def translated(self, name: str) -> TranslatedRegion:
        complaints = self._builder.complaints
        return TranslatedRegion(
            name,
            self.device,
            self._builder.graph,
            local_inputs=[node.name for node in self.local_inputs],
            sizes={symbol: size for size, symbol in self._builder.sizes.symbols.items()},
            members=list(dict.fromkeys(map(origin_of, self.members))),
            origins=self._origins | {text: self._origins[op] for text, op in complaints.items()},
            complaints=list(complaints),
        )

    def _require_readable(self, examples: Any) -> None:
        require_supported(examples)
        for tensor in tensors_in(examples):
            if tensor.device.type != "cpu" and tensor.device != self.device:
                raise UnsupportedError(f"from {tensor.device} to {self.device}")

    def _symbols_to_report(self) -> dict[sympy.Symbol, Any]:
        """With no other output, all are reported, so that the region runs and makes its checks."""
        defined = self._builder.sizes.defined
        if not defined:
            return {}
        has_outputs = self.outputs or self.updates
        found: dict[sympy.Symbol, Any] = {}
        for node in next(iter(self._operands)).graph.nodes:
            if not has_outputs or not (node in self.members or _is_made_on_demand(node)):
                found |= _symbols_used_by(node)
        return {symbol: found[symbol] for symbol in defined if symbol in found}

    def _add_results(self, node: fx.Node, results: Any) -> None:
        nodes.require_used_results(node, results)
        self._operands[node] = results
        self.members[node] = None
        for pick in nodes.picks(node):
            self._add_results(pick, results[pick.args[1]])

    def _add_update(self, node: fx.Node) -> None:
        target, values = self._arguments_of(node, self.operand_of)[0][:2]
        result: Operand = self._builder.conform(values, target.example)
        self._builder.add_update(node.name, nodes.source(node), result)
        self._operands[node] = result
        self.updates.append(node)
        self.members[node] = None

    def operand_of(self, node: fx.Node) -> Any:
        if nodes.is_number(node):
            return nodes.example(node)
        if nodes.is_subgraph(node):
            return InlinedGraph(nodes.attribute(node), self._builder, self._translate)
        if node in self._operands:
            return self._operands[node]
        if nodes.is_portable_view(node) and nodes.device(node) == self.device:
            self._operands[node] = self._translate(node, self.operand_of)
        else:
            self._operands[node] = self._builder.add_input(node)
        return self._operands[node]

    def _arguments_of(self, node: fx.Node, operand_of: Callable[[fx.Node], Any]) -> Any:
        arguments = fx.map_arg((node.args, node.kwargs), operand_of)
        origin = origin_of(node)
        self._origins[str(origin)] = origin
        self._builder.set_label(str(origin))
        return arguments

    def _translate(self, node: Any, operand_of: Callable[[fx.Node], Any]) -> Any:
        args, kwargs = self._arguments_of(node, operand_of)
        if node.target is operator.getitem:
            return operator.getitem(*args)
        own = nodes.defined_symbols(node)
        for symbol, environment in _symbols_used_by(node).items():
            if symbol not in own:
                self._builder.sizes.take_from_host(symbol, environment)
        refused = (
            [] if nodes.has_subgraphs(node) else find_refused_values(node.target, args, kwargs)
        )
        result = translate(self._builder, node.target, args, kwargs, nodes.example(node))
        return without_refused_values(self._builder, result, refused)


def _viewed(node: fx.Node) -> fx.Node:
    return _viewed(nodes.source(node)) if nodes.is_portable_view(node) else node


def _is_made_on_demand(node: fx.Node) -> bool:
    return nodes.is_portable_view(node) or nodes.is_size_query(node) or nodes.is_arithmetic(node)


def _symbols_used_by(node: fx.Node) -> dict[sympy.Symbol, Any]:
    """Those that depend on data, in its results, its inputs, and what those are views of."""
    found = unbacked_symbols(nodes.example(node))
    for used in node.all_input_nodes:
        is_view = nodes.is_portable_view(used)
        found |= _symbols_used_by(used) if is_view else unbacked_symbols(nodes.example(used))
    return found


def _readers(node: fx.Node) -> Iterator[fx.Node]:
    """The nodes that need the elements of `node`, directly or through views."""
    for user in node.users:
        if nodes.is_portable_view(user):
            yield from _readers(user)
        elif not nodes.is_size_query(user):
            yield user
