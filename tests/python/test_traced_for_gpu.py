"""Graphs as PyTorch traces them for CUDA tensors. They then run on CPU tensors, with no GPU."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree

import frit
from frit._torch import placement
from frit._torch.linking import Linker
from frit._torch.options import Options
from frit._torch.partition import Fallback, Partition
from frit._torch.tensors import CPU_FRAMEWORK
from harness import engine, whole

aten = torch.ops.aten

traced_lately = pytest.mark.skipif(torch.__version__ < "2.16", reason="it may not be traceable")


@pytest.fixture(autouse=True)
def gpu_is_the_engine_under_test(monkeypatch):
    stand_in = placement.Placement(frit.Engine(engine()), CPU_FRAMEWORK)
    monkeypatch.setattr(placement, "_gpu_placement", lambda device, replays: stand_in)


def partition(function, *arguments, on_cpu=()):
    """Traces with the arguments on cuda:0, but for those whose positions are in `on_cpu`."""
    with FakeTensorMode():
        fakes = [
            torch.empty_strided(
                x.shape, x.stride(), dtype=x.dtype, device="cpu" if at in on_cpu else "cuda:0"
            )
            for at, x in enumerate(arguments)
        ]
    module = make_fx(torch.func.functionalize(function), tracing_mode="fake")(*fakes)
    module.graph.eliminate_dead_code()
    return Partition(module)


def fallbacks(parts):
    return {step.op: step.reason for step in parts.steps if isinstance(step, Fallback)}


def check(function, *arguments, reference=None, on_cpu=(), **tolerance):
    """Frit must take every op. `reference` stands in for a function that only a GPU can run."""
    parts = partition(function, *arguments, on_cpu=on_cpu)
    assert fallbacks(parts) == {}
    ours, eagers = ([x.clone() for x in arguments] for _ in range(2))
    actual = Linker(parts.translated(), Options()).link({})(list(ours))
    expected = (reference or function)(*eagers)
    torch.testing.assert_close(*map(pytree.tree_leaves, (actual, expected)), **tolerance)
    torch.testing.assert_close(ours, eagers, **tolerance)


# PyTorch's switches


@pytest.fixture
def allow_tf32():
    def allow(matmuls, convolutions):
        torch.backends.cuda.matmul.allow_tf32 = matmuls
        # Importing OpInfo forbids assignments to `torch.backends.cudnn`.
        torch._C._set_cudnn_allow_tf32(convolutions)

    yield allow
    allow(False, True)


def explanation(given, function, *arguments):
    """What `explain` says of the one region, for an H100."""
    options = Options.parse(given)
    with options.switches.translating():
        (region,) = partition(function, *arguments).translated().regions
    return region.graph.explain(options.to_native("sm_90", is_on_gpu=True))


@pytest.mark.parametrize("matmuls", [False, True])
@pytest.mark.parametrize("convolutions", [False, True])
def test_tf32_is_used_only_where_pytorch_allows_it(matmuls, convolutions, allow_tf32):
    allow_tf32(matmuls, convolutions)

    def uses_tf32(given, function, *shapes):
        """It is how a matrix unit multiplies f32."""
        return "16x8x8 of f32" in explanation(given, function, *map(torch.empty, shapes))

    filtering = F.conv2d, (8, 64, 32, 32), (64, 64, 3, 3)
    multiplying = torch.matmul, (256, 256), (256, 256)
    assert uses_tf32({}, *filtering) == convolutions
    assert uses_tf32({}, *multiplying) == (matmuls and convolutions)
    assert not uses_tf32({"fpmath": "strict"}, *filtering)
    assert not uses_tf32({"fpmath": "strict"}, *multiplying)


def test_deterministic_algorithms_reach_the_compiler():
    assert not Options.parse({}).to_native().deterministic
    torch.use_deterministic_algorithms(True)
    try:
        assert Options.parse({}).to_native().deterministic
    finally:
        torch.use_deterministic_algorithms(False)


# CPU tensors among the GPU's


@pytest.mark.parametrize("dtype", [torch.float64, torch.int32, torch.float16, torch.bool])
def test_a_cpu_scalar_joins_the_kernel(dtype, kernels):
    check(lambda x, s: (x * s + 1).relu(), whole(5, 33), torch.tensor(3).to(dtype), on_cpu=[1])
    assert kernels() == [1]


def test_a_cpu_scalar_is_an_argument_of_the_kernel(kernels, caplog):
    check(lambda x, numbers: x * numbers[2], whole(33), whole(4), on_cpu=[1])
    (record,) = [record for record in caplog.records if record.name == "frit"]
    inputs = frit.Graph.parse(str(record.args[2])).inputs
    assert [value.is_scalar for value in inputs.values()] == [False, True]


def test_arithmetic_on_the_cpu_does_not_cut_the_gpus_kernel(kernels):
    def function(x, step):
        y = x.abs() * (1 - 0.5**step)
        return (y + 1) / (step + 1)

    check(function, whole(5, 33), torch.tensor(3.0), on_cpu=[1])
    assert kernels() == [1, 1, 1]  # Two on the CPU, then one on the GPU.


def test_the_gpu_reads_a_cpu_scalar_before_its_update():
    def function(step, x):
        x.mul_(step)
        step.add_(1)
        return x + step

    check(function, torch.tensor(3.0), whole(33), on_cpu=[0])


def test_cpu_indices_select_from_a_gpu_tensor(kernels):
    def function(x, rows):
        return aten.index.Tensor(x, [rows]) * 2

    check(function, whole(9, 21), torch.tensor([8, 0, -2]), on_cpu=[1])
    assert kernels() == [1]


def test_copies_between_devices_are_no_fallback(kernels):
    def function(x, y):
        there = aten._to_copy(y + 1, device=x.device)
        return aten._to_copy(x * there, device=y.device) - 2

    parts = partition(function, whole(9), whole(9), on_cpu=[1])
    assert fallbacks(parts) == {}
    Linker(parts.translated(), Options()).link({})
    assert kernels() == [1, 1, 1]


def test_another_engine_than_the_tensors_is_refused():
    parts = partition(lambda x: x + 1, whole(9))
    with pytest.raises(frit.Error, match="the engine is cpu, but the graph has tensors on cuda:0"):
        Linker(parts.translated(), Options(engine="cpu"))


# Ops that PyTorch chooses only on a GPU


def heads(count, length):
    return torch.randn(2, length, count, 16).transpose(1, 2)


def written_out(query, key, value, bias=0, causal=False, scale=0.25):
    key, value = (x.repeat_interleave(query.shape[1] // x.shape[1], 1) for x in (key, value))
    scores = query @ key.mT * scale + bias
    if causal:
        scores = scores.masked_fill(torch.ones_like(scores, dtype=torch.bool).triu(1), -math.inf)
    return scores.softmax(-1) @ value


@pytest.mark.parametrize("causal", [False, True])
def test_flash_attention(causal, kernels):
    check(
        lambda *qkv: aten._scaled_dot_product_flash_attention(*qkv, 0.0, causal, scale=0.4)[0],
        *(heads(4, 19), heads(2, 19), heads(2, 19)),
        reference=lambda *qkv: written_out(*qkv, causal=causal, scale=0.4),
    )
    assert kernels() == [1]


@pytest.mark.parametrize("kind", ["efficient", "cudnn"])
def test_attention_with_a_bias(kind, kernels):
    op = getattr(aten, f"_scaled_dot_product_{kind}_attention")
    qkv = heads(2, 11), heads(2, 24), heads(2, 24)
    check(lambda *xs: op(*xs, False)[0], *qkv, torch.randn(2, 2, 11, 24), reference=written_out)
    check(
        lambda *xs: op(*xs, None, False, 0.0, True)[0],
        *qkv,
        reference=lambda *xs: written_out(*xs, causal=True),
    )
    assert kernels() == [1, 1]


def flash_gradients(gradient, *qkv):
    result, *kept, seed, offset, _ = aten._scaled_dot_product_flash_attention(*qkv, 0.0, True)
    arguments = gradient, *qkv, result, *kept, 0.0, True, seed, offset
    return aten._scaled_dot_product_flash_attention_backward(*arguments)


def efficient_gradients(gradient, *operands):
    kept = aten._scaled_dot_product_efficient_attention(*operands, True, 0.0, True)
    arguments = gradient, *operands, *kept, 0.0, [True] * 4, True
    return aten._scaled_dot_product_efficient_attention_backward(*arguments)


def cudnn_gradients(gradient, *operands):
    *qkv, bias = operands
    kept = aten._scaled_dot_product_cudnn_attention(*operands, True, 0.0, True)
    arguments = gradient, *qkv, *kept[:2], *kept[6:8], bias, *kept[2:6], 0.0, True
    return aten._scaled_dot_product_cudnn_attention_backward(*arguments)


@traced_lately
@pytest.mark.parametrize(
    ("function", "operands", "gradients"),
    [(flash_gradients, 3, 3), (efficient_gradients, 4, 4), (cudnn_gradients, 4, 3)],
)
def test_the_gradients_of_attention(function, operands, gradients):
    def reference(gradient, *xs):
        _, pull_back = torch.func.vjp(lambda *xs: written_out(*xs, causal=True), *xs)
        return pull_back(gradient)[:gradients]

    arguments = *(heads(2, 19) for _ in range(4)), torch.randn(2, 2, 19, 19)
    check(function, *arguments[: 1 + operands], reference=reference)


@pytest.mark.parametrize(
    ("use", "reason"),
    [
        (lambda op, q, k: op(q, q, q, 0.0, False, True)[8], "its result 8 is used"),
        (lambda op, q, k: op(q, q, q, 0.1)[0], "with dropout"),
        (lambda op, q, k: op(q, k, k, 0.0, True)[0], "causal, with fewer or more queries"),
    ],
)
def test_what_only_pytorchs_attention_can_do_falls_back(use, reason):
    op = aten._scaled_dot_product_flash_attention.default
    parts = partition(lambda q, k: use(op, q, k), heads(2, 11), heads(2, 24))
    assert list(fallbacks(parts)) == [str(op)]
    assert reason in fallbacks(parts)[str(op)]


@pytest.mark.parametrize("op", [aten.cudnn_batch_norm, aten.miopen_batch_norm])
def test_batch_norm(op, kernels):
    check(
        lambda x, w, b, mean, variance: op(x, w, b, mean, variance, False, 0.1, 1e-3)[0],
        *(torch.randn(2, 5, 3, 7), *torch.randn(3, 5), torch.rand(5) + 1),
        reference=lambda x, w, b, mean, variance: F.batch_norm(x, mean, variance, w, b, eps=1e-3),
    )
    assert kernels() == [1]


@pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="PyTorch takes the op apart")
def test_rms_norm_and_its_gradient():
    def function(x, weight, gradient):
        y, scale = aten._fused_rms_norm(x, [33], weight, 1e-3)
        return y, *aten._fused_rms_norm_backward(gradient, x, [33], scale, weight, [True, True])

    def reference(x, weight, gradient):
        y, pull_back = torch.func.vjp(lambda x, w: F.rms_norm(x, [33], w, 1e-3), x, weight)
        return y, *pull_back(gradient)

    check(function, torch.randn(5, 33), torch.randn(33), torch.randn(5, 33), reference=reference)


@traced_lately
def test_recurrent_cells():
    def lstm(x, hidden, cell, w_x, w_h, b_x, b_h):
        return aten._thnn_fused_lstm_cell(x @ w_x.T, hidden @ w_h.T, cell, b_x, b_h)[:2]

    def gru(x, hidden, *weights):
        w_x, w_h, b_x, b_h = weights
        return aten._thnn_fused_gru_cell(x @ w_x.T, hidden @ w_h.T, hidden, b_x, b_h)[0]

    def lstm_on_cpu(x, hidden, cell, *weights):
        return torch.lstm_cell(x, (hidden, cell), *weights)

    x, hidden, cell = torch.randn(3, 4, 9)
    weights = [w.detach() for w in torch.nn.LSTMCell(9, 9).parameters()]
    check(lstm, x, hidden, cell, *weights, reference=lstm_on_cpu)
    weights = [w.detach() for w in torch.nn.GRUCell(9, 9).parameters()]
    check(gru, x, hidden, *weights, reference=torch.gru_cell)


@traced_lately
def test_products_with_a_wider_result():
    def function(bias, a, b):
        return aten.mm(a, b, torch.float32), aten.addmm(bias, a, b, torch.float32, alpha=2)

    def reference(bias, a, b):
        product = a.float() @ b.float()
        return product, bias + 2 * product

    check(function, whole(24), whole(8, 40).half(), whole(40, 24).half(), reference=reference)


@pytest.mark.parametrize("scale_shapes", [[(), ()], [(16, 1), (1, 32)]])
def test_a_scaled_product_of_fp8(scale_shapes):
    a, b = (torch.randn(rows, 48).to(torch.float8_e4m3fn) for rows in (16, 32))
    check(
        lambda a, b, *scales: aten._scaled_mm(a, b.T, *scales, out_dtype=torch.bfloat16),
        *(a, b, *map(torch.rand, scale_shapes)),
        reference=lambda a, b, s, t: ((a.float() * s) @ (b.T.float() * t)).bfloat16(),
    )


def test_a_softmax_that_widens():
    check(
        lambda x: aten._softmax(x, -1, True),
        torch.randn(5, 33).half(),
        reference=lambda x: x.softmax(-1, dtype=torch.float32),
    )
