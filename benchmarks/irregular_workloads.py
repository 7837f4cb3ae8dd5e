"""Workloads whose reads follow indices or masks: a recommender, a graph network and attentions."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn, randint, randn
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from cases import Case, case

LENGTH = 1024


def perceptron(*sizes: int) -> nn.Sequential:
    layers = ((nn.Linear(a, b), nn.ReLU()) for a, b in itertools.pairwise(sizes))
    return nn.Sequential(*(part for layer in layers for part in layer))


class Recommender(nn.Module):
    """A DLRM: bags of embeddings and dense features meet in their pairwise dot products."""

    def __init__(self, tables: int = 8, rows: int = 100_000, size: int = 64) -> None:
        super().__init__()
        self.bags = nn.ModuleList(nn.EmbeddingBag(rows, size, mode="mean") for _ in range(tables))
        self.bottom = perceptron(13, 256, size)
        self.top = perceptron(size + tables * (tables + 1) // 2, 256, 64)

    def forward(self, dense: Tensor, indices: Tensor, offsets: Tensor) -> Any:
        own = self.bottom(dense)
        sparse = [bag(indices[at], offsets[at]) for at, bag in enumerate(self.bags)]
        features = torch.stack([own, *sparse], 1)
        rows, columns = torch.tril_indices(len(sparse) + 1, len(sparse) + 1, -1)
        return self.top(torch.cat([own, (features @ features.mT)[:, rows, columns]], 1))


def recommender(batch: int = 512, per_bag: int = 20, tables: int = 8) -> Case:
    offsets = randint(batch * per_bag, (tables, batch)).sort().values
    offsets[:, 0] = 0
    indices = randint(100_000, (tables, batch * per_bag))
    return case(Recommender(tables), randn(batch, 13), indices, offsets)


def pass_messages(features: Tensor, sources: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    messages = features[sources] * weights[:, None]
    return torch.zeros_like(features).index_add(0, targets, messages).relu()


def attention(score: Any = None, mask: Any = None) -> Case:
    blocks = mask and create_block_mask(mask, None, None, LENGTH, LENGTH, "cpu")
    attend = functools.partial(flex_attention, score_mod=score, block_mask=blocks)
    return case(lambda *operands: attend(*operands), *(randn(1, 8, LENGTH, 64) for _ in range(3)))


def within_documents() -> Case:
    documents = torch.arange(LENGTH) // 200
    return attention(mask=lambda b, h, q, k: (documents[q] == documents[k]) & (q >= k))


IRREGULAR: dict[str, Callable[[], Case]] = {
    "dlrm": recommender,
    "message_passing": lambda: case(
        pass_messages, randn(20_000, 64), *randint(20_000, (2, 200_000)), randn(200_000)
    ),
    "flex_soft_cap": lambda: attention(lambda s, b, h, q, k: 20 * torch.tanh(s / 20)),
    "flex_alibi": lambda: attention(
        lambda s, b, h, q, k: s - (q - k) * 2.0 ** -(h + 1), lambda b, h, q, k: q >= k
    ),
    "flex_window": lambda: attention(mask=lambda b, h, q, k: (q >= k) & (q - k < 128)),
    "flex_documents": within_documents,
}
