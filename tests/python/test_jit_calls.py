"""What `frit.jit` takes, when it compiles, how much it fuses, and what it refuses."""

import collections
import logging
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import frit
from frit import _numpy_memory
from frit._jit import api

X = np.arange(24, dtype=np.float32).reshape(4, 6)


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def layer_norm(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def stencil(x):
    result = np.zeros_like(x)
    result[1:-1, 1:-1] = (x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2]) / 4
    return result


def rotate_halves(x):
    first, second = np.split(x, 2, axis=-1)
    return np.concatenate([-second, first], -1) * np.sin(x) + x


@pytest.mark.parametrize("function", [softmax, layer_norm, stencil, rotate_halves])
def test_plain_numpy_becomes_one_kernel(function, kernels):
    x = np.random.default_rng(1).standard_normal((33, 70))
    assert_allclose(frit.jit(function)(x), function(x), rtol=1e-12, atol=1e-12)
    assert kernels() == [1]


def test_a_jitted_function_fuses_into_its_caller(kernels):
    inner = frit.jit(softmax)
    result = frit.jit(lambda x: frit.apply("relu", inner(x * 2) - 0.1))(X)
    assert_allclose(result, np.maximum(softmax(X * 2) - 0.1, 0), rtol=1e-5)
    assert kernels() == [1]


def test_pytorch_is_not_needed():
    program = """
import sys
sys.modules["torch"] = None
import frit, numpy as np
assert frit.jit(lambda x: (x * 2).sum())(np.ones(50)) == 100
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_any_layout(tmp_path):
    read_only = X.copy()
    read_only.flags.writeable = False
    field = np.ones(5, [("tag", "u1"), ("value", "f4")])["value"]
    np.save(tmp_path / "x.npy", X)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    double = frit.jit(lambda x: x * 2)
    views = X.T, X[::-1, ::-2], X[1:, 2:3], np.broadcast_to(X[0], (3, 6))
    for x in (X, *views, read_only, field, X.astype(">f4"), mapped):
        assert_array_equal(double(x), x * 2, strict=True)
    assert double(X.T).flags.f_contiguous


def test_a_write_stays_inside_a_strided_argument():
    def scale(x):
        x *= 2
        return x

    ours, numpys = X.copy(), X.copy()
    view = ours[::-2, 1:4]
    assert frit.jit(scale)(view) is view
    scale(numpys[::-2, 1:4])
    assert_array_equal(ours, numpys)


class Foreign:
    """An array of a library that implements the array API."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __array_namespace__(self):
        return Foreign

    @staticmethod
    def from_dlpack(array):
        return Foreign(np.from_dlpack(array))


def test_results_belong_to_the_library_of_the_arguments():
    function = frit.jit(lambda x, y: (x + y, x.sum()))
    added, total = function(X.T, Foreign(X.T))
    assert_array_equal(added.array, X.T * 2)
    assert total.array == X.sum()
    tensor = torch.from_numpy(X)
    torch.testing.assert_close(function(tensor, 1), (tensor + 1, tensor.sum()))


def test_foreign_arrays_are_not_copied():
    tensor = torch.zeros(3, 4)
    frit.jit(lambda x: x.fill(7))(tensor.T[1])
    assert tensor.sum(0).tolist() == [0, 21, 0, 0]


def test_large_results_come_from_the_pool():
    double, x = frit.jit(lambda x: x * 2), np.ones(_numpy_memory.POOLED_BYTES)
    view = double(x)[5:]
    address = view.base.ctypes.data
    other = double(x + 1)
    assert other.flags.writeable and not other.flags.owndata
    assert (view == 2).all() and (other == 4).all()
    del view
    assert double(x).ctypes.data == address


def test_containers_keywords_and_settings():
    Pair = collections.namedtuple("Pair", "low high")

    @frit.jit
    def function(weights, limits, *, how="sum", dtype=None):
        total = getattr(np, how)(weights["a"] + weights["b"][0], dtype=dtype)
        return {"total": total, "rest": [Pair(limits.high, how), None, 3]}

    weights, limits = {"a": X, "b": [X]}, Pair(1, 2)
    assert function(weights, limits) == {"total": 552, "rest": [Pair(2, "sum"), None, 3]}
    result = function(weights, limits=Pair(1, 5), dtype=np.float64, how="mean")
    assert result == {"total": 23, "rest": [Pair(5, "mean"), None, 3]}
    assert (type(result["total"]), type(result["rest"][0])) == (np.float64, Pair)


def test_numbers_change_without_a_compilation(kernels):
    def function(x, rate, step):
        assert isinstance(rate, float) and isinstance(step, int) and isinstance(x, np.ndarray)
        return x[step] * (rate / (1 - 0.9**step)) + step, step + 1

    compiled = frit.jit(function)
    for rate, step in [(0.1, 1), (-2.5, 3), (math.inf, 2)]:
        np.testing.assert_equal(compiled(X, rate, step), function(X, rate, step))
    assert kernels() == [1]


def test_a_number_that_python_needs_selects_the_program(kernels):
    def function(x, axis, scale):
        return x.sum(axis) / scale if scale > 0 else x.sum(axis) * math.copysign(1, scale)

    compiled = frit.jit(function)
    for axis, scale in [(0, 2.0), (0, 4.0), (1, 2.0), (0, 8.0), (1, 0.0), (1, -0.0), (1, 0.0)]:
        assert_array_equal(compiled(X, axis, scale), function(X, axis, scale))
    assert len(kernels()) == 4


