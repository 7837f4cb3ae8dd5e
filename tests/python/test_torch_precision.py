"""Long sums in narrow types, values near the ends of a type's range, and casts."""

import math

import pytest
import torch
import torch.nn.functional as F

from harness import check, compiled, lanes

NARROW = [torch.bfloat16, torch.float16]
COUNT = 3 * 4096  # Counting by ones stalls at 256 in bf16, and at 2048 in f16.


@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_narrow_scatter_sums_round_once(dtype):
    def totals(values, index):
        zeros, spread = values.new_zeros(3, 8), index[:, None].expand_as(values)
        return (
            zeros.index_add(0, index, values),
            zeros.scatter_add(0, spread, values),
            zeros.scatter_reduce(0, spread, values, "sum", include_self=False),
            zeros.scatter_reduce(0, spread, values * 64, "mean", include_self=False),
            zeros.index_put((index,), values, accumulate=True),
        )

    check(totals, (torch.ones(COUNT, 8, dtype=dtype), torch.arange(COUNT) % 3), float64=True)


@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_narrow_gradients_of_lookups_round_once(dtype):
    def look_up(a, b, c, d, index):
        spread = index[:, None].expand(-1, 8)
        return a.gather(0, spread) + b.index_select(0, index) + F.embedding(index, c) + d[index]

    tables = [torch.ones(3, 8, dtype=dtype, requires_grad=True) for _ in range(4)]
    compiled(look_up)(*tables, torch.arange(COUNT) % 3).sum().backward()
    assert [table.grad.unique().tolist() for table in tables] == [[COUNT / 3]] * 4


@pytest.mark.parametrize("scale", [3e18, 1e-19])
def test_variance_near_the_ends_of_the_range(scale):
    def spreads(x):
        return x.var(), x.var(1), x.std(0), torch.var_mean(x, 1, correction=0)[0]

    check(spreads, (torch.randn(16, 256) * scale,), rtol=1e-4)


@pytest.mark.parametrize("scale", [1e30, 1e-30])
def test_a_deviation_whose_square_is_out_of_range(scale):
    check(lambda x: (x.std(), x.std(1)), (torch.randn(16, 256) * scale,), rtol=1e-4)


@pytest.mark.parametrize("dtype", [*NARROW, torch.float8_e4m3fn, torch.float8_e5m2], ids=str)
def test_f64_beside_a_tie_rounds_as_in_eager(dtype):
    tie = 1 + torch.finfo(dtype).eps / 2
    beside = [sign * (tie + step) for sign in (1, -1) for step in (-(2**-40), 0, 2**-40)]
    x = lanes([*beside, 0, 1e-300, 1e300, math.inf, math.nan], torch.float64)
    check(lambda x: (x.to(dtype), torch.full((3,), tie + 2**-40, dtype=dtype)), (x,))


def test_floats_that_an_integer_type_cannot_hold():
    def to_integers(x):
        types = torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64, torch.uint64
        return [x.to(dtype).long() for dtype in types]

    values = [-1.5, 300.7, 70000.5, 2**31 + 5, -(2**31) - 5, 2**40 + 261, 2.0**63, 2.0**64]
    check(to_integers, (lanes([*values, math.inf, -math.inf, math.nan], torch.float64),))
