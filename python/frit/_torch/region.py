"""A part of an ATen graph that becomes one Frit graph."""

import json
import logging
import operator
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Protocol

import sympy
import torch
from torch import fx

from frit import _native
from frit._errors import IndexOutOfRangeError
from frit._report import is_reporting
from frit._torch import nodes
from frit._torch.builder import Builder, Operand, Seed, UnsupportedError
from frit._torch.options import Options
from frit._torch.origins import Origin, origin_of
from frit._torch.placement import Placement
from frit._torch.probing import find_refused_values, without_refused_values
from frit._torch.translate import require_supported, tensors_in, translate

log = logging.getLogger("frit")


class Runner(Protocol):
    """A compiled region."""

    def run(self, *arguments: Any) -> list[Any]:
        """Takes the values of the region's `arguments`, and gives those of its `outputs`."""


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
        self._is_reported = is_reporting()
        self.kernels: list[dict[str, Any]] | None = None  # As explained, if a report wants them.
        self.failure: str | None = None  # Why it did not compile.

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

    def compile(
        self, placement: Placement, options: Options, weights: Mapping[fx.Node, torch.Tensor]
    ) -> Runner:
        """The inputs among `weights` are frozen."""

        def settings(target: str = "") -> _native.Options:
            chosen = options.to_native(target)
            for node, weight in weights.items():
                chosen.freeze(node.name, _borrow_weight(weight))
            return chosen

        graph, complaints = self._builder.graph, self._builder.complaints
        launcher = placement.compile(graph, settings())
        message = "compiled to %d kernels, which hold %d bytes:\n%s"
        log.debug(message, launcher.kernel_count, launcher.held_bytes, graph)
        if self._is_reported:
            self.kernels = json.loads(graph.explain(settings(placement.target)))["kernels"]
        return _Complaining(launcher, complaints) if complaints else launcher

    def origin_of_label(self, label: str) -> Origin:
        own = self._builder.complaints.get(label, label)
        return self._origins.get(own) or Origin(label, None)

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


class _Complaining:
    """Reports a broken precondition in its own words, and not as the bad index that found it."""

    def __init__(self, runner: Runner, complaints: Collection[str]) -> None:
        self._runner = runner
        self._complaints = complaints

    def run(self, *arguments: Any) -> list[Any]:
        try:
            return self._runner.run(*arguments)
        except IndexOutOfRangeError as error:
            for complaint in self._complaints:
                if complaint in str(error):
                    raise IndexOutOfRangeError(complaint, error.status) from None
            raise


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
