"""Losses whose decompositions in PyTorch would round a narrow float at every step."""

from typing import Any

from torch import Tensor
from torch._decomp import decomposition_table
from torch._ops import OpOverload

from frit._torch.decompositions.table import Decomposition, aten, decomposition, widened


def _rounding_once(op: OpOverload) -> Decomposition:
    def loss(x: Tensor, target: Tensor, weight: Tensor | None, *settings: Any) -> Any:
        weight = None if weight is None else widened(weight)
        return decomposition_table[op](widened(x), target, weight, *settings)

    return loss


for _op in (aten.nll_loss_forward.default, aten.nll_loss2d_forward.default):
    decomposition(_op)(_rounding_once(_op))
