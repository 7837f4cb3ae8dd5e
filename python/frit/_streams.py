"""Engines, streams and events. docs/streams.md is the manual."""

import atexit
import contextlib
import enum
import functools
import os
import sys
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from frit import _native
from frit._errors import Error


class Engine:
    """A device that runs kernels: `Engine("cuda:0")`, or `Engine(Engine.Kind.gpu, 0)`.

    The names are "cpu", "cuda:N", "hip:N" and, for the simulator of a GPU, "sim:TARGET".

    With an `allocator`, the outputs and workspaces of runs on the streams of "cpu" lie in
    `allocator(size)`, a writable buffer of at least `size` bytes. Frit drops the buffer when it is
    done with it. Without room, the allocator raises `MemoryError`. Any thread may call it.
    """

    class Kind(enum.IntEnum):
        """The numbers are oneDNN's."""

        any = 0
        cpu = 1
        gpu = 2

    def __init__(
        self,
        device: str | Kind = "cpu",
        index: int = 0,
        *,
        allocator: Callable[[int], Any] | None = None,
    ) -> None:
        if index < 0:
            raise Error(f"there is no engine {index}: the first is 0")
        if index and isinstance(device, str):
            raise Error(f"there is no engine {index} of {device!r}; an index goes with a kind")
        if isinstance(device, str):
            self._handle = _native.Engine(device)
        else:
            self._handle = _native.Engine(int(device), index)
        self._has_allocator = allocator is not None
        if allocator is not None:
            if self.name != "cpu":
                raise Error(f"an allocator serves only the engine cpu, not {self.name}")
            memory = _native.Allocator(functools.partial(_allocate_bytes, allocator))
            self._handle = _native.Engine(self._handle.kind, index, memory)

    @staticmethod
    def get_count(kind: Kind) -> int:
        """How many engines of this kind the machine has."""
        return _native.Engine.get_count(int(kind))

    @property
    def kind(self) -> Kind:
        """That of a simulator is `cpu`, whose memory it uses."""
        return Engine.Kind(self._handle.kind)

    @property
    def name(self) -> str:
        """As in "cpu". `str` gives it too."""
        return self._handle.name

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"frit.Engine({self.name!r})"


def to_engine(engine: Engine | str) -> Engine:
    return engine if isinstance(engine, Engine) else Engine(engine)


def is_gpu(engine: Engine) -> bool:
    """Whether it has memory of its own."""
    return engine.kind is Engine.Kind.gpu


def engine_name(device: object) -> str:
    """`device` may be a `torch.device`, which calls AMD's GPUs "cuda" too."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(device, torch.device) and torch.version.hip:
        return str(device).replace("cuda", "hip")
    return str(device)


def _allocate_bytes(allocator: Callable[[int], Any], size: int) -> NDArray[np.uint8]:
    memory = np.frombuffer(allocator(size), np.uint8, count=size)
    if not memory.flags.writeable:
        raise Error("the allocator gave a read-only buffer")
    return memory


class KernelTime(NamedTuple):
    """One kernel of one run, in nanoseconds. `start` is a reading of `time.monotonic_ns`."""

    name: str
    start: int
    duration: int


class Stream:
    """A queue of runs on one engine. Many threads may use it.

    With an `executor`, a large kernel is split into at most `threads` tasks, by default one for
    each core. The executor's threads share them with the thread that performs the run.

    With `native`, runs are queued on that CUstream or hipStream_t, which must outlast the stream.
    """

    class Flags(enum.IntFlag):
        """One order, and perhaps profiling. Profiling alone is in order."""

        in_order = 1
        out_of_order = 2
        profiling = 4
        default_flags = in_order

    def __init__(
        self,
        engine: Engine | str = "cpu",
        flags: Flags = Flags.default_flags,
        *,
        executor: Executor | None = None,
        threads: int | None = None,
        native: int | None = None,
    ) -> None:
        if native is not None and executor is not None:
            raise Error("a stream takes an 'executor' on the CPU or a 'native' stream on a GPU")
        if threads is None:
            threads = len(os.sched_getaffinity(0))
        elif executor is None:
            raise Error("'threads' goes with an 'executor'; FRIT_NUM_THREADS limits Frit's own")
        self._engine = to_engine(engine)
        self._native = native
        if native is None:
            self._handle = _native.Stream(self._engine._handle, int(flags), executor, threads)
        else:
            self._handle = _native.Stream(self._engine._handle, int(flags), native)

    @property
    def engine(self) -> Engine:
        return self._engine

    def wait(self) -> Self:
        """Blocks until all the runs given to the stream have ended.

        If any failed in the background since the last wait, it raises what the first of them did.
        """
        try:
            self._handle.wait()
        finally:
            for event in list(_running):
                event.has_ended()
        return self

    def kernel_times(self) -> list[KernelTime]:
        """The kernels of the runs that have ended well, in order of submission."""
        return [KernelTime(*time) for time in self._handle.kernel_times()]

    def reset_profiling(self) -> None:
        """Forgets those times."""
        self._handle.reset_profiling()


class Event:
    """The end of one run. `Executable.submit` makes it."""

    def __init__(self, handle: _native.Event) -> None:
        self._handle = handle
        # The oldest runs are let go of here, for callers that never wait.
        for older in list(_running):
            if not older.has_ended():
                break
        if not handle.has_ended():
            _running[self] = None

    def wait(self) -> None:
        """Blocks until the run has ended, and raises its failure if it failed."""
        try:
            self._handle.wait()
        finally:
            _running.pop(self, None)

    def has_ended(self) -> bool:
        """Whether the run has ended, well or not. It never blocks."""
        if not self._handle.has_ended():
            return False
        _running.pop(self, None)
        return True


# The runs that have not been seen to end, oldest first. An event holds its run's arrays and stream,
# and would block for the run if it were dropped.
_running: dict[Event, None] = {}


@atexit.register
def _finish_runs() -> None:
    """Runs may call back into Python, so none may outlast it."""
    for event in list(_running):
        with contextlib.suppress(Error):
            event.wait()
