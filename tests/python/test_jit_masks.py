"""Arrays whose size depends on a mask, under `frit.jit` and against NumPy."""

import numpy as np
import pytest

import frit
from numpy_harness import check, check_refusal, whole

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# With these, `x > limit` chooses all, some and none.
LIMITS = -10, 0, 10


def check_limits(function, *arrays, limits=LIMITS, **comparison):
    for limit in limits:
        check(function, np.array(limit), *arrays, **comparison)


def test_selections_are_returned_at_their_size():
    def select(limit, x):
        rows = x[x[:, 0, 0] > limit]
        return x[x > limit], rows, x[1, :, x[0, 0] > limit], x[..., x[0] > limit] * 2

    check_limits(select, whole(3, 4, 5))
    check(lambda x: [x[x > 0], x.sum()[x.sum() > 0]], whole(0, 3))


def test_one_compilation_serves_every_count(kernels):
    positive = frit.jit(lambda x: x[x > 0])
    for x in whole(50), -abs(whole(50)), whole(50) + 10:
        np.testing.assert_array_equal(positive(x), x[x > 0], strict=True)
    assert len(kernels()) == 1


def test_positions_of_what_is_not_zero():
    def find(limit, x):
        mask = x > limit
        return *mask.nonzero(), *np.where(mask[0]), np.flatnonzero(x), np.argwhere(mask)

    x = whole(3, 4)
    x[0, :2] = np.nan, -0.0
    check_limits(find, x)
    check(lambda x: [*x.nonzero(), np.argwhere(x), np.argwhere(x.sum() + 1)], whole(2, 0))


def test_a_reduction_of_a_selection_is_one_kernel(kernels):
    check(lambda x: [np.square(x[x > 0] - 1).sum()], whole(20, 30))
    assert kernels() == [1]


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_reductions(dtype):
    def reduce(limit, x):
        some, rows = x[x > limit], x[x[:, 0] > limit]
        sums = some.sum(), some.mean(), some.std(ddof=1), some.all(), np.count_nonzero(some)
        along = rows.sum(0), rows.max(1), rows.any(keepdims=True), rows.argmin(axis=-1)
        return *sums, *along, some.max(initial=3), np.median(some), np.median(rows, 0)

    check_limits(reduce, whole(6, 5, dtype=dtype), close=True)


def test_what_is_left_out_does_not_count():
    def extremes(x):
        some = x[np.isfinite(x) & (x != 0)]
        nans = x[x != 0]
        ends = some.min(), some.max(), some.argmin(), some.argmax(), (1 / some).sum()
        return *ends, np.median(some), np.median(nans), np.nanmedian(nans), nans.argmax()

    check(extremes, np.float32([0, np.inf, -2, np.nan, -4, 0, -np.inf, -2, -1]))
    check(lambda n: [2 ** n[n >= 0]], whole(9, dtype=np.int32))


def test_functions_of_selections():
    def compute(limit, x, weight):
        some, rows = x[x > limit], x[x[:, 0] > limit]
        some -= x.min()
        rows[:, 1] *= 2
        rows[:, 2] = rows[:, 0]
        elementwise = np.where(some > 12, some, 0), some.clip(3, 9).astype(int), rows + x[0]
        ordered = np.sort(some), some.argsort(stable=True), np.sort(rows, 0), some.cumsum()
        return *elementwise, *ordered, rows @ weight, rows[:, None, ::2], some[some < 15]

    check_limits(compute, whole(6, 5), whole(5, 2))


def test_single_elements_of_a_selection():
    def pick(limit, x):
        return x[x > limit][0], np.flatnonzero(x > limit)[-1], x[x[:, 0] > limit][1, 2:]

    check_limits(pick, whole(7, 5), limits=LIMITS[:2])


def test_positions_serve_as_indices():
    def index(limit, x, y, labels):
        rows, columns = np.nonzero(x > limit)
        read = y[rows, columns], y[rows], y[:, columns], y[0, columns], y[labels[x[0] > limit]]
        y[rows, columns] += 1
        y[:, columns] = 7
        np.add.at(x, (rows, 0), columns)
        np.fmin.at(y, rows, 3)
        return read

    check_limits(index, whole(3, 4), whole(3, 4) * 2, np.array([2, 0, 2, -1]))


def test_an_index_that_is_left_out_is_not_checked():
    check(lambda x, index: [x[index[index < 4]]], whole(4), np.array([3, 9, 0]))


REFUSED = {
    "the least of none": lambda x: x[x > 10].min(),
    "the position of the least of none": lambda x: x[:0][x[:0] > 10].argmin(),
    "the first of none": lambda x: x[x > 10][0],
    "an index out of range": lambda x: x[np.flatnonzero(x > -10)],
    "a mask of another shape": lambda x: x[x[0] > 0],
    "too few values": lambda x: x.__setitem__(np.nonzero(x > -10), [1, 2]),
    "the positions in a scalar": lambda x: np.nonzero(x.sum()),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_numpy_refuses(name):
    check_refusal(REFUSED[name], whole(3, 4))


@pytest.mark.parametrize(
    "use",
    [
        len,
        list,
        lambda some: some.shape,
        lambda some: some[:2],
        lambda some: some + np.ones(12),
        lambda some: np.concatenate([some, some]),
        lambda some: some[some > 1] + some,
        lambda some: some.__setitem__(0, 1),
    ],
)
def test_what_needs_the_size_is_refused(use):
    with pytest.raises(frit.Error, match=r"cannot use <traced float32\[\?\]>"):
        frit.jit(lambda x: use(x[x > 0]))(whole(3, 4))


def test_a_row_of_a_selection_follows_later_writes():
    def function(table):
        rows = table[table[:, 0] > -99]
        first = rows[np.uint64(0)]
        rows *= 2
        return [first + 0]

    check(function, whole(4, 3))


def test_an_extreme_along_an_empty_axis_is_refused():
    with pytest.raises(ValueError, match="max of no elements"):
        frit.jit(lambda table: table[table[:, 0] > -99][:, :0].max())(whole(4, 3))
