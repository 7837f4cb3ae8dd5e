"""Arrays of every element type, between NumPy and DLPack. Nothing is copied."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frit import _native
from frit._dtypes import FRIT_DTYPES, NUMPY_DTYPES, is_in_numpy, plain_type, raw_type
from frit._errors import Error

_GPU_DEVICES = (2, 10, 13)  # DLPack's numbers for CUDA, ROCm and CUDA's managed memory.


def is_on_gpu(array: Any) -> bool:
    try:
        return array.__dlpack_device__()[0] in _GPU_DEVICES
    except (AttributeError, ValueError):  # Reading it will say what is wrong.
        return False


def borrow_memory(array: Any, *, writable: bool, stream: int | None = None) -> _native.Tensor:
    """Refers to a NumPy array of any of Frit's types, or to any array that has `__dlpack__`.

    On a GPU, `stream` waits for the array's writer. None is the default stream, and Frit's own
    streams follow that one.
    """
    element = FRIT_DTYPES.get(array.dtype) if isinstance(array, np.ndarray) else None
    if element is not None and not is_in_numpy(element):
        raw = array.view(NUMPY_DTYPES[raw_type(element)])
        return borrow_memory(raw, writable=writable).view(element)
    request = {"stream": stream or None} if is_on_gpu(array) else {}
    # DLPack has a consumer ask for version 1, and then for what came before it.
    try:
        capsule = array.__dlpack__(max_version=(1, 0), **request)
    except TypeError:
        capsule = array.__dlpack__(**request)
    return _native.Tensor.borrow(capsule, writable)


def to_numpy(tensor: _native.Tensor) -> NDArray[Any]:
    element = tensor.dtype
    if is_in_numpy(element):
        return np.from_dlpack(tensor.lend())
    return np.from_dlpack(tensor.view(raw_type(element)).lend()).view(NUMPY_DTYPES[element])


def numpy_from_dlpack(array: Any) -> NDArray[Any]:
    """`np.from_dlpack`, also for the types that NumPy lacks."""
    try:
        return np.from_dlpack(array)
    except (BufferError, RuntimeError):
        result = to_numpy(borrow_memory(array, writable=False))
    try:
        borrow_memory(array, writable=True)
    except Error:
        result.flags.writeable = False
    return result


def lend(array: NDArray[Any]) -> Any:
    """`array` as other libraries' `from_dlpack` take it."""
    element = FRIT_DTYPES[array.dtype]
    if is_in_numpy(element):
        return array
    return borrow_memory(array, writable=True).view(plain_type(element)).lend()


def importer_of(arrays: Iterable[Any]) -> Callable[[Any], Any] | None:
    """The `from_dlpack` of the first library other than NumPy that has one of `arrays`."""
    for array in arrays:
        if not isinstance(array, np.ndarray):
            return getattr(_namespace(array), "from_dlpack", None)
    return None


def _namespace(array: Any) -> object:
    """Not every library implements the array API, but most have `from_dlpack` at the top."""
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    packages = (sys.modules.get(kind.__module__.partition(".")[0]) for kind in type(array).__mro__)
    return next((package for package in packages if hasattr(package, "from_dlpack")), None)
