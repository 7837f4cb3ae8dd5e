"""The ways in which tensor fusers are known to give wrong results."""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F

from harness import check, lanes, pairs, whole

NAN = math.nan
INF = math.inf
CASES = []


def case(calls, **options):
    """Registers a function, the calls to make on one compiled copy, and the options of `check`."""

    def register(function):
        CASES.append(pytest.param(function, calls, options, id=function.__name__))
        return function

    return register


# NaN, infinity and signed zero

SPECIAL = [NAN, -INF, -3.25, 0.75, 6.0, INF]


@case(lambda: [pairs(SPECIAL, SPECIAL)])
def nan_in_min_max_clamp(a, b):
    """NaN in either operand wins, except in fmax; hardware min and max differ."""
    return a.maximum(b), a.minimum(b), a.clamp(-1.0, 2.0), a.clamp(min=b), a.relu(), a.fmax(b)


def rows_with_nan_and_ties():
    x = whole(6, 45)
    x[0, 0] = x[1, 44] = x[2, 19] = x[2, 34] = NAN
    x[3, 14] = x[3, 17] = 99.0
    x[3, 7] = x[3, 32] = -99.0
    x[4] = -INF
    return [(x,)]


@case(rows_with_nan_and_ties)
def argmax_nan_and_ties(x):
    """The first NaN, or else the first extreme value, gives the index."""
    return x.argmax(1), x.argmin(1), x.amax(1), x.amin(1)


@case(lambda: [(lanes([-0.0, 0.0, -0.25, 0.25, -8.0]),)], zero_sign=True)
def signed_zero_identities(x):
    """x + 0 is not x, and 0 - x is not -x."""
    return x + torch.zeros_like(x), 0.0 - x, -x, x.abs(), 1.0 / x.trunc(), x.signbit()


def scores_and_mask():
    hidden = torch.rand(5, 83) < 0.3
    hidden[1] = True
    hidden[2, :80] = True
    hidden[3, 1:] = True
    return [(torch.randn(5, 83) * 4, hidden)]


@case(scores_and_mask, rtol=1e-5, atol=1e-6, float64=True)
def softmax_masked_rows(x, hidden):
    """A fully masked row is NaN; a row that only starts with -inf is not."""
    scores = x.masked_fill(hidden, -INF)
    return scores.softmax(-1), scores.log_softmax(-1), scores.logsumexp(-1)


# Accuracy


@case(lambda: [(torch.randn(4, 777) + 3000.0,)], rtol=2e-3, atol=2e-3, float64=True)
def variance_large_mean(x):
    """The mean of squares minus the squared mean loses every digit here."""
    return x.var(-1), x.std(-1, correction=0), F.layer_norm(x, (777,))


@case(lambda: [(torch.full((6_000_011,), 0.3), torch.rand(6_000_011))], rtol=1e-5, float64=True)
def long_sum(flat, noisy):
    """One running float32 total per lane drifts over millions of terms."""
    return flat.sum(), flat.mean(), (noisy * noisy).sum()


@case(
    lambda: [(lanes([0.5, 355.0, -52174.0, 7.7e5, 4.1e7, -9.3e9, 2.6e18, 3e38, INF]),)],
    atol=1e-6,
    float64=True,
)
def sin_cos_huge_arguments(x):
    """Argument reduction has to hold over the whole float32 range."""
    return x.sin(), x.cos()


@case(
    lambda: [(lanes([1e-20, -3e-6, 0.4, 9.5, -17.5, 48.0, -70.0, 130.0, -130.0, 1e30, NAN]),)],
    rtol=1e-5,
    atol=1e-35,
    float64=True,
)
def activations_at_extremes(x):
    """No inf / inf for large arguments, and relative accuracy for tiny results."""
    return x.tanh(), x.sigmoid(), F.silu(x), F.softplus(x), F.gelu(x * 64, approximate="tanh")


@case(lambda: [(torch.randn(159) * 1e5, torch.randn(159) * 1e5)])
def no_fma_contraction(a, b):
    """Fusing one product into the subtraction leaves its rounding error behind."""
    return a * b - b * a, (a * a - a.abs() * a.abs()).sqrt()


# Integers and booleans


@case(lambda: [pairs([-23, -12, -1, 0, 1, 12, 23], [-6, -5, -1, 1, 4, 5], torch.int32)])
def integer_division_signs(a, b):
    """// and % round down; fmod and trunc division round towards zero."""
    return a // b, a % b, a.fmod(b), a.div(b, rounding_mode="trunc"), a // 8, a % 8, a % -3


@case(lambda: [pairs([-(2**31), 1 - 2**31, 9, 2**31 - 1], [-1, 3, -(2**31)], torch.int32)])
def int_min_by_minus_one(a, b):
    """The quotient wraps round, where the bare x86 instruction traps."""
    return a // b, -a, a.abs()


@case(lambda: [pairs([-77, -1, 1, 4660], [0, 1, 30, 31, 32, 33, 64, 200, -1], torch.int32)])
def shift_counts(a, count):
    """A count outside the width shifts everything out; it is not taken modulo."""
    return a << count, a >> count


@case(lambda: [(*pairs([0, 1], [0, 1], torch.bool), lanes([0.0, -0.0, 0.3, 256.0, NAN]))])
def bool_arithmetic(p, q, x):
    """bool + bool is a logical or, sums count in int64, and any non-zero is true."""
    return p + q, (p + q).int(), p * q, ~p, p.sum(), p + 1, x.bool().float()


# Types and casts


def mixed_types():
    small = lanes([3, 100, 250], torch.uint8)
    half = lanes([0.5, -2.0, 12.0], torch.float16)
    return [(small, half, torch.tensor(1.5, dtype=torch.float64), torch.tensor(9))]


