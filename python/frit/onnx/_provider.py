"""The execution provider for onnxruntime. docs/guide-onnxruntime.md is the manual."""

from pathlib import Path

from frit import _native
from frit._errors import Error, Status


def provider_library() -> str:
    """The path for `onnxruntime.register_execution_provider_library`."""
    library = Path(_native.__file__).with_name("libfrit_onnxruntime.so")
    if not library.is_file():
        raise Error(
            "this Frit was built without onnxruntime's headers, so it has no execution provider; "
            "`make wheel` builds one that has",
            Status.unimplemented,
        )
    return str(library)
