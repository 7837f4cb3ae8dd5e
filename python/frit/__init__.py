"""Frit, an embeddable tensor-fusion JIT.

`@frit.jit` compiles a function of NumPy arrays, or of any others that speak DLPack.
`torch.compile(function, backend="frit")` finds this package by itself, so it needs no import.
`frit.Graph`, `frit.Executable` and `frit.Stream` build and run graphs directly.
"""

from frit import onnx
from frit._devices import (
    Architecture,
    ArchitectureDatabase,
    DeviceCapability,
    GpuCapability,
    get_device_capability,
    set_max_cpu_isa,
)
from frit._dim import Dim
from frit._engine import Engine
from frit._errors import Error, OverlapError, Status
from frit._executable import Executable, Parameter, Submission
from frit._graph import Graph, Value
from frit._jit.api import apply, jit
from frit._load import load
from frit._native import dtype
from frit._native import version as _version
from frit._options import get_default_fpmath_mode, set_default_fpmath_mode
from frit._report import Report
from frit._saved import save
from frit._state import State
from frit._streams import Event, KernelTime, Stream
from frit._tensor import Tensor
from frit._user_ops import TensorType, register_op

__all__ = [
    "Architecture",
    "ArchitectureDatabase",
    "DeviceCapability",
    "Dim",
    "Engine",
    "Error",
    "Event",
    "Executable",
    "GpuCapability",
    "Graph",
    "KernelTime",
    "OverlapError",
    "Parameter",
    "Report",
    "State",
    "Status",
    "Stream",
    "Submission",
    "Tensor",
    "TensorType",
    "Value",
    "apply",
    "dtype",
    "get_default_fpmath_mode",
    "get_device_capability",
    "jit",
    "load",
    "onnx",
    "register_op",
    "save",
    "set_default_fpmath_mode",
    "set_max_cpu_isa",
]
__version__ = _version()

# Tracebacks and `help` show the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
