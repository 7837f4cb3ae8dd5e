"""`dynamic=True` makes every size symbolic, also the 3 of a point and the 64 of a head.

Kernels for such a short last axis are several times faster if they know its length, which seldom
changes. So the region gets a second executable, for the lengths that it was first called with.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import sympy
import torch

from frit import _native
from frit._torch.sizes import Sizes, hint_of

_LONGEST_ROW = 256
_FEWEST_ROWS = 256


def find_pins(tensors: Iterable[torch.Tensor], sizes: Sizes) -> dict[sympy.Expr, int]:
    """The symbols in the lengths of many short rows, and their first values."""
    pins: dict[sympy.Expr, int] = {}
    for tensor in tensors:
        for length, stride in zip(tensor.shape, tensor.stride(), strict=True):
            if not isinstance(length, torch.SymInt) or not isinstance(stride, int) or stride != 1:
                continue
            first = hint_of(length)
            if first <= _LONGEST_ROW and hint_of(tensor.numel()) >= first * _FEWEST_ROWS:
                symbols = length.node.expr.free_symbols & sizes.symbols.keys()
                pins |= {symbol: sizes.hints[symbol] for symbol in symbols}
    return pins


def with_sizes(graph: _native.Graph, values: Mapping[str, int]) -> _native.Graph:
    """A copy of `graph` in which these symbols can only have these values."""
    text = str(graph)
    for name, value in values.items():
        declaration = f"size {name} min={value} max={value}"
        text = re.sub(rf"^size {name}\b.*$", declaration, text, count=1, flags=re.MULTILINE)
    return _native.Graph.parse(text.encode())


class PinnedRegion:
    def __init__(
        self, pinned: _native.Launcher, general: _native.Launcher, values: Mapping[int, int]
    ) -> None:
        """`pinned` serves the calls that have `values` at these positions among their arguments."""
        self._pinned = pinned
        self._general = general
        self._values = list(values.items())

    def run(self, *arguments: Any) -> list[Any]:
        for position, value in self._values:
            if arguments[position] != value:
                return self._general.run(*arguments)
        return self._pinned.run(*arguments)
