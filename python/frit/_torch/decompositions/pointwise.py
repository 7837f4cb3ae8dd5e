"""Elementwise ops that Frit has no op for."""

import math
from typing import Any

import torch
from torch import Tensor

from frit._torch.decompositions.table import aten, decomposition, widened


@decomposition(aten.round.decimals)
def round_to_decimals(x: Tensor, decimals: int) -> Tensor:
    x, scale = widened(x), 10.0 ** abs(decimals)
    return (x / scale).round() * scale if decimals < 0 else (x * scale).round() / scale


@decomposition(aten.angle.default)
def angle(x: Tensor) -> Tensor:
    x = widened(x)
    return torch.where(x.isnan(), x, (x < 0).to(x.dtype) * math.pi)


@decomposition(aten.conj_physical.default, aten._conj_physical.default)
def conjugate(x: Tensor) -> Tensor:
    return x


@decomposition(aten.linspace)
def linspace(start: Any, end: Any, steps: int, dtype: Any = None, **options: Any) -> Any:
    """For integers, eager cuts the fractions off both ends and then computes in f64."""
    if dtype is not None and not dtype.is_floating_point:
        start, end = (x.long() if torch.is_tensor(x) else torch.sym_int(x) for x in (start, end))
        dtype = torch.float64
    return torch._refs.linspace(start, end, steps, dtype=dtype, **options)
