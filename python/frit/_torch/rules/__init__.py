"""The table from ATen ops to the ops of docs/operators.md, in files by family."""

from frit._torch.rules import (  # noqa: F401 (importing a family fills the table)
    activations,
    attention,
    contractions,
    control,
    creation,
    gradients,
    indexing,
    masks,
    norms,
    ordering,
    pointwise,
    random,
    reductions,
    sampling,
    views,
)
from frit._torch.rules.preconditions import find_precondition
from frit._torch.rules.table import Call, find_rule

__all__ = ["Call", "find_precondition", "find_rule"]
