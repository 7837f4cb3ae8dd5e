"""`frit.load`, for every kind of file."""

import contextlib
import os
from typing import Unpack

from frit import _native
from frit._engine import Engine, to_engine
from frit._errors import Error, Status
from frit._executable import Executable
from frit._exported import Source, exported_graph
from frit._options import Options, native_options
from frit._saved import is_saved
from frit.onnx import Model


def load(
    path: Source, engine: Engine | str = "cpu", **options: Unpack[Options]
) -> Executable | Model:
    """Compiles an ONNX model, a graph in the text form, or a program from `torch.export`.

    That program may be a `.pt2` file, or the object itself. The options are those of `Executable`.
    `dims` fixes dynamic sizes by name, and `hints` gives the typical values to plan for. A model
    that has no graph without its inputs gives a `frit.onnx.Model`, with the same calls. A saved
    executable keeps its own modes and target, and takes only the options about sizes.
    """
    settings = native_options(**options)  # A wrong option or engine is refused before any work.
    engine = to_engine(engine)
    if graph := exported_graph(path, options):
        return Executable(graph, engine, **options)
    assert isinstance(path, str | os.PathLike)
    file = os.fsencode(path)
    if is_saved(path):
        if others := [name for name in options if name not in ("dims", "hints", "size_classes")]:
            raise Error(f"{os.fspath(path)}: a saved executable takes no options: {others}")
        if options:
            handle = _native.Executable.recompile(engine._handle, file, settings)
        else:
            handle = _native.Executable.load(engine._handle, file)
        return Executable._around(handle, engine)
    try:
        handle = _native.Executable.compile_file(engine._handle, file, settings)
    except Error as error:
        if error.status == Status.invalid_arguments:
            with contextlib.suppress(Error):  # Then it is the text form, and `error` stands.
                return Model(path, engine, **options)
        raise
    return Executable._around(handle, engine)
