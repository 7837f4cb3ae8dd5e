"""A builder whose graph needs no host: it computes its own numbers, and draws its own seeds."""

import torch
from torch import fx

from frit._torch.builder import Builder, Operand, Value
from frit._torch.exporting.symbols import Symbols
from frit._torch.tensors import FRIT_DTYPES


class StandaloneBuilder(Builder):
    def __init__(self, device: torch.device, symbols: Symbols) -> None:
        super().__init__(device)
        for each in symbols:
            self.graph.symbol(each.name, each.least, each.greatest, each.hint)
            if each.traced.is_Symbol:
                self.sizes.defined[each.traced] = each.name

    def add_argument(self, name: str, example: torch.Tensor) -> Value:
        """A row-major input."""
        shape = [self.sizes.convert(size) for size in example.shape]
        return Value(self.graph.input(name, FRIT_DTYPES[example.dtype], shape, []), example.dtype)

    def add_input(self, node: fx.Node) -> Operand:
        """Stands in for the result of an op that was refused, so that later ops are tried too."""
        return self.conform(0, node.meta["val"])

    def _new_seed(self) -> Value:
        """The executable counts its draws, from a start that PyTorch's generator gives now."""
        start = int(torch.empty((), dtype=torch.int64, device="cpu").random_())
        (key,) = self.apply("add", *self.apply("draw"), self.convert(start, torch.int64))
        return self.apply("random", key, dtype=torch.int64)[0]
