"""Gradients at ties, at borders and under masks, against eager's."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from harness import apply, check, check_training, compiled, leaf


def test_a_gradient_penalty_through_torch_func():
    def penalty(x, weight):
        def critic(image):
            return F.max_pool2d(F.conv2d(image, weight, padding=1).tanh(), 2).square().sum()

        return torch.func.grad(critic)(x).square().sum()

    check_training(penalty, (torch.randn(1, 2, 4, 4), leaf(3, 2, 3, 3)), atol=2e-3)


@pytest.mark.parametrize(
    ("windows", "sums"),
    [
        (lambda x: x.unfold(0, 3, 1), [0, 1 + 3, 2 + 4 + 6, 5 + 7, 8]),
        (lambda x: x.unfold(0, 2, 1).unfold(0, 2, 2), [0, 1 + 2, 3 + 4, 5 + 6, 7]),
        (lambda x: x.as_strided((2, 2), (1, 1)), [0, 1 + 2, 3, 0, 0]),
    ],
)
def test_each_of_the_returned_windows_that_overlap_has_its_own_gradient(windows, sums):
    x = leaf(5)
    result = compiled(lambda x: windows(x + 1))(x)
    result.backward(torch.arange(float(result.numel())).view(result.shape))
    assert x.grad.tolist() == sums


def test_ties():
    def ties(x):
        pointwise = x.clamp(0, 1), x.maximum(x.flip(1)), x.abs(), F.relu6(x)
        return pointwise, x.amax(1), x.max(), x.prod(1)

    x = torch.tensor([[0.0, 1, 1, -1], [0, 0, 0, 0], [6, 3, -3, 6]], requires_grad=True)
    check_training(ties, (x,))


def test_a_minimum_that_is_computed_again():
    check_training(lambda x, y: torch.atan2(x, y).amin(1), (leaf(33, 40), leaf(33, 40)))


def test_a_hinge_at_a_rounded_margin():
    def hinge(a, b):
        return F.margin_ranking_loss(a, b, torch.ones_like(b), margin=1.7)

    a = torch.full((2,), 1.703125, dtype=torch.bfloat16, requires_grad=True)
    check_training(hinge, (a, torch.zeros(2, dtype=torch.bfloat16)))


def test_average_pools_in_ceil_mode():
    def pools(x):
        return F.avg_pool2d(x, 3, 2, 1, True), F.avg_pool2d(x, 3, 2, 0, True, False)

    check_training(pools, (leaf(1, 2, 6, 9),), (leaf(1, 2, 5, 4),), dynamic=None)


def test_an_adaptive_pool_fused_with_a_sum():
    check_training(lambda x: F.adaptive_avg_pool2d(x, 7).flatten(1).sum(1), (leaf(2, 33, 8, 8),))


def test_a_max_pool_picks_the_last_of_several_nans():
    x = torch.randn(1, 2, 7, 9).masked_fill(torch.rand(1, 2, 7, 9) < 0.3, math.nan)
    check(lambda x: F.max_pool2d(x, 3, 2, 1, return_indices=True), (x,))
    check(lambda x: F.adaptive_max_pool2d(x, 3, return_indices=True), (x,))
    check_training(lambda x: F.max_pool2d(x, 3, 2, 1), (x.requires_grad_(),))


def test_circular_padding_that_differs_by_axis():
    convolution = nn.Conv2d(2, 3, 3, padding=(0, 2), padding_mode="circular")
    check_training(apply, (convolution, leaf(2, 5, 4)))


def attention_inputs(queries, keys):
    return leaf(2, 2, queries, 8), leaf(2, 2, keys, 8), leaf(2, 2, keys, 8)


def test_causal_attention_with_unequal_lengths():
    def attend(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    calls = attention_inputs(3, 7), attention_inputs(9, 4), attention_inputs(1, 5)
    check_training(attend, *calls, dynamic=None)


def test_attention_rows_that_are_all_padding():
    def attend(q, k, v, mask):
        return F.scaled_dot_product_attention(q, k, v, mask)

    visible = torch.rand(2, 1, 130, 300) > 0.3
    visible[0, :, :70], visible[1, ..., :200] = False, False
    additive = torch.zeros(visible.shape).masked_fill(~visible, torch.finfo().min)
    calls = [(*attention_inputs(130, 300), mask) for mask in (visible, additive)]
    check_training(attend, *calls, atol=3e-3)
