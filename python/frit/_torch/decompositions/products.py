"""Products and distances between rows."""

from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from frit._torch.decompositions.table import aten, decomposition, positions


@decomposition(aten.addbmm.default)
def addbmm(bias: Tensor, a: Tensor, b: Tensor, **factors: Any) -> Tensor:
    return torch.addmm(bias, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **factors)


@decomposition(aten._cdist_forward)
def cdist(a: Tensor, b: Tensor, order: float, compute_mode: int | None) -> Any:
    differences = a.unsqueeze(-2) - b.unsqueeze(-3)
    if statically_known_true(differences.numel() == 0):
        return differences.sum(-1)  # PyTorch refuses some norms of an empty tensor.
    return aten.linalg_vector_norm(differences, order, [-1])


@decomposition(aten._pdist_forward)
def pdist(x: Tensor, order: float = 2) -> Any:
    rows = x.shape[0]
    pairs = rows * (rows - 1) // 2
    first = aten.repeat_interleave(rows - 1 - positions(rows, x), output_size=pairs)
    second = positions(pairs, x) - first * (2 * rows - first - 3) // 2 + 1
    differences = x.index_select(0, first) - x.index_select(0, second)
    return aten.linalg_vector_norm(differences, order, [-1])
