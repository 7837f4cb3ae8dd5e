"""Compiles the regions of a partitioned graph, and joins them into one Python function."""

from collections.abc import Mapping, Sequence

import torch
from torch import fx

from frit import Engine
from frit._torch.fallbacks import Announcer, describe_error
from frit._torch.host import Boxed, Host
from frit._torch.options import Options
from frit._torch.origins import origin_of
from frit._torch.placement import place
from frit._torch.region import Region, Runner


class Linker:
    def __init__(
        self,
        module: fx.GraphModule,
        order: Sequence[fx.Node | Region],
        engine: Engine | None,
        options: Options,
    ) -> None:
        """`order` holds the regions, and the nodes that PyTorch runs between them."""
        self.module = module
        self.regions = [step for step in order if isinstance(step, Region)]
        self.announcer = Announcer(options.fallback)
        self._order = order
        self._options = options
        self._placements = place({region.device for region in self.regions}, engine)
        self._unfrozen: dict[Region, Runner | None] = {}

    def compile(self, region: Region, weights: Mapping[fx.Node, torch.Tensor]) -> Runner | None:
        """Freezes `weights`. Gives None if compiling fails and PyTorch is to run the region."""
        if not weights and region in self._unfrozen:
            return self._unfrozen[region]
        runner = None
        try:
            runner = region.compile(self._placements[region.device], self._options, weights)
        except Exception as error:
            region.failure = describe_error(error)
            self.announcer.announce_failure(map(origin_of, region.members), error)
        if not weights:
            self._unfrozen[region] = runner
        return runner

    def link(self, frozen: Mapping[Region, Runner | None]) -> Boxed:
        """The regions that are not among the `frozen` ones run with nothing frozen."""
        host = Host(self.module)
        for step in self._order:
            if isinstance(step, fx.Node):
                host.add(step)
            elif runner := frozen[step] if step in frozen else self.compile(step, {}):
                host.add_region(step, runner)
            else:
                for node in step.members:
                    host.add(node)
        return host.function()