def test_errors_of_numbers_are_raised_on_every_call():
    def inverse(x, n):
        try:
            return x * (1 / n)
        except ZeroDivisionError:
            return -x

    compiled = frit.jit(inverse)
    for n in (0, 2, 0, 4):
        assert_array_equal(compiled(X, n), inverse(X, n))
    add, small = frit.jit(lambda x, n: x + n), np.ones(3, np.uint8)
    assert add(small, 254).tolist() == [255] * 3
    with pytest.raises(OverflowError, match="256"):
        add(small, 256)


def test_the_cache_is_keyed_by_layout_and_bounded(kernels, monkeypatch):
    monkeypatch.setattr(api, "MAX_PROGRAMS", 3)
    negate = frit.jit(lambda x: -x)
    for x in (X, X + 1, X.astype(int), X[:2], X):
        negate(x)
    assert len(kernels()) == 3
    for x in (np.asfortranarray(X), X[:2], X):
        assert_array_equal(negate(x), -x)
    assert len(kernels()) == 5


def test_threads_share_one_compilation(kernels):
    scale, x = frit.jit(lambda x, n: x * n), np.ones(_numpy_memory.POOLED_BYTES)
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda n: (scale(x, n) == n).all(), range(100)))
    assert kernels() == [1]


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, frit.Error, "cannot branch on the value"),
        (lambda x: math.exp(x[0, 0]), frit.Error, "cannot make a Python number"),
        (lambda x: np.asarray(x), frit.Error, r"float32\[4, 6\]> into a NumPy array"),
        (lambda x: np.unique(x), frit.Error, "cannot trace numpy.unique"),
        (lambda x: np.add.accumulate(x), frit.Error, "cannot trace .*add.accumulate"),
        (lambda x: x.partition(1), frit.Error, "cannot trace ndarray.partition"),
        (lambda x: np.sort(x, order="a"), frit.Error, "numpy.sort: .*'order'"),
        (lambda x: x[x[:, 0] > 0, [1]], frit.Error, "cannot index with the mask"),
        (lambda x: np.floor_divide(x, np.longdouble(2)), frit.Error, "the type float128"),
        (lambda x: np.rint(x * 1j), frit.Error, "not defined for c64"),
        (lambda x: x + x.T, frit.Error, "sizes 4 and 6 differ"),
        (lambda x: np.add(x, 1, out=np.empty((4, 6))), frit.Error, "array that is not traced"),
        (lambda x: len(x[x > 0]), frit.Error, "where its size is needed"),
        (lambda x: {x.ndim}, frit.Error, "cannot return a set"),
        (lambda x: frit.apply("sofmax", x), frit.Error, "softmax"),
        (lambda x: x[4], IndexError, "index 4 is out of range"),
        (lambda x: x[x.astype(int)], IndexError, "out of range"),
        (lambda x: x.sum(2), np.exceptions.AxisError, "axis 2"),
        (lambda x: x[:0].max(), ValueError, "no elements"),
        (lambda x: x.astype(int) ** -1, ValueError, "negative integer powers"),
        (lambda x: x.astype(int).__iadd__(0.5), TypeError, "cannot cast"),
    ],
)
def test_what_cannot_be_traced_is_named(function, error, message):
    with pytest.raises(error, match=message):
        frit.jit(function)(X.copy())


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        (object(), "argument of type object"),
        (X.astype(np.clongdouble), "the type complex256"),
        (np.ma.masked_less(X, 3), "MaskedArray"),
        (torch.ones(3, requires_grad=True), "cannot read this Tensor through DLPack"),
        (torch.ones(3, device="meta"), "cannot read this Tensor through DLPack"),
    ],
)
def test_bad_arguments_are_named(argument, message):
    with pytest.raises(frit.Error, match=message):
        frit.jit(lambda x: x + 1)(argument)


def test_writes_that_cannot_be_honoured_are_refused():
    add_to, x = frit.jit(lambda x, y: np.add(x, y, out=x)), X.copy()
    x.flags.writeable = False
    with pytest.raises(frit.Error, match="read-only"):
        add_to(x[1:], X[1:])
    assert_array_equal(x, X)
    with pytest.raises(frit.Error, match="a change to a list or dict"):
        frit.jit(lambda state: state.update(x=state["x"] + 1))({"x": X})


@pytest.mark.parametrize(
    "refused",
    [lambda x: np.unique(x), lambda x: x if x[0, 0] else -x, lambda x: x * float(x[0, 1])],
)
def test_an_except_clause_does_not_hide_a_refusal(refused):
    def function(x):
        try:
            return refused(x)
        except Exception:
            return x * 0

    with pytest.raises(frit.Error, match=r"frit\.jit cannot"):
        frit.jit(function)(X)


def test_an_except_clause_catches_what_numpy_raises_too():
    def function(x):
        try:
            np.broadcast_to(x, (2, 4, 6))[...] = 0
        except ValueError:
            return x + 1

    assert_array_equal(frit.jit(function)(X), X + 1)


def test_a_traced_array_cannot_outlive_its_trace():
    leaked = []
    log = logging.Logger("leak")  # What a logger does is not followed.
    log.addFilter(lambda record: leaked.append(record.msg))
    frit.jit(lambda x: log.error(x))(X)
    for use in (lambda: leaked[0] + 1, lambda: frit.jit(lambda x: x + leaked[0])(X)):
        with pytest.raises(frit.Error, match="outside the call"):
            use()
