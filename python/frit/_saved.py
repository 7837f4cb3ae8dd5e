"""Saved executables. docs/saved.md is the manual."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from frit import _native
from frit._contents import Contents, as_bytes
from frit._errors import Error
from frit._exchange import is_on_gpu, numpy_from_dlpack
from frit._exported import Source, exported_graph
from frit._graph import Graph
from frit._mappings import file_mappings
from frit._options import Options, native_options
from frit._tensor import borrow


def save(
    graph: "Graph | Source",
    path: str | os.PathLike[str],
    *,
    frozen: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> None:
    """Compiles `graph` for `target`, or else for the host, into a file that `load` reads.

    `graph` may also be a program from `torch.export`, or the path of a `.pt2` file. The other
    arguments are those of `Executable`. A frozen input is saved as a constant, and so is no input
    of what is loaded.
    """
    settings = native_options(**options)
    for name, array in (frozen or {}).items():
        settings.freeze(name, borrow(array, f"input {name!r}"))
    if frozen and Path(path).is_file():
        _require_not_mapped(path, frozen)
    if not isinstance(graph, Graph):
        graph = _read_exported(graph, path, options)
    _native.Executable.save(graph._handle, os.fsencode(path), settings)


def _read_exported(source: Source, output: str | os.PathLike[str], options: Options) -> Graph:
    if isinstance(source, str | os.PathLike):
        if not Path(source).exists():
            raise Error(f"cannot read {os.fspath(source)}: there is no such file")
        if Path(output).exists() and Path(output).samefile(source):
            raise Error(f"cannot write {os.fspath(output)}: it would replace the program")
    if graph := exported_graph(source, options):
        return graph
    raise Error(f"{source} is no .pt2 file; frit.Graph.load reads ONNX models and the text form")


def _require_not_mapped(path: str | os.PathLike[str], arrays: Mapping[str, Any]) -> None:
    """The file that an array is mapped from is an input, which no output may replace."""
    existing = (each for each in file_mappings() if os.path.exists(each.path))
    spans = [each.addresses for each in existing if os.path.samefile(each.path, path)]
    for name, array in arrays.items():
        if spans and not is_on_gpu(array):
            elements = array if isinstance(array, np.ndarray) else numpy_from_dlpack(array)
            if any(elements.ctypes.data in span for span in spans):
                raise Error(f"cannot write {os.fspath(path)}: it would replace the input {name!r}")


def is_saved(path: str | os.PathLike[str] | Contents) -> bool:
    if isinstance(path, Contents):
        start = bytes(as_bytes(path)[: len(_native.SAVED_MAGIC)])
    elif Path(path).is_file():
        with Path(path).open("rb") as file:
            start = file.read(len(_native.SAVED_MAGIC))
    else:  # A pipe would lose its first bytes.
        return False
    return bool(start) and _native.SAVED_MAGIC.startswith(start)
