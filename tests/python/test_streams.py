"""Engines, streams and events. A test holds runs up in its own callbacks, so none is timed."""

import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import frit

Flags = frit.Stream.Flags
LARGE = 1 << 20  # Elements enough for a kernel to be split among all threads.
PATIENCE = 120

AFFINE = "frit 1\nsize n\ninput x: f32[n]\noutput y = add(mul(x, 2), 1)"
LOOKUP = "frit 1\ninput table: f32[4]\ninput ids: i64[4]\noutput y = index(table, ids)"


@pytest.fixture(scope="module")
def affine():
    """It has two kernels, so each run needs a workspace."""
    return frit.Executable(frit.Graph.parse(AFFINE), fusion=False)


def filled(number, size=4):
    return np.full(size, number, np.float32)


def held_stream(hold):
    """Its runs call `hold` as they start, to allocate their workspace."""

    def allocate(size):
        if threading.current_thread() is not threading.main_thread():
            hold(PATIENCE)
        return bytearray(size)

    return frit.Stream(frit.Engine(allocator=allocate), Flags.out_of_order)


def test_engines_and_flags():
    kind = frit.Engine.Kind
    assert [frit.Engine.get_count(each) for each in (kind.any, kind.cpu)] == [0, 1]
    engine = frit.Engine(kind.cpu, 0)
    assert (engine.kind, engine.name, frit.Engine("CPU").kind) == (1, "cpu", kind.cpu)
    assert frit.Stream(engine, Flags.in_order | Flags.profiling).wait().engine is engine
    for refused, words in [
        (lambda: frit.Engine(kind.cpu, 1), "no engine 1"),
        (lambda: frit.Engine("cpu", 1), "no engine 1"),
        (lambda: frit.Stream("abacus"), "abacus"),
        (lambda: frit.Stream(engine, Flags.in_order | Flags.out_of_order), "cannot be both"),
        (lambda: frit.Stream(engine).kernel_times(), "without the profiling flag"),
        (lambda: frit.Stream(engine, threads=0), "at least 1 thread"),
    ]:
        with pytest.raises(frit.Error, match=words) as caught:
            refused()
        assert caught.value.status is frit.Status.invalid_arguments


def test_independent_runs_overlap(affine):
    both = threading.Barrier(2)
    stream = held_stream(both.wait)
    outputs = [affine.submit(stream, [filled(number)]).outputs[0] for number in (1, 2)]
    stream.wait()
    assert [np.from_dlpack(y)[0] for y in outputs] == [3, 5]


def test_events_and_tensors_order_runs(affine):
    gate = threading.Event()
    stream, middle = frit.Stream(flags=Flags.out_of_order), filled(0)
    first = affine.submit(held_stream(gate.wait), [filled(1)], outputs=[middle])
    second = affine.submit(stream, [middle], after=[first.done])
    third = affine.submit(stream, second.outputs)
    affine.submit(stream, [filled(5)]).done.wait()
    assert first.outputs[0] is middle
    assert not any(run.done.has_ended() for run in (first, second, third))
    gate.set()
    assert np.asarray(third.outputs[0]).tolist() == [15] * 4


def test_a_run_keeps_its_arrays_just_as_long_as_it_needs_them(affine):
    gate, x = threading.Event(), filled(1)
    alive = weakref.ref(x)
    (y,) = affine.submit(held_stream(gate.wait), [x]).outputs
    del x
    assert alive() is not None
    gate.set()
    assert np.from_dlpack(y)[0] == 3
    assert alive() is None


def test_a_failure_surfaces_wherever_it_is_waited_for(affine):
    stream = frit.Stream(flags=Flags.out_of_order)
    lookup = frit.Executable(frit.Graph.parse(LOOKUP))
    failed = lookup.submit(stream, [filled(0), np.array([0, 7, 0, 0])])
    skipped = affine.submit(stream, failed.outputs)
    for wait in (stream.wait, failed.done.wait, lambda: np.from_dlpack(skipped.outputs[0])):
        with pytest.raises(IndexError, match="index 7 is out of range"):
            wait()
    assert stream.wait() is stream


