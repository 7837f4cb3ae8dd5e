"""The option `freeze`: weights are folded and packed once, at the first call that brings them."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx
from torch._guards import TracingContext

from frit import _native
from frit._torch import nodes


def find_weights(module: fx.GraphModule) -> set[fx.Node]:
    """The parameters, buffers and constants of a graph, unless it changes them or their sizes."""
    metadata = TracingContext.get().fw_metadata
    assert metadata is not None
    inputs = module.graph.find_nodes(op="placeholder")
    candidates = [inputs[position] for position in metadata.static_input_indices]
    candidates += module.graph.find_nodes(op="get_attr")
    return {
        node
        for node in candidates
        if _is_static(nodes.example(node)) and not any(_changes(user, node) for user in node.users)
    }


def _is_static(example: Any) -> bool:
    return (
        isinstance(example, torch.Tensor)
        and example.layout == torch.strided
        and all(isinstance(size, int) for size in (*example.shape, *example.stride()))
    )


def _changes(user: fx.Node, node: fx.Node) -> bool:
    return nodes.mutates(user) and (not nodes.is_update(user) or nodes.source(user) is node)


class FrozenRegion:
    """A region that is compiled for each set of weights that it meets.

    Dynamo gives one graph to all modules of the same class and sizes, each with its own weights.
    """

    def __init__(
        self,
        compile_with: Callable[[Sequence[torch.Tensor]], _native.Launcher],
        positions: Sequence[int],
    ) -> None:
        self._compile_with = compile_with
        self._positions = positions
        # By the identities of the weights. An entry goes when one of them does.
        self._launchers: dict[tuple[int, ...], tuple[_native.Launcher, list[Any]]] = {}

    def run(self, *arguments: Any) -> list[Any]:
        weights = [arguments[position] for position in self._positions]
        key = tuple(map(id, weights))
        launcher, _ = self._launchers.get(key) or self._compile(key, weights)
        return launcher.run(*arguments)

    def _compile(
        self, key: tuple[int, ...], weights: Sequence[torch.Tensor]
    ) -> tuple[_native.Launcher, list[Any]]:
        launchers = self._launchers
        watchers = [weakref.ref(weight, lambda _: launchers.pop(key, None)) for weight in weights]
        entry = launchers[key] = self._compile_with(weights), watchers
        return entry
