"""Distances between rows."""

import torch
from torch import Tensor

from frit._torch.decompositions.table import aten, decomposition


@decomposition(aten._cdist_forward)
def cdist(a: Tensor, b: Tensor, order: float, compute_mode: int | None) -> Tensor:
    return aten.linalg_vector_norm(a.unsqueeze(-2) - b.unsqueeze(-3), order, [-1])  # type: ignore[no-any-return]


@decomposition(aten._pdist_forward)
def pdist(x: Tensor, order: float = 2) -> Tensor:
    first, second = torch.triu_indices(len(x), len(x), 1, device=x.device).unbind()
    differences = x.index_select(0, first) - x.index_select(0, second)
    return aten.linalg_vector_norm(differences, order, [-1])  # type: ignore[no-any-return]
