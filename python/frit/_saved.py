"""Saved executables. docs/saved.md is the manual."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from frit import _native
from frit._graph import Graph
from frit._options import Options, native_options
from frit._tensor import borrow


def save(
    graph: Graph,
    path: str | os.PathLike[str],
    *,
    frozen: Mapping[str, Any] | None = None,
    **options: Unpack[Options],
) -> None:
    """Compiles `graph` for `target`, or else for the host, into a file that `load` reads.

    The arguments are those of `Executable`. A frozen input is saved as a constant, and so is no
    input of what is loaded.
    """
    settings = native_options(**options)
    for name, array in (frozen or {}).items():
        settings.freeze(name, borrow(array, f"input {name!r}"))
    _native.Executable.save(graph._handle, os.fsencode(path), settings)


def is_saved(path: str | os.PathLike[str]) -> bool:
    if not Path(path).is_file():  # A pipe would lose its first bytes.
        return False
    with Path(path).open("rb") as file:
        start = file.read(len(_native.SAVED_MAGIC))
    return bool(start) and _native.SAVED_MAGIC.startswith(start)
