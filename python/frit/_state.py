"""State between runs. docs/state.md is the manual."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self, cast

from numpy.typing import NDArray

from frit import _native
from frit._engine import Engine
from frit._exchange import to_numpy
from frit._executable import Executable, Parameter, Submission, borrow_as
from frit._streams import Event, Stream
from frit._tensor import Tensor, borrow


class _Steps(Executable):
    """The runs of a state, which take and give arrays just as those of an executable do."""

    def __init__(self, model: Executable, handle: _native.State) -> None:
        self._model = model
        self._stream = Stream(model._stream.engine)
        self._frozen, self._frozen_copies = model._frozen, model._frozen_copies
        self._adopt(cast(_native.Executable, handle))

    def _short_path(self) -> Callable[[object], None]:
        return lambda _: None

    @property
    def symbols(self) -> tuple[str, ...]:
        return self._model.symbols

    @property
    def optional_inputs(self) -> tuple[str, ...]:
        return ()


class State:
    """The tensors that pass from an executable's tied outputs to its tied inputs.

    `Executable.new_state` makes it. Call it like the executable, without those inputs and outputs.
    `state[name]` gives a NumPy copy of the tensor for a tied input, and assigning to it replaces
    that tensor. It serves one call at a time.
    """

    def __init__(self, model: Executable, handle: _native.State) -> None:
        self._model = model
        self._handle = handle
        self._steps = _Steps(model, handle)
        self._stream = self._steps._stream

    @property
    def names(self) -> tuple[str, ...]:
        """Of its tensors: those of the tied inputs."""
        return tuple(self._handle.names)

    @property
    def inputs(self) -> tuple[Parameter, ...]:
        """Those that are not tied."""
        return self._steps.inputs

    @property
    def outputs(self) -> tuple[Parameter, ...]:
        """Those that are not tied."""
        return self._steps.outputs

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Runs to the end, and gives the output, or a tuple unless there is just one."""
        return self._steps(*inputs, **named)

    def run(
        self, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None
    ) -> dict[str, Any]:
        """As `Executable.run`."""
        return self._steps.run(inputs, outputs)

    def submit(
        self,
        stream: Stream,
        inputs: Sequence[Any],
        *,
        outputs: Sequence[Any] | None = None,
        sizes: Mapping[str, int] | None = None,
        after: Iterable[Event] = (),
        workspace: Any = None,
    ) -> Submission:
        """As `Executable.submit`, once the state's last run has ended."""
        return self._steps.submit(
            stream, inputs, outputs=outputs, sizes=sizes, after=after, workspace=workspace
        )

    def __getitem__(self, name: str) -> NDArray[Any]:
        tensor = self._handle.read(self._stream._handle, name)
        if tensor.device != "cpu":
            tensor = tensor.to(Engine("cpu")._handle, self._stream._handle)
        return to_numpy(tensor)

    def __setitem__(self, name: str, array: Any) -> None:
        if isinstance(array, Tensor):
            array._written.wait()
        parameter = next((each for each in self._model.inputs if each.name == name), None)
        if parameter is None:  # The library has the message for that.
            tensor = borrow(array, f"tensor {name!r}")
        else:
            tensor = borrow_as(parameter, array, "tensor", self._stream, writable=False)
        self._handle.set(self._stream._handle, name, tensor)

    def copy(self) -> Self:
        """A state with copies of the tensors, which goes on by itself."""
        return type(self)(self._model, self._handle.copy(self._stream._handle))

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, _: object) -> Self:
        return self.copy()

    def reset(self) -> None:
        """Frees the tensors, and starts again from zeros or an empty past."""
        self._handle.reset()
