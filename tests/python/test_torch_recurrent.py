"""PyTorch's recurrent modules, which Dynamo traces under `allow_rnn`."""

import functools

import pytest
import torch
from torch import nn

from harness import apply, check, check_training


@pytest.fixture(autouse=True)
def allow_rnn():
    with torch._dynamo.config.patch(allow_rnn=True):
        yield


KINDS = [nn.LSTM, nn.GRU, nn.RNN, functools.partial(nn.RNN, nonlinearity="relu", bias=False)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_layer_is_a_loop(kind, kernels):
    check(kind(6, 5).requires_grad_(False), (torch.randn(12, 3, 6),), close=True)
    (count,) = kernels()
    assert count < 10


def test_one_lstm_serves_any_length(kernels):
    """Dynamo itself fixes the length for the other kinds."""
    module = nn.LSTM(6, 5).requires_grad_(False)
    check(module, (torch.randn(40, 3, 6),), (torch.randn(7, 2, 6),), dynamic=True, close=True)
    assert len(kernels()) == 1


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_several_layers_in_both_directions(kind):
    module = kind(6, 5, 2, batch_first=True, bidirectional=True).requires_grad_(False)
    state = torch.randn(4, 3, 5)
    check(module, (torch.randn(3, 7, 6), (state, -state) if kind is nn.LSTM else state), close=True)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_projections_are_written_out():
    check(nn.LSTM(6, 5, proj_size=4).requires_grad_(False), (torch.randn(3, 2, 6),), close=True)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_training(kind):
    check_training(apply, (kind(6, 5), torch.randn(3, 2, 6)))


@pytest.mark.parametrize("is_reversed", [False, True])
def test_the_layer_of_onednn(is_reversed):
    def function(x, state, *weights):
        settings = is_reversed, [], 2, 5, 1, True, False, False, False
        return torch.mkldnn_rnn_layer(x, *weights, state, -state, *settings)[:3]

    weights = (parameter.detach() for parameter in nn.LSTM(6, 5).parameters())
    check(function, (torch.randn(7, 3, 6), torch.randn(1, 3, 5), *weights), close=True)
