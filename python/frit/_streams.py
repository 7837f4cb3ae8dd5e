"""Streams and events. docs/streams.md is the manual."""

import atexit
import contextlib
import enum
import os
from concurrent.futures import Executor
from typing import NamedTuple, Self

from frit import _native
from frit._engine import Engine, to_engine
from frit._errors import Error


class KernelTime(NamedTuple):
    """One kernel of one run, in nanoseconds. `start` is a reading of `time.monotonic_ns`."""

    name: str
    start: int
    duration: int


class Stream:
    """A queue of runs on one engine. Many threads may use it.

    At most `threads` threads work on each run on the CPU. They are Frit's own, or else those of
    `executor`, which share the work with the thread that performs the run.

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
        if native is not None and (executor is not None or threads is not None):
            raise Error(
                "a stream takes an 'executor' or 'threads' on the CPU, "
                "or a 'native' stream on a GPU"
            )
        if threads is None:
            threads = 0 if executor is None else len(os.sched_getaffinity(0))
        elif threads < 1:
            raise Error(f"a stream needs at least 1 thread, but 'threads' is {threads}")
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
