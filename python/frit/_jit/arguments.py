"""Sorts the arguments of a call into what a program depends on and what it is given."""

import enum
import functools
import itertools
import types
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frit import _native
from frit._errors import Error
from frit._exchange import importer_of, is_on_gpu, lend, numpy_from_dlpack
from frit._jit import gpu, libraries
from frit._jit.build import require_plain
from frit._jit.gpu import GpuArray
from frit._jit.number import is_numpy_number
from frit._jit.trees import is_sequence, map_leaves

# What is part of a key as it is. The guard watches whatever state it has.
_SETTINGS = (
    *(types.NoneType, types.EllipsisType, bool, str, bytes, range, enum.Enum, np.dtype, type),
    *(types.FunctionType, types.BuiltinFunctionType, types.ModuleType, np.ufunc, type(np.sum)),
)
_ONLY_STR = frozenset({str})


def is_setting(value: object) -> bool:
    return issubclass(type(value), _SETTINGS)


def is_object(value: object) -> bool:
    """Whether it is a partial, a bound method or an object with attributes, such as `self`.

    A key knows it by its identity, and what it holds counts as captured.
    """
    kind = type(value)
    if kind in (functools.partial, types.MethodType):
        return True
    if (
        kind is object
        or is_sequence(kind)
        or hasattr(kind, "__dlpack__")
        or hasattr(kind, "__array__")
    ):
        return False
    is_python = kind.__base__ is not None and (
        "__slots__" in vars(kind) or kind.__dictoffset__ != 0
    )
    return is_python and not issubclass(kind, libraries.CONTAINERS)


class Arguments:
    """Every call makes one of these, so the common cases come first."""

    __slots__ = ("copied", "key", "leaves", "originals")

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.key: list[object] = []
        self.leaves: list[Any] = []  # The arrays and the numbers, in order.
        self.originals: dict[int, Any] = {}  # What the caller gave, where that is not the leaf.
        self.copied: dict[int, NDArray[Any]] = {}  # The caller's memory, where the leaf is a copy.
        self._add(args)
        if kwargs:
            self.key.append(tuple(kwargs))
            self._add(kwargs.values())

    def with_captured(self, values: Sequence[Any]) -> "Arguments":
        """These arguments, followed by captured inputs. Its key tells only of those."""
        extended = Arguments((), {})
        extended.leaves += self.leaves
        extended.originals |= self.originals
        extended.copied |= self.copied
        extended._add(values)
        return extended

    def memory(self, slot: int) -> Any:
        """The array of this leaf that lies in the caller's memory."""
        return self.copied.get(slot, self.leaves[slot])

    def host_memory(self, without: Collection[int] = ()) -> list[NDArray[Any]]:
        slots = (slot for slot, x in enumerate(self.leaves) if type(x) is np.ndarray)
        return [self.memory(slot) for slot in slots if slot not in without]

    def is_writable(self) -> bool:
        return all(array.flags.writeable for array in self.host_memory())

    def overlaps(self, others: Sequence[NDArray[Any]] | None = None) -> bool:
        """Whether one of the arrays may share memory with `others`, or else with another."""
        own = self.host_memory()
        pairs = itertools.combinations(own, 2) if others is None else itertools.product(own, others)
        return any(itertools.starmap(np.may_share_memory, pairs))

    def twins(self) -> dict[int, int]:
        """For each array that has the very elements of an earlier one, the slot of that one."""
        firsts: dict[object, int] = {}
        twins = {}
        for slot, leaf in enumerate(self.leaves):
            place: object = None
            if type(leaf) is GpuArray:
                place = id(self.originals[slot])
            elif type(leaf) is np.ndarray and leaf.size > 0:
                array = self.memory(slot)
                place = array.__array_interface__["data"], array.dtype, array.shape, array.strides
            if place is not None and (first := firsts.setdefault(place, slot)) != slot:
                twins[slot] = first
        return twins

    def export(self, results: Any) -> Any:
        """`results`, with their new arrays handed to the library of the arguments."""
        importer = self.importer()
        done = {id(x): x for x in (*self.leaves, *self.originals.values())}

        def hand_over(x: Any) -> Any:
            if importer is None or type(x) not in (np.ndarray, _native.Tensor):
                return x
            if id(x) not in done:
                done[id(x)] = importer(lend(x) if type(x) is np.ndarray else gpu.lend(x))
            return done[id(x)]

        return map_leaves(hand_over, results)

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
                has_names = _ONLY_STR.issuperset(map(type, value))
                key.append((kind, *(value if has_names else map(_identify_key, value))))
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
            elif kind is types.MethodType:
                key.append((kind, id(value.__func__), id(value.__self__)))
            elif is_object(value):
                key.append((kind, id(value)))
            else:
                self._add_other_array(value)

    def _add_other_array(self, value: Any) -> None:
        require_plain(value)
        array = np.asarray(value) if isinstance(value, np.ndarray) else _from_dlpack(value)
        self.key.append((type(value), array.dtype, array.strides))
        self.originals[len(self.leaves)] = value
        if not _can_be_read_in_place(array):
            self.copied[len(self.leaves)] = array
            array = array.astype(array.dtype.newbyteorder("="))
        self._add([array])


def _identify_key(key: Any) -> object:
    """Tells apart the keys of dicts that are equal but not the same, such as 1 and 1.0."""
    kind = type(key)
    if is_sequence(kind):
        return kind, *map(_identify_key, key)
    if kind is types.MethodType:
        return kind, id(key.__func__), id(key.__self__)
    if isinstance(key, float | complex | np.inexact):
        return kind, repr(key)
    return kind, key, id(key) if is_object(key) else None


def _can_be_read_in_place(array: NDArray[Any]) -> bool:
    """An aligned complex array may still have strides that are no whole number of elements."""
    dtype = array.dtype
    if not (array.flags.aligned and dtype.isnative):
        return False
    return dtype.alignment >= dtype.itemsize or not any(s % dtype.itemsize for s in array.strides)


def _from_dlpack(value: Any) -> NDArray[Any]:
    name = type(value).__name__
    if not hasattr(value, "__dlpack__"):
        raise Error(
            f"frit.jit cannot take an argument of type {name}: it takes arrays, numbers, settings "
            "such as strings, objects with attributes, and tuples, lists and dicts of those"
        )
    try:
        return numpy_from_dlpack(value)
    except (BufferError, RuntimeError) as error:
        raise Error(f"frit.jit cannot read this {name} through DLPack: {error}") from error
