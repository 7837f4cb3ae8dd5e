"""The table from ATen ops to the ops of docs/operators.md, in files by family."""

from frit._torch.rules import (  # noqa: F401 (importing a family fills the table)
    activations,
    attention,
    bags,
    contractions,
    control,
    counting,
    creation,
    experts,
    fourier,
    gradients,
    indexing,
    masks,
    norms,
    ordering,
    pointwise,
    polynomials,
    random,
    recurrent,
    reductions,
    sampling,
    special,
    transformer,
    views,
)
from frit._torch.rules.complex_numbers import find_complex_rule
from frit._torch.rules.preconditions import find_precondition
from frit._torch.rules.table import Call, find_rule

__all__ = ["Call", "find_complex_rule", "find_precondition", "find_rule"]
