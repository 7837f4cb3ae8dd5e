"""PyTorch's branches and loops."""

import pytest
import torch
from torch._higher_order_ops import map as map_entries
from torch._higher_order_ops import scan

from harness import check, check_training, compiled, leaf, whole


def signs(*shape):
    x = whole(*shape).abs() + 1
    return (x,), (-x,)


def test_a_branch_on_data(kernels):
    def function(x):
        doubled = x * 2
        return torch.cond(x.sum() > 0, lambda y: y + doubled, lambda y: y.flip(0) - 1, (x,)) * 3

    check(function, *signs(5, 3), *signs(4, 7), dynamic=True)
    assert len(kernels()) == 1


def test_a_branch_on_a_size(kernels):
    def function(x):
        return torch.cond(len(x) > 4, lambda y: y * 2, lambda y: y - 1, (x,))

    check(function, (whole(3),), (whole(9),), dynamic=True)
    assert len(kernels()) == 1


def test_branches_of_different_sizes():
    def function(x):
        return torch.cond(x.sum() > 0, lambda y: y[:2] * 2, lambda y: y[1:] + 1, (x,)).cumsum(0)

    check(function, *signs(7))


def test_the_branch_that_is_not_taken_refuses_nothing():
    def function(x, position):
        return torch.cond(position < len(x), lambda: x[position[None]], lambda: x[:1] * 0)

    check(function, (whole(5), torch.tensor(3)), (whole(5), torch.tensor(99)))


def test_a_loop_with_a_branch(kernels):
    def step(n, count):
        return torch.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), count + 1

    def function(start):
        return torch.while_loop(lambda n, _: n != 1, step, (start, torch.zeros_like(start)))[1] + 0

    check(function, *[(torch.tensor(start),) for start in (27, 1, 6)])
    assert len(kernels()) == 1


def test_a_loop_that_carries_a_number():
    def function(x):
        return torch.while_loop(lambda i, _: i < 4, lambda i, y: (i + 1, y * 2 + i), (0, x))[1]

    check(function, (whole(5),))


def recurrence(x, weight):
    def step(state, row):
        state = (state @ weight + row).tanh()
        return state, state * 2

    return scan(step, torch.zeros_like(x[0]), x)


def test_a_scan_of_any_length(kernels):
    weight = torch.randn(4, 4)
    calls = [(torch.randn(length, 3, 4), weight) for length in (5, 40)]
    check(recurrence, *calls, dynamic=True, close=True)
    assert len(kernels()) == 1


def test_a_map():
    check(lambda x, y: map_entries(lambda row, y: row.cumsum(0) + y, x, y), (whole(4, 3), whole(3)))


def test_each_iteration_draws_other_numbers():
    def function(x):
        return scan(lambda state, row: (state + 1, torch.rand_like(row)), x[0].clone(), x)[1]

    assert len(compiled(function)(torch.zeros(6, 20)).unique()) > 110


def test_the_gradient_of_a_branch():
    def function(x):
        return torch.cond(x.sum() > 0, torch.sin, lambda y: y * y, (x,))

    check_training(function, *[(x.requires_grad_(),) for (x,) in signs(5)])


def test_the_gradient_of_a_scan():
    check_training(recurrence, (leaf(5, 3, 4), leaf(4, 4)))


def test_the_gradient_of_a_loop():
    def function(x):
        return torch.while_loop(lambda y: y.sum() < 50, lambda y: (y * 2 + y.sin(),), (x,))

    check_training(function, (torch.rand(4).add(0.5).requires_grad_(),))


def test_an_op_that_frit_lacks_sends_the_whole_branch_to_pytorch():
    def function(x):
        return torch.cond(x.sum() > 0, lambda y: torch.linalg.qr(y).R.contiguous(), torch.neg, (x,))

    with pytest.warns(UserWarning, match=r"cond .* it needs aten.linalg_qr"):
        check(function, *signs(3, 3), fallback=True)
