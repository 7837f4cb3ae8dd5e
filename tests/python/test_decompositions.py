"""What OpInfo's samples leave out: special values, ties, whole ranges and dynamic sizes."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch._dynamo.utils import counters

from harness import check, compiled, lanes, pairs, whole

aten = torch.ops.aten

EDGES = [0.0, -0.0, 1.0, -1.0, 2.0, -2.0, math.inf, -math.inf, math.nan]
FLOATS = [torch.float64, torch.float32, torch.bfloat16, torch.float16]


def with_ties_and_nans():
    x = torch.randint(-3, 4, (6, 37)).float()
    x[1, 5] = x[1, 20] = x[2, 0] = x[3] = math.nan
    x[4, :9], x[4, 30] = -math.inf, math.inf
    return x


def test_ties_and_nans_in_sorts_and_scans():
    def function(x):
        sorts = x.sort(stable=True), x.sort(dim=0, descending=True, stable=True), x.topk(5).values
        ranks = x.median(1), x.nanmedian(1).values, x.kthvalue(30).values, x.nan_to_num().mode()[0]
        return (
            sorts,
            ranks,
            x.median(),
            x.nanmedian(),
            x.cummax(1),
            x.cummin(0),
            x.sign().cumprod(1),
        )

    check(function, (with_ties_and_nans(),))


def test_a_sort_takes_in_the_ops_before_it(kernels):
    check(lambda x: (x.abs() + 1).argsort(stable=True), (whole(5, 40),))
    assert kernels() == [1]


@pytest.mark.parametrize("largest", [True, False])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_the_top_of_a_long_axis_is_that_of_a_stable_sort(largest, dtype, kernels):
    x = torch.randint(-200, 200, (4, 1003, 3)).to(dtype)
    extreme = torch.nan if dtype.is_floating_point else torch.iinfo(dtype).max
    x[1], x[2, -4:], x[3, :-2] = extreme, extreme, extreme
    values, positions = compiled(lambda x: x.topk(7, 1, largest))(x)
    expected = x.sort(dim=1, descending=largest, stable=True)
    torch.testing.assert_close(values, expected.values[:, :7], rtol=0, atol=0, equal_nan=True)
    assert torch.equal(positions, expected.indices[:, :7])
    assert kernels() == [1]


def test_integers_are_exact_where_floats_would_round():
    def function(x):
        return F.avg_pool2d(x, 3, 2, 1), torch.linspace(-0.5, 2**40 + 8.5, 5, dtype=torch.int64)

    check(function, (torch.randint(-(2**58), 2**58, (2, 7, 7)),))


def test_logcumsumexp_over_a_wide_range():
    x = with_ties_and_nans()
    x[0] = torch.linspace(-3000, 3000, 37)
    check(lambda x: (x.logcumsumexp(1), x.logcumsumexp(0)), (x,), close=True)


def test_searches_with_nans_and_infinities(kernels):
    def function(rows, wanted):
        return torch.searchsorted(rows, wanted), torch.searchsorted(rows, wanted, right=True)

    check(function, (with_ties_and_nans().sort().values, with_ties_and_nans()))
    assert kernels() == [1]


def test_a_search_along_a_dynamic_size():
    calls = [(whole(9), torch.arange(length) - 20.0) for length in (5, 64, 33)]
    check(lambda x, boundaries: torch.bucketize(x, boundaries), *calls, dynamic=True)


@pytest.mark.parametrize("dtype", FLOATS)
def test_ops_on_the_bits_of_floats(dtype):
    limits = torch.finfo(dtype)
    values = [*EDGES, limits.max, -limits.max, limits.tiny, -limits.tiny * limits.eps, 0.3]
    check(lambda a, b: (a.nextafter(b), a.frexp()), pairs(values, values, dtype), zero_sign=True)
    check(torch.hypot, pairs(values, values, dtype), rtol=2 * limits.eps)


def test_ldexp_where_the_power_alone_would_overflow():
    x, exponents = pairs(
        [2.0**-1070, 3.0, 2.0**1000], [-5000, -2000, -3, 0, 2000, 5000], torch.double
    )
    expected = [
        math.ldexp(number, int(exponent)) if math.log2(number) + exponent < 1024 else math.inf
        for number, exponent in zip(x.tolist(), exponents.tolist(), strict=True)
    ]
    assert compiled(torch.ldexp)(x, exponents.int()).tolist() == expected


def wide_range():
    powers = torch.logspace(-30, 30, 121, dtype=torch.float64) * 1.01
    steps = torch.linspace(-40.03, 40.03, 1000, dtype=torch.float64)
    return torch.cat([powers, -powers[:80], steps, lanes(EDGES, torch.float64)])


@pytest.mark.parametrize(
    "name",
    ["gammaln", "digamma", "erfcx", "log_ndtr", "i0", "i0e", "i1", "i1e", "spherical_bessel_j0"],
)
def test_special_functions_in_f64(name):
    """The absolute tolerance is for the neighbourhoods of roots."""
    function = getattr(torch.special, name)
    check(lambda x: function(x), (wide_range(),), rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("order", [2, 3, 9])
def test_polygamma_in_f64(order):
    x = torch.linspace(-20.03, 60.03, 500, dtype=torch.float64)
    check(lambda x: torch.polygamma(order, x), (x,), rtol=1e-11)


def test_inverse_error_functions():
    tails = torch.logspace(-300, 0, 400, dtype=torch.float64)
    steps = torch.linspace(-1, 1, 401, dtype=torch.float64)
    x = torch.cat([tails, 1 - tails, steps, lanes(EDGES, torch.float64)])
    check(torch.special.ndtri, (x,), rtol=1e-13)
    # Near 1, eager's erfinv is the less precise of the two.
    check(torch.erfinv, (x[(x.abs() - 1).abs().nan_to_num() > 1e-3],), rtol=1e-13)
    check(torch.erfinv, (lanes(EDGES),), zero_sign=True)
    check(
        lambda x: (x.erfinv(), torch.special.ndtri(x)),
        (x.float(),),
        float64=True,
        rtol=2e-7,
        atol=1e-44,
    )


def test_a_special_function_is_one_kernel(kernels):
    check(lambda x: (x + 1).lgamma() * x.digamma(), (torch.rand(100) + 2,), close=True)
    assert kernels() == [1]


def test_grid_sampling_reads_nothing_outside_the_image():
    image = torch.randn(1, 2, 5, 6)
    image[:, :, 0, 0] = math.inf
    grid = torch.rand(1, 7, 7, 2) * 3
    check(lambda x, at: F.grid_sample(x, at, align_corners=False), (image, grid), close=True)


def test_counting_and_compacting():
    def function(x, repeats):
        spread = x[0].repeat_interleave(repeats, output_size=7)
        return spread, x.histc(7, -20, 15), torch.nonzero_static(x > 0, size=9)

    check(function, (whole(6, 5), torch.tensor([0, 3, 0, 4, 0])))


def test_too_few_values_for_a_mask_are_reported():
    with pytest.raises(IndexError):
        compiled(torch.masked_scatter)(whole(5), torch.ones(5, dtype=torch.bool), whole(4))


def test_core_ops_that_no_entry_reaches():
    def function(columns, x, weight, indices, offsets):
        mean, scale = aten.native_group_norm(x, None, None, 2, 4, 5, 2, 1e-5)[1:]
        wanted = [True, True, True]
        groups = aten.native_group_norm_backward(x + 1, x, mean, scale, weight, 2, 4, 5, 2, wanted)
        bags = aten._embedding_bag(x[0], indices, offsets, False, 1)[0]
        return F.fold(columns, (4, 5), 2, padding=1), groups, bags

    bags = torch.tensor([3, 0, 0, 2]), torch.tensor([0, 0, 3])
    check(function, (whole(2, 12, 30), torch.randn(2, 4, 5), whole(4), *bags), close=True)


def test_one_compilation_serves_every_size():
    def function(x, image, indices, offsets):
        ordered = x.sort(stable=True), x.median(1), x.cummax(1), x.topk(2).values
        indexed = x.masked_scatter(x > 0, x * 2), F.embedding_bag(indices, x, offsets, mode="max")
        grid = image[:, :2].permute(0, 2, 3, 1) / 50
        sampled = F.grid_sample(image, grid, padding_mode="reflection", align_corners=True)
        return ordered, indexed, torch.pdist(x), sampled, F.adaptive_max_pool2d(image, 3, True)

    def arguments(n):
        bags = torch.randint(n, (2 * n + 3,)), torch.arange(n + 4)
        return whole(n, n + 1), whole(2, 3, n + 2, n + 5).double(), *bags

    graphs = counters["aot_autograd"]["ok"]
    check(function, arguments(5), arguments(8), arguments(21), dynamic=True, close=True)
    assert counters["aot_autograd"]["ok"] == graphs + 1
