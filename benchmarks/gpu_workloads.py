"""Workloads that fill a large GPU. Those that memory bounds are several times its cache."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, randn

import workloads as w
from cases import BF16, Case, case, uniform

# Takes a size of the full workload, and gives the one to run with.
Scale = Callable[[int], int]


def linear_gelu(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.gelu(F.linear(x, weight, bias))


def half(*shape: int) -> Tensor:
    return randn(shape).to(BF16)


def weights(rows: int, columns: int) -> Tensor:
    """They keep the size of what they multiply."""
    return (randn(rows, columns) / math.sqrt(columns)).to(BF16)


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
}


def make(name: str, device: torch.device, shrink: int = 1) -> Case:
    """Builds one workload from a fixed seed, with its sizes divided by `shrink`."""
    torch.manual_seed(0)
    with device:
        made = WORKLOADS[name](lambda size: max(size // shrink, 2))
    return case(made.fn, *(argument.clone() for argument in made.args))
