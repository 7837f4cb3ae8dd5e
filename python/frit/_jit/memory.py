"""How the launcher reads and makes NumPy arrays."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frit import _native
from frit._jit.trace import NUMPY_DTYPES, NumPyType

ENGINE = _native.Engine("cpu")

# Below this size NumPy's allocator reuses memory itself.
POOLED_BYTES = 64 << 10


def _allocate(
    shape: Sequence[int], strides: Sequence[int], dtype: NumPyType, memory: Any = None
) -> NDArray[Any]:
    return np.ndarray(shape, dtype, memory, 0, [stride * dtype.itemsize for stride in strides])


def _allocate_pooled(
    shape: Sequence[int], strides: Sequence[int], dtype: NumPyType
) -> NDArray[Any]:
    return _allocate(shape, strides, dtype, ENGINE.allocate(math.prod(shape) * dtype.itemsize))


FRAMEWORK = _native.Framework(
    _native.TensorReader(np.ndarray), NUMPY_DTYPES, _allocate, _allocate_pooled, POOLED_BYTES
)


def result_strides(shape: tuple[int, ...], leaves: Sequence[Any]) -> list[int]:
    """Dense, with the axes in the order of the first argument of that shape, or else row-major."""
    order = list(reversed(range(len(shape))))
    for leaf in leaves:
        if type(leaf) is np.ndarray and leaf.shape == shape and all(leaf.strides):
            order.sort(key=np.abs(leaf.strides).__getitem__)
            break
    strides, step = [0] * len(shape), 1
    for axis in order:
        strides[axis] = step
        step *= shape[axis]
    return strides
