"""What each rank of test_distributed.py runs. It saves its results in the given folder."""

import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

STEPS = 5


def make_model():
    torch.manual_seed(0)
    layers = nn.Linear(16, 600), nn.GELU(), nn.LayerNorm(600), nn.Linear(600, 600), nn.Tanh()
    return nn.Sequential(*layers, nn.Linear(600, 4))


def train(model, rows):
    """Each step takes `rows` of a batch of 8."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(STEPS):
        batch = torch.randn(8, 20, generator=torch.Generator().manual_seed(step))[rows]
        optimizer.zero_grad()
        (model(batch[:, :16]) - batch[:, 16:]).square().mean().backward()
        optimizer.step()
    return [weight.detach() for weight in model.parameters()]


def exchange(x):
    """Collectives between regions, one of them in place on an argument."""
    total = x * 2
    dist.all_reduce(total)
    gathered = x.new_empty(2 * len(x))
    dist.all_gather_into_tensor(gathered, x + 1)
    dist.all_reduce(x, dist.ReduceOp.MAX)
    return total.relu(), gathered - 1


def compiled(function):
    return torch.compile(function, backend="frit", options={"fallback": False})


def main():
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    # With buckets this small, Dynamo cuts the graph so that reductions overlap the backward pass.
    model = DistributedDataParallel(make_model(), bucket_cap_mb=1)
    weights = train(compiled(model), slice(4 * rank, 4 * rank + 4))
    x = torch.tensor([1.0, -2.0, 3.0]) * (rank + 1)
    results = {"weights": weights, "exchanged": [*compiled(exchange)(x), x]}
    torch.save(results, Path(sys.argv[1]) / f"rank{rank}.pt")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
