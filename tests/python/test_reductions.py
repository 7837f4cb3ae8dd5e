"""Reductions, softmax and the norms."""

import math

import pytest
import torch
import torch.nn.functional as F

from harness import check, whole


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.bfloat16, torch.int8, torch.int64, torch.bool], ids=str
)
def test_exact_reductions(dtype):
    def function(x):
        sums = x.sum(), x.sum((0, 2)), x.sum(1, keepdim=True), x.sum(-1, dtype=torch.float64)
        extremes = x.amax((1, 2)), x.amin(0), x.max(), x.max(1), x.min(2, True), x.aminmax(dim=1)
        return sums, extremes, x.any(1), x.all(), x.count_nonzero(2), x[:2].prod(0)

    check(function, (whole(3, 5, 19).to(dtype),))


def test_positions():
    check(lambda x: (x.argmax(), x.argmin(0), x.argmax(1, keepdim=True)), (whole(7, 5, 9),))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16], ids=str)
def test_statistics(dtype):
    def function(x):
        norms = [torch.linalg.vector_norm(x, p, 1) for p in (0, 1, 2, 3, math.inf, -math.inf)]
        spread = x.var(), x.std(1), torch.var_mean(x, (0, 2), correction=0), torch.std_mean(x, 2)
        return norms, spread, x.mean(), x.mean((0, 1), True), x.logsumexp(2), F.normalize(x)

    check(function, (torch.randn(3, 5, 19).to(dtype),), close=True, float64=True)


def test_tensors_of_rank_zero():
    def function(x):
        return x.sum(0), x.amax(-1), x.argmax(), x.softmax(0), x.mean(), x.flip(0), x.t() + 1

    check(function, (torch.tensor(2.5),))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_softmax_and_norms(dtype):
    def function(x, weight, bias):
        rows = x.transpose(1, 2)
        return {
            "softmax": (x.softmax(0), x.softmax(-1, dtype=torch.float32), x.log_softmax(1)),
            "layer": (F.layer_norm(rows, (6,), weight, bias), F.layer_norm(x, (6, 19))),
            "bias only": F.layer_norm(rows, (6,), None, bias),
            "rms": F.rms_norm(rows, (6,), weight, 1e-5),
            "group": F.group_norm(x, 2, weight, bias),
            "batch": F.batch_norm(x, bias, weight.abs() + 0.5, weight, bias),
        }

    arguments = torch.randn(3, 6, 19), torch.randn(6), torch.randn(6)
    check(function, tuple(t.to(dtype) for t in arguments), close=True)


def test_losses():
    def function(x, y, target):
        entropy = F.cross_entropy(x, target, ignore_index=2, label_smoothing=0.1)
        logits = F.binary_cross_entropy_with_logits(x, y.sigmoid())
        return entropy, logits, F.mse_loss(x, y), F.smooth_l1_loss(x, y), F.cosine_similarity(x, y)

    check(function, (torch.randn(9, 21), torch.randn(9, 21), torch.arange(9)), close=True)


def test_running_sums():
    def function(x):
        return x.cumsum(0), x.cumsum(-1), (x > 0).cumsum(1), x[0, 0].cumsum(0)

    x = whole(3, 9000)
    x[1, 70] = torch.inf
    check(function, (x,))
    check(function, (whole(5, 130),), (whole(200, 2),), dynamic=True)