def test_profiling_gives_the_span_of_each_kernel(affine):
    stream = frit.Stream(flags=Flags.out_of_order | Flags.profiling)
    before = time.monotonic_ns()
    affine.submit(stream, [filled(1, LARGE)])
    first, second = stream.wait().kernel_times()
    assert (first.name, second.name) == ("kernel0", "kernel1")
    assert before <= first.start < first.start + first.duration <= second.start
    assert second.start + second.duration <= time.monotonic_ns()
    stream.reset_profiling()
    assert stream.kernel_times() == []


def test_outputs_lie_in_the_allocators_memory_until_they_are_dropped(affine):
    blocks = []

    def allocate(size):
        block = np.empty(size + 1, np.uint8)
        blocks.append(weakref.ref(block))
        return block[1:]  # Any alignment serves.

    stream = frit.Stream(frit.Engine(allocator=allocate))
    y = np.from_dlpack(affine.submit(stream, [filled(1)]).outputs[0])
    del stream
    output, workspace = blocks
    assert workspace() is None
    assert np.shares_memory(y, output()) and y[0] == 3
    del y
    assert output() is None


def test_an_allocator_that_fails_is_out_of_memory(affine, monkeypatch):
    def full(size):
        raise MemoryError

    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reported.append(report.exc_value))
    for allocator in (full, bytes, lambda size: bytearray(size - 1)):
        with pytest.raises(MemoryError, match="allocator cannot give 16 bytes") as caught:
            affine.submit(frit.Stream(frit.Engine(allocator=allocator)), [filled(1)])
        assert caught.value.status is frit.Status.out_of_memory
    assert [type(error) for error in reported] == [frit.Error, ValueError]


def test_a_run_in_the_callers_workspace_allocates_nothing(affine):
    stream = frit.Stream(frit.Engine(allocator=pytest.fail))
    x, y = filled(1, 100), filled(0, 100)
    workspace = np.zeros(affine.workspace_size(stream, [x]), np.uint8)
    affine.submit(stream, [x], outputs=[y], workspace=workspace)
    assert (y == 3).all() and workspace.any()
    with pytest.raises(frit.Error, match="this run needs"):
        affine.submit(stream, [x], outputs=[y], workspace=workspace[1:])


class CountingExecutor(ThreadPoolExecutor):
    calls = 0

    def submit(self, task):
        self.calls += 1
        return super().submit(task)


@pytest.mark.parametrize("flags", [Flags.in_order, Flags.out_of_order])
def test_an_executor_shares_large_kernels_even_from_its_only_thread(affine, flags):
    def run(size):
        return np.from_dlpack(affine.submit(stream, [filled(1, size)]).outputs[0])

    with CountingExecutor(1) as executor:
        stream = frit.Stream(flags=flags, executor=executor, threads=3)
        assert (run(4) == 3).all() and executor.calls == 0
        assert (run(LARGE) == 3).all() and executor.calls == 2 * 2
        assert (executor.submit(lambda: run(LARGE)).result(PATIENCE) == 3).all()


def test_an_executor_that_has_shut_down_fails_the_run(affine, monkeypatch):
    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reported.append(report.exc_value))
    with ThreadPoolExecutor() as executor:
        stream = frit.Stream(executor=executor, threads=2)
    with pytest.raises(frit.Error, match="did not run 2 of its 2 tasks"):
        affine.submit(stream, [filled(1, LARGE)])
    assert "shutdown" in str(reported[0])


def test_python_ends_only_after_its_runs():
    program = f"""
import numpy as np, frit
affine = frit.Executable(frit.Graph.parse({AFFINE!r}), fusion=False)
stream = frit.Stream(frit.Engine(allocator=bytearray), frit.Stream.Flags.out_of_order)
outputs = [np.ones({LARGE}, np.float32)]
for _ in range(20):
    outputs = affine.submit(stream, outputs).outputs
"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=PATIENCE)
    assert (ended.returncode, ended.stderr) == (0, b"")
