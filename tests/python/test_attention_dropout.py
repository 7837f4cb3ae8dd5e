"""Attention with dropout and its gradients, against PyTorch's autograd under the same mask."""

import numpy as np
import torch

import frit

GRAPH = """frit 1
input q: f32[2, 40, 8]
input k: f32[2, 50, 8]
input v: f32[2, 50, 6]
input g: f32[2, 40, 6]
input key: i64[]
y, l = attention(q, k, v, key, causal=1, statistics=1, dropout=0.25)
dq, dk, dv = attention_gradients(g, q, k, v, y, l, key, causal=1, dropout=0.25)
scales, kept = dropout(key, full(value=1, shape=[2, 40, 50], dtype=f32), f32(0.25))
output scales
output y
output dq
output dk
output dv
"""


def test_the_gradients_drop_the_weights_that_the_forward_pass_did(pytestconfig):
    torch.manual_seed(0)
    q, k, v, g = (torch.randn(2, *shape) for shape in ((40, 8), (50, 8), (50, 6), (40, 6)))
    run = frit.Executable(frit.Graph.parse(GRAPH), pytestconfig.getoption("engine") or "cpu")
    scales, *found = map(torch.from_dlpack, run(*(x.numpy() for x in (q, k, v, g)), np.int64(7)))
    assert 0.2 < (scales == 0).float().mean() < 0.3

    q, k, v = (x.double().requires_grad_() for x in (q, k, v))
    is_hidden = torch.ones(40, 50, dtype=torch.bool).triu(1)
    y = ((q @ k.mT / 8**0.5).masked_fill(is_hidden, -torch.inf).softmax(-1) * scales) @ v
    wanted = y, *torch.autograd.grad(y, (q, k, v), g.double())
    torch.testing.assert_close(found, [each.float() for each in wanted])
