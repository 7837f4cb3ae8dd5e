"""Matrix products, attention, convolution and pooling, against eager mode."""

import math
import random

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from harness import check, compiled, whole


def small(*shape, dtype=torch.float32):
    """Whole numbers whose products sum exactly, in bf16's accumulator too."""
    return torch.randint(-3, 4, shape).to(dtype)


def test_products_of_every_rank_and_type(kernels):
    def function(a, b, v, batch):
        return a @ b, a @ v, v @ b, v @ v, batch @ b, batch.mT @ batch, torch.addmm(b[0], a, b)

    for dtype in (torch.float32, torch.float64, torch.bfloat16, torch.float16, torch.int64):
        shapes = (19, 34), (34, 70), (34,), (3, 5, 34)
        check(function, tuple(small(*shape, dtype=dtype) for shape in shapes))
    assert max(kernels()) <= 6


def test_scaled_sums_ignore_a_bias_that_counts_for_nothing():
    def function(bias, a, b):
        return torch.addmm(bias, a, b, beta=0, alpha=2), torch.baddbmm(
            a[:, :1], a[None], b[None], beta=3
        )

    check(function, (torch.full((9,), math.nan), small(5, 7), small(7, 9)))


def test_int8_sums_in_int32(kernels):
    a, b = (torch.randint(-128, 128, shape, dtype=torch.int8) for shape in ((33, 200), (200, 72)))
    check(lambda a, b: torch._int_mm(a, b) + 1, (a, b))
    # An instruction that wants one factor unsigned needs the sums of the other's rows too.
    assert kernels() in ([1], [2])


def test_one_compilation_serves_all_sizes(kernels):
    calls = [
        (small(m, k), small(n, k), small(n)) for m, k, n in ((5, 7, 9), (70, 600, 131), (2, 3, 4))
    ]
    check(lambda x, w, b: F.linear(x, w, b).relu(), *calls, dynamic=True)
    assert kernels() == [1]


def written_out(q, k, v, mask):
    return (q @ k.mT / 4 + mask).softmax(-1) @ v


def without_nans(q, k, v, mask):
    weights = (q @ k.mT / 4 + mask).softmax(-1)
    return weights.masked_fill(weights.isnan(), 0) @ v


def capped(q, k, v, mask):
    return (5 * (q @ k.mT / 5).tanh()).masked_fill(mask < 0, -math.inf).softmax(-1) @ v


def divided_after(q, k, v, mask):
    scores = q @ k.mT / 4 + mask
    weights = (scores - scores.amax(-1, keepdim=True)).exp()
    return weights @ v / weights.sum(-1, keepdim=True)


def with_sinks(q, k, v, mask):
    scores = q @ k.mT / 4 + mask
    joined = torch.cat([scores, q[:, :, :1, :1].expand(-1, -1, q.shape[2], 1)], -1)
    return (joined - joined.amax(-1, keepdim=True)).softmax(-1)[..., :-1] @ v


ATTENTIONS = {
    "plain": lambda q, k, v, mask: F.scaled_dot_product_attention(q, k, v),
    "causal": lambda q, k, v, mask: F.scaled_dot_product_attention(q, k, v, is_causal=True),
    "bias": lambda q, k, v, mask: F.scaled_dot_product_attention(q, k, v, mask, scale=0.3),
    "bool": lambda q, k, v, mask: F.scaled_dot_product_attention(q, k, v, mask >= 0),
    "grouped": lambda q, k, v, mask: F.scaled_dot_product_attention(
        q, k[:, :2], v[:, :2], enable_gqa=True
    ),
    "narrow values": lambda q, k, v, mask: F.scaled_dot_product_attention(q, k, v[..., :5], mask),
    "written out": written_out,
    "without NaNs": without_nans,
    "capped": capped,
    "divided after": divided_after,
    "sinks": with_sinks,
}


def attention_call(queries, keys, dtype=torch.float32):
    """The mask hides a row, and whole blocks of keys from other rows."""
    mask = torch.randn(queries, keys).tril(30).abs()
    mask[mask == 0] = -math.inf
    mask[1] = -math.inf
    q, k, v = (torch.randn(2, 4, length, 16) for length in (queries, keys, keys))
    return tuple(x.to(dtype) for x in (q, k, v, mask))


@pytest.mark.parametrize("name", ATTENTIONS)
def test_attention_is_one_kernel_for_every_length(name, kernels):
    calls = attention_call(70, 230), attention_call(3, 9)
    check(ATTENTIONS[name], *calls, dynamic=True, close=True)
    assert kernels() == [1]


def test_attention_with_dropout_is_one_kernel(kernels):
    """With the identity for values, the result shows each weight."""
    q, k, _, _ = attention_call(70, 90)
    v = torch.eye(90).expand(2, 4, 90, 90).contiguous()
    dropped = compiled(lambda q, k, v: F.dropout((q @ k.mT / 4).softmax(-1), 0.25) @ v)(q, k, v)
    kept = dropped != 0
    torch.testing.assert_close(dropped, (q @ k.mT / 4).softmax(-1) * kept / 0.75)
    assert kept.float().mean() == pytest.approx(0.75, abs=0.01)
    assert kernels() == [1]


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64])
def test_attention_in_other_types(dtype, kernels):
    check(ATTENTIONS["bias"], attention_call(70, 130, dtype), close=True)
    assert kernels() == [1]


