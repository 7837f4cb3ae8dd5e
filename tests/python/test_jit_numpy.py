"""`frit.jit` gives NumPy's types and values."""

import copy
import itertools
import math

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import frit
from harness import engine

TOLERANCE = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}


def whole(*shape, dtype=np.float32):
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(math.prod(shape)).integers(-9, 10, shape).astype(dtype)


def pairs(values, dtype):
    return tuple(np.array(list(itertools.product(values, values)), dtype).T.copy())


def check(function, *arguments, close=False):
    """`function` gives several results. They and the arguments must end up as in NumPy."""
    ours, numpys = copy.deepcopy(arguments), copy.deepcopy(arguments)
    with np.errstate(all="ignore"):
        expected = [*function(*numpys), *numpys]
    actual = [*frit.jit(function, engine=engine())(*ours), *ours]
    for position, (got, want) in enumerate(zip(actual, expected, strict=True)):
        assert type(got) is type(want), position
        got, want, name = np.asarray(got), np.asarray(want), f"result {position}"
        if close and want.dtype.kind in "fc":
            limit = TOLERANCE[want.real.dtype.name]
            np.testing.assert_allclose(got, want, limit, limit, err_msg=name, strict=True)
        else:
            np.testing.assert_array_equal(got, want, err_msg=name, strict=True)


def test_math_functions():
    names = """
        acos acosh asin asinh atan atanh cos cosh deg2rad degrees exp exp2 expm1 log log10 log1p
        log2 rad2deg radians reciprocal sin sinh sqrt tan tanh
    """
    binary = np.atan2, np.logaddexp, np.power, np.float_power

    def function(a, b):
        return [getattr(np, name)(a) for name in names.split()] + [f(a, b) for f in binary]

    check(function, *pairs([-2.5, -0.0, 0.3, 1, 7, np.inf, np.nan], np.float32), close=True)


def test_exact_functions_of_floats():
    unary = (
        "abs ceil fabs floor isfinite isinf isnan nan_to_num rint round sign signbit square trunc"
    )
    binary = "copysign fmax fmin fmod logical_and logical_or logical_xor maximum minimum"

    def function(a, b):
        return [
            *(getattr(np, name)(a) for name in unary.split()),
            *(getattr(np, name)(a, b) for name in binary.split()),
            *(a + b, a - b, a * b, a / b, *divmod(a, b), -a, +a, a**2, np.logical_not(a)),
            *(np.signbit(np.nan_to_num(a % b)), a.round(1), a.round(-1), a.clip(-1, b)),
            *(a < b, a <= b, a > b, a >= b, a == b, a != b),
        ]

    check(function, *pairs([-np.inf, -7.25, -2.5, 0, 0.35, 2.5, 15, np.inf, np.nan], np.float64))


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int64])
def test_integers_at_the_edges(dtype):
    def function(a, b):
        arithmetic = a + b, a * b, a // b, a % b, np.fmod(a, b), a / b, -a, abs(a), a**3
        return *arithmetic, a & b, a | b, a ^ b, ~a, a << b, a >> b, np.sign(a), np.floor(a)

    limits = np.iinfo(dtype)
    values = [n for n in (limits.min, -7, -1, 0, 1, 3, 70, limits.max) if n >= limits.min]
    check(function, *pairs(values, dtype))


def test_bools():
    def function(p, q):
        return p + q, p * q, p ^ q, ~p, p < q, abs(p), p + 1, p.sum(), p.mean(), p.max(), np.diff(p)

    check(function, *pairs([False, True], bool))


def test_promotion_of_arrays():
    arrays = [whole(7, dtype=name) for name in ("?", "u1", "i1", "i8", "u8", "f2", "f4")]
    check(lambda *xs: [a + b for a, b in itertools.combinations(xs, 2)], *arrays)
    check(lambda a, b: [a < b, b <= a, a == b[::-1]], arrays[3], arrays[4])


