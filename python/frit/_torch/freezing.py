"""The option `freeze`: weights are folded and packed once, at the first call that brings them."""

import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx
from torch._guards import TracingContext

from frit._torch import nodes
from frit._torch.linking import Boxed, Linker
from frit._torch.memory import move_out_of_files
from frit._torch.unfrozen import warn_of_nothing_frozen, why_unwatched
from frit._torch.watching import LOCK, Watch, unwatched_view


def find_weights(module: fx.GraphModule) -> set[fx.Node]:
    """The parameters, buffers and constants of a graph, unless it changes them or their sizes."""
    metadata = TracingContext.get().fw_metadata
    assert metadata is not None
    inputs = module.graph.find_nodes(op="placeholder")
    candidates = [inputs[position] for position in metadata.static_input_indices]
    has_weights = bool(candidates)
    candidates += module.graph.find_nodes(op="get_attr")
    weights = {
        node
        for node in candidates
        if _is_static(nodes.example(node)) and not any(_changes(user, node) for user in node.users)
    }
    if has_weights and weights.isdisjoint(inputs):
        warn_of_nothing_frozen("the model writes its weights, or their sizes are dynamic")
    return weights


def _is_static(example: Any) -> bool:
    return (
        isinstance(example, torch.Tensor)
        and example.layout == torch.strided
        and all(isinstance(size, int) for size in (*example.shape, *example.stride()))
    )


def _changes(user: fx.Node, node: fx.Node) -> bool:
    return nodes.mutates(user) and (not nodes.is_update(user) or nodes.source(user) is node)


class FrozenGraph:
    """A graph that is compiled for each set of weights that it meets.

    Dynamo gives one graph to all modules of the same class and sizes, each with its own weights.
    """

    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        graph = linker.graph
        read: set[str] = set()
        for region in graph.regions:
            if own := [name for name in region.local_inputs if name in graph.weights]:
                read.update(own)
            else:
                linker.compile(region, {})  # It need not wait for a call.
        self._inputs = {at: name for at, name in enumerate(graph.inputs) if name in read}
        if not self._inputs and any(name in graph.weights for name in graph.inputs):
            warn_of_nothing_frozen("only ops that PyTorch runs read the weights")
        # By the identities of the weights. An entry goes when one of them does.
        self._compiled: dict[tuple[int, ...], Boxed] = {}

    def __call__(self, arguments: list[Any]) -> Any:
        key = tuple([id(arguments[position]) for position in self._inputs])
        return (self._compiled.get(key) or self._compile(key, arguments))(arguments)

    def _compile(self, key: tuple[int, ...], arguments: Sequence[Any]) -> Boxed:
        linker, compiled = self._linker, self._compiled
        weights = [arguments[position] for position in self._inputs]
        with LOCK:
            if key not in compiled:
                compiled[key] = linker.or_fall_back(
                    lambda: _ForWeights(linker, self._inputs, weights)
                )
                references = [
                    weakref.ref(each, lambda _: compiled.pop(key, None)) for each in weights
                ]
                compiled[key].references = references  # type: ignore[attr-defined]
            return compiled[key]


class _ForWeights:
    """The graph with one set of weights frozen.

    What Dynamo takes for a weight may be a cache that another graph writes, or may be trained
    between calls. So once a weight has changed, the regions that read it run with nothing frozen.
    """

    def __init__(
        self, linker: Linker, inputs: dict[int, str], weights: Sequence[torch.Tensor]
    ) -> None:
        """`inputs` holds the name of each weight, by its position among the graph's arguments."""
        self._linker = linker
        self._positions, self._names = list(inputs), list(inputs.values())
        move_out_of_files(weights)  # There they cannot be watched.
        self._watch = Watch(weights)
        if weights and not self._watch.positions:
            warn_of_nothing_frozen(why_unwatched(weights))
        views = {self._names[at]: unwatched_view(weights[at]) for at in self._watch.positions}
        values = linker.graph.constants | views
        self._runners = {
            region: linker.compile(region, own)
            for region in linker.graph.regions
            if (own := {name: values[name] for name in region.local_inputs if name in values})
        }
        self._link(weights)

    def __call__(self, arguments: list[Any]) -> Any:
        function, views = self._linked
        if not self._watch.is_quiet([arguments[position] for position in views]):
            with LOCK:
                self._thaw_changed([arguments[position] for position in self._positions])
                function, views = self._linked
        for position, view in views.items():
            arguments[position] = view
        return function(arguments)

    def _thaw_changed(self, weights: Sequence[torch.Tensor]) -> None:
        changed = {self._names[at] for at in self._watch.drop_changed(weights)}
        if changed:
            runners = self._runners.items()
            self._runners = {r: each for r, each in runners if changed.isdisjoint(r.local_inputs)}
            self._link(weights)

    def _link(self, weights: Sequence[torch.Tensor]) -> None:
        views = {self._positions[at]: unwatched_view(weights[at]) for at in self._watch.positions}
        self._linked = self._linker.link(self._runners), views
