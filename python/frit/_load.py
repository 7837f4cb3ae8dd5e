"""`frit.load`, for every kind of file."""

import os
from typing import Unpack

from frit import _native
from frit._contents import Contents, as_bytes
from frit._engine import Engine, to_engine
from frit._errors import Error, Status
from frit._executable import Executable
from frit._exported import Source, exported_graph
from frit._options import Options, native_options
from frit._saved import is_saved
from frit.onnx import Model

_OPTIONS_OF_SAVED = ("dims", "hints", "size_classes", "outputs", "tune")
# The importer's message ends so. Its status would not do, since a wrong option has the same one.
_NEEDS_EXAMPLES = "the import needs examples of the inputs"


def load(
    path: "Source | Contents", engine: Engine | str = "cpu", **options: Unpack[Options]
) -> Executable | Model:
    """Compiles an ONNX model, a graph in the text form, or a program from `torch.export`.

    That program may be a `.pt2` file, or the object itself. For the other kinds, the contents of
    the file may stand in for its path. The options are those of `Executable`. `dims` fixes dynamic
    sizes by name, `hints` gives the typical values to plan for, and `outputs` selects the outputs
    to compute. A model that has no graph without its inputs gives a `frit.onnx.Model`, with the
    same calls. A saved executable keeps its own modes and target, and takes only those options.
    """
    settings = native_options(**options)  # A wrong option or engine is refused before any work.
    engine = to_engine(engine)
    if not isinstance(path, Contents) and (graph := exported_graph(path, options)):
        return Executable(graph, engine, **options)
    assert isinstance(path, str | os.PathLike | Contents)
    if is_saved(path):
        return Executable._around(_load_saved(path, engine, options), engine)
    try:
        if isinstance(path, Contents):
            handle = _native.Executable.compile_memory(engine._handle, as_bytes(path), settings)
        else:
            handle = _native.Executable.compile_file(engine._handle, os.fsencode(path), settings)
    except Error as error:
        if not str(error).endswith(_NEEDS_EXAMPLES):
            raise
        return _load_whole_model(path, engine, options, error)
    return Executable._around(handle, engine)


def _load_whole_model(
    path: str | os.PathLike[str] | Contents, engine: Engine, options: Options, reason: Error
) -> Model:
    """`reason` says why the model needs examples."""
    try:
        return Model(path, engine, **options)
    except Error as error:
        if error.status != Status.unimplemented:
            raise
        raise Error(
            f"{error}. The selected outputs do not need them, but `outputs` cannot leave ops out "
            f"of a model that needs examples, as this one does: {reason}",
            error.status,
        ) from None


def _load_saved(
    path: str | os.PathLike[str] | Contents, engine: Engine, options: Options
) -> _native.Executable:
    if others := [name for name in options if name not in _OPTIONS_OF_SAVED]:
        place = "" if isinstance(path, Contents) else f"{os.fspath(path)}: "
        raise Error(f"{place}a saved executable takes no options: {others}")
    native, owner, settings = _native.Executable, engine._handle, native_options(**options)
    if isinstance(path, Contents):
        contents = as_bytes(path)
        if options:
            return native.recompile_memory(owner, contents, settings)
        return native.load_memory(owner, contents)
    file = os.fsencode(path)
    return native.recompile(owner, file, settings) if options else native.load(owner, file)