@pytest.mark.filterwarnings("ignore:frit")
def test_the_backward_of_attention_gets_the_statistics_that_it_needs():
    *inputs, mask = attention_call(20, 50)
    inputs = [x.requires_grad_() for x in inputs]
    functions = ATTENTIONS["bias"], compiled(ATTENTIONS["bias"], fallback=True)
    expected, actual = (
        torch.autograd.grad(f(*inputs, mask).square().sum(), inputs) for f in functions
    )
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_random_convolutions(seed, kernels):
    draw = random.Random(seed)
    rank, transposed = 1 + seed % 3, seed % 4 == 3
    groups, inputs, outputs = draw.choice([(1, 3, 20), (1, 18, 7), (2, 4, 17), (19, 1, 1)])
    settings = {
        name: [draw.randint(least, most) for _ in range(rank)]
        for name, least, most in (("stride", 1, 3), ("dilation", 1, 2), ("padding", 0, 2))
    }
    if transposed:
        settings["output_padding"] = [draw.randrange(stride) for stride in settings["stride"]]
    channels = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    weight = small(*channels, *(draw.randint(1, 3) for _ in range(rank)))
    x = small(2, groups * inputs, *(draw.randint(6, 11) for _ in range(rank)))
    if seed % 2:
        x = x.movedim(1, -1).contiguous().movedim(-1, 1)
    convolve = getattr(F, f"conv{'_transpose' if transposed else ''}{rank}d")

    def function(x, weight, bias):
        return convolve(x, weight, bias, groups=groups, **settings).relu().contiguous()

    check(function, (x, weight, small(groups * outputs)))
    assert kernels() in ([[1], [2]] if transposed else [[1]])


def test_a_convolution_without_input_channels():
    check(F.conv1d, (small(2, 0, 5), small(3, 0, 2), small(3)))


def test_pooling():
    def function(x):
        return (
            F.max_pool2d(x, 3, 2, 1, return_indices=True),
            F.max_pool2d(x, (2, 3), (1, 2), 1, (2, 1), ceil_mode=True, return_indices=True),
            F.max_pool1d(x[0], 2),
            F.max_pool3d(x, 2, return_indices=True),
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
            F.avg_pool3d(x, 2, divisor_override=3),
            F.adaptive_avg_pool2d(x, (4, 5)),
        )

    x = whole(2, 5, 10, 13)
    x[0, 0] = -math.inf
    check(function, (x,), close=True)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_transformer_layer(dynamic):
    layer = nn.TransformerDecoderLayer(16, 2, 32, batch_first=True).eval()
    calls = [(torch.randn(2, n, 16), torch.randn(2, n + 4, 16)) for n in (5, 7)]
    with torch.no_grad():
        check(layer, *calls[: 1 + dynamic], dynamic=dynamic, close=True)


def test_padding_around_an_expanded_tensor_is_zero():
    def function(image, weight, column):
        windows = F.pad(column.expand(3, 40), (9, 9)).unfold(1, 20, 1)
        return F.conv2d(image.expand(2, 8, 20, 20), weight, padding=1), windows * 2

    check(function, (small(2, 8, 1, 1), small(4, 8, 3, 3), small(3, 1) + 4))


def test_masked_scores_that_round_upwards_all_count():
    def function(q, k, v, hidden):
        return (q @ k.mT).masked_fill(hidden, -1e9).bfloat16().softmax(-1) @ v

    values = small(512, 16, dtype=torch.bfloat16)
    hidden = torch.ones(40, 512, dtype=torch.bool)
    check(function, (small(40, 16), small(512, 16), values, hidden))


def test_attention_with_a_transposed_mask_streams(kernels):
    q, k, v = torch.randn(3, 1, 1, 2048, 16).unbind()
    mask = torch.rand(2048, 2048) < 0.9

    def function(q, k, v, mask):
        return F.scaled_dot_product_attention(q, k, v, mask.T)

    torch.testing.assert_close(compiled(function)(q, k, v, mask), function(q, k, v, mask))
    assert kernels() == [1]


def test_a_long_mask_that_two_attentions_share_is_not_stored(kernels):
    def function(q, k, v, seen):
        positions = torch.arange(len(seen))
        mask = torch.where((positions[:, None] >= positions) & seen, 0.0, -1e9)
        for _ in range(2):
            q = F.scaled_dot_product_attention(q, k, v, mask)
        return q

    inputs = (*torch.randn(3, 1, 4, 1100, 16).unbind(), torch.arange(1100) % 7 != 3)
    torch.testing.assert_close(compiled(function)(*inputs), function(*inputs))
    assert kernels() == [2]


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_softmax_has_nans_in_whole_rows(axis, dtype):
    scores = torch.randn(6, 6).to(dtype)
    scores[0, 1], scores[2, 3], scores[4], scores[5, 5] = math.nan, math.inf, -math.inf, -math.inf

    def nans(x):
        unshifted = x.exp()
        return x.softmax(axis).T.isnan(), (unshifted / unshifted.sum(axis, keepdim=True)).isnan()

    check(nans, (scores,))
