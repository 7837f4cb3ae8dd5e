"""The ops on lists of tensors, which optimizers use on GPUs."""

import functools
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from frit._torch.decompositions.table import Decomposition, aten

# These differ from the op of their name.
_FOR_EACH: dict[str, Decomposition] = {
    "addcmul": lambda x, a, b, value=1: torch.addcmul(x, a, b, value=value),
    "addcdiv": lambda x, a, b, value=1: torch.addcdiv(x, a, b, value=value),
    "maximum": torch.clamp_min,
    "minimum": torch.clamp_max,
    "norm": lambda x, order=2, dtype=None: torch.linalg.vector_norm(x, order, dtype=dtype),
    "copy": aten.copy,
    "zero": torch.zeros_like,
}
# Their last tensor holds a number for each member of the lists.
_WITH_PACKED_NUMBERS = (aten._foreach_addcmul.Tensor, aten._foreach_addcdiv.Tensor)


def for_each_member(op: OpOverload) -> Decomposition | None:
    prefix, found, name = op._schema.name.partition("::_foreach_")
    if prefix != "aten" or not found or op in _WITH_PACKED_NUMBERS:
        return None
    function = _FOR_EACH.get(name) or getattr(torch, name, None)
    return function and functools.partial(_apply_to_members, function)


def _apply_to_members(function: Decomposition, *args: Any, **kwargs: Any) -> list[Tensor]:
    count = next(len(arg) for arg in args if isinstance(arg, list))
    columns = [arg if isinstance(arg, list) else [arg] * count for arg in args]
    return [function(*members, **kwargs) for members in zip(*columns, strict=True)]
