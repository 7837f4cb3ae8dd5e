"""Streams and events. docs/streams.md is the manual."""

import atexit
import contextlib
import enum
import os
import sys
from concurrent.futures import Executor
from typing import NamedTuple, Self

from frit import _native
from frit._engine import Engine, to_engine
from frit._errors import Error

# Python runs signal handlers between two waits of this length.
_WAIT_NANOSECONDS = 25_000_000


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
        """At most one order, which is in order by default, and any of the others."""

        in_order = 1
        out_of_order = 2
        profiling = 4
        replaying = 8
        trusting = 16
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
        Ctrl-C cancels them.
        """
        try:
            for event in reversed(list(_running)):  # The newest mostly ends last.
                if event._stream is self:
                    event._block()
            self._handle.wait()
        finally:
            for event in list(_running):
                event.has_ended()
        return self

    def cancel(self) -> None:
        """From any thread: the runs given so far fail before their next kernel. It never blocks."""
        self._handle.cancel()

    def kernel_times(self) -> list[KernelTime]:
        """The kernels of the runs that have ended well, in order of submission."""
        return [KernelTime(*time) for time in self._handle.kernel_times()]

    def reset_profiling(self) -> None:
        """Forgets those times."""
        self._handle.reset_profiling()


class Event:
    """The end of one run. `Executable.submit` makes it."""

    def __init__(self, handle: _native.Event, stream: Stream) -> None:
        self._handle = handle
        self._stream: Stream | None = None  # Only while the run is among `_running`.
        # The oldest runs are let go of here, for callers that never wait.
        for older in list(_running):
            if not older.has_ended():
                break
        if not handle.has_ended():
            self._stream = stream
            _running[self] = None

    def wait(self) -> None:
        """Blocks until the run has ended, and raises its failure if it failed.

        Ctrl-C cancels the runs of its stream.
        """
        self._block()
        try:
            self._handle.wait()
        finally:
            self._forget()

    def has_ended(self) -> bool:
        """Whether the run has ended, well or not. It never blocks."""
        if not self._handle.has_ended():
            return False
        self._forget()
        return True

    def _block(self) -> None:
        """Waits for the end. If a signal handler raises meanwhile, it cancels the run first."""
        try:
            while self._stream is not None and not self._handle.wait_for(_WAIT_NANOSECONDS):
                pass
        except BaseException:
            self._cancel()
            raise

    def _cancel(self) -> None:
        if (stream := self._stream) is not None:
            stream.cancel()

    def _forget(self) -> None:
        _running.pop(self, None)
        self._stream = None


# The runs that have not been seen to end, oldest first. An event holds its run's arrays and stream,
# and would block for the run if it were dropped.
_running: dict[Event, None] = {}


@atexit.register
def _finish_runs() -> None:
    """Runs may call back into Python, so none may outlast it. Ctrl-C cancels them all."""
    is_interrupted = isinstance(getattr(sys, "last_value", None), KeyboardInterrupt)
    while events := list(_running):
        for event in events if is_interrupted else ():
            event._cancel()
        try:
            for event in events:
                with contextlib.suppress(Error):
                    event.wait()
        except KeyboardInterrupt:
            is_interrupted = True
        else:
            return
