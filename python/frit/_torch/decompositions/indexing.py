"""Ops that are gathers and scatters at positions which they compute."""

from typing import Any

import torch
from torch import Tensor

from frit._torch.builder import UnsupportedError
from frit._torch.decompositions.table import along, aten, decomposition, widened

_BAG_MEAN, _BAG_MAX = 1, 2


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


def _counts(values: Tensor, length: Any) -> Tensor:
    return values.new_zeros([length]).scatter_add(0, values, torch.ones_like(values))


def _ends_passed(ends: Tensor, length: Any) -> Tensor:
    """For each position below `length`, how many of `ends` are at or before it."""
    return _counts(ends.long(), length + 1)[:length].cumsum(0)


@decomposition(aten._embedding_bag, aten._embedding_bag_forward_only)
def embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = 0,
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> tuple[Tensor, None, None, None]:
    """The other results are laid out for PyTorch's gradient. Padding goes to a spare bag."""
    count = offsets.shape[0] - int(include_last_offset)
    bags = _ends_passed(offsets[1:], indices.shape[0])
    bags = torch.where(indices == padding_idx, count, bags)
    rows = widened(weight.index_select(0, indices))
    if per_sample_weights is not None:
        rows = rows * per_sample_weights.unsqueeze(1)
    totals = rows.new_zeros([count + 1, weight.shape[1]])
    if mode == _BAG_MAX:
        totals = index_reduce(totals, 0, bags, rows, "amax", include_self=False)
    else:
        totals = totals.index_put((bags,), rows, accumulate=True)
    if mode == _BAG_MEAN:
        totals = totals / _counts(bags, count + 1).clamp_min(1).unsqueeze(1)
    return totals[:count], None, None, None


@decomposition(aten.embedding_renorm.default)
def embedding_renorm(weight: Tensor, indices: Tensor, limit: float, order: float) -> Tensor:
    rows = widened(aten.index(weight, [indices.flatten()]))
    norms = aten.linalg_vector_norm(rows, order, [1], True)
    rows = torch.where(norms > limit, rows * (limit / (norms + 1e-7)), rows)
    return weight.index_put((indices.flatten(),), rows.to(weight.dtype))
