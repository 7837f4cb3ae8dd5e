"""Arguments that eager mode refuses, and that a compiled function must therefore refuse too."""

import math
import operator

import pytest
import torch
import torch.nn.functional as F
from torch import tensor

from harness import check, compiled

ROWS = torch.arange(12.0).view(4, 3)

# Each function, an argument that it takes, and others that it refuses.
PROBABILITIES = [0.0, 1.0], [0.5, 1.5], [-0.1, 0.5], [0.5, math.nan]
INDICES = [0, 2], [0, -1], [9, 0]
DIVISORS = [3, -2], [3, 0]
BY_VALUE = {
    "binary_cross_entropy": (lambda p: F.binary_cross_entropy(p, torch.ones(2)), *PROBABILITIES),
    "its target": (lambda p: F.binary_cross_entropy(torch.ones(2) / 2, p), *PROBABILITIES),
    "bernoulli": (lambda p: torch.bernoulli(p), *PROBABILITIES),
    "bernoulli_": (lambda p: torch.empty(3, 2).bernoulli_(p), *PROBABILITIES),
    "normal": (lambda std: torch.normal(ROWS[0, :2], std), [0.0, 0.0], [1.0, -1.0]),
    "index_add": (lambda i: ROWS.index_add(0, i, ROWS[:2], alpha=2), *INDICES),
    "index_copy": (lambda i: ROWS.index_copy(0, i, ROWS[:2]), *INDICES),
    "index_select": (lambda i: ROWS.index_select(0, i), *INDICES),
    "gather": (lambda i: ROWS.gather(0, i[None]), *INDICES),
    "scatter": (lambda i: ROWS.scatter(0, i[None], 1.0), *INDICES),
    "scatter_reduce": (lambda i: ROWS.scatter_reduce(0, i[None], ROWS, "mean"), *INDICES),
    "embedding": (lambda i: F.embedding(i, ROWS), *INDICES),
    "one_hot": (lambda i: F.one_hot(i, 4), *INDICES),
    "cross_entropy": (lambda i: F.cross_entropy(ROWS[:2], i), *INDICES),
    "max_unpool": (lambda i: F.max_unpool1d(ROWS[:2, :2], i.expand(2, 2), 2), *INDICES, [5, 0]),
    "sorter": (lambda i: torch.searchsorted(ROWS[0, :3:2], ROWS[3], sorter=i), [0, 1], [-1, 1]),
    "offsets": (lambda o: F.embedding_bag(torch.arange(3), ROWS, o), [0, 2], [1, 2], [0, 7]),
    "repeats": (lambda n: torch.repeat_interleave(n, output_size=3), [1, 2], [4, -1], [1, 1]),
    "floor_divide": (lambda n: ROWS[:, :2].long() // n, *DIVISORS),
    "remainder": (lambda n: 7 % n, *DIVISORS),
    "fmod": (lambda n: ROWS[:, :2].long().fmod(n), *DIVISORS),
    "div": (lambda n: ROWS[:, :2].long().div(n, rounding_mode="trunc"), *DIVISORS),
}


def assert_both_refuse(function, candidate, *arguments):
    with pytest.raises((RuntimeError, IndexError)) as refusal:
        function(*arguments)
    with pytest.raises(refusal.type):
        candidate(*arguments)


@pytest.mark.parametrize("name", BY_VALUE)
def test_a_tensor_with_a_bad_value(name):
    function, good, *bad = BY_VALUE[name]
    candidate = compiled(function)
    for values in bad:
        assert_both_refuse(function, candidate, tensor(values))
    torch.testing.assert_close(candidate(tensor(good)), function(tensor(good)))


BY_NUMBER = {
    "bernoulli": lambda x: torch.bernoulli(x, 1.5),
    "dropout": lambda x: torch.dropout(x, 1.5, True),
    "normal": lambda x: torch.normal(x, -1.0),
    "uniform": lambda x: x.half().uniform_(0, 1e6),
    "division": lambda x: x.long() // 0,
    "power": lambda x: x.long() ** -1,
    "masked_fill": lambda x: x.half().masked_fill(x > 3, -1e9),
    "fill": lambda x: x.byte().fill_(300),
    "pad": lambda x: F.pad(x.half(), (1, 1), value=1e9),
    "smooth_l1_loss": lambda x: F.smooth_l1_loss(x, x, beta=-1),
    "max": lambda x: x[:0].max(),
    "matmul": lambda x: x @ x.T.double(),
    "index_put": lambda x: x.index_put((torch.arange(2),), x[:2].double()),
}


@pytest.mark.filterwarnings("ignore:frit")
@pytest.mark.parametrize("name", BY_NUMBER)
def test_a_bad_number_or_type(name):
    assert_both_refuse(BY_NUMBER[name], compiled(BY_NUMBER[name], fallback=True), ROWS)


# Each function, numbers that it takes, and numbers that it refuses.
BY_DYNAMIC_NUMBER = {
    "power": (lambda x, n: x.long() ** n, [2, 3, 0], [-1, -5]),
    "masked_fill": (lambda x, n: x.byte().masked_fill(x > 3, n), [2, 255, -255], [256, 300, -256]),
    "f16": (lambda x, n: x.half().masked_fill(x > 3, n), [2, -65504], [65505, -(10**9)]),
    "full": (lambda x, n: torch.full(x.shape, n, dtype=torch.int8), [2, 127, -128], [128, -129]),
    "fill": (lambda x, n: x.half().fill_(n * 0.5), [2, 131008], [131009, -(10**9)]),
    "float": (lambda x, n: x.half().masked_fill(x > 3, n), [2.0, 3.0, -math.inf], [-1e9]),
    "clamp": (lambda x, n: x.short().clamp(n, n + 3), [2, 5, -9], [40000]),
    "pad": (lambda x, n: F.pad(x.char(), (1, 1), value=n), [2, -128], [300]),
}


@pytest.mark.filterwarnings("ignore:frit")
@pytest.mark.parametrize("name", BY_DYNAMIC_NUMBER)
def test_a_bad_number_that_is_dynamic(name):
    function, good, bad = BY_DYNAMIC_NUMBER[name]
    candidate = compiled(function, dynamic=True, fallback=name == "float")
    for number in good:
        assert torch.equal(candidate(ROWS, number), function(ROWS, number))
    for number in bad:
        assert_both_refuse(function, candidate, ROWS, number)


OVERLAPPING = {
    "method": lambda x: x.add_(x.T),
    "operator": lambda x: operator.imul(x, x[0]),
    "copy": lambda x: x[1:].copy_(x[:-1]),
    "assignment": lambda x: operator.setitem(x, slice(1, None), x[:-1]),
}


@pytest.mark.filterwarnings("ignore:frit")
@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", OVERLAPPING)
def test_a_write_that_partly_overlaps_what_it_reads(name, dynamic):
    assert_both_refuse(OVERLAPPING[name], compiled(OVERLAPPING[name], dynamic), torch.ones(3, 3))


@pytest.mark.filterwarnings("error:frit")
def test_a_write_may_read_its_own_target_or_other_elements():
    def write(x):
        x[1] += x[0]
        x[2:] = x[:2]
        return x.mul_(x)

    check(write, (ROWS,))


def test_a_dynamic_divisor_of_zero():
    def divide(x, n):
        return x // n

    candidate = compiled(divide, dynamic=True)
    assert torch.equal(candidate(ROWS.long(), 5), ROWS.long() // 5)
    assert_both_refuse(divide, candidate, ROWS.long(), 0)


def test_a_check_fuses_and_its_error_names_the_op_and_the_condition(kernels):
    def loss(p):
        return F.binary_cross_entropy(p * 2, torch.ones_like(p), reduction="none") + 1

    complaint = r"binary_cross_entropy at test_refused_values.py:\d+: the input must lie .* and 1$"
    with pytest.raises(RuntimeError, match=complaint):
        compiled(loss)(torch.ones(99))
    assert kernels() == [1]


def test_what_padding_adds_is_not_checked():
    check(lambda a, b: F.pad(a // b, (3, 40)), (torch.arange(37), torch.arange(37) + 1))
