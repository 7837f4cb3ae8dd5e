"""What each rank of test_distributed.py runs. It saves its results in the given folder."""

import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, init_device_mesh
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

import frit

STEPS = 5


class Model(nn.Sequential):
    def forward(self, x):
        """Inside a wrapper such as DDP, Dynamo would skip PyTorch's own `forward`."""
        for layer in self:
            x = layer(x)
        return x


def make_model():
    torch.manual_seed(0)
    layers = nn.Linear(16, 600), nn.GELU(), nn.LayerNorm(600), nn.Linear(600, 600), nn.Tanh()
    return Model(*layers, nn.Linear(600, 4))


def train(model, rows):
    """Each step takes `rows` of a batch of 8."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for step in range(STEPS):
        batch = torch.randn(8, 20, generator=torch.Generator().manual_seed(step))[rows]
        optimizer.zero_grad()
        (model(batch[:, :16]) - batch[:, 16:]).square().mean().backward()
        optimizer.step()
    weights = (weight.detach() for weight in model.parameters())
    return [each.full_tensor() if isinstance(each, DTensor) else each for each in weights]


def data_parallel(mesh, own_rows):
    # With buckets this small, Dynamo cuts the graph so that reductions overlap the backward pass.
    return train(compiled(DistributedDataParallel(make_model(), bucket_cap_mb=1)), own_rows)


def fully_sharded(mesh, own_rows):
    """Each block is compiled and then sharded, as PyTorch recommends."""
    layers = make_model()
    blocks = [compiled(block) for block in (layers[:3], layers[3:])]
    model = nn.Sequential(*(fully_shard(block, mesh=mesh) for block in blocks))
    return train(fully_shard(model, mesh=mesh), own_rows)


def tensor_parallel(mesh, own_rows):
    plan = {"3": ColwiseParallel(), "5": RowwiseParallel()}
    return train(compiled(parallelize_module(make_model(), mesh, plan)), slice(None))


STRATEGIES = {each.__name__: each for each in (data_parallel, fully_sharded, tensor_parallel)}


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
    mesh, own_rows = init_device_mesh("cpu", (2,)), slice(4 * rank, 4 * rank + 4)
    results = {}
    for name, strategy in STRATEGIES.items():
        torch.compiler.reset()
        with frit.Report() as report:
            results[name] = strategy(mesh, own_rows), str(report)
    x = torch.tensor([1.0, -2.0, 3.0]) * (rank + 1)
    results["exchanged"] = [*compiled(exchange)(x), x]
    torch.save(results, Path(sys.argv[1]) / f"rank{rank}.pt")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
