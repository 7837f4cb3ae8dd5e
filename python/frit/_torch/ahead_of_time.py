"""What `torch.compile(...).aot_compile` gets: a function that another process can load."""

from collections.abc import Callable
from typing import Any, NoReturn

from torch._dynamo.aot_compile_types import (
    BundledAOTAutogradSerializableCallable as AotFunction,
)
from torch._dynamo.aot_compile_types import SerializableCallable

from frit import Error
from frit._torch.aliasing import OVERLAP
from frit._torch.aot_graph import AotGraphs
from frit._torch.options import Options
from frit._torch.safeguards import Safeguards
from frit._torch.sealing import SealError, seal, unseal


class SavableFunction(SerializableCallable):
    def __init__(
        self, compiled: Callable[..., Any], safeguards: Safeguards, options: Options
    ) -> None:
        """`compiled` is AOTAutograd's function."""
        self._parts = compiled, safeguards, options
        self._function = safeguards.around(compiled, _refuse_overlap)

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    @classmethod
    def serialize_compile_artifacts(cls, fn: "SavableFunction") -> bytes:
        compiled, safeguards, options = fn._parts
        if getattr(compiled, "serialize", None) is None:
            raise Error("cannot save the function while AOTAutograd's cache is off")
        return seal(
            (AotFunction.serialize_compile_artifacts(AotFunction(compiled)), safeguards, options)
        )

    @classmethod
    def deserialize_compile_artifacts(cls, data: bytes) -> "SavableFunction":
        try:
            entry, safeguards, options = unseal(data)
        except SealError as error:
            raise Error(f"cannot load the compiled function: {error}") from None
        graphs = AotGraphs(options)
        with graphs.loading():
            loaded = AotFunction.deserialize_compile_artifacts(entry)
        graphs.link()
        return cls(loaded.compiled_fn, safeguards, options)


def _refuse_overlap(*_: Any) -> NoReturn:
    """Dynamo's graph is not saved, so eager mode cannot take the call."""
    raise Error(f"a function that was compiled ahead of time cannot take a call in which {OVERLAP}")
