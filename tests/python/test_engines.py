"""Tensors on the device of the engine under test, and the copies that a GPU makes of the host's."""

import copy
import ctypes

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

import frit
from frit._jit import program
from frit._torch import placement
from harness import check, check_call, compiled, engine, whole


def is_gpu():
    return frit.Engine(engine()).kind is frit.Engine.Kind.gpu


needs_gpu = pytest.mark.skipif(not is_gpu(), reason="--engine names no GPU")


@pytest.fixture
def device():
    return torch.device(engine().replace("hip", "cuda") if is_gpu() else "cpu")


@pytest.fixture
def staged(monkeypatch):
    """Any engine works on copies, as a GPU does."""
    for module in (placement, program):
        monkeypatch.setattr(module, "is_gpu", lambda engine: True)


def normalise(x, scale):
    return (x - x.mean(-1, keepdim=True)) * scale


def test_results_stay_on_the_device_of_the_tensors(device, kernels):
    x, scale = torch.randn(37, 129), torch.tensor(0.5)
    result = torch.compile(normalise, backend="frit", options={"fallback": False})(
        x.to(device), scale
    )
    assert (result.device, kernels()) == (device, [1])
    torch.testing.assert_close(result.cpu(), normalise(x, scale))


@torch.no_grad()
def test_frozen_weights_on_the_device(device):
    model = torch.nn.Sequential(torch.nn.Linear(40, 72), torch.nn.GELU(), torch.nn.LayerNorm(72))
    x = torch.randn(9, 40)
    result = compiled(copy.deepcopy(model).to(device), freeze=True)(x.to(device))
    torch.testing.assert_close(result.cpu(), model(x))


def test_an_optimizer_on_lists_of_tensors(device):
    def train(wrap):
        torch.manual_seed(5)
        weights = [torch.randn(size).to(device).requires_grad_() for size in (33, 70)]
        optimizer = torch.optim.AdamW(weights, foreach=True)
        step = wrap(optimizer.step)
        for _ in range(3):
            for weight in weights:
                weight.grad = torch.randn(weight.shape).to(device)
            step()
        return weights

    options = {"fallback": False, "engine": engine()}
    actual = train(lambda step: torch.compile(step, backend="frit", options=options))
    torch.testing.assert_close(actual, train(lambda step: step))


def test_ops_on_lists_that_differ_from_their_namesakes():
    def function(a, b, c):
        return (
            torch._foreach_maximum([a, b], 3),
            torch._foreach_minimum([a, b], [-1, 4]),
            torch._foreach_norm([a, b], 1),
            torch._foreach_addcmul([a, b], [a, b], [a, b], [2, -3]),
            torch._foreach_add([a, b], [a, b], alpha=4),
            torch._foreach_pow(2, [c, c]),
        )

    check(function, (whole(9), whole(4, 5), whole(3).sign()))


def test_jit_and_executables_take_arrays_on_the_device(device):
    @frit.jit(engine=engine())
    def step(state, x, rate):
        state += x * rate
        return state.sum(0) + np.arange(5, dtype=np.float32)

    state, x = whole(7, 5), whole(5, 7).t()
    there = state.to(device, copy=True)
    result = step(there, x.to(device), 2)
    assert result.device == device
    assert torch.equal(there.cpu(), state + 2 * x)
    assert torch.equal(result.cpu(), (state + 2 * x).sum(0) + torch.arange(5))

    graph = frit.Graph()
    graph.output("y", graph.input("x", "f32", [7, 5]) * graph.scalar_input("rate", "f32"))
    scale = frit.Executable(graph, engine())
    assert torch.equal(scale(state.to(device), 3), state.to(device) * 3)
    np.testing.assert_array_equal(scale(state.numpy(), 3), state.numpy() * 3, strict=True)


def test_a_simulator_describes_its_gpu():
    assert frit.get_device_capability("sim:gfx942")["architecture"].processor == "gfx942"
    assert frit.Engine("sim:sm_90").kind is frit.Engine.Kind.cpu
    with pytest.raises(frit.Error, match="an allocator serves only the engine cpu, not sim:sm_90"):
        frit.Engine("sim:sm_90", allocator=bytearray)


