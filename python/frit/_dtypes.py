"""Frit's element types in NumPy. docs/types.md is the manual."""

import importlib.util
from typing import Any, TypeAlias

import numpy as np

from frit._errors import Error, Status
from frit._native import dtype

NumPyType: TypeAlias = np.dtype[Any]

_LIBRARIES = [np]
if importlib.util.find_spec("ml_dtypes") is not None:
    _LIBRARIES.append(importlib.import_module("ml_dtypes"))


def elements_per_item(element: dtype) -> int:
    """An array's item is a byte if the type is packed, and otherwise one element."""
    return max(8 // element.bits, 1)


def raw_type(element: dtype) -> dtype:
    """The unsigned integer as wide as an array's item."""
    return dtype[f"u{max(element.bits, 8)}"]


def plain_type(element: dtype) -> dtype:
    """What other libraries hold it as: itself, unless it is a narrow integer, quantized or raw."""
    if element.kind in ("bool", "float", "complex") or is_in_numpy(element):
        return element
    is_signed = element.name.removeprefix("q").startswith("i") and element.bits >= 8
    return dtype[f"i{element.bits}"] if is_signed else raw_type(element)


def is_in_numpy(element: dtype) -> bool:
    """Whether NumPy itself has the type, and so exchanges it through DLPack."""
    return hasattr(np, element.torch_name)


def type_for_scaling(op: str, *types: object) -> dtype | None:
    """The type of a number that is given to an op which scales, and None for any other op.

    It is the one that the op computes in, given the `types` of its arrays and its result. That of
    the array beside it would round a scale to fp8, or to an integer.
    """
    if op not in ("quantize", "dequantize"):
        return None
    is_wide = any(each is not None and dtype(each).name == "f64" for each in types)
    return dtype("f64" if is_wide else "f32")


def _numpy_type(element: dtype) -> NumPyType:
    for library in _LIBRARIES:
        if hasattr(library, element.torch_name):
            found: NumPyType = np.dtype(getattr(library, element.torch_name))
            return found
    return np.dtype([(element.name, raw_type(element).torch_name)])


NUMPY_DTYPES = {element: _numpy_type(element) for element in dtype}
FRIT_DTYPES = {numpy_type: element for element, numpy_type in NUMPY_DTYPES.items()}


def name_of(given: object) -> str:
    """The name behind what `dtype` is called with, if that is no member and no member's number."""
    if isinstance(given, str):
        return given.strip().removeprefix("torch.")
    if isinstance(given, np.dtype | type):
        numpy_type = np.dtype(given)
        return FRIT_DTYPES[numpy_type].name if numpy_type in FRIT_DTYPES else numpy_type.name
    if str(given).startswith("torch."):
        return name_of(str(given))
    raise Error(f"{given!r} is not a type, nor the name or number of one", Status.invalid_data_type)
