"""The transforms of `numpy.fft` along one axis."""

import functools
import math
import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from frit._jit.array import Array
from frit._jit.build import convert, op
from frit._jit.layout import order_of
from frit._jit.table import rule


def _transform(name: str, a: Any, n: Any = None, axis: Any = -1, norm: Any = None) -> Array:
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
    return convert(result, dtype).in_order(order_of(a.layout.strides))


for _name in ("fft", "ifft", "rfft", "irfft"):
    rule(getattr(np.fft, _name))(functools.partial(_transform, _name))
