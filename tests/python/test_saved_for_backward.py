"""What the forward graph saves for the backward graph, and in which types the gradients are."""

import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

from frit._torch import joint
from harness import apply, check_training, compiled, leaf


def with_budget(budget):
    return torch._functorch.config.patch(activation_memory_budget=budget)


# Writes between the two passes


def normalise(x, variance):
    y = x * torch.rsqrt(variance[1:] + 1e-5)
    variance[1:].lerp_(x.detach().var(0), 0.5)
    return y


@pytest.mark.parametrize(("budget", "dynamic"), [(1.0, False), (0.0, False), (1.0, True)])
def test_a_gradient_sees_a_buffer_as_it_was_before_its_update(budget, dynamic):
    with with_budget(budget):
        check_training(normalise, (leaf(16, 4), torch.full((5,), 9.0)), dynamic=dynamic)


def step_fused(weight):
    weight.grad = torch.ones_like(weight)
    torch.optim.SGD([weight], lr=0.5, fused=True).step()


def check_write_between_passes(function, write, kind=nn.Parameter, dynamic=False):
    """`write` takes the function's second argument, and its results."""
    gradients, start = [], torch.rand(2, 6) + 1
    for each in (function, compiled(function, dynamic)):
        x, w = start[0].clone().requires_grad_(), kind(start[1].clone())
        *others, y = each(x, w)
        write(w, *others)
        gradients += torch.autograd.grad(y.sum(), x)
    torch.testing.assert_close(*gradients)


UNSAVED = {
    "pointwise": lambda x, w: [x * (1 + w)],
    "view": lambda x, w: [x[1:] * torch.rsqrt(w[:-1] + 1e-5)],
    "outer": lambda x, w: [(x[:, None] - w).square()],
}
WRITES = {
    "fused step": (step_fused, nn.Parameter),
    "data": (lambda w: w.data.clamp_(-0.1, 0.1), nn.Parameter),
    "buffer": (lambda w: w.mul_(2), torch.clone),
    "expanded": (lambda w: w[:1].mul_(2), lambda w: w[2:3].expand(6)),
    "activation": (lambda w: w.mul_(2), lambda w: w.requires_grad_() * 1),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("name", UNSAVED)
def test_an_input_may_change_between_the_passes_if_eager_does_not_save_it(name, write):
    check_write_between_passes(UNSAVED[name], *WRITES[write])


@pytest.mark.parametrize(("budget", "dynamic"), [(0.0, False), (0.3, False), (1.0, True)])
def test_a_parameter_may_change_under_any_budget_and_with_dynamic_sizes(budget, dynamic):
    with with_budget(budget):
        check_write_between_passes(UNSAVED["pointwise"], step_fused, dynamic=dynamic)


@pytest.mark.parametrize("use", [lambda h: F.silu(h * 3), lambda h: (h[:, None] - h).square()])
def test_a_result_may_change_between_the_passes_if_eager_does_not_save_it(use):
    check_write_between_passes(lambda x, w: (h := x.cumsum(0), use(h)), lambda w, h: h.mul_(2))


def test_a_residual_may_be_added_in_place():
    def gradient(branch):
        h = x * 2
        h += branch(h)
        return torch.autograd.grad(h.sum(), x)

    x, branch = leaf(6), lambda h: F.silu(h * 3)
    torch.testing.assert_close(gradient(compiled(branch)), gradient(branch))


@pytest.mark.parametrize("is_narrow", [False, True])
def test_an_ordinary_step_copies_nothing_for_its_backward_pass(is_narrow, monkeypatch):
    monkeypatch.setattr(joint, "_add_copy", lambda _, node: pytest.fail(f"{node} is copied"))
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, batch_first=True)
    gain, bias = leaf(16), leaf(16)
    with torch.autocast("cpu", enabled=is_narrow):
        y = compiled(lambda x: F.gelu(layer(x) * (1 + gain) + bias))(leaf(2, 5, 16))
    assert y.requires_grad


def test_overwriting_what_eager_saves_is_an_error():
    x = torch.randn(2, 2, 3)
    y = compiled(lambda x, w: F.linear(x, w))(x, leaf(3, 3))
    x.zero_()
    with pytest.raises(RuntimeError, match="inplace operation"):
        y.sum().backward()


def test_spectral_norm_updates_its_vectors_in_the_forward_pass():
    layer = nn.utils.parametrizations.spectral_norm(nn.Linear(6, 5))
    with with_budget(0.0):
        check_training(apply, (layer, leaf(3, 6)), (layer, leaf(3, 6)))


@pytest.mark.parametrize("momentum", [None, 1.0])
def test_running_statistics(momentum):
    norm = nn.BatchNorm1d(3, momentum=momentum)
    calls = [(norm, leaf(rows, 3)) for rows in (4, 4, 7)]
    check_training(apply, *calls, dynamic=None, fullgraph=momentum is not None)


def test_a_retained_graph_gives_its_gradients_again():
    x, candidate = leaf(5, 5), compiled(lambda x: (x @ x).tanh().sum())
    candidate(x).backward()
    loss = candidate(x)
    for _ in range(2):
        torch.testing.assert_close(torch.autograd.grad(loss, x, retain_graph=True)[0], x.grad)


# Random numbers


