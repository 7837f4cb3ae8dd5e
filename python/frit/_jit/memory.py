"""How the launcher reads and makes NumPy arrays."""

import functools
import math
from collections.abc import Callable, Sequence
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
    return lambda: np.ndarray(shape, dtype, ENGINE.allocate(size), offset, steps)


def _row_major(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


READER = _native.TensorReader(np.ndarray)
FRAMEWORK = _native.Framework(READER, NUMPY_DTYPES, _allocator_for)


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
