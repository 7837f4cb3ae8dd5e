"""Products, sorting, `ufunc.at`, `where=` and transforms under `frit.jit`, against NumPy."""

import numpy as np
import pytest

import frit
from numpy_harness import check, check_refusal, whole

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

TYPES = [np.bool_, np.uint8, np.int64, np.float16, np.float32]


def with_nans(*shape, dtype=np.float32):
    x = whole(*shape, dtype=dtype)
    x.flat[[1, 3, x.size - 1]] = np.nan, np.inf, -np.inf
    return x


def check_layouts(function, *arguments):
    for got, want in zip(frit.jit(function)(*arguments), function(*arguments), strict=True):
        assert got.strides == want.strides


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.float32, np.complex64])
def test_dot_and_its_kin(dtype):
    def products(v, m, cube):
        dots = v.dot(v), m.dot(v), np.dot(v, m.T), np.dot(cube, cube.mT), np.dot(m[:, :0], m.T[:0])
        others = np.inner(cube, m), np.vdot(m, m), np.tensordot(cube, m), np.tensordot(m, m)
        return *dots, *others, np.dot(m, 2.5), np.tensordot(cube, m, ([2, 1], [1, 0]))

    check(products, *(whole(*shape, dtype=dtype) for shape in ([4], [3, 4], [2, 3, 4])))


def test_vdot_conjugates_its_first_operand():
    check(lambda a, b: [np.vdot(a, b), np.dot(a, b)], whole(5) * 1j + 2, whole(5) + 1j)


def test_a_product_fuses_with_its_neighbours(kernels):
    check(lambda a, b: [np.maximum(a.dot(b) + 1, 0)], whole(20, 30), whole(30, 17))
    check(lambda a, b: [np.einsum("bij,bkj->bik", a, b) * 2], whole(2, 5, 9), whole(2, 7, 9))
    assert kernels() == [1, 1]


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.float64])
def test_einsum(dtype):
    def sums(a, b, square):
        return [
            np.einsum("ij,jk", a, b),
            np.einsum("ij,jk,kk->i", a, b, square, optimize=True),
            np.einsum("...j, j... -> ...", a[:1], b),
            np.einsum("ii", square),
            np.einsum("ij->", a[:0]),
            np.einsum("ij,->ji", a, 2),
            np.einsum("Ba,aA", a, b, dtype=np.float64),
            np.einsum(a, [0, 1], b, [1, 27], [27, 0]),
            np.einsum(a, [..., 1], b[:, 0], [1]),
            np.einsum("ij,jk", a, b, out=np.zeros((3, 5), np.float64, like=a)),
        ]

    check(sums, *(whole(*shape, dtype=dtype) for shape in ([3, 4], [4, 5], [5, 5])))


def test_an_einsum_that_sums_nothing_is_a_view():
    def write(a, cube):
        np.einsum("ii->i", a)[1:] += 100
        np.einsum("iji->ji", cube)[...] *= 2
        return np.einsum("ij->ji", a), np.einsum("iji->ij", cube)

    check(write, whole(4, 4), whole(3, 2, 3))
    a = whole(4, 4)
    assert np.shares_memory(frit.jit(lambda a: np.einsum("ii->i", a))(a), a)


@pytest.mark.parametrize("dtype", TYPES)
def test_sorting(dtype):
    def sorts(x):
        y = x.copy()
        y[1:].sort(axis=0)
        positions = x.argsort(kind="stable"), np.argsort(x, None, stable=True), x[0, 0].argsort()
        return np.sort(x), np.sort(x, 0), np.sort(x, None), np.sort(x[:, :0]), y, *positions

    check(sorts, (with_nans if np.dtype(dtype).kind == "f" else whole)(5, 21, dtype=dtype))


@pytest.mark.parametrize("dtype", TYPES)
def test_medians(dtype):
    def medians(x):
        return [
            median(y, axis, keepdims=keepdims)
            for median in (np.median, np.nanmedian)
            for y, axis, keepdims in [(x, None, False), (x, 1, True), (x, -1, False)]
        ] + [np.median(x, (2, 0)), np.median(x[:, :0], 1), np.median(x[0, 0, 0])]

    check(medians, (with_nans if np.dtype(dtype).kind == "f" else whole)(3, 4, 5, dtype=dtype))


