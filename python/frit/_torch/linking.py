"""Compiles the regions of a translated graph, and joins them into one Python function."""

import json
import logging
from collections.abc import Callable, Collection, Mapping
from typing import Any, Protocol

import sympy
import torch

from frit import Engine, Error, _native
from frit._report import is_reporting
from frit._torch.fallbacks import Announcer, describe_error
from frit._torch.options import Options
from frit._torch.placement import place
from frit._torch.translated import TranslatedGraph, TranslatedRegion

log = logging.getLogger("frit")

# A function that takes its arguments in a list, and empties it so that they can be freed.
Boxed = Callable[[list[Any]], Any]


class Runner(Protocol):
    """A compiled region."""

    def run(self, *arguments: Any) -> list[Any]:
        """Takes the values of the region's arguments, and gives those of its outputs.

        A tensor of rank 0 follows for each of its reported symbols.
        """


class Linker:
    def __init__(
        self,
        graph: TranslatedGraph,
        options: Options,
        hints: Mapping[sympy.Symbol, int] | None = None,
    ) -> None:
        """`hints` are the sizes to plan for, in place of those that the graph was traced with."""
        self.graph = graph
        self.kernels: dict[TranslatedRegion, list[dict[str, Any]]] = {}  # If a report wants them.
        self.failures: dict[TranslatedRegion, str] = {}  # Why a region did not compile.
        self._announcer = Announcer(options.fallback)
        self._options = options
        self._hints = {symbol: sympy.Integer(size) for symbol, size in (hints or {}).items()}
        self._is_reported = is_reporting()
        engine = Engine(options.engine) if options.engine else None
        devices = {region.device for region in graph.regions}
        self._placements = place(devices, engine, options.replay)
        self._unfrozen: dict[TranslatedRegion, Runner | None] = {}

    def compile(
        self, region: TranslatedRegion, weights: Mapping[str, torch.Tensor]
    ) -> Runner | None:
        """Freezes `weights`. Gives None if compiling fails and PyTorch is to run the region."""
        if not weights and region in self._unfrozen:
            return self._unfrozen[region]
        runner = None
        try:
            runner = self._compile(region, weights)
        except Exception as error:
            self.failures[region] = describe_error(error)
            self._announcer.announce_failure(region.members, error)
        if not weights:
            self._unfrozen[region] = runner
        return runner

    def link(self, frozen: Mapping[TranslatedRegion, Runner | None]) -> Boxed:
        """The regions that are not among the `frozen` ones run with nothing frozen."""
        graph = self.graph
        runners = {
            region.name: frozen[region] if region in frozen else self.compile(region, {})
            for region in graph.regions
        }
        methods = {name: runner.run for name, runner in runners.items() if runner is not None}
        if not (failed := runners.keys() - methods.keys()):
            return graph.host.function(methods)
        if graph.host_without is None:
            return self._in_pytorch()
        return graph.host_without(failed).function(methods)

    def or_fall_back(self, link: Callable[[], Boxed]) -> Boxed:
        """If `link` fails, PyTorch runs all of the ATen graph."""
        try:
            return link()
        except Exception as error:
            members = (origin for region in self.graph.regions for origin in region.members)
            self._announcer.announce_failure(members, error)
        return self._in_pytorch()

    def _in_pytorch(self) -> Boxed:
        function = self.graph.traced().function({})
        return lambda arguments: function(*arguments)

    def _compile(self, region: TranslatedRegion, weights: Mapping[str, torch.Tensor]) -> Runner:
        def settings(target: str = "") -> _native.Options:
            chosen = self._options.to_native(target, is_on_gpu=region.device.type != "cpu")
            for name, weight in weights.items():
                chosen.freeze(name, _borrow_weight(weight))
            for name, size in region.sizes.items() if self._hints else ():
                if (hint := size.xreplace(self._hints)).is_Integer:
                    chosen.hint(name, int(hint))
            return chosen

        placement = self._placements[region.device]
        launcher = placement.compile(region.graph, settings())
        message = "compiled to %d kernels, which hold %d bytes:\n%s"
        log.debug(message, launcher.kernel_count, launcher.held_bytes, region.graph)
        if self._is_reported:
            explained = region.graph.explain(settings(placement.target))
            self.kernels[region] = json.loads(explained)["kernels"]
        return _Complaining(launcher, region.complaints) if region.complaints else launcher


class _Complaining:
    """Reports a broken precondition in its own words, not as the index or size that found it."""

    def __init__(self, runner: Runner, complaints: Collection[str]) -> None:
        self._runner = runner
        self._complaints = complaints

    def run(self, *arguments: Any) -> list[Any]:
        try:
            return self._runner.run(*arguments)
        except Error as error:
            for complaint in self._complaints:
                if complaint in str(error):
                    raise type(error)(complaint, error.status) from None
            raise


def _borrow_weight(weight: torch.Tensor) -> _native.Tensor:
    if weight.is_cuda:
        torch.cuda.current_stream(weight.device).synchronize()  # Another stream will pack it.
    capsule = torch.to_dlpack(weight.detach())  # type: ignore[attr-defined]
    return _native.Tensor.borrow(capsule, False)