def scale_randomly(x):
    """Each result is linear in `x`, so where that is all ones, it equals its own gradient."""
    return [
        x[0] * torch.rand_like(x[0]),
        x[1] * torch.randn_like(x[1]).exp(),
        F.dropout(x[2].T.contiguous(), 0.5).T,
        x[3] * torch.empty_like(x[3]).exponential_(),
        x[4] * torch.bernoulli(torch.full_like(x[4], 0.5)),
        x[5] * torch.randint(9, x[5].shape),
        x[6] * torch.empty_like(x[6]).geometric_(0.3),
    ]


@pytest.mark.filterwarnings("ignore:frit. PyTorch runs what")
@pytest.mark.parametrize(
    ("budget", "is_checkpointed", "dynamic"),
    [
        (0.0, False, False),
        (0.0, False, True),
        (0.1, False, False),
        (0.0, True, False),
        (1.0, True, False),
    ],
)
def test_random_numbers_are_drawn_once(budget, is_checkpointed, dynamic):
    def checkpointed(x):
        return checkpoint(scale_randomly, x, use_reentrant=False)

    function = checkpointed if is_checkpointed else scale_randomly
    x = torch.ones(7, 12, 20, requires_grad=True)
    with with_budget(budget):
        y = torch.stack(compiled(function, dynamic, fallback=True)(x))
        y.sum().backward()
    assert all(len(layer.unique()) > 1 for layer in y)
    torch.testing.assert_close(x.grad, y)


# Mixed precision

NORMS = {
    "batch": lambda: nn.BatchNorm2d(8),
    "batch without statistics": lambda: nn.BatchNorm2d(8, track_running_stats=False),
    "batch without weights": lambda: nn.BatchNorm2d(8, affine=False),
    "instance": lambda: nn.InstanceNorm2d(8, affine=True),
    "group": lambda: nn.GroupNorm(2, 8),
    "layer": lambda: nn.LayerNorm([8, 4, 4]),
}


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("name", NORMS)
def test_a_norm_with_f32_parameters_keeps_f32_statistics(name, dtype):
    """Rounding the mean of such inputs would put the gradients far off."""

    def gradients(function, norm, x):
        x = x.clone().requires_grad_()
        result = function(norm, x)
        return torch.autograd.grad(result, [x, *norm.parameters()], upstream.to(x.dtype))

    epsilon = torch.finfo(dtype).eps
    x = (torch.randn(4, 8, 4, 4) + 0.2 / epsilon).to(dtype)
    norm, upstream = NORMS[name](), (torch.randn(x.shape) + x - x.float().mean()).to(dtype)
    of_x, *of_weights = gradients(compiled(apply), copy.deepcopy(norm), x)
    exact_of_x, *exact_of_weights = gradients(apply, norm.double(), x.double())
    torch.testing.assert_close(of_x.double(), exact_of_x, rtol=epsilon, atol=epsilon)
    exact_of_weights = [each.float() for each in exact_of_weights]
    torch.testing.assert_close(of_weights, exact_of_weights, rtol=1e-4, atol=2e-3)


@pytest.mark.parametrize("outside", [False, True])
def test_each_gradient_has_the_type_of_its_forward_op(outside):
    def products(x, exact, narrow, either):
        with torch.autocast("cpu", enabled=False):
            first = x @ exact
        with torch.autocast("cpu", torch.bfloat16):
            second = x @ narrow
        return first.sum() + second.sum() + (x @ either).sum()

    x, weights = torch.randn(4, 64), [leaf(64, 64) for _ in range(3)]
    with torch.autocast("cpu", torch.bfloat16, enabled=outside):
        losses = [function(x, *weights) for function in (compiled(products), products)]
    torch.testing.assert_close(*(torch.autograd.grad(loss, weights) for loss in losses))


# Layouts


class Convolutions(nn.Module):
    def __init__(self, between):
        super().__init__()
        self.first, self.second = nn.Conv2d(3, 8, 3, padding=1), nn.Conv2d(8, 5, 3, stride=2)
        self.between = between

    def forward(self, x):
        hidden = self.first(x)
        return self.second(self.between(hidden)).square(), hidden.sin()


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "between",
    [
        nn.Sequential(nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
        lambda x: x.flatten(2).softmax(-1).view(x.shape),
        lambda x: x * x.as_strided(x.shape, (1, 2, 3, 4)),
    ],
    ids=["pool", "view", "strides"],
)
def test_activations_in_another_layout_give_the_same_gradients(between, dynamic):
    calls = [(Convolutions(between), leaf(2, 3, 10, 12))]
    check_training(apply, *calls, dynamic=dynamic, fallback=True, rtol=1e-3, atol=1e-3)


def test_a_convolution_saves_its_result_channels_last():
    shapes, convolution = [], nn.Conv2d(3, 8, 1)

    def note(tensor):
        shapes.append(tuple(tensor.shape))
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        compiled(lambda x: convolution(x).sin())(leaf(2, 3, 5, 6))
    assert (2, 5, 6, 8) in shapes
    assert (2, 8, 5, 6) not in shapes


@pytest.mark.parametrize("budget", [1.0, 0.0])
def test_traced_hooks_find_what_is_saved_in_place_of_a_tensor(budget):
    def step(x, weight, variance):
        y = F.conv2d(x, weight).sin() * variance.rsqrt()
        variance.add_(1)
        return y + F.dropout(x, 1e-12)

    hooks = torch.fx.symbolic_trace(lambda x: x * 2), torch.fx.symbolic_trace(lambda x: x / 2)
    with torch.autograd.graph.saved_tensors_hooks(*hooks), with_budget(budget):
        check_training(step, (leaf(2, 3, 5, 6), leaf(3, 3, 1, 1), torch.full((6,), 9.0)))
