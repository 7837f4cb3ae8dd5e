"""The record of one run of a function."""

from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from numpy.typing import NDArray

from frit import _native
from frit._dtypes import FRIT_DTYPES, NumPyType, elements_per_item
from frit._errors import Error
from frit._jit.gpu import GpuArray
from frit._jit.tape import Tape
from frit._native import Dim, dtype

_LEAKED = "a traced value was used outside the call of frit.jit that made it"


def frit_dtype(numpy_type: NumPyType) -> dtype:
    if numpy_type not in FRIT_DTYPES:
        raise Error(f"frit.jit cannot trace the type {numpy_type}")
    return FRIT_DTYPES[numpy_type]


def dims(sizes: Sequence[int]) -> list[Dim]:
    return [Dim(size) for size in sizes]


class Trace:
    def __init__(self, leaf_count: int) -> None:
        self.graph = _native.Graph()
        self.tape = Tape(leaf_count)
        self.input_slots: list[int] = []

    def add_input(self, name: str, slot: int, example: NDArray[Any] | GpuArray) -> _native.Value:
        """An input that each call reads from `slot`, and that is laid out like `example`."""
        element = frit_dtype(example.dtype)
        shape = list(example.shape)
        strides = [stride // example.itemsize for stride in example.strides]
        if (count := elements_per_item(element)) > 1:
            if not shape or (shape[-1] > 1 and strides[-1] != 1):
                raise Error(f"an array of {element.name} needs a dense last axis")
            shape[-1] *= count
            strides = [*(stride * count for stride in strides[:-1]), 1]
        handle = self.graph.input(f"{name}{slot}", element, dims(shape), dims(strides))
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
