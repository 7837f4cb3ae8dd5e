"""An ATen graph once Frit has translated it: data that needs no FX graph and no fake tensor.

That makes it what a cache keeps. `linking` turns it into a function, wherever it came from.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import sympy
import torch

from frit import _native
from frit._torch.fallbacks import Fallback
from frit._torch.origins import Origin
from frit._torch.source import Source


@dataclass(frozen=True, eq=False)
class TranslatedRegion:
    name: str  # The method of the host that runs it.
    device: torch.device
    graph: _native.Graph
    local_inputs: list[str]  # The names of those that lie on its own device.
    sizes: dict[str, sympy.Expr]  # What each of the graph's symbols stands for.
    members: list[Origin]
    origins: dict[str, Origin]  # By the labels of the graph's ops.
    complaints: Collection[str]  # The labels of the reads that check a precondition.

    def origin_of_label(self, label: str) -> Origin:
        return self.origins.get(label) or Origin(label, None)


@dataclass(frozen=True, eq=False)
class TranslatedGraph:
    steps: list[TranslatedRegion | Fallback]  # In the order in which they run.
    host: Source  # It takes a list of the arguments.
    inputs: list[str]  # The names of the arguments.
    constants: dict[str, torch.Tensor]  # By name, those among the `weights`.
    weights: Collection[str]  # The names of the arguments and constants that may be frozen.
    # The ATen graph as it was traced. It takes the arguments one by one.
    traced: Callable[[], Source]
    # A host that runs the named regions in PyTorch. Only the process that traced can make one.
    host_without: Callable[[Collection[str]], Source] | None = None

    @property
    def regions(self) -> list[TranslatedRegion]:
        return [step for step in self.steps if isinstance(step, TranslatedRegion)]

    @property
    def fallbacks(self) -> list[Fallback]:
        return [step for step in self.steps if isinstance(step, Fallback)]
