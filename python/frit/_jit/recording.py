"""Runs a function on stand-ins, and gives the graph its inputs and outputs."""

import types
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frit._dtypes import elements_per_item
from frit._errors import Error
from frit._jit import rules  # noqa: F401 (importing the rules fills their table)
from frit._jit.arguments import Arguments, is_object, is_setting
from frit._jit.array import TRACED_MARK, Array
from frit._jit.build import convert
from frit._jit.captures import MISSING, Captures, Place
from frit._jit.errors import NeedsValuesError
from frit._jit.gpu import GpuArray
from frit._jit.layout import Layout
from frit._jit.masked import Masked
from frit._jit.number import Number, is_number
from frit._jit.results import ArrayResults, Fetch
from frit._jit.shadows import Shadows
from frit._jit.trace import History, Trace
from frit._jit.trees import leaves_of, map_leaves


class Recording:
    """`results` has the containers that the function returned, with a `Fetch` for each leaf."""

    def __init__(
        self,
        arguments: Arguments,
        captures: Captures,
        inputs: list[int | Place],
        twins: dict[int, int],
        history: History,
    ) -> None:
        """`inputs` are keys of `captures`, and stand for the last leaves of `arguments`."""
        self.trace = Trace(arguments.leaves, history)
        self.arguments = arguments
        self.twins = twins
        self.results: Any = None
        self.effects: list[tuple[Callable[[Any], None], Any]] = []
        self.updated: list[int] = []
        self.output_count = 0  # The flags of the trace's checks follow these outputs.
        self.swapped: list[int] = []
        self._captures = captures
        self._inputs = inputs
        self._stand_ins: list[Any] = []

    def run(self, function: Callable[..., Any], args: Any, kwargs: Any) -> None:
        with self.trace.activated():
            for slot in range(len(self.arguments.leaves)):
                self._stand_ins.append(self._stand_in(slot))
            shadows = self._shadows()
            leaves = iter(self._stand_ins)
            args, kwargs = given = map_leaves(
                lambda x: shadows.of(x) if is_setting(x) or is_object(x) else next(leaves),
                (args, kwargs),
            )
            contents = map_leaves(_Identity, given)
            results = shadows.of(function)(*args, **kwargs)
            if map_leaves(_Identity, given) != contents:
                raise Error("frit.jit cannot trace a change to a list or dict that is an argument")
            self._add_updates()
            self._add_results(results, shadows)

    def _stand_in(self, slot: int) -> Any:
        if slot in self.twins:
            return self._stand_ins[self.twins[slot]]
        leaf = self.arguments.leaves[slot]
        if type(leaf) not in (np.ndarray, GpuArray):
            return Number(self.trace, slot, leaf)
        array = Array(self.trace.add_input("argument", slot, leaf)).as_array()
        memory = self.arguments.memory(slot)
        array.is_swapped = not memory.dtype.isnative
        if elements_per_item(array.handle.dtype) == 1:
            array.layout = Layout(array.shape, memory.strides)
        self.trace.leaf_slots[array.handle] = slot
        return array

    def _shadows(self) -> Shadows:
        stand_ins = self._stand_ins[len(self._stand_ins) - len(self._inputs) :]
        return Shadows(self._captures, dict(zip(self._inputs, stand_ins, strict=True)))

    def _add_updates(self) -> None:
        for first_handle, slot in self.trace.leaf_slots.items():
            array = self._stand_ins[slot]
            if array.is_written:
                self.trace.graph.update(f"written_argument{slot}", array.handle, first_handle)
                self.updated.append(slot)

    def _add_results(self, results: Any, shadows: Shadows) -> None:
        def is_captured(value: Any) -> bool:
            return shadows.real(value) is not MISSING

        effects = shadows.effects()
        stored = [value for _, value in effects]
        for value in leaves_of(stored, is_captured):
            if not (value is MISSING or is_captured(value) or _can_be_stored(value)):
                raise NeedsValuesError(f"frit.jit cannot store a new {type(value).__name__}")
        for value in leaves_of([results, stored], is_captured):
            if type(value) is str and TRACED_MARK in value:
                raise NeedsValuesError(f"frit.jit cannot keep the text {value!r}")
        traced = [x for x in leaves_of([results, stored], is_captured) if type(x) is Array]
        slots = {id(self._stand_ins[slot]): slot for slot in self.trace.leaf_slots.values()}
        arrays = ArrayResults(self.trace, self.arguments, slots, traced)
        fetches: dict[int, Fetch] = {}

        def fetch(value: Any) -> Fetch:
            if is_captured(value):
                return _constant(shadows.real(value))
            if id(value) not in fetches:
                fetches[id(value)] = self._fetch(value, arrays)
            return fetches[id(value)]

        self.results, stored = map_leaves(fetch, [results, stored], is_captured)
        self.effects = [(store, value) for (store, _), value in zip(effects, stored, strict=True)]
        self.output_count, self.swapped = len(arrays), arrays.swapped()
        for position, check in enumerate(self.trace.checks):
            self.trace.graph.output(f"check{position}", check.has_failed, [])

    def _fetch(self, value: Any, arrays: ArrayResults) -> Fetch:
        if type(value) is Number:
            value.trace.require_active()
            slot = value.slot
            return lambda _, slots, __: slots[slot]
        if value is MISSING or is_setting(value) or is_number(value):
            return _constant(value)
        if type(value) is np.ndarray and self._may_be_captured(value):
            return lambda *_: value.view()
        if type(value) is Masked:
            return arrays.fetch_masked(value)
        if type(value) not in (Array, np.ndarray):
            raise Error(f"frit.jit cannot return a {type(value).__name__}")
        return arrays.fetch(value if type(value) is Array else convert(value).as_array())

    def _may_be_captured(self, array: NDArray[Any]) -> bool:
        """Whether a plain array may be a view of memory that outlives the call."""
        known = (each.value for each in self._captures.arrays.values())
        is_hidden = self._captures.obstacle is not None
        return is_hidden or any(np.may_share_memory(array, other) for other in known)


def _can_be_stored(value: Any) -> bool:
    """A function or a class that the trace made may hold stand-ins."""
    is_plain = is_setting(value) and not isinstance(value, types.FunctionType | type)
    return is_plain or is_number(value) or type(value) in (Array, np.ndarray)


def _constant(value: Any) -> Fetch:
    return lambda *_: value


class _Identity:
    """Compares with `is`. It holds its object, whose `id` could otherwise pass to another."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self._value is other._value
