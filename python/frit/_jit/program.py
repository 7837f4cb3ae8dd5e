"""A function, traced and compiled for one kind of call."""

import logging
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from frit import _native
from frit._engine import Engine, is_gpu
from frit._errors import Error
from frit._exchange import lend
from frit._jit import gpu, rules  # noqa: F401 (importing the rules fills their table)
from frit._jit.arguments import Arguments, is_setting
from frit._jit.array import Array
from frit._jit.build import convert
from frit._jit.layout import result_strides
from frit._jit.number import Number, is_number
from frit._jit.trace import ACTIVE, Trace, dims
from frit._jit.trees import map_leaves
from frit._numpy_memory import FRAMEWORK, READER
from frit._tensor import borrow

log = logging.getLogger("frit")

# Picks one result, given the launcher's outputs and the slots of the tape.
_Fetch: TypeAlias = Callable[[list[Any], list[Any]], Any]


class Program:
    def __init__(
        self,
        function: Callable[..., Any],
        args: Any,
        kwargs: Any,
        arguments: Arguments,
        engine: Engine | None,
        options: _native.Options,
    ) -> None:
        engine = engine or Engine(arguments.gpu() or "cpu")
        recording = _Recording(arguments)
        self._results = recording.run(function, args, kwargs)
        self._updated = recording.updated
        self._importer = arguments.importer()
        self._has_gpu_arrays = arguments.gpu() is not None
        stays_on_gpu = self._has_gpu_arrays and self._importer is not None
        self._lend: Callable[[Any], Any] = gpu.lend if stays_on_gpu else lend
        self._input_slots = recording.trace.input_slots
        self.tape = recording.trace.tape
        self._launch: Callable[..., list[Any]] = lambda *_: []
        if recording.outputs or recording.updated:
            graph = recording.trace.graph
            framework = gpu.framework(engine, READER) if stays_on_gpu else FRAMEWORK
            launcher = _native.Launcher(graph, engine._handle, options, framework, is_gpu(engine))
            log.debug("compiled to %d kernels:\n%s", launcher.kernel_count, graph)
            self._launch = launcher.run

    def run(self, slots: list[Any], arguments: Arguments) -> Any:
        """`slots` come from the tape."""
        for slot in self._updated:
            if type(slots[slot]) is gpu.GpuArray:
                borrow(arguments.originals[slot], f"the written argument{slot}", writable=True)
            elif not slots[slot].flags.writeable:
                raise Error(
                    f"the function writes to argument{slot}, which is read-only, "
                    "unaligned or byte-swapped"
                )
        inputs = [slots[slot] for slot in self._input_slots]
        outputs = self._launch(*(map(gpu.unwrap, inputs) if self._has_gpu_arrays else inputs))
        if self._importer:
            outputs = [self._importer(self._lend(output)) for output in outputs]
        for slot, original in arguments.originals.items():
            slots[slot] = original
        if callable(self._results):
            return self._results(outputs, slots)
        return map_leaves(lambda fetch: fetch(outputs, slots), self._results)


class _Recording:
    """Runs a function on stand-ins, and gives the graph its inputs and outputs."""

    def __init__(self, arguments: Arguments) -> None:
        self._leaves = arguments.leaves
        self._keeps_scalars = arguments.importer() is None
        self._slots = iter(range(len(self._leaves)))
        self._inputs: dict[int, tuple[int, Array, _native.Value]] = {}  # By identity.
        self.trace = Trace(len(self._leaves))
        self.outputs: dict[int, tuple[int, object]] = {}  # Position and result, by identity.
        self.updated: list[int] = []

    def run(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """The results, with a `_Fetch` for each leaf."""
        token = ACTIVE.set(self.trace)
        try:
            args, kwargs = given = map_leaves(self._stand_in, (args, kwargs))
            contents = map_leaves(_Identity, given)
            results = function(*args, **kwargs)
            if map_leaves(_Identity, given) != contents:
                raise Error("frit.jit cannot trace a change to a list or dict that is an argument")
            self._add_updates()
            return map_leaves(self._add_result, results)
        finally:
            ACTIVE.reset(token)

    def _stand_in(self, value: Any) -> Any:
        if is_setting(value):
            return value
        slot = next(self._slots)
        leaf = self._leaves[slot]
        if type(leaf) not in (np.ndarray, gpu.GpuArray):
            return Number(self.trace, slot, leaf)
        array = Array(self.trace.add_input("argument", slot, leaf))
        array.is_scalar, array.is_argument = False, True
        self._inputs[id(array)] = slot, array, array.handle
        return array

    def _add_updates(self) -> None:
        for slot, array, first_handle in self._inputs.values():
            if array.handle is not first_handle:
                self.trace.graph.update(f"written_argument{slot}", array.handle, first_handle)
                self.updated.append(slot)

    def _add_result(self, result: Any) -> _Fetch:
        if type(result) is Number:
            result.trace.require_active()
            return _from_slot(result.slot)
        if id(result) in self._inputs:
            return _from_slot(self._inputs[id(result)][0])
        if is_setting(result) or is_number(result):
            return lambda *_: result
        if type(result) not in (Array, np.ndarray):
            raise Error(f"frit.jit cannot return a {type(result).__name__}")
        position = self._add_output(result)
        if type(result) is Array and result.is_scalar and self._keeps_scalars:
            return lambda outputs, _: outputs[position][()]
        return lambda outputs, _: outputs[position]

    def _add_output(self, result: Any) -> int:
        if id(result) not in self.outputs:
            array, position = convert(result), len(self.outputs)
            strides = dims(result_strides(array.shape, array.dtype, self._leaves))
            self.trace.graph.output(f"result{position}", array.handle, strides)
            self.outputs[id(result)] = position, result
        return self.outputs[id(result)][0]


def _from_slot(slot: int) -> _Fetch:
    return lambda _, slots: slots[slot]


class _Identity:
    """Compares with `is`. It holds its object, whose `id` could otherwise pass to another."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self._value is other._value
