"""Arrays as other libraries hand them over, and as they ask for Frit's."""

import ctypes

import numpy as np
import pytest
import torch

import frit

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def negating(updates=False):
    graph = frit.Graph()
    x = graph.input("x", "f32", [graph.symbol("n"), 4])
    if updates:
        graph.update("y", -x, x)
    else:
        graph.output("y", -x)
    return graph


def field(name):
    records = np.zeros(X.shape, [("tag", "u1"), ("odd", "f4"), ("", "V3"), ("swapped", ">f4")])
    records[name] = X
    return records[name]


LAYOUTS = {
    "transposed": lambda: np.asfortranarray(X),
    "reversed": lambda: X[::-1, ::-1].copy()[::-1, ::-1],
    "gaps": lambda: np.repeat(X, 2, 1)[:, ::2],
    "misaligned": lambda: np.frombuffer(bytearray(b"\0" + X.tobytes()), "f4", -1, 1).reshape(3, 4),
    "misaligned field": lambda: field("odd"),
    "swapped field": lambda: field("swapped"),
    "pytorch": lambda: torch.from_numpy(X.T.copy()).T,
}


@pytest.mark.parametrize("engine", ["cpu", "sim:sm_90"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_read_and_updated(layout, engine):
    x = LAYOUTS[layout]()
    np.testing.assert_array_equal(frit.Executable(negating(), engine)(x), -X)
    assert frit.Executable(negating(updates=True), engine)(x) is x
    np.testing.assert_array_equal(x, -X)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_a_constant_or_a_frozen_weight(layout):
    graph, w = frit.Graph(), LAYOUTS[layout]()
    total = graph.input("w", "f32", [3, 4]) + graph.constant(w)
    graph.output("y", graph.apply("matmul", total, graph.input("x", "f32", [4, 3])))
    np.testing.assert_array_equal(frit.Executable(graph, frozen={"w": w})(x=X.T), 2 * X @ X.T)


def test_a_broadcast_input():
    np.testing.assert_array_equal(
        frit.Executable(negating())(np.broadcast_to(X[1], X.shape))[2], -X[1]
    )


def output():
    return frit.Executable(negating()).submit(frit.Stream("cpu"), [X]).outputs[0]


def test_a_consumer_may_ask_for_a_copy():
    y = output()
    copy, view = np.from_dlpack(y, copy=True), np.from_dlpack(y, copy=False)
    assert not np.shares_memory(copy, view) and np.shares_memory(view, np.from_dlpack(y))
    np.testing.assert_array_equal(copy, -X)
    with pytest.raises(BufferError, match=r"cannot go to device \(2, 0\)"):
        y.__dlpack__(dl_device=(2, 0))


class Producer:
    def __init__(self, make_capsule):
        self.make_capsule = make_capsule

    def __dlpack__(self, **request):
        return self.make_capsule(**request)

    def __dlpack_device__(self):
        return X.__dlpack_device__()


def test_an_unknown_major_version_is_refused():
    def of_version_2(**request):
        capsule = X.__dlpack__(**request)
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(
            capsule, b"dltensor_versioned"
        )
        ctypes.c_uint32.from_address(address).value = 2
        return capsule

    for function in frit.Executable(negating()), frit.jit(np.negative):
        with pytest.raises(frit.Error, match="version 2 of DLPack"):
            function(Producer(of_version_2))


def test_a_copy_cannot_stand_in_for_an_array_that_is_updated():
    copying = Producer(lambda **request: X.__dlpack__(copy=True, **request))
    with pytest.raises(frit.Error, match="only a copy of itself"):
        frit.Executable(negating(updates=True))(copying)
