"""Compiled functions among other threads and processes, and outputs that outlive them."""

import gc
import io
import os
import signal
import subprocess
import sys
import threading

import pytest
import torch

import frit
from harness import compiled, engine

pytestmark = pytest.mark.skipif(engine() != "cpu", reason="it is about the host")


def lets_another_thread_run(action):
    """Whether a thread that waits for the GIL gets it before `action` returns."""
    has_run, may_run = threading.Event(), threading.Lock()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The interpreter itself never takes the GIL away.
    try:
        with may_run:
            other = threading.Thread(target=lambda: may_run.acquire() and has_run.set())
            other.start()
        for _ in range(200):
            action()
            if has_run.is_set():
                return True
        return False
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_the_gil_is_released_while_compiling_and_running():
    from frit._torch.options import Options
    from frit._torch.placement import place

    graph = frit.Graph()
    graph.output("y", graph.apply("erf", graph.input("x", "f32", [1 << 20])))
    (placement,) = place(set(), None, replays=False).values()
    options, x = Options().to_native(), torch.ones(1 << 20)
    launcher = placement.compile(graph._handle, options)
    assert not lets_another_thread_run(lambda: sum(range(10_000)))
    assert lets_another_thread_run(lambda: placement.compile(graph._handle, options))
    assert lets_another_thread_run(lambda: launcher.run(x))


def normalized(x):
    return (x - x.mean(1, keepdim=True)).abs()


class Rows(torch.utils.data.Dataset):
    """Uses a function that the parent has compiled, and compiles another."""

    def __init__(self):
        self.known, self.new = compiled(normalized), compiled(lambda x: x * 3)

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.new(self.known(torch.arange(512.0).expand(1024, 512) * index))


def test_the_workers_of_a_data_loader_run_and_compile():
    rows = Rows()
    rows.known(torch.zeros(1024, 512))
    loader = torch.utils.data.DataLoader(
        rows, num_workers=2, multiprocessing_context="fork", timeout=120
    )
    for index, (batch,) in enumerate(loader):
        assert torch.equal(batch, normalized(torch.arange(512.0).expand(1024, 512) * index) * 3)
    assert index == 3


def test_a_child_that_loads_frit_after_its_parent_has_used_openmp():
    program = """
import os, signal, numpy, torch
torch.set_num_threads(2)
torch.ones(1 << 22).sum()
if os.fork() == 0:
    signal.alarm(120)
    import frit
    os._exit(int(frit.jit(lambda x: (x * 2).max())(numpy.ones(1 << 22, "f")) != 2))
assert os.wait()[1] == 0
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def compile_a_chain(length):
    graph = frit.Graph()
    value = graph.input("x", "f32", [999])
    for _ in range(length):
        value = graph.apply("sin", value)
    graph.output("y", value)
    return frit.Executable(graph)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_while_another_thread_compiles():
    done = threading.Event()

    def keep_compiling():
        while not done.is_set():
            compile_a_chain(3)

    compiler = threading.Thread(target=keep_compiling)
    compiler.start()
    try:
        for _ in range(10):
            if (child := os.fork()) == 0:
                signal.alarm(120)
                os._exit(compile_a_chain(1).kernel_count - 1)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        done.set()
        compiler.join()


@pytest.mark.parametrize("length", [5, 1 << 20])
def test_outputs_are_ordinary_tensors_that_outlive_the_function(length):
    function = compiled(lambda x: (x + 1, x + 2, x + 3))
    resized, saved, kept = function(torch.zeros(length))
    function(torch.ones(length))
    del function
    torch.compiler.reset()
    gc.collect()
    compiled(lambda x: x + 9)(torch.zeros(length))

    assert resized.resize_(3 * length)[:length].eq(1).all()
    file = io.BytesIO()
    torch.save(saved, file)
    assert torch.load(io.BytesIO(file.getvalue())).eq(2).all()
    assert type(kept) is torch.Tensor and kept.share_memory_().eq(3).all()


DAEMONS = {
    "running": "call = frit.jit(lambda x: np.tanh(x) + 1); work = lambda: call(x)",
    "compiling": "work = lambda: frit.jit(lambda x: np.tanh(x) + time.time())(x)",
    "executor": """
