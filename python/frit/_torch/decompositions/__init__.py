"""How an ATen op without a rule is written in other ATen ops: Frit's way, or else PyTorch's."""

import functools
from typing import Any

from torch._decomp import _core_aten_decompositions_post_autograd, get_decompositions
from torch._ops import HigherOrderOperator, OpOverload

from frit._torch.decompositions import (  # noqa: F401 (importing a family fills the table)
    flex_attention,
    fused,
    indexing,
    pointwise,
    products,
    rounding,
)
from frit._torch.decompositions.for_each import for_each_member
from frit._torch.decompositions.table import Decomposition, aten, find_own

# The ops outside PyTorch's core table whose decompositions Frit takes too.
_ALSO_FROM_PYTORCH = """
    _addmm_activation _batch_norm_no_update
    dist narrow_copy permute_copy unbind_copy tril_indices triu_indices
"""


def find_decomposition(op: OpOverload | HigherOrderOperator) -> Decomposition | None:
    if isinstance(op, HigherOrderOperator):
        return find_own(op)
    own = None if op._schema.is_mutable else find_own(op)
    return own or find_pytorchs_decomposition(op)


def find_pytorchs_decomposition(op: OpOverload) -> Decomposition | None:
    """Unlike Frit's own, these serve complex tensors too."""
    if op._schema.is_mutable:
        return None
    found = _from_pytorch().get(op) or for_each_member(op)
    return found or (op.decompose if op._can_decompose() else None)


@functools.cache
def _from_pytorch() -> dict[Any, Decomposition]:
    others = get_decompositions([getattr(aten, name) for name in _ALSO_FROM_PYTORCH.split()])
    table = _core_aten_decompositions_post_autograd() | others
    # Its decomposition gives the attention weights where the backward op reads a logsumexp.
    table.pop(aten._scaled_dot_product_flash_attention_for_cpu.default, None)
    return table
