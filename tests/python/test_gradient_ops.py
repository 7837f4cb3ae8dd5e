"""The gradients of attention, convolution and pooling, against eager's in float64."""

import functools
import math

import pytest
import torch
import torch.nn.functional as F

from harness import compiled


def gradients(function, arguments, frozen=()):
    leaves = [
        x.detach().requires_grad_(x.is_floating_point() and at not in frozen)
        for at, x in enumerate(arguments)
    ]
    result = function(*leaves)
    seed = (torch.arange(result.numel()) * 7 % 13 - 6).view(result.shape).to(result.dtype) / 4
    return torch.autograd.grad(result, [x for x in leaves if x.requires_grad], seed)


def check_gradients(function, *calls, frozen=(), dynamic=False, tolerance=2e-5):
    candidate = compiled(function, dynamic)
    for arguments in calls:
        precise = [x.double() if x.is_floating_point() else x for x in arguments]
        expected = gradients(function, precise, frozen)
        for got, want in zip(gradients(candidate, arguments, frozen), expected, strict=True):
            atol = tolerance * want.abs().max().item()
            torch.testing.assert_close(got.double(), want, rtol=0, atol=atol)


def heads(count, length, size=16):
    return torch.randn(2, length, count, size).transpose(1, 2)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(
    ("shared_heads", "queries", "keys"), [(4, 19, 19), (2, 150, 83), (1, 5, 9)]
)
def test_attention(shared_heads, queries, keys, causal):
    attend = functools.partial(F.scaled_dot_product_attention, is_causal=causal, enable_gqa=True)
    arguments = heads(4, queries), heads(shared_heads, keys), heads(shared_heads, keys)
    check_gradients(lambda *qkv: attend(*qkv), arguments)


@pytest.mark.parametrize("is_bool", [False, True])
def test_attention_with_a_query_that_sees_no_key(is_bool):
    mask = torch.rand(2, 1, 11, 37) < 0.7
    mask[1, 0, 4] = False
    if not is_bool:
        mask = torch.randn(mask.shape).masked_fill(~mask, -math.inf)
    check_gradients(
        lambda *operands: F.scaled_dot_product_attention(*operands, scale=0.4),
        (heads(3, 11), heads(3, 37), heads(3, 37), mask),
        frozen=[3],
    )


@pytest.mark.parametrize("hiding", ["none", "causal", "mask"])
@pytest.mark.parametrize("shared_heads", [2, 1])
def test_long_attention_computes_its_scores_again(shared_heads, hiding, kernels):
    mask = torch.rand(150, 203) < 0.7 if hiding == "mask" else None
    settings = {"attn_mask": mask, "is_causal": hiding == "causal", "enable_gqa": True}
    arguments = heads(2, 150), heads(shared_heads, 203), heads(shared_heads, 203)
    check_gradients(lambda *qkv: F.scaled_dot_product_attention(*qkv, **settings), arguments)
    assert len(kernels()) == 2


def test_attention_in_bfloat16():
    check_gradients(
        lambda *qkv: F.scaled_dot_product_attention(*qkv, is_causal=True),
        [heads(2, 45).bfloat16() for _ in range(3)],
        tolerance=1e-2,
    )


def test_attention_of_any_length_compiles_once(kernels):
    check_gradients(
        lambda *qkv: F.scaled_dot_product_attention(*qkv, is_causal=True, enable_gqa=True),
        *[(heads(6, n), heads(3, n), heads(3, n)) for n in (21, 90)],
        dynamic=True,
    )
    assert len(kernels()) == 2


