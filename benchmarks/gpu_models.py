"""Whole networks for the race on a GPU, from PyTorch's own layers alone."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import workloads as w

HEAD_WIDTH = 64


def bert(layers: int, heads: int, vocabulary: int) -> nn.Module:
    width = heads * HEAD_WIDTH
    encoders = (
        nn.TransformerEncoderLayer(width, heads, 4 * width, 0.0, "gelu", batch_first=True)
        for _ in range(layers)
    )
    return nn.Sequential(nn.Embedding(vocabulary, width), nn.LayerNorm(width), *encoders)


class LlamaLayer(nn.Module):
    def __init__(self, heads: int, length: int) -> None:
        super().__init__()
        width = heads * HEAD_WIDTH
        self.attention_norm, self.mlp_norm = nn.RMSNorm(width, 1e-5), nn.RMSNorm(width, 1e-5)
        self.query, self.key, self.value, self.out = (
            nn.Linear(width, width, bias=False) for _ in range(4)
        )
        self.gate, self.up = (nn.Linear(width, 4 * width, bias=False) for _ in range(2))
        self.down = nn.Linear(4 * width, width, bias=False)
        frequencies = 10000 ** -torch.arange(0, 1, 2 / HEAD_WIDTH)
        angles = torch.outer(torch.arange(length), frequencies).repeat(1, 2)
        self.cos, self.sin = nn.Buffer(angles.cos()), nn.Buffer(angles.sin())

    def forward(self, x: Tensor) -> Tensor:
        normal = self.attention_norm(x)
        q, k, v = (
            linear(normal).unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2)
            for linear in (self.query, self.key, self.value)
        )
        q, k = (w.rotary(each, self.cos, self.sin) for each in (q, k))
        heads = w.causal_attention(q, k, v)
        x = x + self.out(heads.transpose(1, 2).flatten(2))
        normal = self.mlp_norm(x)
        result: Tensor = x + self.down(w.swiglu(self.gate(normal), self.up(normal)))
        return result


def llama(layers: int, heads: int, length: int) -> nn.Module:
    return nn.Sequential(*(LlamaLayer(heads, length) for _ in range(layers)))


def normalised_convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = normalised_convolution(inputs, outputs, 3, stride)
        self.second = normalised_convolution(outputs, outputs, 3, 1)
        self.shortcut = (
            normalised_convolution(inputs, outputs, 1, 2) if stride > 1 else nn.Identity()
        )

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.second(F.relu(self.first(x))) + self.shortcut(x))


def resnet18(width: int, classes: int) -> nn.Module:
    widths = [width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
    stem = normalised_convolution(3, width, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], classes)
    return nn.Sequential(*stem, *map(ResidualBlock, widths, widths[1:]), *head)
