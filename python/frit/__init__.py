"""Frit, an embeddable tensor-fusion JIT.

`torch.compile(function, backend="frit")` finds this package by itself, so it needs no import.
"""

from frit._native import Error
from frit._native import version as _version

__all__ = ["Error"]
__version__ = _version()

Error.__module__ = __name__
