"""Under `frit.jit`, arrays share memory and are written to as they are in NumPy."""

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import frit
from harness import engine
from numpy_harness import check, check_refusal, whole

jit = frit.jit(engine=engine())

# Some of these are copies for some layouts, and a write to a copy must leave the array alone.
VIEWS = [
    *(lambda y: y.T[0], lambda y: y.ravel()[::5], lambda y: y.reshape(2, -1)[1]),
    *(lambda y: y.T.reshape(-1)[:3], lambda y: y.ravel("K")[1:4], lambda y: y.flatten()[:3]),
    *(lambda y: y.swapaxes(0, 1)[1:, ::2], lambda y: np.flip(y)[0], lambda y: np.rot90(y)[:, 0]),
    *(lambda y: y[:, ::2].reshape(-1)[:3], lambda y: y[:, ::2].ravel()[:3], lambda y: y.conj()[2]),
    *(lambda y: y[None].squeeze()[3], lambda y: np.split(y, 2, 1)[1], lambda y: y[[0, 1]][0]),
    *(lambda y: y[y[0].argmax()], lambda y: y[1, 1, ...], lambda y: y.view(np.int32)[0]),
]


@pytest.mark.parametrize("order", "CF")
def test_writes_through_views_of_temporaries_and_of_arguments(order):
    def function(x, *others):
        arrays = [*(x * 2 for _ in VIEWS), *others]
        for array, view in zip(arrays, VIEWS * 2, strict=True):
            view(array)[...] += 100
        return arrays

    check(function, *(whole(4, 4).copy(order) for _ in range(len(VIEWS) + 1)))


def test_zeroing_a_diagonal_is_one_kernel(kernels):
    def zero_diagonal(x):
        y = x * 2
        y.ravel()[:: len(y) + 1] = 0
        return [y]

    check(zero_diagonal, whole(4, 4))
    assert kernels() == [1]


def test_views_follow_writes_to_their_base():
    def function(x, z):
        views = x.T, x.reshape(-1), x.diagonal(1), np.broadcast_to(x[0], (2, 4)), z.imag
        x += 1
        z.real = x[0]
        z.imag[1:] *= 2
        return [view + 0 for view in views]

    check(function, whole(3, 4), whole(4) * (1 + 2j))


def test_an_index_keeps_the_value_that_it_had():
    def function(x, at):
        row = x[at[0]]
        at += 1
        x += 1
        return [row + 0]

    check(function, whole(3, 4), np.array([1]))


def test_sources_that_overlap_their_targets():
    def mix(x):
        x += x.T
        np.subtract(x[1:], x[:-1], out=x[1:])
        x[:, ::-1] = x
        x @= x[::-1]
        return [x]

    check(mix, whole(40, 40, dtype=np.float64))


def test_functions_that_write():
    def function(x, index):
        a, b, c, d, e, f = (x.T + 0 for _ in range(6))
        np.fill_diagonal(a, [1, 2])
        np.copyto(b, x[0, 0], where=b > 0)
        np.putmask(c, c < 0, [10, 20])
        d.put(index, [30, 40])
        np.put_along_axis(e, index[None], 50, 0)
        f.flat[1::3] = 60, 70
        np.nan_to_num(x, copy=False)
        return a, b, c, d, e, f

    x = whole(3, 4)
    x[1, 1] = np.inf
    check(function, x, np.array([0, -1, 2]))


def test_masks_on_any_axis():
    def function(x, rows, columns):
        a, b, c, d, e, f, g, h = (x.copy() for _ in range(8))
        a[rows] = x[0]
        b[:, columns] = x[:, :1]
        c[..., x.sum((0, 1)) < 0] = 0
        d[1, :, x[0, 0] > 0] = x[0, :, 0]
        e[1:, x[0] > 0] = [[1], [2]]
        f[None, ::-1, columns, 2] = 7
        g[x.sum() > 0] = 1
        h[:, columns] = x[:, :2]
        x[:, x.sum((0, 2)) < 0] = 0
        return a, b, c, d, e, f, g, h

    check(function, whole(3, 4, 5), np.array([True, False, True]), np.arange(4) % 2 == 1)


def test_updates_under_a_mask_are_one_kernel(kernels):
    def function(x, y, limit):
        x[x < limit] *= -2
        x[y > limit] = np.abs(y[y > limit]) + x[y > limit]
        return []

    check(function, whole(3, 8), whole(8, 3).T, 1.0)
    assert kernels() == [1]


def test_a_write_through_another_mask_than_the_read_is_refused():
    def move(x):
        x[x > 0] = x[x < 0]

    with pytest.raises(frit.Error, match="that another mask chose"):
        jit(move)(np.array([1.0, -1]))


