"""A part of an ATen graph that becomes one Frit graph."""

import operator
from collections.abc import Iterator
from typing import Any

import sympy
import torch
from torch import fx

from frit._torch import nodes
from frit._torch.builder import Builder, Operand, Seed, UnsupportedError
from frit._torch.origins import Origin, origin_of
from frit._torch.probing import find_refused_values, without_refused_values
from frit._torch.translate import require_supported, tensors_in, translate
from frit._torch.translated import TranslatedRegion


class Region:
    """Its results are on `device`. On a GPU, it may read CPU tensors too."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._builder = Builder(device)
        self._operands: dict[fx.Node, Any] = {}
        self.members: dict[fx.Node, None] = {}  # What is computed here, in order.
        self.updates: list[fx.Node] = []
        self.outputs: list[fx.Node] = []
        self._origins: dict[str, Origin] = {}  # By the labels of the graph's ops.

    def computes(self, node: fx.Node) -> bool:
        """Whether `node` is a member, or a view of one."""
        while nodes.is_portable_view(node):
            node = nodes.source(node)
        return node in self.members

    def reads(self, node: fx.Node) -> bool:
        """Whether `node`, or a view of it, is an input."""
        inputs = (given for given in self._builder.inputs if isinstance(given, fx.Node))
        return any(nodes.base(given) is node for given in inputs)

    def add(self, node: fx.Node) -> None:
        """Makes members of `node` and of what picks its results. After an error they are none."""
        self._require_readable([nodes.example(used) for used in node.all_input_nodes])
        if nodes.is_update(node):
            self._add_update(node)
        else:
            self._add_computation(node)
        self.members[node] = None

    def close(self) -> None:
        """Makes an output of each member that something outside the region needs."""
        for node in self.members:
            if node in self.updates or not isinstance(nodes.example(node), torch.Tensor):
                continue
            if any(user not in self.members for user in _readers(node)):
                strides = self._builder.sizes.strides(nodes.example(node))
                self._builder.graph.output(node.name, self._operands[node].handle, strides)
                self.outputs.append(node)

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

    def _add_computation(self, node: fx.Node) -> None:
        results = self._translate(node)
        picks = nodes.picks(node)
        for pick in picks:
            if pick.users and results[pick.args[1]] is None and nodes.example(pick) is not None:
                raise UnsupportedError(f"its result {pick.args[1]} is used")
        self._operands[node] = results
        for pick in picks:
            self._operands[pick] = results[pick.args[1]]
            self.members[pick] = None

    def _add_update(self, node: fx.Node) -> None:
        target, values = self._arguments_of(node)[0][:2]
        result: Operand = self._builder.conform(values, target.example)
        self._builder.graph.update(node.name, result.handle, target.handle)
        self._operands[node] = result
        self.updates.append(node)

    def _operand_of(self, node: fx.Node) -> Any:
        if nodes.is_number(node) or isinstance(nodes.example(node), int | float):
            return nodes.example(node)
        if node not in self._operands:
            is_local = nodes.is_portable_view(node) and nodes.device(node) == self.device
            self._operands[node] = (self._translate if is_local else self._builder.add_input)(node)
        return self._operands[node]

    def _arguments_of(self, node: fx.Node) -> Any:
        arguments = fx.map_arg((node.args, node.kwargs), self._operand_of)
        origin = origin_of(node)
        self._origins[str(origin)] = origin
        self._builder.set_label(str(origin))
        return arguments

    def _translate(self, node: Any) -> Any:
        args, kwargs = self._arguments_of(node)
        if node.target is operator.getitem:
            return operator.getitem(*args)
        refused = find_refused_values(node.target, args, kwargs)
        result = translate(self._builder, node.target, args, kwargs, nodes.example(node))
        return without_refused_values(self._builder, result, refused)


def _readers(node: fx.Node) -> Iterator[fx.Node]:
    """The nodes that need the elements of `node`, directly or through views."""
    for user in node.users:
        if nodes.is_portable_view(user):
            yield from _readers(user)
        elif not nodes.is_size_query(user):
            yield user
