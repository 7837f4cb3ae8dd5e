"""Arguments that lie in a GPU's memory, and the results that then stay there."""

import functools
from collections.abc import Callable
from typing import Any

from frit import _native
from frit._dtypes import elements_per_item, plain_type, raw_type
from frit._engine import Engine
from frit._exchange import to_numpy
from frit._streams import Stream
from frit._tensor import Tensor, borrow


class GpuArray:
    """It has as much of a NumPy array as tracing reads."""

    def __init__(self, array: Any) -> None:
        if isinstance(array, Tensor):
            array._written.wait()
        self.handle = items = borrow(array, "an argument")
        if elements_per_item(items.dtype) > 1:
            items = items.view(raw_type(items.dtype))
        self.dtype = self.handle.dtype.numpy
        self.itemsize = self.dtype.itemsize
        self.shape = tuple(items.shape)
        self.strides = tuple(stride * self.itemsize for stride in items.strides)


def unwrap(value: Any) -> Any:
    """What the launcher takes for an input."""
    return value.handle if type(value) is GpuArray else value


def on_host(output: Any) -> Any:
    """An output of the launcher as a NumPy array."""
    if not isinstance(output, _native.Tensor):
        return output
    return to_numpy(output.to(Engine("cpu")._handle, Stream(output.device)._handle))


def lend(result: _native.Tensor) -> Any:
    """`result` as other libraries' `from_dlpack` take it."""
    return result.view(plain_type(result.dtype)).lend()


def framework(engine: Engine, reader: _native.TensorReader) -> _native.Framework:
    """Its outputs are Frit's own tensors, in the memory of `engine`."""

    def allocator_for(*layout: Any) -> Callable[[], _native.Tensor]:
        return functools.partial(_native.Tensor.empty, engine._handle, *layout)

    return _native.Framework(reader, {each: each for each in _native.dtype}, allocator_for)
