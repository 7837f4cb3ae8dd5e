"""A model that may have no graph without the inputs of a call."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from frit import _native
from frit._contents import Contents, as_bytes
from frit._engine import Engine, to_engine
from frit._errors import Error
from frit._executable import Executable, examples_of
from frit._graph import Graph
from frit._options import Options, native_options
from frit._state import State


class Model:
    """An ONNX model, from the path or the contents of its file. Call it like an `Executable`.

    It is compiled in its first call, so the value of an input may decide a shape or an axis. The
    options are those of `Executable`.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | Contents,
        engine: Engine | str = "cpu",
        **options: Unpack[Options],
    ) -> None:
        self._options = native_options(**options)
        self._engine = to_engine(engine)
        if isinstance(source, Contents):
            self._handle = _native.OnnxModel.parse(as_bytes(source))
        else:
            self._handle = _native.OnnxModel.load(os.fsencode(source))
        self._input_names = tuple(self._handle.input_names)
        self._executable: Executable | None = None

    @property
    def input_names(self) -> tuple[str, ...]:
        return self._input_names

    @property
    def metadata(self) -> dict[str, str]:
        return self._handle.metadata

    def graph(self, /, *inputs: Any, **named: Any) -> Graph:
        """The graph for a call with these inputs, or without any, the base graph."""
        examples = self._in_order(inputs, named) if inputs or named else []
        return Graph._around(self._handle.to_graph(examples_of(examples)))

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Runs to the end, and gives the output, or a tuple unless there is just one."""
        if self._executable is not None and not named and len(inputs) == len(self._input_names):
            return self._executable(*inputs)
        others = {name: named.pop(name) for name in tuple(named) if name not in self._input_names}
        required = self._in_order(inputs, named)
        return self._compiled(required)(*required, **others)

    def run(
        self, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None
    ) -> dict[str, Any]:
        """As `Executable.run`."""
        names = self._input_names
        if not inputs.keys() >= set(names):
            raise Error(f"the model has the inputs {list(names)}, but the call {list(inputs)}")
        return self._compiled([inputs[name] for name in names]).run(inputs, outputs)

    def new_state(
        self,
        tensors: Mapping[str, Any] | None = None,
        /,
        *,
        examples: Sequence[Any] = (),
        **sizes: int,
    ) -> State:
        """As `Executable.new_state`.

        `examples` are all the inputs of one call, the tied ones too. They are only needed for the
        first state of a model that has no graph without them.
        """
        return self._compiled(examples).new_state(tensors, **sizes)

    def _compiled(self, examples: Sequence[Any]) -> Executable:
        """The one executable, which serves all calls. `examples` may be empty."""
        if self._executable is None:
            handle = _native.Executable.compile_onnx(
                self._engine._handle, self._handle, examples_of(examples), self._options
            )
            self._executable = Executable._around(handle, self._engine)
        return self._executable

    def _in_order(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        names = self._input_names
        if len(inputs) > len(names) or named.keys() != set(names[len(inputs) :]):
            raise Error(
                f"the model has the inputs {list(names)}, but the call gives {len(inputs)} by "
                f"position and {list(named)} by name"
            )
        return [*inputs, *(named[name] for name in names[len(inputs) :])]
