"""NumPy's functions in terms of the ops of docs/operators.md, in files by family."""

from frit._jit.rules import (  # noqa: F401 (importing a family fills the table)
    creation,
    elementwise,
    fourier,
    indexing,
    joining,
    masks,
    ordering,
    products,
    reductions,
    scattering,
    views,
    writing,
)
