"""What `load` and `save` take from `torch.export`. PyTorch is imported only if it is that."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from frit._errors import Error
from frit._graph import Graph
from frit._options import Options

if TYPE_CHECKING:
    from torch.export import ExportedProgram

Source: TypeAlias = "str | os.PathLike[str] | ExportedProgram"

_ZIP_MAGIC = b"PK\x03\x04"


def first_bytes(path: str | os.PathLike[str], count: int) -> bytes:
    if not Path(path).is_file():  # A pipe would lose them.
        return b""
    with Path(path).open("rb") as file:
        return file.read(count)


def exported_graph(source: Any, options: Options) -> Graph | None:
    """The graph of an `ExportedProgram` or of a `.pt2` file. None for the path of another file."""
    if isinstance(source, str | os.PathLike):
        if not _is_archive(source):
            return None
        try:
            from frit._torch.exporting.archive import read_program
        except ModuleNotFoundError as error:
            raise Error(f"{os.fspath(source)}: reading a .pt2 file needs PyTorch") from error
        source = read_program(source)
    elif "torch" not in sys.modules or not _is_program(source):
        kind = type(source).__name__
        raise Error(f"a path or the result of torch.export.export is needed, not a {kind}")

    from frit._torch.exporting.conversion import convert

    tied_inputs = (options.get("state") or {}).values()
    return Graph._around(convert(source, options.get("dims") or {}, tied_inputs))


def _is_archive(path: str | os.PathLike[str]) -> bool:
    """Whether it is a zip file, or has the name of one and so deserves a message about that."""
    is_named_so = Path(path).suffix == ".pt2" and Path(path).is_file()
    return is_named_so or first_bytes(path, len(_ZIP_MAGIC)) == _ZIP_MAGIC


def _is_program(source: object) -> bool:
    from torch.export import ExportedProgram

    return isinstance(source, ExportedProgram)