def test_medians_at_the_ends_of_the_range():
    x = np.float32([[3e38, 3e38, 3e38], [np.nan] * 3, [np.inf, np.nan, -np.inf]])
    check(lambda x: [np.median(x, 1), np.median(x[:, :2], 1), np.nanmedian(x[1:], 1)], x)


def test_searchsorted(kernels):
    def search(rows, wanted):
        return rows.searchsorted(wanted), np.searchsorted(rows, wanted, "right")

    check(search, np.sort(with_nans(37)), with_nans(4, 9))
    assert kernels() == [1]

    def others(x, order):
        by_order = np.searchsorted(x, [-3, 0, 4], sorter=order)
        in_order = x[order]
        exact = np.searchsorted(in_order / 10, 0.1), np.searchsorted([1, 5], x)
        return by_order, *exact, np.searchsorted(x[:0], x), np.searchsorted(in_order, x[:0])

    check(others, whole(30), np.argsort(whole(30)))


def test_layouts_follow_those_of_the_operands():
    def results(x):
        sums = np.einsum("ijk,ijk->ik", x, x), np.dot(x, x[0].T), np.sum(x, 1, where=x > 0)
        return *sums, np.sort(x), np.argsort(x), np.median(x, 1), np.select([x > 0], [x])

    check_layouts(results, np.asfortranarray(whole(3, 4, 5)))


def test_select(kernels):
    check(lambda x: [np.select([x < -3, x[0] > 0, True], [x, 0.5, -x], 7)], whole(3, 40))
    assert kernels() == [1]
    check(lambda x: [np.select([x > 0], [x]), np.select([x[0] > 0], [1.5])], whole(9, dtype="i1"))


BINARY = "add subtract multiply minimum maximum fmax floor_divide logical_or less bitwise_xor"


@pytest.mark.parametrize("name", BINARY.split())
def test_at_applies_every_value_in_turn(name):
    ufunc = getattr(np, name)

    def update(x, index, values):
        ufunc.at(x, index, values)
        ufunc.at(x.T, (index[:4] % 3, index[3:]), 2)
        return []

    index = np.array([0, 3, -1, 3, 0, 3, 1])
    check(update, whole(5, 3, dtype=np.int32), index, whole(7, 3, dtype=np.int32) | 1)


def test_at_with_other_keys_and_types():
    def update(x, counts, halves, index):
        np.add.at(x, (slice(1, None), index), 0.5)
        np.maximum.at(x, 0, np.nan)
        np.multiply.at(x, x > 3, 2)
        np.subtract.at(x, index[:0], 1)
        np.negative.at(x, (1, index))
        np.add.at(counts, index, 0.75)  # Each step is cut to a whole number.
        np.minimum.at(counts, index, 300)
        np.add.at(halves, index, np.float16(1))  # Each step is rounded.
        return []

    halves = np.full(4, 2048, np.float16)
    check(update, whole(3, 4), whole(4, dtype=np.int8), halves, np.array([2, 2, 0, 2, 2, 0, 1]))


def test_add_at_is_one_kernel(kernels):
    check(
        lambda x, i, v: [np.add.at(x, i, v * 2)][:0], whole(6, 8), np.arange(20) % 6, whole(20, 8)
    )
    assert kernels() == [1]


