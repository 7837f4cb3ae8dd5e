"""`frit.jit` gives NumPy's types and values."""

import itertools
import math

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import frit
from numpy_harness import check, check_refusal, whole


def pairs(values, dtype):
    return tuple(np.array(list(itertools.product(values, values)), dtype).T.copy())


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


def test_methods_are_the_functions_of_the_same_name():
    def function(x):
        return [
            *(x.cumsum(axis=1), x.cumsum(), x.cumsum(0, np.float64), x.trace(1), x.clip(min=0)),
            *(x.clip(0), x.round(decimals=-1), x.take([7, -9], 1, mode="wrap"), x.conj()),
            *(x.sum(0, None, None, True), x.max(1, None, True), x.flatten("F"), x.copy("F")),
            *(x.astype("i2", "F", "unsafe"), x.reshape(5, 3, order="F"), x.flat[2:9], x.flat[4]),
        ]

    check(function, whole(3, 5))
    check(lambda z: [z.cumsum(0), z.round(), z.conjugate()], whole(3, 5) / 4 + 1j)


def test_lists_and_tuples_are_operands(kernels):
    def function(image, gain):
        first = image[0, 0]
        return [
            *(image @ [0.5, 0.25, 2], (1, 2, 3, 4, 5) @ image, np.matmul(image, [[1], [2], [3]])),
            *(image * (gain, 1, 2), image - [first[2], first[0], 1], np.outer([1, 2], first)),
            *(np.where([True, False, True], image, [1, 2, 3]), image.clip([0, 1, 2], (3, 4, 5))),
            *(np.stack([first, [1, 2, 3]]), np.append(first, [first.sum()]), first == [1, 2, 3]),
            *(
                np.clip([1, 5, 9], first, 7),
                image[[first.argmax(), 0]],
                np.diff(first, prepend=[0]),
            ),
        ]

    check(function, whole(4, 5, 3), 0.5)
    scale = frit.jit(lambda x, gains: x * gains)
    for gain in (1.5, 2.5, 3.5):
        np.testing.assert_array_equal(scale(whole(2), [gain, 1.0]), whole(2) * [gain, 1.0])
    assert len(kernels()) == 2


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint64])
def test_python_integers_beyond_the_range_of_a_type(dtype):
    def function(x, low, high):
        clipped = np.clip(x, 16, 2**16), x.clip(low, high), x.clip(-(2**70), 2**70), x.clip(low)
        return *clipped, x < high, x >= low, x != 2**70, np.less(-(2**70), x), x / high

    x = np.array([0, 1, 17, 200, np.iinfo(dtype).max], dtype)
    check(function, x, -(2**20), 2**20)
    check(function, x, 3, 100)
    check(lambda x: [x.clip(np.full(5, 300, np.uint64), 400)], x)
    check_refusal(lambda x: x.clip(2**64, 2**65), x)
    check_refusal(lambda x: x + 2**64, x)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) >= "2.5.0", reason="NumPy raises")
def test_where_wraps_a_python_integer_as_numpy_does():
    check(lambda x, n: [np.where(x > 3, x, -1), np.where(x > 3, n, x)], np.uint8([1, 9]), 300)


def test_results_have_numpys_types_at_rank_0():
    def function(p, x):
        total, cell = x.sum(), x[0, ...]
        return [
            *(p**2, p**3, p[0] ** 2, np.where(total > 0, total, 0), cell.astype(int), cell.T),
            *(total.T, total[...], total.reshape(()), total.astype(int), np.copy(total), cell + 1),
            *(cell.sum(0), cell.cumsum(0), np.roll(cell, 1), np.nan_to_num(cell), cell.imag),
        ]

    check(function, np.array([True, False]), whole(3))


def test_an_exponent_of_a_half_is_a_root():
    check(lambda x, p: [x**p, np.signbit(x[1:] ** p)], np.array([-np.inf, -0.0, 4]), 0.5)


def test_more_ways_to_join_and_to_cut():
    def function(x, v):
        return [
            *(np.dstack([x, x]), np.column_stack([v, x.T]), np.diag(v, -1), np.diag(x, 1)),
            *(*np.hsplit(x, 2), *np.vsplit(x, [1]), *np.unstack(x), *np.atleast_2d(v, 1.5)),
            *(np.fliplr(x), np.flipud(x), np.rot90(x, 3), np.rollaxis(x, 1), np.append(x, x, 1)),
            *(np.stack([v, v], dtype="f8"), x[None][:, [0], ..., [1, 2]], np.matrix_transpose(x)),
        ]

    check(function, whole(3, 4), whole(4))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, n: n**n,
        lambda x, n: 2 ** (n + 0),
        lambda x, n: n ** np.array([1, -1]),
        lambda x, n: x[n][:1],
        lambda x, n: (x[n + 0], x)[1],
        lambda x, n: x[[0, 9]][0],
        lambda x, n: np.where(False, x.take(n), 0),
        lambda x, n: np.take_along_axis(x, n, 0)[0],
        lambda x, n: x[:, None][[0, 1], [0, 0, 0]],
        lambda x, n: x.squeeze(0),
        lambda x, n: x.argmax((0,)),
        lambda x, n: x.fill(x),
        lambda x, n: np.linalg.norm(x, "fro"),
        lambda x, n: np.add(x, 1, out=x[0]),
        lambda x, n: x.astype(int, casting="safe"),
        lambda x, n: x.__setitem__(0, x[:1]),
    ],
)
def test_what_numpy_refuses_is_refused(function):
    check_refusal(function, whole(3), np.array([0, -7]))


def test_an_index_argument_is_checked_at_each_call_before_any_write(kernels):
    @frit.jit
    def bump(x, rows):
        x[rows] += 1

    x = np.zeros(4)
    bump(x, np.array([0, 1]))
    with pytest.raises(IndexError):
        bump(x, np.array([0, 4]))
    bump(x, np.array([-1, 1]))
    assert x.tolist() == [1, 2, 0, 1]
    assert len(kernels()) == 1
