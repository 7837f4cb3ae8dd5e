"""Ops applied by name, with no front end's rule in between, against NumPy and plain Python."""

import math
import statistics

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from numpy.testing import assert_allclose, assert_array_equal

import frit
from harness import engine
from numpy_harness import whole


def apply(op, *operands, **attributes):
    return frit.jit(lambda *x: frit.apply(op, *x, **attributes), engine=engine())(*operands)


def of_dynamic_length(op, *types, **attributes):
    """An executable that takes vectors of any lengths."""
    graph = frit.Graph()
    vectors = [graph.input(f"x{k}", each, [graph.symbol(f"n{k}")]) for k, each in enumerate(types)]
    graph.output("y", graph.apply(op, *vectors, **attributes))
    return frit.Executable(graph, engine())


def trigamma(x):
    return math.fsum((x + k) ** -2 for k in range(20000)) + 1 / (x + 19999.5)


def bessel_i1(x):
    return math.fsum((x / 2) ** (2 * k + 1) / math.factorial(k) ** 2 / (k + 1) for k in range(80))


SPECIAL = [
    ("lgamma", {}, math.lgamma, (-7.31, 40)),
    ("polygamma", {"order": 1}, trigamma, (-3.3, 9)),
    ("erfcx", {}, lambda x: math.exp(x * x) * math.erfc(x), (-3, 20)),
    ("ndtri", {}, statistics.NormalDist().inv_cdf, (1e-9, 0.99)),
    ("erfinv", {}, lambda x: statistics.NormalDist(0, 0.5**0.5).inv_cdf(x / 2 + 0.5), (-0.9, 0.99)),
    ("bessel_i", {}, np.i0, (-30, 31)),
    ("bessel_i", {"order": 1, "scaled": 1}, lambda x: bessel_i1(x) / math.exp(abs(x)), (-30, 31)),
    ("spherical_bessel_j0", {}, lambda x: np.sinc(x / math.pi), (-9, 10)),
]


@pytest.mark.parametrize(("op", "attributes", "reference", "ends"), SPECIAL)
def test_special_functions(op, attributes, reference, ends, kernels):
    x = np.linspace(*ends, 23)
    assert_allclose(apply(op, x, **attributes), list(map(reference, x)), rtol=1e-11)
    assert kernels() == [1]


def test_frexp_undoes_ldexp():
    x = np.float32([0, -0.0, 1e-45, 0.75, -3e38, np.inf])
    fraction, exponent = apply("frexp", x)
    assert_array_equal([fraction, exponent], np.frexp(x))
    assert_array_equal(apply("ldexp", fraction, exponent), x, strict=True)


def test_ranks():
    x = whole(4, 30)
    order = np.argsort(x, stable=True)
    assert_array_equal(apply("kth_value", x, rank=7)[1], order[:, 7])
    assert_array_equal(apply("median", x.T, axis=0)[1], order[:, 14])
    assert_array_equal(apply("median", x, mean=True), np.median(x, 1))
    modes = [min(statistics.multimode(row)) for row in x]
    assert_array_equal(apply("mode", x)[0], modes)
    peaks = np.float32([1, 3, 2, 3, np.nan, 4])
    assert_array_equal(apply("cummax", peaks, axis=0, positions=True)[1], [0, 1, 1, 3, 4, 4])


def test_one_search_serves_every_length():
    search = of_dynamic_length("searchsorted", "f32", "f32", right=True)
    for length in (0, 1, 2, 64, 1000):
        rows = np.sort(whole(length))
        assert_array_equal(search(rows, whole(50)), np.searchsorted(rows, whole(50), "right"))


def test_counting():
    x, mask = whole(40), whole(40) > 2
    places = np.abs(x).astype(np.int32)
    assert_array_equal(apply("bincount", places, length=12), np.bincount(places, minlength=12))
    assert_array_equal(apply("bincount", places, x, length=10), np.bincount(places, x))
    assert_array_equal(
        apply("histogram", x, bins=4, low=-8, high=8), np.histogram(x, 4, (-8, 8))[0]
    )
    positions = apply("repeated_positions", places, length=int(places.sum()))
    assert_array_equal(positions, np.repeat(np.arange(40), places))
    placed = x.copy()
    placed[mask] = np.arange(mask.sum())
    assert_array_equal(apply("masked_scatter", x, mask, np.arange(40, dtype=np.float32)), placed)


@pytest.mark.parametrize("count", [0, 3, 30])
def test_a_count_cuts_or_fills_a_selection(count):
    x = whole(4, 5)

    def fitted(rows, fill):
        return np.concatenate([rows, np.full((count, *rows.shape[1:]), fill, rows.dtype)])[:count]

    assert_array_equal(
        apply("nonzero", x > 0, count=count, fill=-2), fitted(np.argwhere(x > 0), -2)
    )
    assert_array_equal(apply("masked_select", x, x > 0, count=count), fitted(x[x > 0], 0))
    rows = apply("compress", x, x[:, 0] > 0, axis=0, count=count)
    assert_array_equal(rows, fitted(x[x[:, 0] > 0], 0))