def test_the_out_parameter():
    calls = [
        *(lambda x, y: np.clip(x, 0, 1, out=x), lambda x, y: x.clip(0, 1, y)),
        *(lambda x, y: np.round(x / 4, out=y), lambda x, y: np.matmul(x, x, out=y.T)),
        *(lambda x, y: x.sum(0, out=y[0]), lambda x, y: np.prod(x, 1, None, y[:, 1])),
        *(lambda x, y: x.mean(out=y[0, 0, ...]), lambda x, y: x.var(0, out=y[0])),
        *(lambda x, y: x.max(0, y[:1], True), lambda x, y: x.any(1, out=y[2])),
        *(lambda x, y: x.cumsum(1, out=x), lambda x, y: np.outer(x[0], x[1], y)),
        *(lambda x, y: x.take([1, 0, 1, 3], 0, out=x), lambda x, y: np.stack(x[::-1], out=y)),
        *(lambda x, y: np.concatenate([x[2:], x[:2]], out=x), lambda x, y: np.abs(x[0], y)),
        *(lambda x, y: np.add.reduce(x, out=y[0]), lambda x, y: np.divmod(x, 3, out=(x, y))[1]),
        lambda x, y: x.argmax(0, out=np.zeros(4, int, like=x)),
        lambda x, y: np.divide(x, 4, out=np.zeros_like(x, int), casting="unsafe"),
    ]

    def function(*arrays):
        return [call(*arrays[2 * at : 2 * at + 2]) for at, call in enumerate(calls)]

    check(function, *(whole(4, 4, dtype=dtype) for _ in calls for dtype in ("f4", "f8")))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.diagonal().fill(0),
        lambda x: np.broadcast_to(x, (2, 3, 3)).fill(0),
        lambda x: x.imag.fill(0),
        lambda x: x.T.reshape(-1, copy=False),
        lambda x: x.T.view(np.uint8),
        lambda x: x.sum(0, out=x),
        lambda x: x.clip(0, 1, out=x.astype(int)),
        lambda x: x.__setitem__(x > 99, [1, 2]),
        lambda x: x.__setitem__(x[0, :2] > 0, 0),
    ],
)
def test_writes_that_numpy_refuses_are_refused(function):
    check_refusal(function, whole(3, 3))


def test_results_share_memory_where_numpys_do(kernels):
    x = whole(4, 6)
    row, flipped, diagonal = jit(lambda x: (x[1], x.T[::-1], x.diagonal()))(x)
    row[:] = 50
    assert (x[1] == 50).all() and (flipped[:, 1] == 50).all() and diagonal[1] == 50
    assert not diagonal.flags.writeable
    assert kernels() == []
    doubled, column = jit(lambda x: ((y := x * 2), y[:, 2]))(x)
    column[:] = 7
    assert (doubled[:, 2] == 7).all()
    tensor = torch.zeros(2, 3)
    jit(lambda x: x.T[1])(tensor).fill_(1)
    assert tensor.tolist() == [[0, 1, 0]] * 2


def test_results_are_laid_out_as_numpys_are():
    def function(x, y):
        return (
            x + 1,
            y + x,
            x.copy(),
            x.sum(1),
            np.concatenate([x, x]),
            np.ones_like(x),
            x[:, [0, 1]],
        )

    x, y = whole(3, 4, 5).T, whole(5, 4, 3)
    assert [z.strides for z in jit(function)(x, y)] == [z.strides for z in function(x, y)]


def test_the_same_array_as_source_and_target(kernels):
    def step(source, target):
        np.add(source, 1, out=target)
        return source * 2

    compiled = jit(step)
    for pick in [lambda x: (x, x), lambda x: (x, x + 0), lambda x: (x[:], x[:]), lambda x: (x, x)]:
        ours, numpys = whole(6), whole(6)
        assert_array_equal(compiled(*pick(ours)), step(*pick(numpys)))
        assert_array_equal(ours, numpys)
    assert len(kernels()) == 2


def test_arguments_that_overlap_in_any_way():
    def step(a, b):
        a += b
        b *= 2
        return a - b

    compiled = jit(step)
    for pick in [
        *(lambda x: (x[:2], x[2:]), lambda x: (x[:2], x[1:3]), lambda x: (x, x.T)),
        *(lambda x: (x[::2], x[1::2]), lambda x: (x, x[::-1]), lambda x: (x, x[0])),
        lambda x: (x[0], as_strided(x[1], (4,), (0,))),
    ]:
        ours, numpys = whole(4, 4), whole(4, 4)
        assert_array_equal(compiled(*pick(ours)), step(*pick(numpys)))
        assert_array_equal(ours, numpys)
    tensor, numpys = torch.from_numpy(whole(5)), whole(5)
    result = compiled(tensor[1:], tensor[:-1])
    assert result.tolist() == step(numpys[1:], numpys[:-1]).tolist()
    assert isinstance(result, torch.Tensor) and tensor.tolist() == numpys.tolist()


def test_copies_keep_the_byte_order():
    def function(x):
        return x.copy(), x[[1, 0]], x.T.ravel(), np.ones_like(x), x + 1, (x * 2).astype(">i2")

    check(function, whole(3, 4, dtype=">f4"))


@pytest.mark.parametrize("field", ["misaligned", "swapped"])
def test_arguments_that_kernels_cannot_read_are_written_too(field, kernels):
    def step(x, y):
        x[1:] += y[:-1]
        return x[::2], x + y

    records = np.zeros(5, [("swapped", ">f4"), ("tag", "u1"), ("misaligned", "f4"), ("", "V3")])
    records[field], records["tag"] = whole(5), 9
    numpys, compiled = records.copy(), jit(step)
    for other in (lambda _: whole(5), lambda records: records[field]):
        view, total = compiled(records[field], other(records))
        expected = step(numpys[field], other(numpys))
        assert_array_equal(view, expected[0], strict=True)
        assert_array_equal(total, expected[1], strict=True)
        assert np.shares_memory(view, records) and records.tolist() == numpys.tolist()
    assert kernels()
