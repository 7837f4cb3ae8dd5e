"""A function, traced and compiled for one kind of call."""

import logging
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from frit import _native
from frit._engine import Engine, is_gpu
from frit._errors import OverlapError
from frit._jit import gpu
from frit._jit.arguments import Arguments
from frit._jit.errors import ReadOnlyError
from frit._jit.guard import Guard
from frit._jit.recording import Recording
from frit._jit.results import Fetch
from frit._jit.trees import map_leaves
from frit._numpy_memory import FRAMEWORK, READER
from frit._options import Options, get_default_fpmath_mode, native_options
from frit._tensor import borrow

log = logging.getLogger("frit")

Launch: TypeAlias = Callable[..., list[Any]]


class Compiler:
    """Compiles the graphs of one function. Equal graphs share their code."""

    def __init__(self, engine: Engine | None, options: Options) -> None:
        self._engine = engine
        self._options = options
        self.compiled: dict[object, Launch] = {}  # The oldest first.

    def compile(self, graph: _native.Graph, arguments: Arguments) -> Launch:
        engine = self._engine or Engine(arguments.gpu() or "cpu")
        stays_on_gpu = arguments.gpu() is not None and arguments.importer() is not None
        mode = self._options.get("fpmath") or get_default_fpmath_mode()
        key = str(graph), engine.name, stays_on_gpu, mode
        if key not in self.compiled:
            options = native_options(**self._options)
            framework = gpu.framework(engine, READER) if stays_on_gpu else FRAMEWORK
            launcher = _native.Launcher(graph, engine._handle, options, framework, is_gpu(engine))
            log.debug("compiled to %d kernels:\n%s", launcher.kernel_count, key[0])
            self.compiled[key] = launcher.run
        return self.compiled[key]


class Program:
    def __init__(self, recording: Recording, guard: Guard, compiler: Compiler) -> None:
        trace, arguments = recording.trace, recording.arguments
        self.guard = guard
        self.twins = recording.twins
        self.tape = trace.tape
        self._key = arguments.key
        self._results = recording.results
        self._effects = recording.effects
        self._swapped = recording.swapped
        self._updated = recording.updated
        self._errors = list(
            enumerate((each.error for each in trace.checks), recording.output_count)
        )
        self._has_gpu_arrays = arguments.gpu() is not None
        self._is_foreign = arguments.importer() is not None
        self._is_simple = callable(self._results) and not self._is_foreign and not self._effects
        self._input_slots = trace.input_slots
        self._launch: Launch = lambda *_: []
        if trace.graph.outputs:
            self._launch = compiler.compile(trace.graph, arguments)

    def match(self, arguments: Arguments) -> tuple[Arguments, list[Any]] | None:
        """What `run` takes for a call with this program's key, or None if it needs another."""
        captured = self.guard.inputs()
        if captured is None:
            return None
        if captured and (arguments := arguments.with_captured(captured)).key != self._key:
            return None
        if self.twins and arguments.twins() != self.twins:
            return None
        slots = self.tape.replay(arguments.leaves)
        return None if slots is None else (arguments, slots)

    def run(self, arguments: Arguments, slots: list[Any]) -> Any:
        """Raises `OverlapError`, with nothing written, if a written array overlaps another."""
        if self._updated:
            self._check_targets(arguments)
        inputs = [slots[slot] for slot in self._input_slots]
        outputs = self._launch(*(map(gpu.unwrap, inputs) if self._has_gpu_arrays else inputs))
        for position, error in self._errors:
            if gpu.on_host(outputs[position]):
                raise error()
        for position in self._swapped:
            outputs[position] = outputs[position].astype(outputs[position].dtype.newbyteorder())
        if arguments.copied:
            for slot in arguments.copied.keys() & self._updated:
                arguments.copied[slot][...] = slots[slot]
        if self._is_simple:
            return self._results(outputs, slots, arguments)
        return self._finish(outputs, slots, arguments)

    def _finish(self, outputs: list[Any], slots: list[Any], arguments: Arguments) -> Any:
        fetched: dict[Fetch, Any] = {}  # A result that is given twice is one object.

        def fetch(each: Fetch) -> Any:
            if each not in fetched:
                fetched[each] = each(outputs, slots, arguments)
            return fetched[each]

        for store, value in self._effects:
            store(map_leaves(fetch, value))
        results = map_leaves(fetch, self._results)
        return arguments.export(results) if self._is_foreign else results

    def _check_targets(self, arguments: Arguments) -> None:
        for slot in self._updated:
            target = arguments.memory(slot)
            if type(target) is gpu.GpuArray:
                borrow(arguments.originals[slot], f"the written argument{slot}", writable=True)
            elif not target.flags.writeable:
                raise ReadOnlyError(f"the function writes to argument{slot}, which is read-only")
            elif arguments.copied or self.guard.pinned:  # The launcher does not see that memory.
                others = arguments.host_memory(without=[slot, *self.twins]) + self.guard.pinned
                if any(np.may_share_memory(target, other) for other in others):
                    raise OverlapError(f"the written argument{slot} overlaps another array")
