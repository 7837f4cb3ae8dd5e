"""Pointwise ops and type promotion. Each function holds a family, so that it compiles once."""

import math

import pytest
import torch
import torch.nn.functional as F

from harness import check, lanes, pairs

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]
EDGES = [math.nan, -math.inf, -7.5, -2.0, -0.3, -0.0, 0.0, 0.5, 1.0, 2.5, 6.0, math.inf]


def by_name(names, *operands):
    return {name: getattr(torch, name)(*operands) for name in names.split()}


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_float_arithmetic_is_exact(dtype):
    def function(a, b):
        unary = "neg abs sign sgn signbit floor ceil trunc round frac reciprocal square isnan isinf"
        binary = "add sub mul div maximum minimum fmax fmin copysign eq ne lt le gt ge logical_xor"
        return by_name(unary, a), by_name(binary, a, b), a.isfinite(), a.nan_to_num(), a**2

    check(function, pairs(EDGES, EDGES, dtype))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_float_division_with_rounding(dtype):
    def function(a, b):
        return a // b, a % b, a.fmod(b), a.div(b, rounding_mode="trunc")

    check(function, pairs([*EDGES, 0.1, 100.0], [*EDGES, 0.1], dtype))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_math_functions(dtype):
    def function(a, b):
        unary = "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh"
        more = "asinh acosh atanh erf erfc sqrt rsqrt sigmoid logit"
        return by_name(f"{unary} {more}", a), by_name("atan2 pow logaddexp xlogy", a, b), 2**a

    check(function, pairs(EDGES, EDGES, dtype), close=True)


def test_powers_with_constant_exponents_are_exact():
    check(lambda x: [x**n for n in (0, 1, 2, 3, -0.5, -1, -2)], (torch.randn(159) * 9,))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_activations(dtype):
    def function(x):
        names = """relu relu6 elu selu celu gelu silu mish softplus softsign logsigmoid leaky_relu
            hardtanh hardsigmoid hardswish hardshrink softshrink tanhshrink"""
        plain = {name: getattr(F, name)(x) for name in names.split()}
        tuned = F.gelu(x, approximate="tanh"), F.softplus(x, 2, 3), F.elu(x, 0.3), F.celu(x, 0.7)
        return plain, tuned, F.glu(x), F.threshold(x, 0.5, -9.0), F.prelu(x, x[0])

    check(function, ((torch.randn(5, 34) * 4).to(dtype),), close=True)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_arithmetic(dtype):
    def function(a, b):
        binary = """add sub mul floor_divide remainder fmod maximum minimum lt ge eq bitwise_and
            bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift logical_or true_divide"""
        unary = by_name("neg abs sign bitwise_not logical_not floor square relu", a)
        return unary, by_name(binary, a, b), a.add(b, alpha=3), a.clamp(2, 9), a**3, a == -1

    a, b = pairs([-128, -7, -1, 0, 1, 5, 127], [-3, 1, 2, 7, 100], torch.int64)
    check(function, (a.to(dtype), b.to(dtype)))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_scalars_are_rounded_only_where_eager_rounds_them(dtype):
    def function(x, scalar):
        def uses(s):
            return x + s, x - s, s - x, x * s, s * x, x / s, x // s, x % s, x < s

        return uses(0.3137), uses(scalar), x.lerp(x.flip(0), 0.25), x.clamp(min=0.3137)

    check(function, ((torch.randn(999) * 3).to(dtype), torch.tensor(0.3137, dtype=torch.float64)))


def test_scaled_sums():
    def function(a, b, c):
        scaled = a.add(b, alpha=0.3), a.sub(b, alpha=2.5), torch.rsub(a, b, alpha=3)
        return scaled, a.addcmul(b, c, value=0.3), a.addcdiv(b, c, value=0.3), a.lerp(b, c)

    check(function, tuple(torch.randn(159) for _ in range(3)), close=True)


def test_every_pair_of_types_promotes_as_in_eager():
    def function(*tensors):
        return [(a * b, a < b[3]) for a in tensors for b in tensors]

    dtypes = [torch.bool, torch.uint8, torch.int32, torch.float16, torch.bfloat16, torch.float64]
    check(function, tuple(lanes([0, 1, 3, 200, 77]).to(dtype) for dtype in dtypes))


def test_comparisons_promote_their_operands():
    def function(count, real):
        return count > 2.5, count == real, count < 2**40 + 1, real == 0.1, real.double() == 0.1

    check(function, (lanes([2, 3, 2**40, 2**24 + 1], torch.int64), lanes([0.1, 3, 2, 2**24])))


def test_casts_and_bitcasts():
    floats = [*FLOATS, torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz]

    def function(x, small):
        integers = [small.to(dtype) for dtype in (*INTEGERS, torch.uint16, torch.bool)]
        return [x.to(dtype) for dtype in floats], integers, (x * 2).view(torch.int32) >> 23

    check(function, (lanes([0.0, -0.3, 17.0, 500.0, -1e6, math.inf]), lanes([0, 1.9, 100])))


def test_creation():
    def function(x):
        ranges = torch.arange(7), torch.arange(9, -3, -2), torch.arange(0.5, 4, 0.25)
        filled = torch.full((2, 3), 7), x.new_ones(4), torch.zeros_like(x), torch.eye(3)
        return ranges, filled, x + torch.tensor([1.0, 2.0, 3.0]), torch.linspace(0, 2, 5)

    check(function, (torch.randn(3, 4).t(),))
