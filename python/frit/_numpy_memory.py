"""How the launcher reads and makes NumPy arrays."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frit import _native
from frit._dtypes import FRIT_DTYPES, NUMPY_DTYPES, NumPyType, elements_per_item

_ENGINE = _native.Engine("cpu")

# Below this size NumPy's allocator reuses memory itself.
POOLED_BYTES = 64 << 10


def _allocator_for(
    shape: Sequence[int], strides: Sequence[int], dtype: NumPyType
) -> Callable[[], NDArray[Any]]:
    if (count := elements_per_item(FRIT_DTYPES[dtype])) > 1:  # Such arrays are row-major.
        shape = (*shape[:-1], shape[-1] // count)
        strides = _row_major(shape)
    if math.prod(shape) == 0 or (
        math.prod(shape) * dtype.itemsize < POOLED_BYTES and list(strides) == _row_major(shape)
    ):
        return functools.partial(np.empty, shape, dtype)
    steps = [stride * dtype.itemsize for stride in strides]
    reaches = [(size - 1) * step for size, step in zip(shape, steps, strict=True)]
    size = sum(map(abs, reaches)) + dtype.itemsize
    offset = -sum(reach for reach in reaches if reach < 0)
    return lambda: np.ndarray(shape, dtype, _ENGINE.allocate(size), offset, steps)


def _row_major(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


READER = _native.TensorReader(np.ndarray)
FRAMEWORK = _native.Framework(READER, NUMPY_DTYPES, _allocator_for)
