"""Ops whose decompositions in PyTorch would round to f16 or bf16 where eager's kernels do not."""

from typing import Any

from torch import Tensor
from torch._decomp import decomposition_table
from torch._ops import OpOverload

from frit._torch.decompositions.table import Decomposition, aten, decomposition, widened

_OPS = (
    aten.nll_loss_forward.default,
    aten.nll_loss2d_forward.default,
    # These would round the statistics that they save.
    aten.native_batch_norm.default,
    aten._native_batch_norm_legit.no_stats,
    aten._native_batch_norm_legit_functional.default,
    aten._batch_norm_with_update_functional.default,
)


def _rounding_once(op: OpOverload) -> Decomposition:
    def on_wide_operands(*args: Any, **kwargs: Any) -> Any:
        wide = [widened(x) if isinstance(x, Tensor) and x.is_floating_point() else x for x in args]
        return decomposition_table[op](*wide, **kwargs)

    return on_wide_operands


for _op in _OPS:
    decomposition(_op)(_rounding_once(_op))
