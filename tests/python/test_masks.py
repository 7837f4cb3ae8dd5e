"""PyTorch's ops whose sizes depend on data, and the ops after them."""

import math

import pytest
import torch

from harness import check, check_training, compiled, leaf, whole


def with_positives(count, *shape):
    """Whole numbers, of which `count` are positive."""
    values = -whole(*shape).abs().flatten()
    values[torch.randperm(len(values))[:count]] = torch.arange(1.0, count + 1)
    return values.view(shape)


def calls(*shape):
    """None is positive, one is, some are, and all are."""
    return [(with_positives(count, *shape),) for count in (5, 0, 1, math.prod(shape))]


def overwritten(x, mask, values):
    y = x.clone()
    y[mask] = values
    return y


SELECTIONS = {
    "elements": lambda x: x[x > 0],
    "rows": lambda x: x[x[:, 0] > 0] * 2,
    "columns": lambda x: x[:, x.amax(0) > 0].T + 1,
    "mask and index": lambda x: x.expand(2, *x.shape)[torch.tensor([1]), x > 0],
    "one mask twice": lambda x: x[(mask := x > 0)] * (x + 1)[mask],
    "nonzero": lambda x: (x.relu().nonzero(), torch.where(x > 0)),
    "masked_select": lambda x: x.masked_select(x[0] > 0),
    "put": lambda x: overwritten(x, x > 0, x[x > 0].cumsum(0)),
    "put rows": lambda x: overwritten(x, (mask := x[:, 1] > 0), x[mask].flip(0)),
    "put columns": lambda x: overwritten(x, (slice(None), x[0] > 0), x[:, :1] * 2),
    "masked_scatter": lambda x: x.masked_scatter(x > 0, x[x > 0] * 3),
    "twice": lambda x: (y := x[x > 0])[y > 2].sort().values,
    "slices": lambda x: ((y := x[x > 0] + 1)[:3], y[1:] * 2, torch.cat([y, x[0], y])),
    "reductions": lambda x: ((y := x[x > 0]).sum(), y.softmax(0).sum().round(), y.mean()),
    "product": lambda x: (y := x[x[:, 0] > 0]).T @ y,
    "count": lambda x: ((n := x[x > 0].shape[0]), x * n, torch.arange(n * 2), x / (n + 0.5) > 1),
    "bincount": lambda x: x[x > 0].long().bincount(),
    "weighted bincount": lambda x: x.flatten().relu().long().bincount(x.flatten(), minlength=4),
    "repeat_interleave": lambda x: x.flatten().repeat_interleave(x.flatten().relu().long()),
    "unique": lambda x: (x // 8).unique(return_inverse=True, return_counts=True),
    "unique of some": lambda x: (x[x > 0] // 2).unique(),
    "unique rows": lambda x: (x > 0).int().unique(dim=0, return_inverse=True, return_counts=True),
    "runs": lambda x: x.sign().unique_consecutive(return_inverse=True, return_counts=True),
    "runs of columns": lambda x: x.relu().unique_consecutive(dim=-1, return_counts=True),
}


@pytest.mark.parametrize("name", SELECTIONS)
def test_a_selection_is_one_region(name, kernels):
    check(SELECTIONS[name], *calls(5, 3), close=True)
    assert len(kernels()) == 1


@pytest.mark.parametrize("name", ["rows", "nonzero", "put", "slices", "unique"])
def test_with_dynamic_sizes(name, kernels):
    check(SELECTIONS[name], *calls(5, 3), *calls(7, 4), dynamic=True)
    assert len(kernels()) == 1


def test_the_ops_after_a_mask_fuse(kernels):
    def pooled(x, w):
        return (x[x[:, 0] > 0] @ w).softmax(-1).sum(0)

    check(pooled, (torch.randn(40, 8), torch.randn(8, 8)), close=True)
    assert kernels() == [7]


def test_each_nan_is_unique():
    x = torch.tensor([2, math.nan, 0, 2, math.nan, 1])
    check(lambda x: x.unique(return_counts=True), (x,))


def test_a_mutated_argument_beside_an_output_that_the_run_sizes():
    def function(x):
        kept = x[x > 0]
        x[x > 0] = kept.flip(0)
        return kept

    check(function, *calls(5, 3))


def test_an_output_that_the_run_sizes_is_an_ordinary_tensor():
    result = compiled(lambda x: x[x > 0])(with_positives(3, 9))
    assert result.resize_(100).shape == (100,)


def test_an_item_as_a_size():
    def function(x, n):
        length = n.sum().item()
        torch._check(length >= 0)
        return x[:length] * 2, x.new_ones(length, 2), x[length - 1] + length

    check(function, *[(whole(9), torch.tensor([n, 0])) for n in (4, 0, 1, 9)])


def test_a_split_by_counts():
    def function(x):
        counts = (x > 0).long().bincount(minlength=2)[:2]
        torch._check(len(counts) == 2)
        return [part.sum() for part in x.sort().values.split(counts.tolist())]

    check(function, *calls(9))


@pytest.mark.parametrize(
    "name", ["elements", "rows", "masked_select", "put rows", "slices", "product"]
)
@pytest.mark.parametrize("dynamic", [False, True])
def test_gradients(name, dynamic):
    arguments = [(x.requires_grad_(),) for (x,) in calls(5, 3)]
    check_training(SELECTIONS[name], *arguments, dynamic=dynamic)


def test_the_gradient_of_repeats():
    check_training(torch.repeat_interleave, (leaf(4), torch.tensor([2, 0, 1, 3])))


@pytest.mark.filterwarnings("ignore:frit")
def test_a_size_passes_between_regions_and_pytorch(kernels):
    def function(x):
        rows = x[x[:, 0] > 0] * 2
        spread = rows.long().gcd(torch.tensor(12))
        return spread + rows, torch.ones(len(rows) + 1)

    check(function, *calls(5, 3), fallback=True)
    assert len(kernels()) == 2


def asserting(condition):
    def function(x):
        y = x[x > 0]
        torch._check(condition(y.shape[0], x))
        return y + 1

    return function


def only_asserting(x):
    torch._check(x[x > 0].shape[0] > 1)
    return x


# Each accepts 5 positive elements, and refuses 1.
REFUSALS = {
    "a bound": asserting(lambda n, x: n >= 2),
    "a constant": asserting(lambda n, x: n == 5),
    "another size": asserting(lambda n, x: n == x.shape[0]),
    "another count": asserting(lambda n, x: n == x[x != 0].shape[0] - x[x < 0].shape[0] // 9 * 9),
    "a remainder": asserting(lambda n, x: n % 3 == 2),
    "no result": only_asserting,
    "a pick": lambda x: x[x > 0][3],
    "a view": lambda x: x[x > 0].view(5, -1) * 2,
    "top_k": lambda x: x[x > 0].topk(2).values,
    "a maximum of nothing": lambda x: x[x > 1].max(),
    "a position in nothing": lambda x: x[x > 1].argmin(),
    "a negative bin": lambda x: (x.amax(0).amax(0, keepdim=True).long() - 2).bincount(),
    "a negative repeat": lambda x: x[0].repeat_interleave(x.amax().long().expand(3) - 2),
    "too many values": lambda x: overwritten(x, x > 0, x[:, 0]),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_what_eager_refuses_is_refused(name):
    function, candidate = REFUSALS[name], compiled(REFUSALS[name])
    accepted, refused = torch.full((2, 5, 3), -1.0)
    accepted[:, 1], accepted[0, 0], refused[2, 2] = 3, 0, 1
    torch.testing.assert_close(candidate(accepted), function(accepted))
    for each in (function, candidate):
        with pytest.raises((RuntimeError, IndexError)):
            each(refused)


def test_a_failed_assertion_is_named():
    with pytest.raises(RuntimeError, match=r"test_masks.py:\d+: Runtime assertion failed .* >= 2"):
        compiled(REFUSALS["a bound"])(with_positives(1, 9))
