"""Turns what a trace returned into outputs of its graph, and into ways to fetch each result."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from frit._dtypes import elements_per_item
from frit._errors import Error
from frit._jit.arguments import Arguments
from frit._jit.array import Array
from frit._jit.layout import Layout, order_of, view_of
from frit._jit.masked import Masked
from frit._jit.trace import Trace, dims

# Picks one result, given the launcher's outputs, the slots of the tape and the call's arguments.
Fetch: TypeAlias = Callable[[list[Any], list[Any], Arguments], Any]


class ArrayResults:
    """Results share memory with the arguments, and with each other, where NumPy's do."""

    def __init__(
        self, trace: Trace, arguments: Arguments, slots: dict[int, int], arrays: Sequence[Array]
    ) -> None:
        """`slots` has that of each argument's stand-in, by identity. `arrays` are all results."""
        self._trace = trace
        self._arguments = arguments
        self._slots = slots
        self._outputs: dict[int, tuple[int, Array]] = {}  # Position and array, by identity.
        self._by_owner: dict[int, dict[int, Array]] = {}
        for array in arrays:
            self._by_owner.setdefault(id(array.owner), {})[id(array)] = array

    def __len__(self) -> int:
        return len(self._outputs)

    def swapped(self) -> list[int]:
        """The positions of the outputs that NumPy would give in the other byte order."""
        outputs = self._outputs.values() if self._arguments.importer() is None else ()
        return [position for position, array in outputs if array.is_swapped]

    def fetch(self, array: Array) -> Fetch:
        """It gives what the launcher's framework makes, or one of the caller's own objects."""
        slot = self._slots.get(id(array.owner))
        if array is array.owner and slot is not None:
            return lambda _, slots, arguments: arguments.originals.get(slot, slots[slot])
        if array is not array.owner and self._can_be_view(array):
            if slot is not None:
                return self._view(array, lambda _, slots, arguments: arguments.memory(slot))
            if self._shares_memory(array.owner):
                return self._view(array, self._output(array.owner))
        return self._output(array)

    def fetch_masked(self, array: Masked) -> Fetch:
        """The outputs have room for all elements, and the host cuts off what is spare."""
        if self._arguments.gpu() is not None:
            array.refuse("as a result on a GPU")
        whole, count = self._output(array.packed().whole), self._output(array.count())
        before = (slice(None),) * array.axis
        return lambda *call: whole(*call)[(*before, slice(int(count(*call))))].copy()

    def _can_be_view(self, array: Array) -> bool:
        """Not on a GPU, not part of a byte, and not what another library may be unable to take."""
        if array.is_scalar or self._arguments.gpu() is not None:
            return False
        if any(elements_per_item(x.handle.dtype) > 1 for x in (array, array.owner)):
            return False
        if self._arguments.importer() is None:
            return True
        is_plain = array.is_writable and min(array.layout.strides, default=0) >= 0
        return is_plain and not array.is_swapped and self._arguments.is_writable()

    def _shares_memory(self, owner: Array) -> bool:
        pairs = itertools.combinations(self._by_owner[id(owner)].values(), 2)
        return any(a.layout.may_overlap(b.layout, max(a.itemsize, b.itemsize)) for a, b in pairs)

    def _view(self, array: Array, owner: Fetch) -> Fetch:
        layout, is_writable = array.layout._replace(picks=()), array.is_writable
        dtype = array.dtype.newbyteorder() if array.is_swapped else array.dtype
        picks = [(self._output(at), size, stride) for at, size, stride in array.layout.picks]

        def fetch(*call: Any) -> Any:
            shift = sum(int(at(*call)) % size * stride for at, size, stride in picks)
            moved = layout._replace(offset=layout.offset + shift) if shift else layout
            return view_of(owner(*call), moved, dtype, is_writable)

        return fetch

    def _output(self, array: Array) -> Fetch:
        if id(array) not in self._outputs:
            position = len(self._outputs)
            self._trace.graph.output(f"result{position}", array.handle, dims(_strides(array)))
            self._outputs[id(array)] = position, array
        position, _ = self._outputs[id(array)]
        if array.is_scalar and self._arguments.importer() is None:
            return lambda outputs, *_: outputs[position][()]
        return lambda outputs, *_: outputs[position]


def _strides(array: Array) -> tuple[int, ...]:
    """In elements. They are dense, with the axes in NumPy's order."""
    element, shape, strides = array.handle.dtype, array.shape, array.layout.strides
    count = elements_per_item(element)
    if count > 1 and (not shape or shape[-1] % count != 0):
        raise Error(f"the rows of a result of {element.name}{list(shape)} are not whole bytes")
    is_broadcast = any(size > 1 and not step for size, step in zip(shape, strides, strict=True))
    is_row_major = count > 1 or is_broadcast or array.layout.is_ordered()
    return Layout.dense(shape, 1, None if is_row_major else order_of(strides)).strides