def test_promotion_of_numbers():
    def function(small, half, count, real, strong, rank0):
        weak = small + count, small * real, half * real, small / 300, half + 0.1, 2 - small
        chosen = np.where(small > 3, half, real), np.where(small > 3, 1, 0.5), small.clip(max=count)
        beyond = small < 300, small > -count, -1 == small  # noqa: SIM300
        typed = half * strong, half * rank0, half * np.sqrt(real), np.add(small, small, dtype="i4")
        return *weak, *chosen, *beyond, *typed, half * (1 - real), np.sqrt(small), half + [[1], [2]]  # noqa: RUF005

    arrays = np.arange(7, dtype=np.uint8), whole(7, dtype=np.float16)
    check(function, *arrays, 5, 0.3, np.float32(2), np.array(1.5))


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_reductions(dtype):
    def function(x):
        return [
            *(x.sum(), x.sum(-1), np.sum(x, (0, 2), keepdims=True), x.sum(()), x.sum(dtype="f8")),
            *(x.prod(0), x.mean(1), x.var(), x.std(2, ddof=1), x.max(0), np.min(x, axis=(1, 2))),
            *(x.argmax(), x.argmin(1, keepdims=True), x.any(0), x.all(), np.count_nonzero(x, 1)),
            *(
                np.add.reduce(x),
                np.maximum.reduce(x, 1),
                np.linalg.norm(x),
                np.linalg.norm(x, 1, 2),
            ),
        ]

    check(function, whole(3, 4, 5, dtype=dtype), close=True)


def test_rearranging():
    def function(x):
        return [
            *(x.T, x.mT, x.transpose(1, 0, 2), x.swapaxes(0, 2), np.moveaxis(x, (0, 2), (1, 0))),
            *(x.reshape(-1, 6), x.T.reshape((2, 30)), x.T.ravel(), x.flatten(), x[:1].squeeze()),
            *(np.expand_dims(x, (0, -1)), np.broadcast_to(x[0, 0], (2, 5)), np.flip(x, 1)),
            *(np.roll(x, 7), np.roll(x, (1, -2), (0, 2)), np.tile(x, 2), x.diagonal(1, 1, 2)),
            *(np.tril(x), np.triu(x[0, 0], 1), x.repeat(2, 1), np.repeat(x, [2, 0, 1], axis=0)),
            *(sliding_window_view(x, (2, 3), (1, 2)), np.outer(x[0], x[1]), x.astype(np.int16)),
        ]

    check(function, whole(3, 4, 5))


def test_joining_cutting_and_making():
    def function(x, v):
        return [
            *(np.concatenate([x, v[None]]), np.concatenate((x, v), None), np.stack([v, v * 2], -1)),
            *(np.vstack([x, v]), np.hstack([v, 1]), *np.split(x, 2, 1), *np.array_split(v, [4, 9])),
            *(
                np.pad(x, 1),
                np.pad(x, [(0, 1), (2, 3)], "reflect"),
                np.pad(v, 2, constant_values=7),
            ),
            *(np.diff(x, 2), np.zeros_like(x), np.full_like(v, 2.5), np.ones(3, like=x), *x),
            *(np.full((2, 6), v, like=v), x * np.arange(6), np.arange(3), np.shape(x)[1] + len(x)),
        ]

    check(function, whole(3, 6), whole(6, dtype=np.int32))


KEYS = [
    *(1, -1, (), ..., None, (0, 1, 2), (0, 1, 2, ...), (..., 1), np.s_[1:, None, ::-2, 3]),
    *(np.s_[::-1, 3:0:-2], np.s_[5:], np.s_[-9::-1], np.s_[-9:9], [2, 0], [], np.s_[:, [[1], [3]]]),
    *(np.s_[0, :, [1, 4]], np.s_[:, [0, 2], [1, -1]], np.s_[[0, 1], None, [2, 3]]),
    *(np.s_[1:, np.array([True, False, True, True])], np.arange(12).reshape(3, 4) % 5 == 0),
]


def test_reading_by_index():
    def function(x, index, at):
        traced = x[index], x[:, index - 2, 1], x[at], x[at, ::2, at + 1], np.take(x, index, 2)
        along = np.take_along_axis(x, index[None, None], 2), x.take(index)
        return *(x[key] for key in KEYS), *traced, *along

    check(function, whole(3, 4, 5), np.array([2, 0, 1, 0]), 1)


def test_writing_by_index():
    def written(x, key):
        y = x.copy()
        y[key] = x[key] * 2 + 100
        return y

    check(lambda x: [written(x, key) for key in KEYS], whole(3, 4, 5))


