"""Products and distances between rows."""

from typing import Any

import torch
from torch import Tensor

from frit._torch.decompositions.table import aten, decomposition, positions


@decomposition(aten.addbmm.default)
def addbmm(bias: Tensor, a: Tensor, b: Tensor, **factors: Any) -> Tensor:
    return torch.addmm(bias, a.transpose(0, 1).flatten(1), b.flatten(0, 1), **factors)


@decomposition(aten._cdist_forward)
def cdist(a: Tensor, b: Tensor, order: float, compute_mode: int | None) -> Any:
    return aten.linalg_vector_norm(a.unsqueeze(-2) - b.unsqueeze(-3), order, [-1])


@decomposition(aten._pdist_forward)
def pdist(x: Tensor, order: float = 2) -> Any:
    rows = x.shape[0]
    pairs = rows * (rows - 1) // 2
    first = aten.repeat_interleave(rows - 1 - positions(rows, x), output_size=pairs)
    second = positions(pairs, x) - first * (2 * rows - first - 3) // 2 + 1
    differences = x.index_select(0, first) - x.index_select(0, second)
    return aten.linalg_vector_norm(differences, order, [-1])