from concurrent.futures import ThreadPoolExecutor
engine = frit.Engine("cpu", allocator=bytearray)
executor = ThreadPoolExecutor(2)
stream = frit.Stream(engine, frit.Stream.Flags.out_of_order, executor=executor, threads=3)
graph = frit.Graph.parse("frit 1\\ninput x: f32[1000, 1000]\\noutput y = tanh(x)")
program = frit.Executable(graph, engine)
work = lambda: program.submit(stream, [x]).done.wait()""",
    "pytorch": """
import torch
call, x = torch.compile(lambda x: x.tanh().sum(), backend="frit"), torch.from_numpy(x)
kept = []  # PyTorch itself may abort if such a thread frees a tensor.
work = lambda: kept.append(call(x))""",
}


@pytest.mark.parametrize("name", DAEMONS)
def test_the_interpreter_exits_while_a_daemon_thread_is_inside(name):
    program = f"""
import threading, time, numpy as np, frit
x = np.ones((1000, 1000), "f")
{DAEMONS[name]}
def serve():
    while True: work()
work(); threading.Thread(target=serve, daemon=True).start(); time.sleep(0.1)"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


def test_a_signal_handler_that_raises_ends_a_compile():
    """Python runs a handler inside a call only if that call lets it."""
    graph = frit.Graph()
    for length in range(100, 3000):
        graph.output(f"y{length}", graph.apply("erf", graph.input(f"x{length}", "f32", [length])))
    calls = []

    def interrupt_at_the_third_call(*_):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGVTALRM, interrupt_at_the_third_call)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05, 0.05)
            frit.Executable(graph)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert compile_a_chain(1).kernel_count == 1


def threads_after(statements, **settings):
    """How many threads Frit has started in a new process that ran `statements`."""
    program = f"""
import os, pathlib, numpy, frit
from concurrent.futures import ThreadPoolExecutor
text = "frit 1\\ninput x: f32[1000000]\\noutput y = exp(x)"
x = numpy.zeros(1000000, "f")
{statements}
names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
print(names.count("frit-stream\\n"))
"""
    others = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    return int(subprocess.check_output([sys.executable, "-c", program], env=others | settings))


RUN = "run = frit.Executable(frit.Graph.parse(text))\nfor _ in range(50): assert run(x).min() == 1"


def test_the_default_number_of_threads_follows_affinity_and_settings():
    assert threads_after(f"os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n{RUN}") == 0
    assert threads_after(RUN, OMP_NUM_THREADS="1") == 0
    assert threads_after(RUN, OMP_NUM_THREADS="1", FRIT_NUM_THREADS="3") == 2


def test_eight_callers_share_one_pool():
    callers = "list(ThreadPoolExecutor(8).map(lambda _: run(x), range(400)))"
    assert threads_after(f"{RUN}\n{callers}", FRIT_NUM_THREADS="3") in (2, 3)


def test_a_stream_can_be_given_a_limit():
    runs = "run = frit.Executable(frit.Graph.parse(text))\n"
    runs += "for _ in range(50): run.submit(frit.Stream(threads={}), [x])"
    assert threads_after(runs.format(1), FRIT_NUM_THREADS="4") == 0
    assert threads_after(runs.format(3), FRIT_NUM_THREADS="1") == 2


def test_calls_from_pytorch_take_its_threads():
    calls = """
import torch
torch.set_num_threads(3)
run = torch.compile(torch.exp, backend="frit")
run(torch.zeros(4))
torch.compiler.reset()
before = len(os.listdir("/proc/self/task"))
assert run(torch.from_numpy(x)).numpy().min() == 1
assert len(os.listdir("/proc/self/task")) >= before + 2
"""
    assert threads_after(calls, OMP_NUM_THREADS="1") == 0
