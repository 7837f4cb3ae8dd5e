"""What `load` and `save` take from `torch.export`. PyTorch is imported only if it is that."""

import os
import sys
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from frit._errors import Error
from frit._graph import Graph
from frit._options import Options

if TYPE_CHECKING:
    from torch.export import ExportedProgram

Source: TypeAlias = "str | os.PathLike[str] | ExportedProgram"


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
    return Path(path).is_file() and (Path(path).suffix == ".pt2" or _is_zip(path))


def _is_zip(path: str | os.PathLike[str]) -> bool:
    """From its first byte on. The weights of another kind of file could end like a zip file."""
    with Path(path).open("rb") as file:
        return file.read(2) == b"PK" and zipfile.is_zipfile(file)


def _is_program(source: object) -> bool:
    from torch.export import ExportedProgram

    return isinstance(source, ExportedProgram)