def test_pytorch_for_rocm_means_hip_by_cuda(monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    with pytest.raises(frit.Error, match="there is no engine 'hip:99'"):
        frit.get_device_capability(torch.device("cuda", 99))


# Copies of the host's tensors


def add_then_read(a, b):
    a.add_(1)
    return b * 2


def test_copies_keep_strides_gaps_and_overlaps(staged):
    base = whole(6, 8)
    check(add_then_read, (base[1:5, :4], base[:, 4:]), (base[1:5, :4], whole(1, 4).expand(6, 4)))
    candidate, row = compiled(add_then_read), whole(12)
    check_call(add_then_read, candidate, (whole(8), whole(8)))
    with pytest.warns(UserWarning, match="a mutated argument overlaps another"):
        check_call(add_then_read, candidate, (row[:8], row[3:11]))


def test_copies_of_reversed_and_empty_arrays(staged):
    x = whole(4, 9).numpy()
    double, nothing = frit.jit(lambda x, y: (x * 2, y + 1), engine=engine())(x[::-1, ::-2], x[:0])
    np.testing.assert_array_equal(double, x[::-1, ::-2] * 2)
    assert nothing.shape == (0, 9)


@torch.no_grad()
def test_a_frozen_weight_is_copied_once(staged):
    model = torch.nn.Embedding(9, 5)
    candidate, rows = compiled(model, freeze=True), torch.tensor([8, 0, 3])
    expected, address = model(rows), model.weight.data_ptr()
    assert torch.equal(candidate(rows), expected)
    # Frit cannot see a write through an address from before, so the copy stays.
    ctypes.memset(address, 0, model.weight.nbytes)
    assert torch.equal(candidate(rows), expected)


# PyTorch's streams and graphs

A_QUARTER_SECOND = 500_000_000  # In a GPU's cycles.


@needs_gpu
def test_a_call_is_queued_on_the_current_stream_and_does_not_wait(device):
    candidate, x = compiled(lambda x: x * 2 + 1), torch.zeros(4099, device=device)
    candidate(x)
    torch.cuda.synchronize(device)
    with torch.cuda.stream(side := torch.cuda.Stream(device)):
        candidate(x)  # PyTorch's first allocation for a stream may wait.
        x.fill_(1)
        torch.cuda._sleep(A_QUARTER_SECOND)
        x.fill_(3)
        result = candidate(x)
        assert not side.query()
    side.synchronize()
    assert torch.equal(result.cpu(), torch.full((4099,), 7.0))


@needs_gpu
def test_a_call_is_captured_in_a_graph(device):
    def function(x):
        return x - x.mean()

    candidate, x = compiled(function), torch.randn(1 << 20, device=device)
    candidate(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = candidate(x)
    for _ in range(2):
        x.normal_(mean=3)
        graph.replay()
        torch.testing.assert_close(result, function(x))


@needs_gpu
def test_a_later_call_reports_an_index_out_of_range(device):
    candidate, x = compiled(lambda x, rows: x[rows] + 1), whole(9, 5).to(device)
    good, bad = (torch.tensor([0, last], device=device) for last in (8, 9))
    candidate(x, bad)
    torch.cuda.synchronize(device)
    with pytest.raises(IndexError, match="index 9 is out of range"):
        candidate(x, good)
    assert torch.equal(candidate(x, good), x[good] + 1)


@needs_gpu
@pytest.mark.parametrize("kind", ["FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION"])
def test_each_of_pytorchs_attention_kernels_is_replaced(kind, device, kernels):
    def function(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    qkv = [torch.randn(2, 4, 200, 64, device=device).half() for _ in range(3)]
    expected = function(*(x.cpu().double() for x in qkv))
    with sdpa_kernel(getattr(SDPBackend, kind)):
        try:
            function(*qkv)
        except RuntimeError:
            pytest.skip("PyTorch lacks this kernel for this GPU")
        actual = compiled(function)(*qkv)
    assert kernels() == [1]
    torch.testing.assert_close(actual.cpu().double(), expected, rtol=2e-3, atol=2e-3)