CONVOLUTIONS = [
    ((13,), (4,), {"stride": 3, "padding": 2}),
    ((9, 12), (3, 3), {"padding": 1}),
    ((10, 11), (1, 1), {"stride": 2}),
    ((14, 11), (3, 2), {"stride": (2, 3), "dilation": (2, 1), "padding": (1, 0), "groups": 2}),
    ((9, 8), (3, 3), {"stride": 2, "padding": 1, "groups": 6}),
    ((5, 6, 7), (2, 3, 2), {"stride": (1, 2, 2), "dilation": (2, 1, 3), "padding": 1}),
]


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("lengths", "size", "settings"), CONVOLUTIONS)
def test_convolution(lengths, size, settings, transposed):
    groups = settings.get("groups", 1)
    if transposed:
        op, weight = f"conv_transpose{len(size)}d", torch.randn(6, 12 // groups, *size)
        settings = settings | {"output_padding": int("stride" in settings)}
    else:
        op, weight = f"conv{len(size)}d", torch.randn(12, 6 // groups, *size)
    convolve = getattr(F, op)
    arguments = torch.randn(3, 6, *lengths), weight, torch.randn(12)
    check_gradients(lambda *operands: convolve(*operands, **settings), arguments)


@pytest.mark.parametrize("frozen", [[0], [1], [0, 1]])
def test_a_convolution_gives_only_the_gradients_that_are_wanted(frozen):
    x = torch.randn(2, 4, 7, 9).contiguous(memory_format=torch.channels_last)
    arguments = x, torch.randn(5, 4, 3, 3), torch.randn(5)
    check_gradients(lambda *operands: F.conv2d(*operands), arguments, frozen=frozen)


POOLS = {
    "max": lambda x: F.max_pool2d(x, 3, 2, 1),
    "max_dilated": lambda x: F.max_pool3d(x, 2, (1, 2, 3), dilation=(2, 1, 2), ceil_mode=True),
    "avg": lambda x: F.avg_pool2d(x, 2),
    "avg_partial": lambda x: F.avg_pool2d(x, (3, 4), (2, 3), 1, ceil_mode=True),
    "avg_inside": lambda x: F.avg_pool3d(x, 3, 2, 1, count_include_pad=False),
    "avg_divisor": lambda x: F.avg_pool2d(x, 3, 4, divisor_override=5),
    "adaptive": lambda x: F.adaptive_avg_pool2d(x, (4, 17)),
    "adaptive_3d": lambda x: F.adaptive_avg_pool3d(x, (2, 5, 3)),
}


@pytest.mark.parametrize("name", POOLS)
def test_pooling(name):
    check_gradients(POOLS[name], [torch.randn(2, 5, 10, 13)])


@pytest.mark.parametrize("name", ["max", "avg_partial"])
def test_the_gradient_of_a_pool_is_one_gather(name, kernels):
    check_gradients(POOLS[name], [torch.randn(2, 5, 10, 13)])
    assert kernels()[1] == 1


@pytest.mark.parametrize("mode", ["reflect", "replicate"])
@pytest.mark.parametrize("amounts", [(3, 0), (2, 4, 1, 3), (-1, 2, 3, -2), (1, 1, 0, 2, 4, 1)])
def test_padding(mode, amounts):
    shape = [2, 3, *[5, 6, 7][-len(amounts) // 2 :]]
    check_gradients(lambda x: F.pad(x, amounts, mode), [torch.randn(shape)])


WINDOWS = {
    "unfold": lambda x: x.unfold(2, 4, 3) * 2,
    "unfold with gaps": lambda x: x.unfold(-1, 2, 5) * 2,
    "im2col": lambda x: F.unfold(x, (3, 2), dilation=(1, 2), padding=(1, 2), stride=(2, 3)),
    "one image": lambda x: F.unfold(x[0], 3),
    "fold": lambda x: F.fold(x.view(2, 30, -1), (12, 10), (2, 3), 1, (0, 2), (2, 2)),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_windows_scatter_nothing(name, kernels):
    check_gradients(WINDOWS[name], [torch.randn(2, 6, 12, 15)])
    assert kernels() == [1, 1]


BAGS = {
    "sum": {"mode": "sum"},
    "mean": {"mode": "mean", "padding_idx": 2},
    "max": {"mode": "max", "padding_idx": 2},
    "last offset": {"mode": "mean", "include_last_offset": True},
}


@pytest.mark.parametrize("name", BAGS)
def test_embedding_bag(name):
    arguments = torch.randint(6, (20,)), torch.randn(7, 21), torch.tensor([0, 3, 3, 4, 12, 20])
    check_gradients(lambda *operands: F.embedding_bag(*operands, **BAGS[name]), arguments)


def test_embedding_bag_with_weights():
    def function(indices, table, weights):
        return F.embedding_bag(
            indices, table, mode="sum", per_sample_weights=weights, padding_idx=1
        )

    check_gradients(function, (torch.randint(6, (4, 5)), torch.randn(7, 21), torch.randn(4, 5)))


def test_images_of_any_size_compile_once(kernels):
    def function(x, weight):
        return F.avg_pool2d(F.max_pool2d(F.conv2d(x, weight, None, 2, 1), 3, 2, 1), 2, 1)

    weight = torch.randn(4, 3, 3, 3)
    torch._dynamo.mark_static(weight)
    calls = [(torch.randn(shape), weight) for shape in [(2, 3, 17, 22), (5, 3, 28, 19)]]
    check_gradients(function, *calls, dynamic=True)
    assert len(kernels()) == 2


@pytest.mark.parametrize("settings", [{"padding_idx": 2}, {"scale_grad_by_freq": True}])
def test_embedding(settings):
    arguments = torch.randint(6, (3, 9)), torch.randn(7, 21)
    check_gradients(lambda *operands: F.embedding(*operands, **settings), arguments)


def test_losses():
    def function(x, target, labels):
        return (
            F.cross_entropy(x, labels, ignore_index=1, label_smoothing=0.1)
            + F.mse_loss(x, target)
            + F.smooth_l1_loss(x, target)
            + F.huber_loss(x, target)
            + F.binary_cross_entropy(x.sigmoid(), target)
            + F.binary_cross_entropy_with_logits(x, target)
            + F.kl_div(x.log_softmax(1), target, reduction="batchmean")
        )

    check_gradients(function, (torch.randn(9, 5), torch.rand(9, 5), torch.randint(5, (9,))))


def test_weight_norm():
    check_gradients(
        lambda v, g: torch._weight_norm(v, g, 2), (heads(3, 4)[0], torch.randn(1, 1, 16))
    )
