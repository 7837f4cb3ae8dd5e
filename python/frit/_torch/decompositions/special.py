"""Special functions, from series and recurrences. All compute in f64, and round once."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from frit._torch.decompositions.table import aten, decomposition

# B(2), B(4), ... B(16)
_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510)
# Recurrences move an argument up by this much, to where the series in those numbers are exact.
_SHIFT = 10
_HALF_ROOT_PI = math.sqrt(math.pi) / 2


def _in_f64(*ops: object) -> Callable[[Callable[..., Tensor]], Callable[..., Tensor]]:
    """Registers a function of f64 tensors for `ops`, whatever their types."""

    def register(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
        @decomposition(*ops)
        def convert_and_apply(*args: Any) -> Tensor:
            return function(*(x.double() if isinstance(x, Tensor) else x for x in args))

        return function

    return register


def _polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    """The constant term comes first."""
    total = x * coefficients[-1]
    for coefficient in coefficients[-2:0:-1]:
        total = (total + coefficient) * x
    return total + coefficients[0]


def _total(terms: Sequence[Tensor]) -> Tensor:
    return functools.reduce(torch.add, terms)


@_in_f64(aten.lgamma.default)
def lgamma(x: Tensor) -> Tensor:
    """Stirling's series, and the reflection formula below zero."""
    size = x.abs()
    is_small = size < _SHIFT
    z = torch.where(is_small, size + _SHIFT, size)
    terms = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, start=1)]
    series = _polynomial(1 / (z * z), terms) / z + (math.log(2 * math.pi) - 1) / 2
    skipped = functools.reduce(torch.mul, [size + step for step in range(_SHIFT)])
    positive = (z - 0.5) * (z.log() - 1) + series - torch.where(is_small, skipped.log(), 0)
    positive = torch.where((size == 1) | (size == 2), 0, positive)
    sine = (math.pi * (x - x.round())).sin().abs()
    negative = math.log(math.pi) - size.log() - sine.log() - positive
    return torch.where(x.isinf(), math.inf, torch.where(x < 0, negative, positive))


@_in_f64(aten.digamma.default)
def digamma(x: Tensor) -> Tensor:
    mirrored = torch.where(x < 0, 1 - x, x)
    z = mirrored + _SHIFT
    terms = [0.0] + [b / (2 * k) for k, b in enumerate(_BERNOULLI, start=1)]
    skipped = _total([1 / (mirrored + step) for step in range(_SHIFT)])
    positive = z.log() - 0.5 / z - _polynomial(1 / (z * z), terms) - skipped
    fraction = x - x.round()
    negative = torch.where(fraction == 0, math.nan, positive - math.pi / (math.pi * fraction).tan())
    return torch.where(x == 0, -1 / x, torch.where(x < 0, negative, positive))


def _hurwitz_zeta(power: int, x: Tensor) -> Tensor:
    """The sum of (x + k) ** -power over all k from 0, for x >= 0, by Euler and Maclaurin."""
    shift = _SHIFT + 2 * power
    steps = torch.arange(shift, device=x.device)
    z = x + shift
    terms = [1 / (power - 1)]
    for k, b in enumerate(_BERNOULLI, start=1):
        terms.append(b * math.comb(power + 2 * k - 2, 2 * k - 1) / (2 * k))
    tail = (_polynomial(1 / (z * z), terms) + 0.5 / z) * z ** (1 - power)
    return ((x.unsqueeze(-1) + steps) ** -power).sum(-1) + tail


@_in_f64(aten.polygamma.default)
def polygamma(order: int, x: Tensor) -> Tensor:
    """Below zero, the terms on the left of the poles are a difference of two more sums."""
    if order == 0:
        return digamma(x)
    power, is_negative = order + 1, x < 0
    right = _hurwitz_zeta(power, torch.where(is_negative, x - x.floor(), x.abs()))
    left = _hurwitz_zeta(power, x.floor() + 1 - x) - _hurwitz_zeta(power, 1 + x.abs())
    sign = (-1) ** power
    return (right + torch.where(is_negative, left * sign, 0)) * float(sign * math.factorial(order))


@_in_f64(aten.special_erfcx.default)
def erfcx(x: Tensor) -> Tensor:
    terms = [math.prod(range(1, 2 * k, 2)) / (-2.0) ** k for k in range(13)]
    asymptotic = _polynomial(1 / (x * x), terms) / math.sqrt(math.pi) / x
    return torch.where(x < 10, (x * x).exp() * x.erfc(), asymptotic)


def _inverse_erf(value: Tensor, complement: Tensor, wanted: torch.dtype) -> Tensor:
    """For `value` >= 0, given 1 - `value` too. Halley's method refines Winitzki's estimate."""
    is_central = value < 0.5
    logarithm = torch.where(is_central, (-value * value).log1p(), (complement * (1 + value)).log())
    middle = 2 / (math.pi * 0.147) + logarithm / 2
    x = ((middle * middle - logarithm / 0.147).sqrt() - middle).clamp_min(0).sqrt()
    for _ in range(4 if wanted == torch.float64 else 2):
        excess = torch.where(is_central, x.erf() - value, complement - x.erfc())
        half_growth = (x * x / 2).exp()  # Its square may overflow.
        step = excess * half_growth * half_growth * _HALF_ROOT_PI
        x = x - step / (1 + x * step)
    return torch.where(complement == 0, math.inf, x)


@decomposition(aten.erfinv.default)
def erfinv(x: Tensor) -> Tensor:
    size = x.double().abs()
    return _inverse_erf(size, 1 - size, x.dtype).copysign(x)


@decomposition(aten.special_ndtri.default)
def ndtri(p: Tensor) -> Tensor:
    twice = 2 * p.double()
    size = _inverse_erf((twice - 1).abs(), torch.minimum(twice, 2 - twice), p.dtype)
    return size.copysign(twice - 1) * math.sqrt(2)


def _modified_bessel(order: int, is_scaled: bool, x: Tensor) -> Tensor:
    """I0 or I1, times exp(-|x|) if scaled: the power series up to 20, then the asymptotic one."""
    size = x.double().abs()
    near_terms = [1 / (math.factorial(k) * math.factorial(k + order)) for k in range(36)]
    near = _polynomial(size * size / 4, near_terms) * (size / 2) ** order
    far_terms = [1 / math.sqrt(2 * math.pi)]
    for k in range(1, 22):
        far_terms.append(far_terms[-1] * ((2 * k - 1) ** 2 - 4 * order**2) / (8 * k))
    far = _polynomial(1 / size, far_terms) * size.rsqrt()
    if is_scaled:
        result = torch.where(size < 20, near * (-size).exp(), far)
    else:
        result = torch.where(size < 20, near, far * size.exp())
    return result.copysign(x) if order else result


for _order, _plain in ((0, aten.i0), (1, aten.special_i1)):
    _other = getattr(aten, f"special_modified_bessel_i{_order}")
    decomposition(_plain, _other)(functools.partial(_modified_bessel, _order, False))
    _scaled = getattr(aten, f"special_i{_order}e")
    decomposition(_scaled)(functools.partial(_modified_bessel, _order, True))


@_in_f64(aten.special_spherical_bessel_j0.default)
def spherical_bessel_j0(x: Tensor) -> Tensor:
    return torch.where(x == 0, 1, torch.where(x.isinf(), 0, x.sin() / x))
