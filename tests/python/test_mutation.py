"""Arguments that the function changes."""

import operator

import pytest
import torch
import torch.nn.functional as F

from harness import check, check_training, compiled, whole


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


@pytest.mark.filterwarnings("ignore:frit")
def test_pytorch_reads_the_old_value_before_the_update():
    def function(x):
        before = x.cumsum(0)
        x.mul_(2)
        return before, x.cumsum(0)

    check(function, (whole(9),), fallback=True)


def test_a_copy_is_taken_before_its_source_changes():
    def step(previous, current):
        previous[0:] = current[0:]
        current[1:] = current[:-1].clone() + 1
        return current * 2

    check(step, (whole(300, 64), whole(300, 64)))


def test_a_view_as_another_type_is_read_before_a_write():
    def halves(x):
        doubled = x.view(torch.int32) * 2
        x[:, 1:3] = 7
        return doubled

    check(halves, (torch.arange(24).view(4, 6),))


def test_an_update_through_repeated_indices():
    def bump(x, rows):
        x[rows] += x[rows]
        return x[:1].expand(4, 3).index_add(0, rows, x[:3])

    check_training(bump, (whole(4, 3), torch.tensor([0, 0, 2])), rtol=0, atol=0)


def test_an_update_through_inactive_dropout():
    check(lambda x: F.dropout(x, 0.5, training=False).mul_(2), (whole(5),))


def test_index_fill_of_a_transposed_argument():
    check(lambda x, rows: x.index_fill_(1, rows, 2).relu(), (whole(5, 7).T, torch.tensor([3, 0])))


def test_a_returned_view_of_a_mutated_argument_with_gaps():
    def last_half(x):
        return x.add_(2).chunk(2, 1)[-1], x.select(1, x.shape[1] // 2)

    calls = [(whole(rows + 1, width + 3)[1:, 1:-2],) for rows, width in ((4, 6), (3, 9))]
    check(last_half, *calls, dynamic=True)


def test_a_returned_piece_of_an_argument_with_a_gradient_stays_a_view():
    def last_half(x):
        return x.mul_(x + 1).chunk(2)[-1]

    found = []
    for function in (last_half, compiled(last_half)):
        weight = torch.arange(12.0).view(4, 3).requires_grad_()
        x = weight.clone()
        piece = function(x)
        piece.sum().backward()
        found.append((piece, piece.data_ptr() - x.data_ptr(), weight.grad))
    torch.testing.assert_close(*found)


def test_a_write_through_windows_leaves_what_lies_between_them():
    with pytest.warns(UserWarning, match="the result of unfold is written"):
        check(lambda x: x.unfold(1, 2, 3).mul_(2) + 1, (whole(3, 9),))


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.cumsum_(1),
        lambda x: x.index_add_(1, torch.tensor([2, 0]), torch.ones(5, 2)),
        lambda x: x.scatter_(0, torch.tensor([[1, 0, 3]]), 7.0),
        lambda x: x.masked_fill_(x > 0, 2),
        lambda x: x.tril_(),
        lambda x: operator.setitem(x, x > 0, 0),
        lambda x: operator.setitem(x, (slice(None), x[0] > 0), 0),
        lambda x: operator.setitem(x, [True, False, True, True, False], 0),
        lambda x: x.__setitem__(x > 0, 0),
        lambda x: torch.ops.aten.cumsum_.default(x, 1),
        lambda x: torch.ops.aten.tril_(self=x),
    ],
)
def test_a_write_keeps_the_strides_of_its_target(write):
    def program(x):
        y = x + 1
        write(y)
        return y, y * 2, y.flatten()

    check(program, (torch.randn(3, 5).T,))


def test_a_tensor_given_as_out_keeps_its_strides():
    def program(x):
        total, values, places = torch.empty(5, 3), torch.empty(5, 3), torch.empty(5, 3).long()
        torch.add(x, 1, out=total).mul_(2)
        torch.max(x[None], 0, out=(values, places)).values.add_(1)
        return total, total.flatten(), values, places

    check(program, (whole(3, 5).T,))


COPIES_OF_A_TENSOR_WITH_GAPS = {
    "contiguous": lambda x: x.contiguous(),
    "of a view": lambda x: x[1:].contiguous(),
    "flatten": lambda x: x.flatten(),
    "by keyword": lambda x: torch.reshape(input=x, shape=(-1,)),
    "overload": lambda x: torch.ops.aten.ravel.default(x),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("name", COPIES_OF_A_TENSOR_WITH_GAPS)
def test_a_copy_of_an_argument_with_gaps_does_not_see_a_later_write(name, dynamic):
    def program(x):
        before = COPIES_OF_A_TENSOR_WITH_GAPS[name](x)
        x.mul_(2)
        between = COPIES_OF_A_TENSOR_WITH_GAPS[name](x)
        x.add_(1)
        return before, between

    check(program, (whole(4, 7)[:, 1:-1],), dynamic=dynamic)
    found = []
    for function in (program, compiled(program, dynamic)):
        weight = torch.arange(28.0).view(4, 7).requires_grad_()
        base = weight.clone()
        before, between = function(base[:, 1:-1])
        (before * between).sum().backward()
        found.append((before, between, base, weight.grad))
    torch.testing.assert_close(*found, rtol=0, atol=0)


def test_a_view_that_only_the_gaps_of_an_argument_allow():
    def program(x):
        x.mul_(2)
        return x[:, ::3].flatten().add_(1) * 2

    with pytest.warns(UserWarning, match="a view needs the gaps of a mutated argument$"):
        check(program, (whole(5, 6)[:, :4],))


@pytest.mark.parametrize("part", [lambda x: x[:, 1:-1], lambda x: x[1:]], ids=["gaps", "offset"])
def test_as_strided_reads_the_storage_of_a_mutated_argument(part):
    with pytest.warns(UserWarning, match="as_strided is applied to a mutated argument"):
        check(lambda x: x.add_(1).as_strided((2, 2), (7, 1), 8) * 2, (part(whole(4, 7)),))
