"""What a decomposition is.

It takes the ATen op's own arguments, as fake tensors, and calls other ops, none of them in place.
As with a rule, the caller casts and broadcasts each result, and one that is None must go unused.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from frit._registry import Registry
from frit._torch.sizes import Size

aten = torch.ops.aten

Decomposition = Callable[..., Any]

_DECOMPOSITIONS = Registry()

# Registers a function for ATen overloads, or for packets of them.
decomposition = _DECOMPOSITIONS.register


def find_own(op: object) -> Decomposition | None:
    return _DECOMPOSITIONS.get(op) or _DECOMPOSITIONS.get(getattr(op, "overloadpacket", None))


def widened(x: Tensor) -> Tensor:
    """In the type that eager's kernels compute in."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def positions(length: Size, like: Tensor) -> Tensor:
    return torch.arange(length, device=like.device)


def along(vector: Tensor, dim: int, rank: int) -> Tensor:
    """`vector` as axis `dim` of a tensor of that rank."""
    return vector.view([-1 if axis == dim % rank else 1 for axis in range(rank)])
