"""A part of an ATen graph that becomes one Frit graph."""

import json
import logging
import operator
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any

import sympy
import torch
from torch import fx

from frit import _native
from frit._report import is_reporting
from frit._torch import nodes
from frit._torch.builder import Builder, Operand, Seed, UnsupportedError
from frit._torch.freezing import FrozenRegion
from frit._torch.options import Options
from frit._torch.origins import Origin, origin_of
from frit._torch.pinning import PinnedRegion, find_pins, with_sizes
from frit._torch.placement import Placement
from frit._torch.translate import require_supported, tensors_in, translate

log = logging.getLogger("frit")


class Region:
    """Its results are on `device`. On a GPU, it may read CPU tensors too."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self._builder = Builder(device)
        self._operands: dict[fx.Node, Any] = {}
        self._members: dict[fx.Node, None] = {}  # What is computed here, in order.
        self.updates: list[fx.Node] = []
        self.outputs: list[fx.Node] = []
        self.origins: dict[str, Origin] = {}  # By the labels of the graph's ops.
        self.kernels: list[dict[str, Any]] | None = None  # As explained, if a report wants them.

    def computes(self, node: fx.Node) -> bool:
        """Whether `node` is a member, or a view of one."""
        while nodes.is_portable_view(node):
            node = nodes.source(node)
        return node in self._members

    def reads(self, node: fx.Node) -> bool:
        """Whether `node`, or a view of it, is an input."""
        inputs = (given for given in self._builder.inputs if isinstance(given, fx.Node))
        return any(nodes.base(given) is node for given in inputs)

    def add(self, node: fx.Node) -> None:
        """Makes members of `node` and of what picks its results. After an `Error` they are none."""
        self._require_readable([nodes.example(used) for used in node.all_input_nodes])
        if nodes.is_update(node):
            self._add_update(node)
        else:
            self._add_computation(node)
        self._members[node] = None

    def keep_apart(self, updated: Iterable[fx.Node], others: Iterable[fx.Node]) -> None:
        """Makes each run check first that no tensor of `updated` overlaps another of either."""
        for node in others:
            self._operand_of(node)
        written = set(map(nodes.source, self.updates))
        for node in updated:
            if node not in written:
                handle = self._operand_of(node).handle
                self._builder.graph.update(node.name, handle, handle)

    def close(self) -> None:
        """Makes an output of each member that something outside the region needs."""
        for node in self._members:
            if node in self.updates or not isinstance(nodes.example(node), torch.Tensor):
                continue
            if any(user not in self._members for user in _readers(node)):
                strides = self._builder.sizes.strides(nodes.example(node))
                self._builder.graph.output(node.name, self._operands[node].handle, strides)
                self.outputs.append(node)

    @property
    def arguments(self) -> list[fx.Node | sympy.Basic | Seed]:
        return [*self._builder.inputs, *self._builder.sizes.symbols]

    def compile(
        self, placement: Placement, options: Options, frozen: Container[fx.Node]
    ) -> _native.Launcher | FrozenRegion | PinnedRegion:
        """With `frozen` inputs, compiling waits for the first call, which brings their values."""
        names = {
            position: node.name
            for position, node in enumerate(self._builder.inputs)
            if isinstance(node, fx.Node) and node in frozen and nodes.device(node) == self.device
        }
        graph = self._builder.graph
        is_reported = is_reporting()

        def compile_with(weights: Mapping[str, torch.Tensor]) -> _native.Launcher:
            def settings(target: str = "") -> _native.Options:
                chosen = options.to_native(target)
                for name, weight in weights.items():
                    chosen.freeze(name, _borrow_weight(weight))
                return chosen

            launcher = placement.compile(graph, settings())
            message = "compiled to %d kernels, which hold %d bytes:\n%s"
            log.debug(message, launcher.kernel_count, launcher.held_bytes, graph)
            if is_reported:
                self.kernels = json.loads(graph.explain(settings(placement.target)))["kernels"]
            return launcher

        if names:
            return FrozenRegion(compile_with, names)
        general = compile_with({})
        return self._with_pins(general, placement, options) if options.guesses_sizes else general

    def _with_pins(
        self, general: _native.Launcher, placement: Placement, options: Options
    ) -> _native.Launcher | PinnedRegion:
        sizes = self._builder.sizes
        inputs = [x.example for x in self._builder.inputs.values() if isinstance(x, Operand)]
        pins = find_pins(inputs, sizes)
        if not pins:
            return general
        graph = with_sizes(self._builder.graph, {sizes.symbols[s]: n for s, n in pins.items()})
        first = len(self._builder.inputs)
        values = {first + at: pins[each] for at, each in enumerate(sizes.symbols) if each in pins}
        return PinnedRegion(placement.compile(graph, options.to_native()), general, values)

    def _require_readable(self, examples: Any) -> None:
        require_supported(examples)
        for tensor in tensors_in(examples):
            if tensor.device.type != "cpu" and tensor.device != self.device:
                raise UnsupportedError(f"from {tensor.device} to {self.device}")

    def _add_computation(self, node: fx.Node) -> None:
        results = self._translate(node)
        picks: list[Any] = [user for user in node.users if user.target is operator.getitem]
        for pick in picks:
            if pick.users and results[pick.args[1]] is None and nodes.example(pick) is not None:
                raise UnsupportedError(f"its result {pick.args[1]} is used")
        self._operands[node] = results
        for pick in picks:
            self._operands[pick] = results[pick.args[1]]
            self._members[pick] = None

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
        self.origins[str(origin)] = origin
        self._builder.graph.set_label(str(origin))
        return arguments

    def _translate(self, node: Any) -> Any:
        args, kwargs = self._arguments_of(node)
        if node.target is operator.getitem:
            return operator.getitem(*args)
        return translate(self._builder, node.target, args, kwargs, nodes.example(node))


def _borrow_weight(weight: torch.Tensor) -> _native.Tensor:
    if weight.is_cuda:
        torch.cuda.current_stream(weight.device).synchronize()  # Another stream will pack it.
    capsule = torch.to_dlpack(weight.detach())  # type: ignore[attr-defined]
    return _native.Tensor.borrow(capsule, False)


def _readers(node: fx.Node) -> Iterator[fx.Node]:
    """The nodes that need the elements of `node`, directly or through views."""
    for user in node.users:
        if nodes.is_portable_view(user):
            yield from _readers(user)
        elif not nodes.is_size_query(user):
            yield user
