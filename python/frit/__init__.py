"""Frit, an embeddable tensor-fusion JIT.

`@frit.jit` compiles a function of NumPy arrays, or of any others that speak DLPack.
`torch.compile(function, backend="frit")` finds this package by itself, so it needs no import.
"""

from frit._devices import (
    Architecture,
    ArchitectureDatabase,
    DeviceCapability,
    GpuCapability,
    get_device_capability,
    set_max_cpu_isa,
)
from frit._errors import Error, OverlapError, Status
from frit._jit.api import apply, jit
from frit._native import dtype
from frit._native import version as _version
from frit._options import get_default_fpmath_mode, set_default_fpmath_mode

__all__ = [
    "Architecture",
    "ArchitectureDatabase",
    "DeviceCapability",
    "Error",
    "GpuCapability",
    "OverlapError",
    "Status",
    "apply",
    "dtype",
    "get_default_fpmath_mode",
    "get_device_capability",
    "jit",
    "set_default_fpmath_mode",
    "set_max_cpu_isa",
]
__version__ = _version()

# Tracebacks and `help` show the public names.
for _name in __all__:
    if globals()[_name].__module__.removeprefix("frit.") != "_native":
        globals()[_name].__module__ = __name__
