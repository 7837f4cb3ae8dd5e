"""Ops that are gathers and scatters at positions which they compute."""

from typing import Any

import torch
from torch import Tensor

from frit._torch.builder import UnsupportedError
from frit._torch.decompositions.table import along, aten, decomposition, widened


@decomposition(aten.index_reduce.default)
def index_reduce(
    x: Tensor, dim: int, index: Tensor, values: Tensor, reduce: str, include_self: bool = True
) -> Tensor:
    spread = along(index, dim, values.dim()).expand_as(values) if values.dim() else index.view(())
    return x.scatter_reduce(dim, spread.long(), values, reduce, include_self=include_self)


@decomposition(aten.take.default)
def take(x: Tensor, index: Tensor) -> Any:
    return aten.index(x.flatten(), [index])


@decomposition(aten.put.default)
def put(x: Tensor, index: Tensor, values: Tensor, accumulate: bool = False) -> Tensor:
    if index.numel() != values.numel():
        raise UnsupportedError("with more or fewer values than indices")
    return x.flatten().index_put((index.flatten(),), values.flatten(), accumulate).view(x.shape)


@decomposition(aten.embedding_renorm.default)
def embedding_renorm(weight: Tensor, indices: Tensor, limit: float, order: float) -> Tensor:
    rows = widened(aten.index(weight, [indices.flatten()]))
    norms = aten.linalg_vector_norm(rows, order, [1], True)
    rows = torch.where(norms > limit, rows * (limit / (norms + 1e-7)), rows)
    return weight.index_put((indices.flatten(),), rows.to(weight.dtype))
