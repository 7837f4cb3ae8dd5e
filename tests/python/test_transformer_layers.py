"""The fast paths of PyTorch's own transformer modules."""

import math

import pytest
import torch
from torch import nn

from harness import check

pytestmark = pytest.mark.filterwarnings("ignore:.*nested tensors", "ignore:Converting mask")

ENDS = torch.arange(5) >= torch.tensor([[5], [3], [0]])
HOLES = torch.tensor([[0, 0, 0, 0, 1], [0, 1, 0, 0, 0], [0, 0, 0, 1, 1]]).bool()
CAUSAL = torch.ones(5, 5).triu(1).bool()


def for_inference(module):
    for parameter in module.parameters():
        nn.init.normal_(parameter, std=0.3)
    return module.eval().requires_grad_(False)


def layer(**settings):
    return for_inference(nn.TransformerEncoderLayer(16, 2, 24, batch_first=True, **settings))


def encoder(**settings):
    return for_inference(nn.TransformerEncoder(layer(), 2, nn.LayerNorm(16), **settings))


@pytest.mark.parametrize("settings", [{}, {"norm_first": True, "activation": "gelu"}])
def test_a_layer(settings, kernels):
    check(
        layer(**settings),
        (torch.randn(3, 5, 16),),
        (torch.randn(2, 7, 16),),
        dynamic=True,
        close=True,
    )
    assert len(kernels()) == 1
    assert kernels()[0] <= 10


@pytest.mark.parametrize(
    "masks",
    [(CAUSAL, None), (None, ENDS), (CAUSAL, HOLES), (torch.eye(5).repeat(6, 1, 1) / 2, None)],
    ids=["causal", "no key is left", "both", "floats hide and are not added"],
)
def test_the_masks_of_a_layer(masks):
    check(layer(), (torch.randn(3, 5, 16), *masks), close=True)


def test_an_encoder_gives_zeros_for_padding_at_the_ends(kernels):
    x = torch.randn(3, 5, 16)
    spoilt = x.masked_fill(ENDS.unsqueeze(-1), math.nan)
    check(encoder(), (spoilt, None, ENDS), (x, None, HOLES), close=True)
    assert len(kernels()) == 1


def test_only_an_encoder_that_nests_gives_zeros():
    nesting, plain = encoder(), encoder(enable_nested_tensor=False)

    def function(x, padding):
        by_hand = x
        for each in nesting.layers:
            by_hand = each(by_hand, None, padding)
        return nesting(x, None, padding), plain(x, None, padding), by_hand

    check(function, (torch.randn(2, 5, 16), ENDS[:2]), close=True)


@pytest.mark.parametrize(("need_weights", "average"), [(True, True), (True, False), (False, True)])
def test_multi_head_attention(need_weights, average):
    module = for_inference(nn.MultiheadAttention(16, 4, batch_first=True))
    weights = 16, 4, *module.parameters()

    def function(x, y, mask):
        fused = torch._native_multi_head_attention(
            x, y, y, *weights, mask, need_weights, average, 1
        )
        return fused, module(x, x, x, mask, need_weights, average_attn_weights=average)

    check(function, (torch.randn(3, 5, 16), torch.randn(3, 5, 16), HOLES), close=True)


def test_a_layer_that_is_called_directly_gives_no_zeros():
    whole = for_inference(nn.TransformerEncoder(layer(), 1))

    def function(x, padding):
        return whole.layers[0](x, None, padding), whole(x, None, padding)

    check(function, (torch.randn(2, 5, 16), ENDS[:2]), close=True)
