"""Whole models with random weights."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class HiddenStates(nn.Module):
    """A transformers model: token ids or images in, last hidden state out."""

    def __init__(self, kind: str, **config: Any) -> None:
        from transformers import AutoConfig, AutoModel

        super().__init__()
        self.model = AutoModel.from_config(AutoConfig.for_model(kind, use_cache=False, **config))

    def forward(self, inputs: Tensor) -> Tensor:
        states: Tensor = self.model(inputs).last_hidden_state
        return states


class Int4Linear(nn.Module):
    """Two weights to a byte, with a scale for each block of 32."""

    BLOCK = 32
    pairs: Tensor
    scales: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        blocks = outputs, inputs // self.BLOCK
        pairs = torch.randint(256, (*blocks, self.BLOCK // 2), dtype=torch.uint8)
        self.register_buffer("pairs", pairs)
        self.register_buffer("scales", torch.rand(*blocks, 1) / (8 * inputs**0.5))

    def forward(self, x: Tensor) -> Tensor:
        levels = torch.stack((self.pairs & 15, self.pairs >> 4), -1).flatten(-2)
        return F.linear(x, ((levels.to(self.scales.dtype) - 8) * self.scales).flatten(-2))


def dense_linear(inputs: int, outputs: int) -> nn.Module:
    return nn.Linear(inputs, outputs, bias=False)


class LlamaDecodeLayer(nn.Module):
    """One layer's work on one new token, after `PAST` others. The sizes are TinyLlama's."""

    HIDDEN, INNER, HEAD, SHARED_HEADS, PAST = 2048, 5632, 64, 4, 255
    keys: Tensor
    values: Tensor
    angles: Tensor

    def __init__(self, linear: Callable[[int, int], nn.Module]) -> None:
        super().__init__()
        shared = self.SHARED_HEADS * self.HEAD
        self.query, self.output = (linear(self.HIDDEN, self.HIDDEN) for _ in range(2))
        self.key, self.value = (linear(self.HIDDEN, shared) for _ in range(2))
        self.gate, self.up = (linear(self.HIDDEN, self.INNER) for _ in range(2))
        self.down = linear(self.INNER, self.HIDDEN)
        self.first_norm, self.second_norm = (nn.RMSNorm(self.HIDDEN, 1e-5) for _ in range(2))
        for name in ("keys", "values"):
            self.register_buffer(name, torch.randn(1, self.SHARED_HEADS, self.PAST, self.HEAD))
        self.register_buffer("angles", torch.rand(self.HEAD // 2).repeat(2))

    def heads(self, x: Tensor) -> Tensor:
        return x.view(1, -1, 1, self.HEAD)

    def rotated(self, x: Tensor) -> Tensor:
        first, second = x.chunk(2, -1)
        return x * self.angles.cos() + torch.cat((-second, first), -1) * self.angles.sin()

    def forward(self, x: Tensor) -> Tensor:
        normal = self.first_norm(x)
        query = self.rotated(self.heads(self.query(normal)))
        keys = torch.cat((self.keys, self.rotated(self.heads(self.key(normal)))), 2)
        values = torch.cat((self.values, self.heads(self.value(normal))), 2)
        attended = F.scaled_dot_product_attention(query, keys, values, enable_gqa=True)
        x = x + self.output(attended.reshape(1, -1))
        normal = self.second_norm(x)
        result: Tensor = x + self.down(F.silu(self.gate(normal)) * self.up(normal))
        return result


def llama_decode(linear: Callable[[int, int], nn.Module]) -> nn.Module:
    return nn.Sequential(*(LlamaDecodeLayer(linear) for _ in range(3)))
