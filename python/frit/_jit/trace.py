"""The record of one run of a function."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from frit import _native
from frit._jit.tape import Tape
from frit._native import Dim, DType, Error

NumPyType: TypeAlias = np.dtype[Any]

_LEAKED = "a traced value was used outside the call of frit.jit that made it"

FRIT_DTYPES: dict[NumPyType, DType] = {np.dtype(bool): DType["bool"]} | {
    dtype: DType[f"{dtype.kind}{8 * dtype.itemsize}"]
    for dtype in map(np.dtype, ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"])
}
NUMPY_DTYPES = {dtype: numpy_dtype for numpy_dtype, dtype in FRIT_DTYPES.items()}


def frit_dtype(dtype: NumPyType) -> DType:
    if dtype not in FRIT_DTYPES:
        raise Error(f"frit.jit cannot trace the type {dtype}")
    return FRIT_DTYPES[dtype]


def dims(sizes: Sequence[int]) -> list[Dim]:
    return [Dim(size) for size in sizes]


class Trace:
    def __init__(self, leaf_count: int) -> None:
        self.graph = _native.Graph()
        self.tape = Tape(leaf_count)
        self.input_slots: list[int] = []

    def add_input(self, name: str, slot: int, example: NDArray[Any]) -> _native.Value:
        """An input that each call reads from `slot`, and that is laid out like `example`."""
        dtype = frit_dtype(example.dtype)
        strides = [stride // example.itemsize for stride in example.strides]
        handle = self.graph.input(f"{name}{slot}", dtype, dims(example.shape), dims(strides))
        self.input_slots.append(slot)
        return handle

    def require_active(self) -> None:
        if ACTIVE.get() is not self:
            raise Error(_LEAKED)


ACTIVE: ContextVar[Trace | None] = ContextVar("frit.trace", default=None)


def active_trace() -> Trace:
    trace = ACTIVE.get()
    if trace is None:
        raise Error(_LEAKED)
    return trace
