"""Elementwise ops that Frit has no op for."""

import math
from typing import Any

import torch
from torch import Tensor

from frit._torch.decompositions.table import aten, decomposition, widened

_INTEGER_OF_SIZE = {2: torch.int16, 4: torch.int32, 8: torch.int64}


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


@decomposition(aten.hypot.default)
def hypot(a: Tensor, b: Tensor) -> Tensor:
    """The squares of narrower types fit f64. Its own are scaled by a power of two."""
    dtype = torch.result_type(a, b)
    a, b = a.to(dtype).double().abs(), b.to(dtype).double().abs()
    scale: Tensor | float = 1.0
    if dtype == torch.float64:
        larger, one = torch.maximum(a, b), torch.ones_like(a)
        scale = torch.where(larger < 2.0**-500, one * 2.0**600, one)
        scale = torch.where(larger > 2.0**500, 2.0**-600, scale)
    length = ((a * scale).square() + (b * scale).square()).sqrt() / scale
    return torch.where(a.isinf() | b.isinf(), math.inf, length)


@decomposition(aten.nextafter.default)
def nextafter(x: Tensor, target: Tensor) -> Tensor:
    """Neighbouring floats of one sign have neighbouring bits."""
    dtype = torch.result_type(x, target)
    x, target = x.to(dtype), target.to(dtype)
    bits = x.abs().view(_INTEGER_OF_SIZE[dtype.itemsize])
    is_outwards = (x == 0) | ((x < target) == (x > 0))
    magnitude = torch.where(is_outwards, bits + 1, bits - 1).view(dtype)
    moved = magnitude.copysign(torch.where(x == 0, target, x))
    return torch.where(
        x.isnan() | target.isnan(), math.nan, torch.where(x == target, target, moved)
    )


@decomposition(aten.frexp.Tensor)
def frexp(x: Tensor) -> tuple[Tensor, Tensor]:
    """Reads the fields of an f64, after lifting subnormal numbers into the normal range."""
    x = x.double()
    is_subnormal = x.abs() < torch.finfo(torch.float64).tiny
    bits = torch.where(is_subnormal, x * 2.0**64, x).view(torch.int64)
    exponent = (bits >> 52 & 0x7FF) - torch.where(is_subnormal, 1022 + 64, 1022)
    fraction = (bits & ~(0x7FF << 52) | 1022 << 52).view(torch.float64)
    is_regular = x.isfinite() & (x != 0)
    return torch.where(is_regular, fraction, x), torch.where(is_regular, exponent, 0)


@decomposition(aten.ldexp.Tensor)
def ldexp(x: Tensor, exponent: Tensor) -> Tensor:
    """A whole exponent is applied in three parts, since its power alone may overflow."""
    if exponent.is_floating_point() or not x.is_floating_point():
        return x * torch.pow(2.0, exponent)
    exponent = exponent.double().clamp(-2100, 2100)
    third = (exponent / 3).trunc()
    return x.double() * (exponent - 2 * third).exp2() * third.exp2() * third.exp2()


@decomposition(aten.linspace)
def linspace(start: Any, end: Any, steps: int, dtype: Any = None, **options: Any) -> Any:
    """For integers, eager cuts the fractions off both ends and then computes in f64."""
    if dtype is not None and not dtype.is_floating_point:
        start, end = (x.long() if torch.is_tensor(x) else torch.sym_int(x) for x in (start, end))
        dtype = torch.float64
    return torch._refs.linspace(start, end, steps, dtype=dtype, **options)
