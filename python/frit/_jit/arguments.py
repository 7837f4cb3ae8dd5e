"""Sorts the arguments of a call into what a program depends on and what it is given."""

import enum
import types
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frit._errors import Error
from frit._exchange import importer_of, is_on_gpu, numpy_from_dlpack
from frit._jit.build import require_plain
from frit._jit.gpu import GpuArray
from frit._jit.number import is_numpy_number
from frit._jit.trees import is_sequence

# What has no state that could change between calls, and so can be part of a key.
_SETTINGS = (
    *(types.NoneType, types.EllipsisType, bool, str, bytes, range, enum.Enum, np.dtype, type),
    *(types.FunctionType, types.BuiltinFunctionType, types.ModuleType, np.ufunc, type(np.sum)),
)


def is_setting(value: object) -> bool:
    return issubclass(type(value), _SETTINGS)


class Arguments:
    """Every call makes one of these, so the common cases come first."""

    __slots__ = ("key", "leaves", "originals")

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.key: list[object] = []
        self.leaves: list[Any] = []  # The arrays and the numbers, in order.
        self.originals: dict[int, Any] = {}  # What the caller gave, where that is not the leaf.
        self._add(args)
        if kwargs:
            self.key.append(tuple(kwargs))
            self._add(kwargs.values())

    def importer(self) -> Callable[[Any], Any] | None:
        return importer_of(self.originals.values())

    def gpu(self) -> str | None:
        """The device of the first array that is not in the host's memory."""
        return next((x.handle.device for x in self.leaves if type(x) is GpuArray), None)

    def _add(self, values: Iterable[Any]) -> None:
        key, leaves = self.key, self.leaves
        for value in values:
            kind = type(value)
            if kind is np.ndarray and _can_be_read_in_place(value):
                key.append((value.dtype, value.shape, value.strides))
                leaves.append(value)
            elif kind is float or kind is int or kind is complex or is_numpy_number(kind):
                key.append(kind)
                leaves.append(value)
            elif kind is dict:
                key.append((kind, *value, *map(type, value)))
                self._add(value.values())
            elif is_sequence(kind):
                key.append((kind, len(value)))
                self._add(value)
            elif is_setting(value):
                key.append((kind, value))
            elif is_on_gpu(value):
                self.originals[len(leaves)] = value
                leaves.append(leaf := GpuArray(value))
                key.append((kind, leaf.handle.device, leaf.dtype, leaf.shape, leaf.strides))
            else:
                key.append((kind,))
                self.originals[len(leaves)] = value
                self._add([_as_plain_array(value)])


def _can_be_read_in_place(array: NDArray[Any]) -> bool:
    """An aligned complex array may still have strides that are no whole number of elements."""
    dtype = array.dtype
    if not (array.flags.aligned and dtype.isnative):
        return False
    return dtype.alignment >= dtype.itemsize or not any(s % dtype.itemsize for s in array.strides)


def _as_plain_array(value: Any) -> NDArray[Any]:
    require_plain(value)
    array = np.asarray(value) if isinstance(value, np.ndarray) else _from_dlpack(value)
    if not _can_be_read_in_place(array):
        array = array.astype(array.dtype.newbyteorder("="))
        array.flags.writeable = False
    return array


def _from_dlpack(value: Any) -> NDArray[Any]:
    name = type(value).__name__
    if not hasattr(value, "__dlpack__"):
        raise Error(
            f"frit.jit cannot take an argument of type {name}: it takes arrays, numbers, "
            "settings such as strings, and tuples, lists and dicts of those"
        )
    try:
        return numpy_from_dlpack(value)
    except (BufferError, RuntimeError) as error:
        raise Error(f"frit.jit cannot read this {name} through DLPack: {error}") from error
