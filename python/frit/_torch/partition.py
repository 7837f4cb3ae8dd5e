"""Shares out the nodes of an ATen graph between Frit and PyTorch, in one pass.

A region grows until PyTorch needs one of its results. An op of PyTorch's that needs none runs ahead
of the open region, and so does not cut it.
"""

import operator
from collections.abc import Callable, Container
from typing import Any

import torch
from torch import fx

from frit import Error, _native
from frit._torch import nodes
from frit._torch.host import Host
from frit._torch.options import Options
from frit._torch.region import Region
from frit._torch.tensors import refusal
from frit._torch.translate import is_translatable, tensors_in


class Partition:
    def __init__(self, module: fx.GraphModule) -> None:
        self._module = module
        self._host = Host(module)
        self._region = Region()
        # Each op that Frit could not take, with the reason unless it lacks the op altogether.
        self.fallbacks: dict[str, str] = {}
        self.updates_inputs = False
        for node in module.graph.nodes:
            self._place(node)

    def compile(
        self, engine: _native.Engine, options: Options, frozen: Container[fx.Node]
    ) -> Callable[[list[Any]], Any]:
        return self._host.compile(engine, options, frozen)

    def _place(self, node: fx.Node) -> None:
        if node.op != "call_function":
            self._run_on_host(node)
        elif nodes.is_portable_view(node) or nodes.is_size_query(node):
            pass  # Whoever needs it makes it.
        elif node.target is operator.getitem and self._region.computes(nodes.source(node)):
            pass  # It joined the region together with its source.
        elif not _computes_tensors(node):
            self._run_on_host(node)
        elif (reason := self._try_to_fuse(node)) is not None:
            self.fallbacks.setdefault(str(node.target), reason)
            self._run_on_host(node)

    def _try_to_fuse(self, node: fx.Node) -> str | None:
        """Adds `node` to the open region, or gives the reason why not."""
        if nodes.is_update(node):
            if _has_host_view(nodes.source(node)):
                self._close_region()  # It may read that view, which the update would overlap.
        elif not is_translatable(node.target):
            return ""
        try:
            self._region.add(node)
        except Error as error:
            return str(error)
        for user in node.users:
            if user.target is operator.getitem:
                self._region.add(user)
        return None

    def _run_on_host(self, node: fx.Node) -> None:
        # A mutation keeps its place: the region may read what it writes, or the other way round.
        is_ordered = node.op == "output" or nodes.mutates(node) or self._region.updates
        if is_ordered or any(map(self._region.computes, node.all_input_nodes)):
            self._close_region()
        self._host.add(node)

    def _close_region(self) -> None:
        region, self._region = self._region, Region()
        if region.updates:
            self.updates_inputs = True
            for node in self._module.graph.find_nodes(op="placeholder"):
                example = nodes.example(node)
                if isinstance(example, torch.Tensor) and refusal(example) is None:
                    region.watch(node)
        region.close()
        if region.outputs or region.updates:
            self._host.add_region(region)


def _computes_tensors(node: fx.Node) -> bool:
    """False for arithmetic on numbers, for checks, and for what only names existing memory."""
    if node.target is operator.getitem or nodes.is_view(node):
        return False
    return bool(tensors_in(nodes.example(node))) or nodes.mutates(node)


def _has_host_view(node: fx.Node) -> bool:
    views = (user for user in node.users if nodes.is_view(user))
    return any(not nodes.is_portable_view(view) or _has_host_view(view) for view in views)