@case(mixed_types)
def scalar_and_0d_promotion(small, half, real, count):
    """Scalars and 0-d tensors widen a result only when they are of a higher kind."""
    return (
        small + 10,
        small * 0.5,
        small / 4,
        small + count,
        small * real,
        half * real,
        half * real.reshape(1),
        small + small.to(torch.int8),
        torch.where(half > 0, 1.0, -1.0),
    )


@case(lambda: [(torch.randn(159) * 40,)])
def explicit_narrowing_casts(x):
    """A cast down and back up rounds, even when the narrow value is never stored."""
    return x.bfloat16().float(), x - x.half().float(), x.int().float()


@case(lambda: [(torch.randn(159).bfloat16(), torch.randn(159).bfloat16())])
def bf16_intermediate_is_rounded(a, b):
    """Later operations see the same rounded value that the caller is given."""
    product = a * b
    return product, product.float() * 2


@case(
    lambda: [(lanes([-0.0, 0.0009, 0.001, 0.0137, 17.0, 19.0, 440.0, 9e3, -INF, NAN]),)],
    zero_sign=True,
)
def fp8_saturating_cast(x):
    """Clamp and cast to e4m3: ties go to even, and NaN and subnormals survive."""
    narrow = x.clamp(-448.0, 448.0).to(torch.float8_e4m3fn)
    return narrow, narrow.float()


@case(lambda: [(lanes([-100.9, -6.5, -0.99, 0.49999997, 0.5, 1.5, 4.5, 7.99, 126.7]),)])
def float_to_int_and_round(x):
    """Casts truncate, round() sends ties to even, and int64 keeps its upper half."""
    return x.to(torch.int8), x.abs().to(torch.uint8), x.int(), (x * 2.0**40).long(), x.round()


# Shapes and memory


@case(lambda: [(-whole(3, n).abs() - 1,) for n in (7, 17, 67)])
def vector_tails(x):
    """Lanes past the end of a row must not reach a reduction."""
    narrow = x.to(torch.int8)
    return x.amax(1), (x + 1).sum(1), (x < 0).all(1), narrow.amax(1), (-narrow).amin(1)


@case(lambda: [(torch.empty(3, 0), whole(3, 1))])
def zero_size_dimensions(empty, column):
    """Size 1 broadcasts to size 0, and an empty reduction gives its identity."""
    x = empty + column
    joined = torch.cat([x, column * 2], 1)
    return x, x.sum(1), x.sum(0), x.prod(1), x.mean(1), (x > 0).all(1), joined


def awkward_views():
    return [
        (whole(200).as_strided((5, 1, 19), (23, 997, 1), at), whole(99)[at : at + 57 : 3])
        for at in (0, 3, 41)
    ]


@case(awkward_views)
def offsets_and_unit_strides(x, y):
    """Offsets change between calls, and a size-1 dimension has a meaningless stride."""
    return x * y, x[2] + 1, x.transpose(0, 1).sum(1)


@case(lambda: [(whole(9, 1).expand(9, 21), whole(1, 1).expand(9, 21)), (whole(9, 21),) * 2])
def expanded_inputs(a, b):
    """A stride-0 dimension counts at its full size."""
    return a + b, a.sum(1), b.sum(0), b.sum(), a.reshape(-1) * 2


@case(lambda: [(whole(37), whole(20, 20)[1:19, 2:])])
def in_place_reads_other_elements(x, square):
    """Every old value is read before it is overwritten, and only the view is written."""
    before = x * 3
    x.sub_(x.flip(0))
    square.copy_(square.t() + 1)
    return before, x, square.sum(0)


@case(
    lambda: [(whole(2, 5, 3, 7).to(memory_format=torch.channels_last), whole(11, 6).t())],
)
def output_strides(image, matrix):
    """Pointwise results keep the layout of their input unless another is asked for."""
    return image.relu() + 1, matrix * 2, (matrix - 1).contiguous(), (image * 2).permute(3, 0, 2, 1)


@case(lambda: [(whole(9, 21), lanes([-1, 0, -9, 8, -4], torch.int64))])
def negative_indices(x, index):
    """Negative indices count from the end, whether constant, loaded or computed."""
    return x[index] + 1, x[:, index - 3] * 2, x[[-2, 1]] - 1, x[-3:, -40:-2] * 2


@case(lambda: [(whole(*s),) for s in ((6, 35), (3, 8), (11, 130), (1, 35), (6, 3))], dynamic=True)
def dynamic_shapes(x):
    """Nothing derived from the sizes of the first call may be kept."""
    width = x.shape[1]
    return x[:, ::2].sum(1), x[:, width // 2 :] * width, x - x.amax(0), x + torch.arange(width)


@pytest.mark.parametrize(("function", "calls", "options"), CASES)
def test_matches_eager(function, calls, options):
    check(function, *calls(), **options)


SIMULATORS = ("sim:sm_90", "sim:gfx942", "sim:gfx1100")
QUICK_CASES = [each for each in CASES if each.id != "long_sum"]


@pytest.mark.parametrize(
    ("simulator", "function", "calls", "options"),
    [
        pytest.param(simulator, *each.values, id=f"{each.id}-{simulator}")
        for each, simulator in zip(QUICK_CASES, itertools.cycle(SIMULATORS))
    ],
)
def test_a_simulated_gpu_matches_eager(simulator, function, calls, options, monkeypatch):
    """A sample: each case on one GPU. `--engine` runs all the tests on any."""
    monkeypatch.setenv("FRIT_TEST_ENGINE", simulator)
    check(function, *calls(), **options)
