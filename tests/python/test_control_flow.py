"""The builders of branches, loops and computed sizes, and ending an endless loop."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import frit
from frit import _native

ENDLESS = """frit 1
input k: i64[]
starts = ne(k, 0)
body = loop()
goes_on = carry(body, starts)
output y = end_loop(body, goes_on, conditional=true)"""


@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_is_a_recurrence(reverse):
    graph = frit.Graph()
    x = graph.input("x", "f32", [3, graph.symbol("n"), 8])
    gates = graph.input("gates", "f32", [3, graph.symbol("m"), 1])
    w = graph.input("w", "f32", [8, 8])

    def cell(h, row, gate):
        h = graph.apply("tanh", h @ w + row) * gate
        return h, h

    zeros = graph.constant(np.zeros((3, 8), np.float32))
    last, states = graph.scan([x, gates], cell, zeros, axis=-2, reverse=reverse)
    graph.output("last", last)
    graph.output("states", states)
    run = frit.Executable(graph)
    assert sum(bool(kernel["within"]) for kernel in graph.explain()["kernels"]) == 1

    random = np.random.default_rng(0)
    for length in 0, 1, 6:
        rows, scales, weights = (
            random.standard_normal(shape, np.float32)
            for shape in [(3, length, 8), (3, length, 1), (8, 8)]
        )
        h, expected = np.zeros((3, 8), np.float32), np.empty((length, 3, 8), np.float32)
        for t in range(length)[:: -1 if reverse else 1]:
            expected[t] = h = np.tanh(h @ weights + rows[:, t]) * scales[:, t]
        for actual, wanted in zip(run(rows, scales, weights), (h, expected), strict=True):
            np.testing.assert_allclose(actual, wanted, atol=1e-4, strict=True)
    with pytest.raises(frit.Error, match="n = 6"):
        run(rows, np.ones((3, 7, 1), np.float32), weights)


def test_loops_and_branches_nest_and_values_grow():
    graph = frit.Graph()
    start = graph.input("start", "i64", [])

    def step(n, seen):
        following = graph.branch(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1)
        return following, graph.apply("concat", seen, graph.apply("reshape", n, shape=[1]), axis=0)

    nothing = graph.apply("arange", stop=0)
    _, seen = graph.while_loop(lambda n, _: n != 1, step, start, nothing, varying={1: [0]})
    graph.output("seen", seen)
    graph.output("sum", graph.repeat(start, lambda t, s: s + graph.apply("full", value=t), 0))
    run = frit.Executable(graph)
    assert [each.tolist() for each in run(6)] == [[6, 3, 10, 5, 16, 8, 4, 2], 15]
    assert [each.tolist() for each in run(np.array(1))] == [[], 0]


def test_a_measured_size_keeps_its_bounds():
    graph = frit.Graph()
    size = graph.measure(graph.input("k", "i32", [1]), "count", max=8, divisor=2)
    short = graph.branch(4 - size, lambda: True, lambda: False)
    graph.output("y", graph.apply("arange", stop=size // 2))
    graph.output("short", short)
    run = frit.Executable(graph)
    assert (size, run.symbols) == (frit.Dim("count"), ())
    assert [each.tolist() for each in run(np.array([6], np.int32))] == [[0, 1, 2], False]
    with pytest.raises(frit.Error, match="count must be a multiple of 2, but is 3"):
        run(np.array([3], np.int32))


def test_a_mistake_in_a_function_leaves_the_graph_usable():
    graph = frit.Graph()
    x = graph.input("x", "f32", [])
    escaped = []
    with pytest.raises(ZeroDivisionError):
        graph.repeat(
            2, lambda _, y: graph.branch(y > 0, lambda: escaped.append(-y) or y, lambda: 1 / 0), x
        )
    with pytest.raises(frit.Error, match="belongs to a branch or a loop that has ended"):
        escaped[0] + x
    with pytest.raises(frit.Error, match="not a NoneType"):
        graph.branch(x > 0, lambda: None, lambda: x)
    with pytest.raises(frit.Error, match="carries 1 values, but its body gives 0"):
        graph.while_loop(lambda y: y > 0, lambda _: (), x)
    with pytest.raises(frit.Error, match=r"'varying' names \[1\]"):
        graph.repeat(2, lambda _, y: y, x, varying={1: [0]})
    graph.output("y", graph.repeat(3, lambda _, y: y * 2, x))
    assert frit.Executable(graph)(1.5) == 12


def test_the_ops_of_control_apply_by_name():
    graph = frit.Graph()
    x = graph.input("x", "f32", [])
    loop = graph.apply("loop", count=2)
    assert repr(loop) == "<frit.Value that opens a subgraph>"
    graph.output("y", graph.apply("end_loop", loop, graph.apply("carry", loop, x) + 1))
    assert frit.Executable(graph)(1.0) == 3


@pytest.fixture(scope="module")
def endless():
    return frit.Executable(frit.Graph.parse(ENDLESS))


def background():
    return frit.Stream(flags=frit.Stream.Flags.out_of_order)


def test_another_thread_cancels_a_run_within_its_call(endless):
    stream, has_ended = frit.Stream(), threading.Event()

    def cancel():
        while not has_ended.wait(0.01):
            stream.cancel()

    thread = threading.Thread(target=cancel)
    thread.start()
    with pytest.raises(frit.Error, match="cancelled"):
        endless.submit(stream, [1])
    has_ended.set()
    thread.join()
    assert not np.from_dlpack(endless.submit(stream, [0]).outputs[0])


def after_it(run, stream):
    run.submit(frit.Stream(), [0], after=[run.submit(stream, [1]).done])


WAYS_TO_WAIT = {
    "the short path": lambda run, _: run(np.array(1)),
    "a call": lambda run, _: run(k=1),
    "a stream": lambda run, stream: (run.submit(stream, [1]), stream.wait()),
    "an event": lambda run, stream: run.submit(stream, [1]).done.wait(),
    "an output": lambda run, stream: np.from_dlpack(run.submit(stream, [1]).outputs[0]),
    "a later run": after_it,
}


@pytest.mark.parametrize("way", WAYS_TO_WAIT)
def test_a_signal_handler_that_raises_ends_an_endless_loop(endless, way):
    stream = background()
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            WAYS_TO_WAIT[way](endless, stream)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
    if way == "a later run":
        stream.cancel()  # Only the run of the call has ended.
    if way not in ("the short path", "a call"):
        with pytest.raises(frit.Error, match="cancelled"):
            stream.wait()
    assert not endless(0)


@pytest.mark.parametrize("ending", ["time.sleep(100)", "pass"])
def test_ctrl_c_ends_a_process_whose_loop_runs_in_the_background(ending):
    program = f"""
import frit, signal, time
signal.signal(signal.SIGALRM, signal.default_int_handler)
stream = frit.Stream(flags=frit.Stream.Flags.out_of_order)
frit.Executable(frit.Graph.parse({ENDLESS!r})).submit(stream, [1])
del stream
signal.setitimer(signal.ITIMER_REAL, 0.3)
{ending}"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert done.returncode == (0 if ending == "pass" else -signal.SIGINT), done.stderr


def test_ctrl_c_ends_the_command(tmp_path):
    (tmp_path / "endless.frit").write_text(ENDLESS.replace("ne(k, 0)", "eq(k, k)"))
    command = Path(_native.__file__).with_name("frit"), "run", tmp_path / "endless.frit"
    interrupting = "timeout", "--preserve-status", "--signal=INT", "--kill-after=60", "1"
    assert subprocess.run([*interrupting, *command]).returncode == 128 + signal.SIGINT
