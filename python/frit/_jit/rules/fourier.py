"""The functions of `numpy.fft`."""

import functools
import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from frit._jit.array import Array
from frit._jit.build import as_tuple, convert, op, store
from frit._jit.layout import order_of
from frit._jit.table import rule

_OPPOSITE_NORMS = {None: "forward", "backward": "forward", "ortho": "ortho", "forward": "backward"}


def _transform(
    name: str, a: Any, n: Any = None, axis: Any = -1, norm: Any = None, out: Any = None
) -> Array:
    a = convert(a)
    axis = normalize_axis_index(operator.index(axis), a.ndim)
    # NumPy itself refuses a wrong type or norm, and says what the type of the result is.
    dtype = getattr(np.fft, name)(np.ones(2, a.dtype), norm=norm).dtype
    usual = 2 * (a.shape[axis] - 1) if name == "irfft" else a.shape[axis]
    length = usual if n is None else operator.index(n)
    if length < 1:
        raise ValueError(f"{name} needs a positive length, not {length}")
    signal = convert(a, np.result_type(a.dtype, np.finfo(dtype).dtype, np.float32))
    result = op(name, signal, axis=axis, length=length)
    if norm in ("ortho", "forward"):
        factor = math.sqrt(length) if norm == "ortho" else length
        result = result * factor if name.startswith("i") else result / factor
    return store(convert(result, dtype).in_order(order_of(a.layout.strides)), out)


@rule(np.fft.hfft)
def hfft(a: Array, n: Any = None, axis: Any = -1, norm: Any = None) -> Array:
    return _transform("irfft", np.conjugate(a), n, axis, _OPPOSITE_NORMS.get(norm, norm))


@rule(np.fft.ihfft)
def ihfft(a: Array, n: Any = None, axis: Any = -1, norm: Any = None) -> Any:
    return np.conjugate(_transform("rfft", a, n, axis, _OPPOSITE_NORMS.get(norm, norm)))


def _over_axes(
    name: str, usual_axes: Any, a: Any, s: Any = None, axes: Any = ..., norm: Any = None
) -> Array:
    """`name` is the transform along the last of the axes. The others are complex."""
    result = convert(a)
    axes = usual_axes if axes is Ellipsis else axes
    if axes is None:
        axes = range(-(result.ndim if s is None else len(s)), 0)
    if s is not None and len(s) != len(axes):
        raise ValueError(f"there are {len(s)} lengths for {len(axes)} axes")
    # A length of -1, or none, is that of the operand.
    sizes = [result.shape[normalize_axis_index(axis, result.ndim)] for axis in axes]
    given = sizes if s is None else s
    lengths = [size if n == -1 else n for size, n in zip(sizes, given, strict=True)]
    if name == "irfft" and s is None:
        lengths[-1] = 2 * (lengths[-1] - 1)
    names = [name.replace("r", "")] * (len(axes) - 1) + [name]
    steps = list(zip(names, lengths, axes, strict="r" in name))
    for step, length, axis in steps if name == "irfft" else reversed(steps):
        result = _transform(step, result, length, axis, norm)
    return result


for _name in ("fft", "ifft", "rfft", "irfft"):
    rule(getattr(np.fft, _name))(functools.partial(_transform, _name))
    rule(getattr(np.fft, f"{_name}2"))(functools.partial(_over_axes, _name, (-2, -1)))
    rule(getattr(np.fft, f"{_name}n"))(functools.partial(_over_axes, _name, None))


def _shift(sign: int, x: Array, axes: Any = None) -> Any:
    axes = range(x.ndim) if axes is None else as_tuple(axes)
    return np.roll(x, [sign * (x.shape[axis] // 2) for axis in axes], tuple(axes))


rule(np.fft.fftshift)(functools.partial(_shift, 1))
rule(np.fft.ifftshift)(functools.partial(_shift, -1))
