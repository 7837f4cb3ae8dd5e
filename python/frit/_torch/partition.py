"""Shares out the nodes of an ATen graph between Frit and PyTorch, in one pass.

A region grows until PyTorch needs one of its results. An op of PyTorch's that needs none runs ahead
of the open region, and so does not cut it. Each device has an open region of its own, so arithmetic
on CPU scalars does not cut that of a GPU either.
"""

import contextlib
import operator
from collections.abc import Collection

import torch
from torch import fx

from frit import Error
from frit._torch import nodes
from frit._torch.fallbacks import Fallback, describe_error
from frit._torch.host import host_source
from frit._torch.origins import origin_of
from frit._torch.region import Region
from frit._torch.sizes import hint_of
from frit._torch.source import Source
from frit._torch.translate import is_translatable, tensors_in
from frit._torch.translated import TranslatedGraph

aten = torch.ops.aten

_TRANSFORMS = aten._fft_c2c.default, aten._fft_c2r.default, aten._fft_r2c.default
_MOST_ELEMENTS_OF_A_SMALL_TRANSFORM = 1 << 13
_SLOWER = "its FFT library is faster"


class Partition:
    def __init__(self, module: fx.GraphModule, allows_fallback: bool = False) -> None:
        self._module = module
        self._allows_fallback = allows_fallback
        self._order: list[fx.Node | Region] = []  # The regions, and all that PyTorch runs.
        self._regions: dict[torch.device, Region] = {}  # Those that are open.
        self.steps: list[Region | Fallback] = []  # In the order in which they run.
        for node in module.graph.nodes:
            self._place(node)

    def translated(self, weights: Collection[fx.Node] = ()) -> TranslatedGraph:
        """`weights` are the inputs and constants that may be frozen."""
        module = self._module
        regions = [step for step in self._order if isinstance(step, Region)]
        names = {region: f"region{number}" for number, region in enumerate(regions)}

        def host_without(failed: Collection[str]) -> Source:
            compiled = {region: name for region, name in names.items() if name not in failed}
            return host_source(module, self._order, compiled)

        constants = (node for node in module.graph.find_nodes(op="get_attr") if node in weights)
        return TranslatedGraph(
            steps=[s.translated(names[s]) if isinstance(s, Region) else s for s in self.steps],
            host=host_without(()),
            inputs=[node.name for node in module.graph.find_nodes(op="placeholder")],
            constants={node.name: nodes.attribute(node) for node in constants},
            weights={node.name for node in weights},
            traced=lambda: Source.of(module.graph, module, {}),
            host_without=host_without,
        )

    def _place(self, node: fx.Node) -> None:
        if nodes.is_subgraph(node):
            pass  # It goes with the op that holds it.
        elif node.op != "call_function":
            self._run_on_host(node)
        elif nodes.is_portable_view(node) and nodes.defined_symbols(node):
            self._follow_sizes(node)
        elif nodes.is_portable_view(node) or nodes.is_size_query(node):
            pass  # Whoever needs it makes it.
        elif node.target is operator.getitem and self._is_in_region(nodes.source(node)):
            pass  # It joined the region together with its source.
        elif nodes.is_arithmetic(node) and self._regions_before(node):
            pass  # Whoever needs it computes it from its symbols.
        elif nodes.checks_sizes(node):
            self._follow_sizes(node)
        elif (
            not _computes_tensors(node) or nodes.is_transfer(node) or nodes.is_left_to_pytorch(node)
        ):
            self._run_on_host(node)
        elif self._allows_fallback and _is_large_transform(node):
            self._run_on_host(node)
            self.steps.append(
                Fallback(str(node.target), origin_of(node), _SLOWER, is_by_choice=True)
            )
        elif (reason := self._try_to_fuse(node)) is not None:
            self._run_on_host(node)
            self.steps.append(Fallback(str(node.target), origin_of(node), reason))

    def _is_in_region(self, node: fx.Node) -> bool:
        return any(node in region.members for region in self._regions.values())

    def _regions_before(self, node: fx.Node) -> list[Region]:
        """The open ones that compute something which it needs."""
        return [region for region in self._regions.values() if region.feeds(node)]

    def _follow_sizes(self, node: fx.Node) -> None:
        """A check, or a view that defines a size, goes to the region whose sizes it is about."""
        regions = self._regions_before(node)
        with contextlib.suppress(Error):  # The host can do either, and that is no fallback.
            if len(regions) == 1:
                return regions[0].add(node)
        return self._run_on_host(node)

    def _try_to_fuse(self, node: fx.Node) -> str | None:
        """Adds `node` to the open region of its device, or gives the reason why not."""
        if not (nodes.is_update(node) or is_translatable(node.target)):
            return ""
        device = nodes.device(node)
        for region in list(self._regions.values()):
            if _must_close_before(region, node, device):
                self._close(region)
        if device not in self._regions:
            self._regions[device] = Region(device)
        try:
            self._regions[device].add(node)
        except Exception as error:
            return describe_error(error)
        return None

    def _run_on_host(self, node: fx.Node) -> None:
        # A mutation keeps its place: a region may read what it writes, or the other way round.
        is_ordered = node.op == "output" or nodes.mutates(node)
        for region in list(self._regions.values()):
            if is_ordered or region.updates or region.feeds(node):
                self._close(region)
        self._order.append(node)

    def _close(self, region: Region) -> None:
        del self._regions[region.device]
        region.close()
        if region.outputs or region.updates or region.reported_symbols:
            self._order.append(region)
            self.steps.append(region)


def untranslated(module: fx.GraphModule) -> TranslatedGraph:
    """With no regions: PyTorch runs all of it."""
    traced = Source.of(module.graph, module, {})
    host = host_source(module, list(module.graph.nodes), {})
    return TranslatedGraph([], host, inputs=[], constants={}, weights=(), traced=lambda: traced)


def _must_close_before(region: Region, node: fx.Node, device: torch.device) -> bool:
    """Whether `region` has to end before `node` joins that of `device`."""
    updated = nodes.source(node) if nodes.is_update(node) else None
    if region.device == device:
        # It may read a view that the host made, which the update would overlap.
        return updated is not None and _has_host_view(updated)
    if updated is not None and region.reads(updated):
        return True
    written = {nodes.source(update) for update in region.updates}
    return region.feeds(node) or any(nodes.base(used) in written for used in node.all_input_nodes)


def _is_large_transform(node: fx.Node) -> bool:
    """Frit's FFT is made of matrix products, and takes several times as long as MKL's."""
    if node.target not in _TRANSFORMS:
        return False
    return hint_of(nodes.example(node).numel()) > _MOST_ELEMENTS_OF_A_SMALL_TRANSFORM


def _computes_tensors(node: fx.Node) -> bool:
    """False for arithmetic on numbers, for checks, and for what only names existing memory."""
    if node.target is operator.getitem or nodes.is_view(node):
        return False
    return bool(tensors_in(nodes.example(node))) or nodes.mutates(node) or nodes.has_subgraphs(node)


def _has_host_view(node: fx.Node) -> bool:
    views = (user for user in node.users if nodes.is_view(user))
    return any(not nodes.is_portable_view(view) or _has_host_view(view) for view in views)