def test_writes_reach_views_and_their_bases():
    def function(x):
        y = x * 2
        before, row, element, picked = y + 0, y[1], y[1, 1], y[[1]]
        y[1:, ::2] += 1.5
        row *= 3
        y[y < 0] = 0
        np.negative(y[0], out=y[2])
        flat = (x + 1).reshape(-1)
        flat[3] = 50
        total = old_total = x.sum().copy()
        total += x
        return before, y, row, element, picked, flat, total, old_total

    check(function, whole(3, 4))


def test_arguments_are_updated_in_place():
    def function(x, counts, index):
        old = x * 1
        x -= x[::-1] * 2
        counts[index] += 1
        return old, x

    check(function, whole(37), whole(5, dtype=np.int32), np.array([1, 1, 4]))


def test_arrays_without_elements():
    check(lambda x, y: [x + y, x.sum(1), x.T, np.hstack([x, y])], whole(3, 0), whole(3, 1))


def test_composite_ops():
    def function(x, weight):
        normed, mean, _ = frit.apply("layer_norm", x, weight, epsilon=1e-3, statistics=True)
        return frit.apply("softmax", x, axis=0), frit.apply("clamp", x, -1, 2.5), normed, mean

    x, weight = whole(4, 9), whole(9)
    mean = x.mean(-1, keepdims=True)
    normed = (x - mean) / np.sqrt(x.var(-1, keepdims=True) + 1e-3) * weight
    expected = np.exp(x) / np.exp(x).sum(0), x.clip(-1, 2.5), normed, mean
    for results in (frit.jit(function)(x, weight), function(x, weight)):
        for got, want in zip(results, expected, strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, strict=True)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_numbers(dtype):
    def function(z, w, x, turn):
        arithmetic = z * w - x / z, z.conj() * turn + 2j, z**2, z**w, np.exp(z), np.sqrt(-z)
        parts = z.real, z.imag, x.imag, abs(z), np.angle(z), np.angle(x, deg=True), z == w
        reductions = z.sum(0), z.prod(1), z.mean(), z.var(1), z.std(), np.linalg.norm(z)
        return *arithmetic, *parts, *reductions, np.where(x > 0, z, 0), z.view(x.dtype)

    random = np.random.default_rng(0)
    z, w = random.standard_normal((2, 3, 10)).view(complex).astype(dtype)
    check(function, z, w, w.real, 1 - 1j, close=True)
    between_elements = np.arange(15, dtype=z.real.dtype).reshape(3, 5)[:, 1:].view(dtype)
    np.testing.assert_array_equal(frit.jit(np.negative)(between_elements), -between_elements)
    special = pairs([0, 1, math.inf, -math.inf, math.nan], z.real.dtype)
    z = np.stack(special, -1).view(dtype)
    check(lambda z: [np.isnan(z), np.isinf(z), np.isfinite(z), np.nan_to_num(z), z == z], z)
    check(lambda z: [abs(z)], z, close=True)


def test_bfloat16():
    def function(a, b, factor):
        return a * b + a, np.floor(a / b), a % b, a * factor, a.max(), a.astype(np.float32)

    a, b = np.random.default_rng(0).standard_normal((2, 40)).astype(ml_dtypes.bfloat16)
    check(function, a, b, ml_dtypes.bfloat16(1.5))


@pytest.mark.parametrize("keywords", [{}, {"constant_values": 1 - 2j}, {"mode": "reflect"}])
def test_a_complex_array_can_be_padded(keywords):
    z = np.complex64([1 + 2j, 3 - 4j, 5j])
    padded = frit.jit(lambda z: np.pad(z, (1, 2), **keywords))(z)
    np.testing.assert_array_equal(padded, np.pad(z, (1, 2), **keywords), strict=True)


def test_matrix_products_and_running_sums():
    def function(a, b, z):
        return (
            a @ b,
            (a > 0) @ (b > 0),
            a.astype(np.int8) @ b[:, 0].astype(np.int8),
            z @ z.T,
            np.cumsum(b > 0),
        )

    check(function, whole(2, 5, 40), whole(40, 19), whole(7, 9) + 1j * whole(9, 7).T)
