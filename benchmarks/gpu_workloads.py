"""Workloads that fill a large GPU. Those that memory bounds are several times its cache."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn, randn

import gpu_models as models
import workloads as w
from cases import BF16, Case, Fn, case, uniform

# Takes a size of the full workload, and gives the one to run with.
Scale = Callable[[int], int]


def linear_gelu(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.gelu(F.linear(x, weight, bias))


def half(*shape: int) -> Tensor:
    return randn(shape).to(BF16)


def weights(rows: int, columns: int) -> Tensor:
    """They keep the size of what they multiply."""
    return (randn(rows, columns) / math.sqrt(columns)).to(BF16)


def convolve(x: Tensor, weight: Tensor) -> Tensor:
    return F.conv2d(x, weight, padding=1)


def convolution_operands(n: Scale, layout: torch.memory_format) -> list[Tensor]:
    images, filters = half(n(64), n(128), n(56), n(56)), weights(n(128), 9 * n(128))
    operands = images, filters.unflatten(1, (-1, 3, 3))
    return [each.contiguous(memory_format=layout) for each in operands]


def linear_fp8(x: Tensor, weight: Tensor) -> Tensor:
    if x.dtype == torch.float64:  # The reference.
        return F.linear(x, weight)
    one = torch.ones((), device=x.device)
    return torch._scaled_mm(x, weight.T, one, one, out_dtype=BF16)


def sort_by_key(keys: Tensor, payload: Tensor) -> Tensor:
    return payload.gather(-1, keys.argsort(-1))


def top_fifty(x: Tensor) -> Tensor:
    return x.topk(min(50, x.shape[-1])).values


def scatter_max(table: Tensor, positions: Tensor, updates: Tensor) -> Tensor:
    return table.scatter_reduce(0, positions, updates, "amax")


def add_rows(table: Tensor, rows: Tensor, updates: Tensor) -> Tensor:
    return table.index_add(0, rows, updates)


class Gradients(nn.Module):
    """Runs `forward_pass` forward and backward. The last argument is the gradient of its result."""

    def __init__(self, forward_pass: Fn) -> None:
        super().__init__()
        self.forward_pass = forward_pass

    @torch.enable_grad()
    def forward(self, *arguments: Tensor) -> tuple[Tensor, ...]:
        *inputs, gradient = arguments
        leaves: list[Tensor] = [*self.parameters()]
        if not leaves:
            inputs = leaves = [each.detach().requires_grad_() for each in inputs]
        return torch.autograd.grad(self.forward_pass(*inputs), leaves, gradient)


def backward(forward_pass: Fn, *inputs: Tensor) -> Case:
    """A module is differentiated by its weights, and a function by its arguments."""
    with torch.no_grad():
        result = forward_pass(*inputs)
    assert isinstance(result, Tensor)
    return Case(Gradients(forward_pass), (*inputs, torch.randn_like(result)))


WORKLOADS: dict[str, Callable[[Scale], Case]] = {
    "bias_gelu": lambda n: case(w.bias_gelu, randn(n(16384), n(4096)), randn(n(4096))),
    "swiglu": lambda n: case(w.swiglu, randn(n(8192), n(11008)), randn(n(8192), n(11008))),
    "add_layernorm": lambda n: case(
        w.add_layernorm, *randn(2, n(65536), n(1024)), *randn(2, n(1024))
    ),
    "rmsnorm_bf16": lambda n: case(w.rmsnorm, half(n(32768), n(4096)), half(n(4096))),
    "masked_softmax": lambda n: case(
        w.masked_softmax, 8 * randn(n(128), n(1024), n(1024)), w.future(n(1024))
    ),
    "cross_entropy": lambda n: case(
        w.cross_entropy, randn(n(4096), n(32000)), torch.randint(n(32000), (n(4096),))
    ),
    "rotary": lambda n: case(
        w.rotary, randn(n(256), n(2048), 128), randn(n(2048), 128).cos(), randn(n(2048), 128).sin()
    ),
    "adam": lambda n: case(w.adam, *randn(3, n(8192), n(4096)), uniform(0.01, 1, n(8192), n(4096))),
    "black_scholes": lambda n: case(
        w.black_scholes,
        *(uniform(low, high, n(8192), n(4096)) for low, high in ((5, 30), (1, 100), (0.25, 10))),
    ),
    "column_stats": lambda n: case(w.column_stats, randn(n(65536), n(2048)) + 3),
    "transpose_add": lambda n: case(w.transpose_add, *randn(2, n(8192), n(8192))),
    "lstm_cell": lambda n: case(w.lstm_cell, randn(n(8192), 4 * n(2048)), randn(n(8192), n(2048))),
    "dequant_add": lambda n: case(
        w.dequant_add,
        torch.randint(-128, 128, (n(8192), n(8192)), dtype=torch.int8),
        uniform(0.001, 0.02, n(8192), 1),
        randn(n(8192), n(8192)),
    ),
    "gemv_bf16": lambda n: case(F.linear, half(1, n(8192)), weights(n(28672), n(8192))),
    "matmul_bf16": lambda n: case(w.matmul, weights(n(4096), n(4096)), half(n(4096), n(4096))),
    "linear_gelu_bf16": lambda n: case(
        linear_gelu, half(n(8192), n(1024)), weights(n(4096), n(1024)), half(n(4096))
    ),
    "causal_attention_bf16": lambda n: case(w.causal_attention, *half(3, 4, n(16), n(2048), 64)),
    "linear_fp8": lambda n: case(
        linear_fp8, *randn(2, 16 * n(256), 16 * n(256)).to(torch.float8_e4m3fn)
    ),
    "conv_bf16": lambda n: case(convolve, *convolution_operands(n, torch.contiguous_format)),
    "conv_channels_last_bf16": lambda n: case(
        convolve, *convolution_operands(n, torch.channels_last)
    ),
    "sort": lambda n: case(sort_by_key, torch.randperm(n(1 << 20)).float(), randn(n(1 << 20))),
    "top_k": lambda n: case(top_fifty, randn(n(8), n(128256))),
    "scatter_max": lambda n: case(
        scatter_max, randn(n(100000)), torch.randint(n(100000), (n(1 << 22),)), randn(n(1 << 22))
    ),
    "index_add": lambda n: case(
        add_rows,
        randn(n(50257), n(768)),
        torch.randint(n(50257), (n(16384),)),
        randn(n(16384), n(768)),
    ),
    "layernorm_backward": lambda n: backward(
        w.add_layernorm, *randn(2, n(65536), 4 * n(256)), *randn(2, 4 * n(256))
    ),
    "attention_backward_bf16": lambda n: backward(
        w.causal_attention, *half(3, 4, n(16), n(2048), 64)
    ),
    "conv_backward_bf16": lambda n: backward(
        convolve, *convolution_operands(n, torch.channels_last)
    ),
    "bert_step_bf16": lambda n: backward(
        models.bert(n(12), n(12), n(30522)).to(BF16), torch.randint(n(30522), (n(16), n(512)))
    ),
    "llama_step_bf16": lambda n: backward(
        models.llama(n(4), n(32), n(2048)).to(BF16), half(n(2), n(2048), n(32) * models.HEAD_WIDTH)
    ),
    # In bf16, even eager mode's gradients of a random ResNet are too far off to judge others by.
    "resnet_step": lambda n: backward(
        models.resnet18(n(64), n(1000)), randn(n(64), 3, 32 * n(7), 32 * n(7))
    ),
}


def make(name: str, device: torch.device, shrink: int = 1) -> Case:
    """Builds one workload from a fixed seed, with its sizes divided by `shrink`."""
    torch.manual_seed(0)
    with device:
        made = WORKLOADS[name](lambda size: max(size // shrink, 2))
    return Case(made.fn, tuple(argument.clone() for argument in made.args))
