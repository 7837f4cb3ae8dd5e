"""How the results of a call are laid out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from frit._dtypes import FRIT_DTYPES, NumPyType, elements_per_item
from frit._errors import Error
from frit._jit.gpu import GpuArray


def result_strides(shape: tuple[int, ...], dtype: NumPyType, leaves: Sequence[Any]) -> list[int]:
    """Dense, with the axes in the order of the first argument of that shape, or else row-major."""
    element = FRIT_DTYPES[dtype]
    if (count := elements_per_item(element)) > 1:
        if not shape or shape[-1] % count != 0:
            raise Error(f"the rows of a result of {element.name}{list(shape)} are not whole bytes")
        leaves = ()
    order = list(reversed(range(len(shape))))
    for leaf in leaves:
        if type(leaf) in (np.ndarray, GpuArray) and leaf.shape == shape and all(leaf.strides):
            order.sort(key=np.abs(leaf.strides).__getitem__)
            break
    strides, step = [0] * len(shape), 1
    for axis in order:
        strides[axis] = step
        step *= shape[axis]
    return strides
