"""What a workload is, and what its makers share."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

Fn = Callable[..., Tensor | tuple[Tensor, ...]]
BF16, F64 = torch.bfloat16, torch.float64


@dataclass(frozen=True)
class Case:
    """A function, or a module whose weights are constants, and the arguments to call it with."""

    fn: Fn
    args: tuple[Tensor, ...]


def case(fn: Fn, *args: Tensor) -> Case:
    return Case(fn.eval().requires_grad_(False) if isinstance(fn, nn.Module) else fn, args)


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def widened(x: Tensor) -> Tensor:
    """In f32 at least."""
    return x.to(torch.promote_types(x.dtype, torch.float32))
