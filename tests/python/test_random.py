"""Random numbers: the generator's bits, the distributions, seeding, and dropout."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

import frit
from harness import compiled, engine

COUNT = 1 << 15


def threefry(key, counter):
    """Threefry-2x32-20, on Python integers of 64 bits whose low word is the first."""
    mask = 2**32 - 1
    keys = [key & mask, key >> 32, (key ^ key >> 32 ^ 0x1BD11BDA) & mask]
    a, b = (counter + keys[0]) & mask, ((counter >> 32) + keys[1]) & mask
    for turn in range(1, 6):
        for places in (13, 15, 26, 6) if turn % 2 else (17, 29, 16, 24):
            a = (a + b) & mask
            b = (b << places & mask | b >> 32 - places) ^ a
        a, b = (a + keys[turn % 3]) & mask, (b + keys[(turn + 1) % 3] + turn) & mask
    return b << 32 | a


def test_the_reference_gives_the_known_answers_of_random123():
    assert threefry(0, 0) == 0x99BA4EFE_6B200159
    assert threefry(2**64 - 1, 2**64 - 1) == 0xBB002BE7_1CB996FC
    assert threefry(0x03707344_13198A2E, 0x85A308D3_243F6A88) == 0x483DF7A0_C4923A9C


@pytest.mark.parametrize("start", [0, 2**32 - 40, 2**40 + 5])
def test_the_bits_are_threefry_of_the_position(start):
    @frit.jit(engine=engine())
    def draw(key):
        everything = frit.apply("random", key, shape=[2**41], dtype="u64")
        return frit.apply("slice", everything, axis=0, start=start, stop=start + 77)

    for key in (0, 0xFEDCBA98_76543210):
        bits = draw(np.array(key, np.uint64))
        assert bits.tolist() == [threefry(key, start + at) for at in range(77)]


def assert_follows(samples, distribution_function):
    """The test of Kolmogorov and Smirnov, at a level of one in a million."""
    levels = distribution_function(samples.double().flatten().sort().values)
    distance = (levels - torch.arange(len(levels)) / len(levels)).abs().max()
    assert distance < 2.7 / math.sqrt(len(levels))


def assert_share(happened, probability):
    """Within five standard deviations."""
    deviation = math.sqrt(probability * (1 - probability) / happened.numel())
    assert abs(happened.double().mean() - probability) <= 5 * deviation


CONTINUOUS = {
    "rand": (lambda x: torch.rand(x.shape, dtype=x.dtype), lambda x: x),
    "randn_like": (lambda x: torch.randn_like(x), torch.special.ndtr),
    "uniform_": (lambda x: x.clone().uniform_(-2, 6), lambda x: (x + 2) / 8),
    "normal_": (lambda x: x.clone().normal_(3, 2), lambda x: torch.special.ndtr((x - 3) / 2)),
    "normal": (lambda x: torch.normal(x - 2, x * 4), lambda x: torch.special.ndtr((x + 1) / 4)),
    "exponential_": (lambda x: x.clone().exponential_(3), lambda x: 1 - (-3 * x).exp()),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_continuous_distributions(dtype):
    draw = compiled(lambda x: [sample(x) for sample, _ in CONTINUOUS.values()])
    results = draw(torch.ones(COUNT, dtype=dtype))
    for samples, (_, distribution_function) in zip(results, CONTINUOUS.values(), strict=True):
        assert samples.dtype == dtype
        assert_follows(samples, distribution_function)


@pytest.mark.parametrize(("dtype", "digits"), [(torch.bfloat16, 8), (torch.float16, 11)])
def test_narrow_fractions_never_round_to_one(dtype, digits):
    samples = compiled(lambda x: torch.rand_like(x))(torch.ones(COUNT, dtype=dtype))
    assert samples.unique().tolist() == [step / 2**digits for step in range(2**digits)]


def test_discrete_distributions():
    def draw(p):
        coins = torch.bernoulli(p), torch.empty_like(p, dtype=torch.bool).bernoulli_(0.8)
        return *coins, torch.randint(-3, 4, p.shape), torch.randint_like(p, 5), torch.randperm(999)

    rare, common, signed, real, order = compiled(draw)(torch.full((COUNT,), 0.1))
    assert_share(rare, 0.1)
    assert_share(common, 0.8)
    for samples, values in ((signed, range(-3, 4)), (real, range(5))):
        assert samples.unique().tolist() == list(values)
        for value in values:
            assert_share(samples == value, 1 / len(values))
    assert order.sort().values.tolist() == list(range(999))
    assert_share(order.diff() > 0, 0.5)


def test_the_seed_repeats_a_run_and_nothing_else_repeats(kernels):
    draw = compiled(lambda x: (torch.rand_like(x), torch.rand_like(x)))
    runs = []
    for seed in (5, 5, 6):
        torch.manual_seed(seed)
        runs.append(torch.stack([*draw(torch.ones(COUNT)), *draw(torch.ones(COUNT))]))
    assert torch.equal(runs[0], runs[1])
    different = torch.cat([runs[0], runs[2], runs[0].roll(1, 1)])
    assert (different.corrcoef() - torch.eye(12)).abs().max() < 5 / math.sqrt(COUNT)
    assert len(kernels()) == 1


def test_the_numbers_depend_on_neither_layout_nor_compilation():
    def draw(x, **options):
        torch.manual_seed(3)
        return compiled(lambda x: torch.rand_like(x), **options)(x)

    expected = draw(torch.ones(37, 50))
    assert torch.equal(draw(torch.ones(50, 37).T), expected)
    assert torch.equal(draw(torch.ones(37, 50), dynamic=True), expected)
    assert torch.equal(draw(torch.ones(37, 50), engine="sim:sm_90"), expected)


@pytest.mark.parametrize("p", [0.1, 0.5, 1.0])
def test_dropout_drops_its_share_and_its_gradient_has_the_same_mask(p, kernels):
    x = (torch.rand(64, COUNT // 64) + 1).requires_grad_()
    result = compiled(lambda x: F.dropout(x * 2, p) + 1)(x)
    result.backward(torch.ones_like(x))
    kept = result != 1
    assert_share(kept, 1 - p)
    assert_share(kept[:, ::2] & kept[:, 1::2], (1 - p) ** 2)
    factor = kept * (2 / (1 - p) if p < 1 else 0.0)
    torch.testing.assert_close((result, x.grad), (x * factor + 1, factor))
    assert kernels() == [1, 1]


def test_a_checkpoint_keeps_its_masks():
    def block(x):
        return F.dropout(F.dropout(x, 0.3).square(), 0.2) * torch.rand_like(x)

    x = (torch.rand(COUNT) + 1).requires_grad_()
    result = compiled(lambda x: checkpoint(block, x, use_reentrant=False))(x)
    result.sum().backward()
    assert_share(result != 0, 0.7 * 0.8)
    torch.testing.assert_close(x.grad, 2 * result / x)


def test_attention_with_dropout():
    def attend(query, key, value):
        return F.scaled_dot_product_attention(query, key, value, dropout_p=0.25)

    # With the identity for values, the result is the weights that were kept.
    operands = [*torch.randn(2, 2, 3, 40, 40), torch.eye(40).repeat(2, 3, 1, 1)]
    query, key, value = operands = [x.requires_grad_() for x in operands]
    result = compiled(attend)(*operands)
    assert_share(result != 0, 0.75)
    expected = ((query @ key.mT / math.sqrt(40)).softmax(-1) * (result != 0) / 0.75) @ value
    seed = torch.randn(result.shape)
    torch.testing.assert_close(result, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y, operands, seed) for y in (result, expected))
    )
