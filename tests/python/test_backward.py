"""Gradients, against eager's."""

import copy

import pytest
import torch
import torch.nn.functional as F

from harness import compiled


def gradients(function, arguments, parameters=()):
    leaves = [t.clone().requires_grad_(t.is_floating_point()) for t in arguments]
    result = function(*leaves)
    wanted = [t for t in (*leaves, *parameters) if t.requires_grad]
    seed = torch.linspace(-1, 2, result.numel()).view(result.shape)
    return result, torch.autograd.grad(result, wanted, seed)


def activations(x, weight, index):
    return F.gelu(x) * F.silu(x * weight) + x.tanh().relu() - F.logsigmoid(x) / (2 + x.sigmoid())


def norms(x, weight, index):
    grouped = F.group_norm(x[..., None], 2, weight, weight * 2)[..., 0]
    return F.layer_norm(x, x.shape[1:], weight).softmax(0) + F.rms_norm(grouped, x.shape[1:])


def indexing(x, weight, index):
    picked = torch.cat([x[index, 1::2], F.embedding(index, x)], 1).max(1).values
    return F.cross_entropy(x * weight, index) + picked.var() + x[0].amax()


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("function", [activations, norms, indexing])
def test_forward_and_backward_both_compile(function, dynamic, kernels):
    candidate = compiled(function, dynamic)
    for rows, columns in [(5, 12), (7, 18)][: 1 + dynamic]:
        arguments = torch.randn(rows, columns), torch.randn(columns), torch.randint(rows, (rows,))
        actual, expected = gradients(candidate, arguments), gradients(function, arguments)
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)
    assert len(kernels()) == 2


@pytest.mark.filterwarnings("ignore:frit")
def test_attention_keeps_its_logsumexp():
    def attention(q, k, v):
        return F.scaled_dot_product_attention(q * 2, k, v, is_causal=True).tanh()

    arguments = [torch.randn(1, 2, 9, 8) for _ in range(3)]
    actual = gradients(compiled(attention, fallback=True), arguments)
    torch.testing.assert_close(actual, gradients(attention, arguments), rtol=1e-4, atol=1e-5)


@pytest.mark.filterwarnings("ignore:frit")
def test_a_module_with_running_statistics():
    eager = torch.nn.Sequential(torch.nn.Linear(6, 8), torch.nn.BatchNorm1d(8), torch.nn.GELU())
    ours, x = copy.deepcopy(eager), torch.randn(11, 6)
    actual = gradients(compiled(ours, fallback=True), [x], ours.parameters())
    expected = gradients(eager, [x], eager.parameters())
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)
    torch.testing.assert_close(ours.state_dict(), eager.state_dict())
