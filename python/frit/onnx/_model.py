"""A model whose graph may depend on the inputs of a call."""

import os
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np

from frit import _native
from frit._engine import Engine, to_engine
from frit._errors import Error, Status
from frit._executable import Executable
from frit._graph import Graph
from frit._options import Options, native_options
from frit._tensor import borrow

_KEPT_EXECUTABLES = 64


class _Variant(NamedTuple):
    executable: Executable
    fixed: Mapping[str, object]
    """The `_contents` of the inputs that became constants."""

    def serves(self, inputs: Mapping[str, Any]) -> bool:
        return all(
            _contents(inputs[name]) == contents for name, contents in self.fixed.items()
        ) and all(_fits(inputs[each.name], each.shape) for each in self.executable.inputs)


class Model:
    """An ONNX model, from the path or the contents of its file. Call it like an `Executable`.

    Where the value of an input decides a shape or an axis, it compiles for each distinct value, and
    keeps the latest 64 executables. The options are those of `Executable`.
    """

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes,
        engine: Engine | str = "cpu",
        **options: Unpack[Options],
    ) -> None:
        native_options(**options)  # Refuses a wrong option now, not in the first call.
        self._engine = to_engine(engine)
        self._options = options
        if isinstance(source, bytes):
            self._handle = _native.OnnxModel.parse(source)
        else:
            self._handle = _native.OnnxModel.load(os.fsencode(source))
        self._input_names = tuple(self._handle.input_names)
        self._variants: deque[_Variant] = deque(maxlen=_KEPT_EXECUTABLES)
        # The short path of the latest executable that takes all the inputs.
        self._try_run: Callable[[object], list[Any] | None] = lambda _: None

    @property
    def input_names(self) -> tuple[str, ...]:
        return self._input_names

    def graph(self, /, *inputs: Any, **named: Any) -> Graph:
        """The graph for a call with these inputs, or without any, the graph for all calls."""
        examples = self._by_name(inputs, named) if inputs or named else {}
        handles = [borrow(array, f"input {name!r}") for name, array in examples.items()]
        return Graph._around(self._handle.to_graph(handles))

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Runs to the end, and gives the output, or a tuple unless there is just one."""
        if not named and (arrays := self._try_run(inputs)) is not None:
            return arrays[0] if len(arrays) == 1 else tuple(arrays)
        executable, arguments = self._specialize(self._by_name(inputs, named))
        return executable(*arguments)

    def _compile_for_all_calls(self) -> Executable | None:
        """None if the graph depends on the inputs."""
        try:
            graph = self.graph()
        except Error as error:
            if error.status == Status.invalid_arguments:
                return None
            raise
        return self._compile(graph, {}).executable

    def _compile(self, graph: Graph, inputs: Mapping[str, Any]) -> _Variant:
        executable = Executable(graph, self._engine, **self._options)
        fixed = inputs.keys() - {each.name for each in executable.inputs}
        variant = _Variant(executable, {name: _contents(inputs[name]) for name in fixed})
        self._variants.append(variant)
        if tuple(each.name for each in executable.inputs) == self._input_names:
            self._try_run = executable._try_run
        return variant

    def _specialize(self, inputs: Mapping[str, Any]) -> tuple[Executable, list[Any]]:
        """The executable for `inputs`, and those of them that it takes."""
        variant = next((each for each in tuple(self._variants) if each.serves(inputs)), None)
        executable = (variant or self._compile(self.graph(**inputs), inputs)).executable
        return executable, [inputs[each.name] for each in executable.inputs]

    def _by_name(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        """In the model's order."""
        names = self._input_names
        if len(inputs) > len(names) or named.keys() != set(names[len(inputs) :]):
            raise Error(
                f"the model has the inputs {list(names)}, but the call gives {len(inputs)} by "
                f"position and {list(named)} by name"
            )
        arrays = [*inputs, *(named[name] for name in names[len(inputs) :])]
        return {
            name: array if hasattr(array, "__dlpack__") else np.asarray(array)
            for name, array in zip(names, arrays, strict=True)
        }


def _contents(given: Any) -> object:
    array = np.asarray(given)
    return array.dtype, array.shape, array.tobytes()


def _fits(array: Any, shape: Sequence[object]) -> bool:
    sizes = borrow(array, "an input").shape
    return len(sizes) == len(shape) and all(
        size == wanted for size, wanted in zip(sizes, shape, strict=True) if isinstance(wanted, int)
    )
