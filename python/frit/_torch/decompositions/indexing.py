"""Ops that are gathers and scatters at positions which they compute."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from frit._torch.builder import UnsupportedError
from frit._torch.decompositions.table import along, aten, decomposition, positions, widened
from frit._torch.sizes import Size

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


@decomposition(aten.masked_scatter.default)
def masked_scatter(x: Tensor, mask: Tensor, values: Tensor) -> Tensor:
    x, mask = torch.broadcast_tensors(x, mask)
    taken = mask.flatten().cumsum(0)
    # The first of these is read where nothing has been taken yet.
    padded = aten.constant_pad_nd(values.flatten(), [1, 0])
    return torch.where(mask, padded.index_select(0, taken).view(x.shape), x)


@decomposition(aten.masked_scatter_backward)
def masked_scatter_backward(gradient: Tensor, mask: Tensor, shape: Sequence[Size]) -> Tensor:
    gradient, mask = torch.broadcast_tensors(gradient, mask)
    return _compact(gradient.flatten(), mask.flatten(), math.prod(shape), 0).view(shape)


def _compact(values: Tensor, mask: Tensor, length: Any, filler: int) -> Tensor:
    """The `values` under `mask`, cut or filled to `length`."""
    slots = torch.where(mask, (mask.cumsum(0) - 1).clamp_max(length), length)
    return values.new_full([length + 1], filler).scatter(0, slots, values)[:length]


@decomposition(aten.nonzero_static.default)
def nonzero_static(x: Tensor, size: Size, fill_value: int = -1) -> Tensor | int:
    if x.dim() == 0 or x.numel() == 0:
        return fill_value
    flat = _compact(positions(x.numel(), x), x.flatten() != 0, size, -1)
    coordinates = [flat // math.prod(x.shape[d + 1 :]) % x.shape[d] for d in range(x.dim())]
    return torch.where(flat.unsqueeze(1) < 0, fill_value, torch.stack(coordinates, 1))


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


@decomposition(aten.histc.default)
def histc(x: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    """What lies outside the range goes to a spare bin."""
    if not -math.inf < min < max < math.inf:
        raise UnsupportedError("unless a finite range is given")
    x = x.flatten() if x.is_floating_point() else x.flatten().double()
    chosen = ((x - min) * bins / (max - min)).long().clamp_max(bins - 1)
    chosen = torch.where((x >= min) & (x <= max), chosen, bins)
    return _counts(chosen, bins + 1)[:bins]