def test_distances():
    x = whole(5, 3)
    table = np.abs(x[:, None] - x).sum(-1)
    assert_array_equal(apply("cdist", x, x[:2], order=1), table[:, :2])
    assert_array_equal(apply("pdist", x, order=1), table[np.triu_indices(5, 1)])


def test_adaptive_max_pool():
    x = whole(2, 7, 10)
    x[0, 2, 3:5] = np.nan
    expected = F.adaptive_max_pool2d(torch.from_numpy(x), (3, 4), return_indices=True)
    assert_array_equal(apply("adaptive_max_pool", x, size=[3, 4], positions=True), expected)


def test_linear_resizing_is_that_of_numpy(kernels):
    x = whole(9)
    expected = np.interp(np.linspace(0, 8, 20), np.arange(9), x)
    assert_allclose(apply("resize", x, size=[20], align_corners=True), expected, atol=1e-5)
    assert kernels() == [1]


METHODS = [{"mode": mode} for mode in ("nearest", "nearest_exact", "linear", "cubic")]
METHODS += [{"mode": "linear", "antialias": 1}, {"mode": "cubic", "antialias": 1}]
METHODS += [{"mode": "linear", "align_corners": 1}, {"mode": "cubic", "align_corners": 1}]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: "-".join(map(str, method.values())))
def test_the_gradient_of_a_resize_is_its_transpose(method):
    """Resizing the identity gives the matrix. One compilation serves all the sizes."""
    for scale in [{}] if "align_corners" in method else [{}, {"scale": 0.7}]:
        graph = frit.Graph()
        before, after = graph.symbol("before"), graph.symbol("after")
        for op, given, made in ("resize", before, after), ("resize_gradient", after, before):
            x = graph.input(f"{op}_of", "f32", [given, given])
            graph.output(op, graph.apply(op, x, size=[made], **method, **scale))
        matrices = frit.Executable(graph, engine())
        for sizes in np.ndindex(14, 14):
            identities = (np.eye(size * size // 3 + 1, dtype=np.float32) for size in sizes)
            forward, backward = matrices(*identities)
            assert_allclose(backward.T, forward, atol=1e-6, err_msg=str(forward.shape))


REFUSED = {
    "the order is 171": lambda x: frit.apply("polygamma", x, order=171),
    "the order is 2": lambda x: frit.apply("bessel_i", x, order=2),
    "the exponent is f32": lambda x: frit.apply("ldexp", x, x),
    "4 elements have no rank 4": lambda x: frit.apply("kth_value", x, rank=4),
    "axis -1 has no elements": lambda x: frit.apply("median", x[:, :0]),
    "the rows must be a vector": lambda x: frit.apply("searchsorted", x, x[0]),
    "the range from 1 to 1": lambda x: frit.apply("histogram", x, bins=2, low=1, high=1),
    "the count is -1": lambda x: frit.apply("nonzero", x, count=-1),
    "cannot go from size 4 to 0": lambda x: frit.apply("resize", x, size=[0]),
    "the scale is -1": lambda x: frit.apply("resize", x, size=[2], scale=-1),
    "2 sizes for 1 axes": lambda x: frit.apply("resize", x, size=[2, 2], axes=[0]),
    "is not for 1 operands": lambda x: frit.apply("einsum", x, equation="ij,jk"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_attributes_and_operands(message):
    with pytest.raises(frit.Error, match=message):
        REFUSED[message](whole(3, 4))


@pytest.mark.parametrize("columns", [5, 64, 200])
def test_a_scatter_of_rows_into_reversed_memory(columns):
    """The larger ones are shared among owners."""
    random = np.random.default_rng(0)
    rows, updates = np.sort(random.integers(60, size=3000)), whole(3000, columns)
    rows[::7] = random.integers(60, size=len(rows[::7]))
    actual, expected = np.zeros((2, 60, columns), np.float32)
    frit.jit(lambda y, i, u: np.add.at(y, i, u), engine=engine())(actual[::-1], rows, updates)
    np.add.at(expected[::-1], rows, updates)
    assert_array_equal(actual, expected)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_long_rows_are_sorted_stably(dtype):
    x = whole(3, 700).astype(dtype) * 1000
    assert_array_equal(apply("sort", x)[1], np.argsort(x, kind="stable"))


def test_a_histogram_does_not_overflow_its_type():
    x = np.arange(5, 1000, 10).astype(np.float16)
    assert apply("histogram", x, bins=100, low=0, high=1000).tolist() == [1] * 100
    x = np.float32([1e37, 1e38, 2e38])
    assert apply("histogram", x, bins=10, low=0, high=3e38).nonzero()[0].tolist() == [0, 3, 6]


def test_bags_and_repeats_refuse_what_does_not_add_up():
    table, indices = np.float32([[1], [10], [100], [np.nan]]), np.array([0, 3, 1, 3, 0])
    maxima = apply("embedding_bag", table, indices, np.array([0, 3]), mode="max")
    assert_array_equal(maxima, [[10], [np.nan]])
    with pytest.raises(frit.Error, match="-1"):
        apply("embedding_bag", table, indices, np.array([0, 3, 1]))
    for repeats in [1, 1], [3, -1, 2]:
        with pytest.raises(frit.Error, match="-1"):
            apply("repeated_positions", np.array(repeats), length=4)
