"""The option `freeze`: weights are folded and packed once, at the first call that brings them."""

import dataclasses
import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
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


def _versions(weights: Sequence[torch.Tensor]) -> list[int]:
    """How often each was written in place. PyTorch does not count for inference tensors."""
    return [weight._version for weight in weights if not weight.is_inference()]


@dataclasses.dataclass
class _Frozen:
    launcher: _native.Launcher
    versions: list[int]
    watchers: list[weakref.ref[torch.Tensor]]


class FrozenRegion:
    """A region that is compiled for each set of weights that it meets.

    Dynamo gives one graph to all modules of the same class and sizes, each with its own weights.
    It also takes for weights what another graph or the caller writes in place, such as a cache.
    Once one of them has changed, the region runs with nothing frozen.
    """

    def __init__(
        self,
        compile_with: Callable[[Mapping[str, torch.Tensor]], _native.Launcher],
        names: Mapping[int, str],
    ) -> None:
        """`names` are those of the weights, by their positions among the arguments."""
        self._compile_with = compile_with
        self._names = names
        # By the identities of the weights. An entry goes when one of them does.
        self._frozen: dict[tuple[int, ...], _Frozen] = {}

    def run(self, *arguments: Any) -> list[Any]:
        weights = [arguments[position] for position in self._names]
        key = tuple(map(id, weights))
        entry = self._frozen.get(key) or self._compile(key, weights)
        if entry.versions != _versions(weights):
            entry.launcher = self._unfrozen
        return entry.launcher.run(*arguments)

    @functools.cached_property
    def _unfrozen(self) -> _native.Launcher:
        return self._compile_with({})

    def _compile(self, key: tuple[int, ...], weights: Sequence[torch.Tensor]) -> _Frozen:
        frozen = self._frozen
        watchers = [weakref.ref(weight, lambda _: frozen.pop(key, None)) for weight in weights]
        launcher = self._compile_with(dict(zip(self._names.values(), weights, strict=True)))
        entry = frozen[key] = _Frozen(launcher, _versions(weights), watchers)
        return entry
