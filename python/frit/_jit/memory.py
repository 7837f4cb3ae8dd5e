"""How the launcher reads and makes NumPy arrays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frit import _native
from frit._dtypes import FRIT_DTYPES, NUMPY_DTYPES, NumPyType, elements_per_item
from frit._errors import Error
from frit._jit.gpu import GpuArray

ENGINE = _native.Engine("cpu")

# Below this size NumPy's allocator reuses memory itself.
POOLED_BYTES = 64 << 10


def _allocate(
    shape: Sequence[int], strides: Sequence[int], dtype: NumPyType, memory: Any = None
) -> NDArray[Any]:
    if dtype.names and (count := elements_per_item(FRIT_DTYPES[dtype])) > 1:
        return np.ndarray((*shape[:-1], shape[-1] // count), dtype, memory)
    return np.ndarray(shape, dtype, memory, 0, [stride * dtype.itemsize for stride in strides])


def _allocate_pooled(
    shape: Sequence[int], strides: Sequence[int], dtype: NumPyType
) -> NDArray[Any]:
    memory = ENGINE.allocate(math.prod(shape) * FRIT_DTYPES[dtype].bits // 8)
    return _allocate(shape, strides, dtype, memory)


READER = _native.TensorReader(np.ndarray)
FRAMEWORK = _native.Framework(READER, NUMPY_DTYPES, _allocate, _allocate_pooled, POOLED_BYTES)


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
