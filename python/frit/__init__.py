"""Frit, an embeddable tensor-fusion JIT.

`@frit.jit` compiles a function of NumPy arrays, or of any others that speak DLPack.
`torch.compile(function, backend="frit")` finds this package by itself, so it needs no import.
"""

from frit._jit.api import apply, jit
from frit._native import Error, dtype
from frit._native import version as _version

__all__ = ["Error", "apply", "dtype", "jit"]
__version__ = _version()

Error.__module__ = apply.__module__ = jit.__module__ = __name__
