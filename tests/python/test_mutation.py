"""Arguments that the function changes."""

import pytest
import torch

from harness import check, check_call, compiled, whole


def test_an_optimizer_step_is_one_kernel_in_place(kernels):
    def step(weight, momentum, gradient):
        momentum.mul_(0.5).add_(gradient)
        weight.sub_(momentum * 0.25)

    check(step, (whole(7, 33), whole(7, 33), whole(7, 33)))
    assert kernels() == [1]


def test_a_cache_write():
    def write(cache, position, row):
        cache[:, position] = row
        return cache.sum(1)

    check(write, *[(whole(2, 9, 5), torch.tensor([at]), whole(2, 1, 5)) for at in (0, 8, -2)])


def test_a_swap():
    def swap(a, b):
        old = a.clone()
        a.copy_(b)
        b.copy_(old)
        return a[1:], old

    check(swap, (whole(21), whole(21).double()))


def test_autograd_sees_the_mutation():
    x = whole(5)
    compiled(lambda x: x.add_(1))(x)
    assert x._version > 0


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
    with pytest.warns(UserWarning, match="a mutated argument overlaps another"):
        check_call(add_then_read, candidate, (base[:8], base[3:11]))


@pytest.mark.filterwarnings("ignore:frit")
def test_pytorch_reads_the_old_value_before_the_update():
    def function(x):
        before = x.cumsum(0)
        x.mul_(2)
        return before, x.cumsum(0)

    check(function, (whole(9),), fallback=True)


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
    with pytest.warns(UserWarning, match="a mutated argument overlaps another"):
        check_call(function, candidate, (whole(1), whole(3), base[:8], base[3:11]))
