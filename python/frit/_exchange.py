"""Arrays of every element type, between NumPy and DLPack."""

import contextlib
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


def describable(array: Any) -> Any:
    """`array`, or a copy of a NumPy array that DLPack cannot describe.

    Those have the other byte order, or strides that are no whole elements, as a record's fields do.
    """
    if not isinstance(array, np.ndarray):
        return array
    if array.dtype.isnative and not any(step % (array.itemsize or 1) for step in array.strides):
        return array
    return array.astype(array.dtype.newbyteorder("="), order="C")


def _on_its_device(array: Any) -> contextlib.AbstractContextManager[object]:
    """Makes the GPU of `array` the current one. PyTorch and CuPy lend it only then."""
    torch = sys.modules.get("torch")
    device = getattr(array, "device", None)
    if torch is not None and isinstance(array, torch.Tensor):
        device = torch.cuda.device(device)
    if isinstance(device, contextlib.AbstractContextManager):
        return device
    return contextlib.nullcontext()


def borrow_memory(array: Any, *, writable: bool, stream: int | None = None) -> _native.Tensor:
    """Refers to a NumPy array of any of Frit's types, or to any array that has `__dlpack__`.

    On a GPU, `stream` waits for the array's writer. None is the default stream, and Frit's own
    streams follow that one.
    """
    element = FRIT_DTYPES.get(array.dtype) if isinstance(array, np.ndarray) else None
    if element is not None and not is_in_numpy(element):
        raw = array.view(NUMPY_DTYPES[raw_type(element)])
        return borrow_memory(raw, writable=writable).view(element)
    if not is_on_gpu(array):
        return _native.Tensor.borrow(_capsule_of(array), writable)
    with _on_its_device(array):
        return _native.Tensor.borrow(_capsule_of(array, stream=stream or None), writable)


def _capsule_of(array: Any, **request: object) -> Any:
    """DLPack has a consumer ask for version 1, and then for what came before it."""
    try:
        return array.__dlpack__(max_version=(1, 0), **request)
    except TypeError:
        return array.__dlpack__(**request)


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
