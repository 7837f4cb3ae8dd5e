"""Ops that follow from sorting and scans: ranks, searches and running totals."""

import math

import torch
from torch import Tensor

from frit._torch.decompositions.table import (
    along,
    aten,
    decomposition,
    positions,
    static,
)


def _sorted_rows(x: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    return torch.atleast_1d(x).sort(dim=dim, stable=True)  # type: ignore[no-any-return]


def _pick(
    x: Tensor, rows: tuple[Tensor, Tensor], ranks: Tensor, dim: int, keepdim: bool
) -> list[Tensor]:
    """The value and the position in `x` of one rank in each of its sorted `rows`."""
    picked = [each.gather(dim, ranks) for each in rows]
    return picked if keepdim and x.dim() else [each.squeeze(dim) for each in picked]


@decomposition(aten.kthvalue.default)
def kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> list[Tensor]:
    picked = [each.select(dim, k - 1) for each in _sorted_rows(x, dim)]
    return [each.unsqueeze(dim) for each in picked] if keepdim and x.dim() else picked


@decomposition(aten.median.dim)
def median(x: Tensor, dim: int, keepdim: bool = False) -> list[Tensor]:
    """The first NaN wins. Reading one rank alone lets the sort select."""
    rows = torch.atleast_1d(x)
    position = kthvalue(rows, (rows.shape[dim] + 1) // 2, dim, keepdim=True)[1]
    if x.is_floating_point():
        is_nan = rows.isnan()
        first_nan = is_nan.to(torch.uint8).argmax(dim, keepdim=True)
        position = torch.where(is_nan.any(dim, keepdim=True), first_nan, position)
    picked = [rows.gather(dim, position), position]
    return picked if keepdim and x.dim() else [each.squeeze(dim) for each in picked]


@decomposition(aten.nanmedian.dim)
def nanmedian(x: Tensor, dim: int, keepdim: bool = False) -> list[Tensor]:
    values, _ = rows = _sorted_rows(x, dim)
    numbers = (~values.isnan()).sum(dim, keepdim=True)
    return _pick(x, rows, (numbers - 1).clamp_min(0) // 2, dim, keepdim)


@decomposition(aten.median.default)
def median_of_all(x: Tensor) -> Tensor | float:
    return math.nan if x.numel() == 0 else median(x.flatten(), 0)[0]


@decomposition(aten.nanmedian.default)
def nanmedian_of_all(x: Tensor) -> Tensor | float:
    return math.nan if x.numel() == 0 else nanmedian(x.flatten(), 0)[0]


@decomposition(aten.mode.default)
def mode(x: Tensor, dim: int = -1, keepdim: bool = False) -> list[Tensor]:
    """The end of the first of the longest runs of equal values."""
    values, _ = rows = _sorted_rows(x, dim)
    ranks = along(positions(values.shape[dim], x), dim, values.dim())
    starts = torch.where(values != values.roll(1, dim), ranks, 0).cummax(dim).values
    return _pick(x, rows, (ranks - starts).argmax(dim, keepdim=True), dim, keepdim)


def _in_order(rows: Tensor, sorter: Tensor) -> Tensor:
    """Eager refuses a bad position even if the search never visits it."""
    is_negative = (sorter < 0).any()
    is_beyond = (sorter >= rows.shape[-1]).any()
    return rows.gather(-1, torch.where(is_negative | is_beyond, -1, sorter))


@decomposition(aten.searchsorted.Tensor, aten.searchsorted.Scalar)
def searchsorted(
    rows: Tensor,
    wanted: Tensor | float,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Eager's bisection step by step, so that NaNs and unsorted rows give what they give there."""
    dtype = torch.result_type(rows, wanted)
    if not isinstance(wanted, Tensor):
        wanted = rows.new_full((), wanted, dtype=dtype)
    rows = (rows if sorter is None else _in_order(rows, sorter)).to(dtype)
    wanted = wanted.to(dtype)
    length = static(rows.shape[-1])
    low = torch.zeros_like(wanted, dtype=torch.int64)
    high = low + length
    for _ in range(length.bit_length()):
        middle = (low + high) >> 1
        inside = middle.clamp_max(length - 1)
        probe = aten.index(rows, [inside]) if rows.dim() == 1 else rows.gather(-1, inside)
        is_past = probe > wanted if right or side == "right" else probe >= wanted
        low = torch.where(is_past, low, torch.minimum(middle + 1, high))
        high = torch.where(is_past, middle, high)
    return low


@decomposition(aten.bucketize.Tensor, aten.bucketize.Scalar)
def bucketize(
    x: Tensor | float, boundaries: Tensor, out_int32: bool = False, right: bool = False
) -> Tensor:
    return searchsorted(boundaries, x, right=right)
