"""Arguments that share memory with one that the function changes."""

import contextlib

import numpy as np
import pytest
import torch

from harness import check, check_call, compiled, whole


def in_eager_mode():
    return pytest.warns(UserWarning, match="a mutated argument overlaps another")


def add_then_read(a, b):
    a.add_(1)
    return b * 2


def test_one_tensor_given_twice():
    check(add_then_read, (whole(9),) * 2)


def test_arguments_that_overlap_from_the_first_call():
    base = whole(12)
    check(add_then_read, (base[:8], base[3:11]))


def test_arguments_that_interleave_without_overlap():
    base = whole(6, 8)
    check(add_then_read, (base[:, :4], base[:, 4:]))


def test_arguments_that_overlap_only_in_a_later_call():
    candidate, base = compiled(add_then_read), whole(12)
    check_call(add_then_read, candidate, (whole(8), whole(8)))
    with in_eager_mode():
        check_call(add_then_read, candidate, (base[:8], base[3:11]))


@pytest.mark.filterwarnings("ignore:frit. PyTorch runs what")
def test_an_overlap_is_found_before_anything_is_written():
    @torch.library.custom_op("frit_test::count", mutates_args=["calls"])
    def count(calls: torch.Tensor) -> None:
        calls.add_(1)

    def function(calls, first, a, b):
        first.add_(1)
        count(calls)
        return add_then_read(a, b)

    candidate, base = compiled(function, fallback=True), whole(12)
    check_call(function, candidate, (whole(1), whole(3), whole(8), whole(8)))
    with in_eager_mode():
        check_call(function, candidate, (whole(1), whole(3), base[:8], base[3:11]))


LATER_CALLS = {
    "another offset": lambda base: (base[:4], base[1:5]),
    "both moved": lambda base: (base[2:6], base[5:9]),
    "swapped": lambda base: (base[3:7], base[:4]),
    "side by side": lambda base: (base[:4], base[4:8]),
    "apart": lambda base: (base[:4], base.clone()[3:7]),
    "another base": lambda base: (lambda other: (other[:4], other[3:7]))(whole(7)),
    "one tensor twice": lambda base: (base[:4],) * 2,
    "other sizes": lambda base: (base[:6], base[3:9]),
}


@pytest.mark.filterwarnings("ignore:frit. PyTorch runs a call")
@pytest.mark.parametrize("dynamic", [False, True])
def test_an_overlap_that_differs_from_the_first_calls(dynamic):
    base = whole(12)
    later = [arguments(base) for arguments in LATER_CALLS.values()]
    check(add_then_read, (base[:4], base[3:7]), *later, dynamic=dynamic)


def test_an_overlap_like_the_first_calls_stays_compiled(kernels):
    check(add_then_read, *[(base[:8], base[3:11]) for base in (whole(12), whole(12))])
    assert kernels()


def test_arguments_that_are_only_read_may_overlap(kernels):
    base = whole(12)
    calls = (whole(8), whole(8), whole(8)), (whole(8), base[:8], base[3:11])
    check(lambda total, a, b: total.add_(a * b), *calls)
    assert kernels() == [1]


def test_two_storages_on_the_same_memory():
    found = []
    for function in (add_then_read, compiled(add_then_read)):
        array = np.arange(12.0)
        with contextlib.nullcontext() if function is add_then_read else in_eager_mode():
            found.append(function(torch.from_numpy(array[:8]), torch.from_numpy(array[3:11])))
    assert torch.equal(*found)


def test_an_overlap_of_two_types():
    found = []
    for function in (add_then_read, compiled(add_then_read)):
        base = torch.arange(6)
        with contextlib.nullcontext() if function is add_then_read else in_eager_mode():
            found.append(function(base, base.view(torch.int32)))
    assert torch.equal(*found)


def test_a_returned_view_of_an_argument_that_overlaps_a_written_one():
    def first_row(everything, rest):
        everything.add_(100)
        return rest[0]

    x = whole(4, 6)
    with in_eager_mode():
        check(first_row, (x, x[1:]))


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_returned_view_follows_its_own_argument_when_two_share_a_storage(dynamic):
    def views(a, b, c):
        a.add_(1)
        return b[2], b.view_as(a), a[1:], c.add_(b).chunk(2)[1]

    base = whole(30)
    together, moved = (base[:4], base[10:14], base[20:24]), (base[20:24], base[:4], base[5:9])
    check(views, together, moved, (whole(4), whole(4), whole(4)), dynamic=dynamic)


def test_a_returned_view_that_could_be_of_either_argument():
    def second_of_both(a, b):
        return torch.broadcast_tensors(a.add_(1), b)[1]

    base = whole(12)
    with pytest.warns(UserWarning, match="a result may view either"):
        check(second_of_both, (base[:4], base[8:9]), (whole(4), whole(1)))


@pytest.mark.filterwarnings("ignore:frit. PyTorch runs a call")
@pytest.mark.parametrize("starts", [(None, 2, 6), (2, 1, None), (6, 3)], ids=str)
def test_overlaps_in_training(starts):
    def double_then_square(a, b):
        a.mul_(2)
        return b * b

    def train(function, start):
        weight = torch.arange(12.0, requires_grad=True)
        base = weight.clone()
        result = function(base[:4], weight.clone()[:4] if start is None else base[start:][:4])
        (result.sum() + base.sum()).backward()
        return result, base, weight.grad

    candidate = compiled(double_then_square)
    for start in starts:
        torch.testing.assert_close(train(candidate, start), train(double_then_square, start))
