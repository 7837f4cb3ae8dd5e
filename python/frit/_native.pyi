"""The extension module, a thin layer over the C++ API. It is not public."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Allocator: TypeAlias = Callable[[tuple[int, ...], tuple[int, ...], Any], Any]

class Error(RuntimeError):
    """Frit refused a graph, an option or a call."""

class OverlapError(Error):
    """An updated input shares memory with another input. Nothing has been written."""

class dtype(enum.Enum):  # type: ignore[misc]  # noqa: N801
    """An element type. The library supplies the members, named as in the text form.

    `dtype(x)` takes a member, its number, a name, or a type of NumPy, ml_dtypes or PyTorch.
    """

    @property
    def bits(self) -> int: ...
    @property
    def torch_name(self) -> str: ...

DType: TypeAlias = dtype

class Dim:
    """A constant size, or one in terms of a graph's symbols, such as "2*n + 1"."""

    def __init__(self, size: int | str, /) -> None: ...

class Attribute:
    def __init__(self, name: str, value: Dim | Sequence[Dim] | float | str, /) -> None: ...

class Value:
    @property
    def dtype(self) -> DType: ...
    @property
    def shape(self) -> tuple[int, ...]:
        """A size that is not a constant is -1."""

class Graph:
    """`frit::graph`. `str` gives its text form."""

    def __init__(self) -> None: ...
    def symbol(self, name: str, min: int, max: int, hint: int, /) -> None: ...
    def input(
        self, name: str, dtype: DType, shape: Sequence[Dim], strides: Sequence[Dim], /
    ) -> Value: ...
    def output(self, name: str, result: Value, strides: Sequence[Dim], /) -> None: ...
    def update(self, name: str, result: Value, target: Value, /) -> None: ...
    def apply(
        self, op: str, operands: Sequence[Value], attributes: Sequence[Attribute], /
    ) -> list[Value]: ...
    def set_label(self, label: str, /) -> None: ...

class Engine:
    def __init__(self, name: str, /) -> None: ...
    def allocate(self, bytes: int, /) -> NDArray[np.uint8]:
        """Uninitialised memory from the engine's pool, to which it returns with the array."""

class TensorReader:
    """Reads tensors of a type that offers DLPack's C exchange API, or the buffer protocol."""

    def __init__(self, tensor_type: type, /) -> None: ...

class Framework:
    """The caller's tensors. An output of `large_bytes` or more comes from `allocate_large`."""

    def __init__(
        self,
        reader: TensorReader,
        dtypes: dict[DType, Any],
        allocate: _Allocator,
        allocate_large: _Allocator,
        large_bytes: float,
        /,
    ) -> None: ...

class Launcher:
    """A compiled graph. Compiling and running both release the GIL."""

    def __init__(self, graph: Graph, engine: Engine, framework: Framework, /) -> None: ...
    @property
    def kernel_count(self) -> int: ...
    def run(self, *arguments: Any) -> list[Any]:
        """Takes each input and then each symbol, and gives the outputs that are not updates.

        A number may stand for an f64 or i64 input of rank 0. A bad index raises `IndexError`.
        """

def version() -> str: ...
def advise_huge_pages(address: int, bytes: int, /) -> None: ...