def test_where_in_ufuncs(kernels):
    check(
        lambda a, b: [np.divide(a, b, out=np.zeros_like(a), where=b != 0)], whole(9), whole(9) + 2
    )
    assert kernels() == [1]

    def update(x, n, narrow):
        np.power(n, n, out=n, where=n > 0)
        np.add(x[0], 1, out=narrow, where=[True, False, False, True])
        np.clip(x, -1, 1, out=x, where=x[:, :1] > 0)
        np.negative(x, out=x, where=False)
        return np.divmod(x, 4, out=(x * 0, x * 2), where=x < 0)

    check(update, whole(3, 4), whole(6, dtype=np.int64), whole(3, 4, dtype=np.float16))


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
def test_where_and_initial_in_reductions(dtype):
    def reduce(x, mask):
        return [
            *(
                x.sum(where=mask),
                x.sum(0, initial=2, where=mask[0]),
                x[:, :2].prod(1, where=mask[:, :2]),
            ),
            *(x.max(1, keepdims=True, initial=-3, where=mask), x[:0].min(0, initial=5)),
            *(x.mean(1, where=mask), x.var(1, ddof=1, where=mask), x.std(where=mask)),
            *(x.any(1, where=mask), x.all(0, where=mask), np.add.reduce(x, where=mask)),
        ]

    x = (with_nans if np.dtype(dtype).kind == "f" else whole)(4, 6, dtype=dtype)
    mask = np.isfinite(x) & (np.arange(24).reshape(4, 6) % 5 > 0)
    mask[2] = False
    check(reduce, x, mask, close=True)


def test_ufuncs_on_the_parts_of_floats():
    def apply(x, n):
        return np.hypot(x, x[::-1] * 1e30), np.nextafter(x, 1), np.ldexp(x, n * 20)

    check(apply, with_nans(30), whole(30, dtype=np.int32))


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_fourier_transforms_of_several_axes(dtype):
    fft = np.fft

    def transform(x):
        return [
            *(fft.fft2(x, norm="ortho"), fft.ifftn(x), fft.fftn(x, (3, -1), (0, 2), "forward")),
            *(fft.irfft2(fft.rfft2(x)), fft.irfftn(fft.rfftn(x, axes=(2, 0)), (5, 2), (2, 0))),
            *(fft.hfft(x, norm="forward"), fft.ihfft(x, 4), fft.fft(x[:0])),
            *(fft.fftshift(x), fft.ifftshift(x, -1)),
        ]

    check(transform, whole(2, 3, 5, dtype=dtype), close=True)


REFUSED = {
    "dot of other sizes": lambda x: x.dot(x),
    "dot into another type": lambda x: np.dot(x, x.T, np.zeros((3, 3), like=x)),
    "einsum of other sizes": lambda x: np.einsum("ij,ij", x, x.T),
    "einsum of no square": lambda x: np.einsum("ii->i", x),
    "einsum with a stray subscript": lambda x: np.einsum("ij->k", x),
    "einsum into a narrower type": lambda x: np.einsum("ij->i", x, dtype=np.int32),
    "sort along no axis": lambda x: np.sort(x, 2),
    "sort of a scalar": lambda x: np.sort(x[0, 0]),
    "sort of no kind": lambda x: np.argsort(x, kind="best"),
    "median along one axis twice": lambda x: np.median(x, (0, 0)),
    "search of a matrix": lambda x: np.searchsorted(x, 1),
    "search on no side": lambda x: np.searchsorted(x[0], 1, "up"),
    "search with a bad sorter": lambda x: np.searchsorted(x[0], 1, sorter=x[0].astype(int) * 0 + 4),
    "select by numbers": lambda x: np.select([x], [x]),
    "select of too few": lambda x: np.select([x > 0], []),
    "at out of range": lambda x: np.add.at(x, [0, 3], 1),
    "at without values": lambda x: np.add.at(x, [0]),
    "at of no type": lambda x: np.bitwise_or.at(x, [0], 1),
    "where of floats": lambda x: np.add(x, 1, out=x, where=x),
    "where of another shape": lambda x: np.add(x, 1, out=x[0], where=x > 0),
    "where of a larger shape": lambda x: x[0].sum(where=x > 0),
    "where without an initial value": lambda x: x.max(where=x > 0),
    "transform of no points": lambda x: np.fft.fft2(x[:0]),
    "transform with too many lengths": lambda x: np.fft.fftn(x, (2, 2), (0,)),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_numpy_refuses(name):
    check_refusal(REFUSED[name], whole(3, 4))


def test_wider_values_are_combined_before_they_are_rounded():
    def function(y, values):
        np.add.at(y, [0, 1], values)
        return [y]

    check(function, np.float32([-1e8, 1]), np.array([1e8 + 1, 2]))
    check(lambda x: [x.sum(initial=-60000)], np.float16([60000, 60000]))
