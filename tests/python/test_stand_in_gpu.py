"""Python's side of a GPU, against the stand-in driver of tests/gpu.

Its kernels do nothing, and touching its memory from the host is a crash. A process finds its driver
once, so this file runs itself as a program.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import frit
from frit import _native, _numpy_memory
from frit._jit import gpu

DRIVERS = Path(os.getenv("FRIT_BUILD", Path(__file__).parents[2] / "build"), "tests", "drivers")


@pytest.mark.parametrize("vendor", ["cuda", "hip"])
def test_arrays_reach_the_driver(vendor):
    if not (DRIVERS / vendor).is_dir():
        pytest.skip("the C++ tests are not built")
    environment = os.environ | {"LD_LIBRARY_PATH": str(DRIVERS / vendor)}
    subprocess.run([sys.executable, __file__, vendor], env=environment, check=True)


class Foreign:
    """An array of another library. It notes the streams that it is asked to order."""

    def __init__(self, source):
        self.source, self.streams = source, []

    def __dlpack__(self, *, stream="not given", **request):
        self.streams.append(stream)
        return self.source.__dlpack__(**request)

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


from_dlpack = Foreign  # Frit looks for it in the module of an array's class.


def doubling():
    graph = frit.Graph()
    graph.output("y", graph.input("x", "f32", [3, 5]) * 2)
    return graph


def upload(array, engine):
    handle = _native.Tensor.borrow(array.__dlpack__(), False)
    return Foreign(handle.to(frit.Engine(engine)._handle, frit.Stream(engine)._handle).lend())


def check_executables(engine, other, place):
    x = np.arange(15, dtype=np.float32).reshape(3, 5)
    double, there = frit.Executable(doubling(), engine), upload(x, engine)
    assert type(double(x)) is np.ndarray
    assert type(frit.Executable(doubling(), engine, frozen={"x": x})()) is np.ndarray
    assert double(there).__dlpack_device__() == place
    assert set(there.streams) == {None}

    (y,) = double.submit(frit.Stream(engine, native=0), [there]).outputs
    assert (y.device, y.__dlpack_device__(), np.asarray(y).shape) == (engine, place, (3, 5))
    assert double(y).device == engine
    with pytest.raises(frit.Error, match=f"in the memory of cpu, but the engine is {engine}"):
        double.submit(frit.Stream(engine), [x])
    with pytest.raises(frit.Error, match=f"in the memory of {other}, but the engine is {engine}"):
        double(upload(x, other))
    with pytest.raises(frit.Error, match="a constant must be in the host's memory"):
        frit.Graph().constant(there)


class OnItsDevice(Foreign):
    """As a CuPy array, it lends itself only while its device is the current one."""

    is_current = False
    device = property(lambda self: self)

    def __enter__(self):
        self.is_current = True

    def __exit__(self, *_):
        self.is_current = False

    def __dlpack__(self, **request):
        if not self.is_current:
            raise BufferError("another device is the current one")
        return super().__dlpack__(**request)


def check_dlpack(engine, place):
    there = OnItsDevice(upload(np.ones((3, 5), np.float32), engine).source)
    (y,) = frit.Executable(doubling(), engine).submit(frit.Stream(engine), [there]).outputs
    assert (y.__dlpack_device__(), there.is_current) == (place, False)
    assert np.from_dlpack(y, device="cpu").shape == (3, 5)
    with pytest.raises(BufferError, match="without a copy"):
        np.from_dlpack(y, device="cpu", copy=False)


def check_jit(engine, place):
    def step(state, x, rate):
        state += x * rate
        return state.sum(0)

    whole = np.arange(40, dtype=np.float32).reshape(4, 10)
    state, x = whole[1:, ::-2], np.ones((3, 5), np.float32)
    assert frit.jit(step, engine=engine)(state, x, 2.0).shape == (5,)
    assert whole.ravel().tolist() == list(range(40))  # There and back again.
    assert frit.jit(step)(upload(x, engine), x, 2.0).__dlpack_device__() == place
    with pytest.raises(frit.Error, match="the engine cpu takes only tensors in the host's memory"):
        frit.jit(step, engine="cpu")(upload(x, engine), x, 2.0)


def check_the_callers_stream(engine):
    """As for PyTorch, a call asks for the stream each time."""
    owner, asked = frit.Engine(engine), []

    def current_stream():
        asked.append(frit.Stream(owner, native=0)._handle)
        return asked[-1]

    layouts = []

    def allocate(*layout):
        layouts.append(layout)
        return _native.Tensor.empty(owner._handle, *layout)

    types = {each: each for each in frit.dtype}
    framework = _native.Framework(
        _numpy_memory.READER, types, lambda *layout: lambda: allocate(*layout), current_stream
    )
    options = _native.Options("", True, "strict", "strict")
    launcher = _native.Launcher(doubling()._handle, owner._handle, options, framework, True)
    x = gpu.GpuArray(upload(np.ones((3, 5), np.float32), engine)).handle
    (y,) = launcher.run(*launcher.run(x))
    assert (y.device, len(asked)) == (engine, 2)

    # The workspace is the caller's memory too.
    graph = frit.Graph()
    graph.output("y", (graph.input("x", "f32", [3, 5]) * 2 + 1) * 3)
    unfused = _native.Options("", False, "strict", "strict")
    layouts.clear()
    _native.Launcher(graph._handle, owner._handle, unfused, framework, True).run(x)
    assert [dtype for _, _, dtype in layouts] == [frit.dtype.f32, frit.dtype.u8]


if __name__ == "__main__":
    vendor = sys.argv[1]
    place = {"cuda": 2, "hip": 10}[vendor], 1
    check_executables(f"{vendor}:1", f"{vendor}:0", place)
    check_dlpack(f"{vendor}:1", place)
    check_jit(f"{vendor}:1", place)
    check_the_callers_stream(f"{vendor}:1")
