"""Compiling and running graphs. docs/graphs.md is the manual."""

import copy
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self, Unpack

import numpy as np

from frit import _native
from frit._dim import Dim, all_from_native
from frit._dtypes import is_in_numpy, plain_type
from frit._engine import Engine, is_gpu, to_engine
from frit._errors import Error, Status
from frit._exchange import describable, importer_of, is_on_gpu
from frit._graph import Graph
from frit._numpy_memory import FRAMEWORK
from frit._options import Options, native_options, output_names
from frit._streams import Event, Stream
from frit._tensor import Tensor, borrow

if TYPE_CHECKING:
    from frit._state import State


class Parameter(NamedTuple):
    """An input or an output of an executable."""

    name: str
    dtype: _native.dtype
    shape: tuple[int | Dim, ...]
    strides: tuple[int | Dim, ...]
    updates: int | None
    """Of an output: the position of the input that it is written into."""
    is_scalar: bool


class Submission(NamedTuple):
    """A run that has been given to a stream."""

    outputs: tuple[Any, ...]
    """The caller's own array where it gave one or an input is updated, and else a `Tensor`."""
    done: Event


class Executable:
    """A compiled graph. It serves every size that the graph allows, and many threads at once.

    The options are `fpmath`, `accumulation`, `deterministic`, `fusion`, `target`, `dims`, `hints`,
    `size_classes`, `state`, `outputs` and `tune`. An input is an array that has `__dlpack__`, with
    the type that the graph declares; one of rank 0 may be a number. It is copied only if it has
    other strides than the graph's, is misaligned, or must go to a GPU.

    `frozen` maps the names of inputs to arrays that every run will give for them, unchanged.
    Weights among them are packed now, and a call may leave them out.
    """

    def __init__(
        self,
        graph: Graph,
        engine: Engine | str = "cpu",
        *,
        frozen: Mapping[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._stream = Stream(to_engine(engine))
        self._frozen = dict(frozen or {})
        settings = native_options(**options)
        # The copies that stand in for frozen arrays, by the identities of those.
        self._frozen_copies: dict[int, _native.Tensor] = {}
        for name, array in self._frozen.items():
            readable = describable(array)
            handle = borrow(readable, f"input {name!r}")
            if is_gpu(self._stream.engine) and handle.device == "cpu":
                handle = self._frozen_copies.setdefault(id(array), self._upload(handle))
            elif readable is not array:
                handle = self._frozen_copies.setdefault(id(array), handle)
            settings.freeze(name, handle)
        self._adopt(_native.Executable(self._stream.engine._handle, graph._handle, settings))

    @classmethod
    def _around(cls, handle: _native.Executable, engine: Engine) -> Self:
        loaded = cls.__new__(cls)
        loaded._stream = Stream(engine)
        loaded._frozen, loaded._frozen_copies = {}, {}
        loaded._adopt(handle)
        return loaded

    def _adopt(self, handle: _native.Executable) -> None:
        self._handle = handle
        self._inputs = tuple(_parameter(*fields) for fields in self._handle.inputs)
        self._outputs = tuple(_parameter(*fields) for fields in self._handle.outputs)
        self._updated = {output.updates for output in self._outputs}
        self._try_run = self._short_path()

    def _short_path(self) -> Callable[[object], list[Any] | None]:
        """What runs a list of NumPy arrays with no Python code, and gives None for all others."""
        engine = self._stream.engine
        is_plain = engine.name == "cpu" and not engine._has_allocator and not self._frozen
        in_numpy = all(is_in_numpy(each.dtype) for each in (*self._inputs, *self._outputs))
        if not (is_plain and in_numpy and self._updated <= {None}):
            return lambda _: None
        return _native.Launcher(self._handle, engine._handle, FRAMEWORK).try_run

    @property
    def inputs(self) -> tuple[Parameter, ...]:
        return self._inputs

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self._inputs)

    @property
    def optional_inputs(self) -> tuple[str, ...]:
        """The inputs of an ONNX model that have an initializer. A call may give them by name."""
        return tuple(self._handle.optional_inputs)

    @property
    def outputs(self) -> tuple[Parameter, ...]:
        return self._outputs

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self._outputs)

    @property
    def metadata(self) -> dict[str, str]:
        """That of the graph or the model which it was compiled from."""
        return self._handle.metadata

    @property
    def symbols(self) -> tuple[str, ...]:
        """The names of the sizes that are only known when it runs."""
        return tuple(self._handle.symbols)

    @property
    def kernel_count(self) -> int:
        """How many kernels a run launches."""
        return self._handle.kernel_count

    @property
    def held_bytes(self) -> int:
        """The bytes of the constants and the packed weights that it keeps."""
        return self._handle.held_bytes

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Runs to the end, and gives the output, or a tuple unless there is just one.

        Inputs go by position or by name, and symbols that they do not determine by name. Outputs
        are arrays of the first library among the inputs other than NumPy, or else NumPy's. They
        stay on a GPU if one of the inputs lies there.
        """
        if not named and (arrays := self._try_run(inputs)) is not None:
            return arrays[0] if len(arrays) == 1 else tuple(arrays)
        later = [each.name for each in self._inputs[len(inputs) :]]
        named = {name: self._frozen[name] for name in later if name in self._frozen} | named
        if named.keys() != set(later):
            self._check_names(later, named)
        inputs += tuple(named.pop(name) for name in later)
        if not named and (arrays := self._try_run(inputs)) is not None:
            return arrays[0] if len(arrays) == 1 else tuple(arrays)
        if names := sorted(name for name in named if name not in self.symbols):
            inputs += tuple(named.pop(name) for name in names)
            return self._with_inputs(names, inputs)(*inputs, **named)
        given = [describable(x) if at in self._updated else x for at, x in enumerate(inputs)]
        outputs = self.submit(self._stream, self._reachable(given), sizes=named).outputs
        self._stream.wait()
        for original, written in zip(inputs, given, strict=True):
            if written is not original:
                original[...] = written
        results = tuple(
            _export(output, inputs) if parameter.updates is None else inputs[parameter.updates]
            for parameter, output in zip(self._outputs, outputs, strict=True)
        )
        return results[0] if len(results) == 1 else results

    def run(
        self, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None
    ) -> dict[str, Any]:
        """Calls it with the inputs by name, and returns the named `outputs`, or else all."""
        names = self.output_names
        wanted = names if outputs is None else _checked_output_names(outputs, names)
        results = self(**inputs)
        by_name = dict(zip(names, (results,) if len(names) == 1 else results, strict=True))
        return {name: by_name[name] for name in wanted}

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
        """Gives a run to `stream`, which keeps the arrays alive until the run has ended.

        `outputs` holds the caller's arrays, and None for each that Frit is to allocate. The run
        starts once the events of `after` have ended, or fails as one of them did. `workspace` is a
        dense uint8 array of rank 1, of `workspace_size` bytes or more.
        """
        handles = self._borrow_inputs(inputs, stream)
        arrays = self._choose_outputs(inputs, outputs)
        targets = tuple(
            None if array is None else borrow_as(each, array, "output", stream, writable=True)
            for each, array in zip(self._outputs, arrays, strict=True)
        )
        room = None
        if workspace is not None:
            room = borrow(workspace, "the workspace", writable=True, stream=stream._native)
        events = [*after, *(x._written for x in inputs if isinstance(x, Tensor))]
        earlier = tuple(event._handle for event in events)

        made, end = self._handle.submit(
            stream._handle, handles, targets, dict(sizes or {}), earlier, room
        )
        done = Event(end, stream)
        for position, array in enumerate(arrays):
            if array is None:
                arrays[position] = Tensor(made[position], done)
            elif isinstance(array, Tensor):
                array._written = done
        return Submission(tuple(arrays), done)

    def new_state(self, tensors: Mapping[str, Any] | None = None, /, **sizes: int) -> "State":
        """What runs an executable whose option `state` ties outputs to inputs.

        It starts with copies of `tensors`, by the names of the tied inputs, and with zeros for the
        others. Their sizes are `sizes`, or else those that follow from the first call. One that is
        still open, as the length of a past is, starts as 0.
        """
        from frit._state import State  # It builds on this module.

        state = State(self, _native.State(self._handle, sizes))
        for name, array in (tensors or {}).items():
            state[name] = array
        return state

    def variant(self, /, *inputs: Any, **sizes: int) -> Self:
        """The executable that a call with these inputs runs. It is compiled now if need be."""
        handles = self._borrow_inputs(self._reachable(inputs), self._stream)
        return self._sibling(self._handle.variant(self._stream._handle, handles, sizes))

    def workspace_size(
        self, stream: Stream, inputs: Sequence[Any], *, sizes: Mapping[str, int] | None = None
    ) -> int:
        """The bytes of workspace that a run on `stream` needs for inputs like these."""
        handles = self._borrow_inputs(inputs, stream)
        return self._handle.workspace_size(stream._handle, handles, dict(sizes or {}))

    def _check_names(self, later: Sequence[str], named: Mapping[str, Any]) -> None:
        """`later` are the inputs that a call has not given by position."""
        valid = f"the inputs are {[*self.input_names, *self.optional_inputs]}"
        if self.symbols:
            valid += f", and the symbols {list(self.symbols)}"
        others = {*later, *self.optional_inputs, *self.symbols}
        for name in named:
            if name not in others:
                fault = "is given twice" if name in self.input_names else "is no input or symbol"
                raise Error(f"{name!r} {fault}; {valid}")
        if missing := [name for name in later if name not in named]:
            raise Error(f"the call lacks the inputs {missing}")

    def _with_inputs(self, names: Sequence[str], inputs: Sequence[Any]) -> Self:
        """What takes the optional inputs `names` too, as the last of `inputs`."""
        return self._sibling(self._handle.with_inputs(names, examples_of(inputs)))

    def _sibling(self, handle: _native.Executable) -> Self:
        sibling = copy.copy(self)
        sibling._adopt(handle)
        return sibling

    def _upload(self, handle: _native.Tensor) -> _native.Tensor:
        return handle.to(self._stream.engine._handle, self._stream._handle)

    def _reachable(self, inputs: Sequence[Any]) -> Sequence[Any]:
        """On a GPU, copies take the places of the host's arrays that are only read."""
        if not is_gpu(self._stream.engine):
            return inputs
        handles = self._borrow_inputs(inputs, self._stream)
        reachable = list(inputs)
        for position, (parameter, handle) in enumerate(zip(self._inputs, handles, strict=True)):
            if handle.device == "cpu" and not parameter.is_scalar and position not in self._updated:
                reachable[position] = self._upload(handle)
        return reachable

    def _borrow_inputs(self, inputs: Sequence[Any], stream: Stream) -> tuple[_native.Tensor, ...]:
        _check_count("inputs", inputs, self._inputs)
        handles = []
        for position, (parameter, given) in enumerate(zip(self._inputs, inputs, strict=True)):
            is_updated = position in self._updated
            if parameter.name in self._frozen:
                given = self._frozen_copies.get(id(given), given)
            if isinstance(given, numbers.Number | np.bool_) and not is_updated:
                given = _number_as_array(parameter, given)
            elif parameter.is_scalar and isinstance(given, Tensor):
                given._written.wait()  # A scalar is read at once.
            handles.append(borrow_as(parameter, given, "input", stream, writable=is_updated))
        return tuple(handles)

    def _choose_outputs(self, inputs: Sequence[Any], outputs: Sequence[Any] | None) -> list[Any]:
        """The array that each output goes into, or None for a new one."""
        if outputs is None:
            outputs = [None] * len(self._outputs)
        _check_count("outputs", outputs, self._outputs)
        return [
            inputs[each.updates] if array is None and each.updates is not None else array
            for each, array in zip(self._outputs, outputs, strict=True)
        ]


def _checked_output_names(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    listed = output_names(wanted)
    for name in listed:
        if name not in names or listed.count(name) > 1:
            fault = "is named twice" if name in names else "is no output"
            raise Error(f"{name!r} {fault}; the outputs are {list(names)}")
    return listed


def examples_of(inputs: Iterable[Any]) -> tuple[_native.Tensor, ...]:
    """The inputs of a call, for an import that may have to look at them."""
    arrays = (x if hasattr(x, "__dlpack__") else np.asarray(x) for x in inputs)
    return tuple(borrow(array, f"input {position}") for position, array in enumerate(arrays))


def _parameter(
    name: str, dtype: _native.dtype, shape: Any, strides: Any, updates: int, is_scalar: bool
) -> Parameter:
    layout = all_from_native(shape), all_from_native(strides)
    return Parameter(name, dtype, *layout, None if updates < 0 else updates, is_scalar)


def _check_count(role: str, given: Sequence[Any], parameters: Sequence[Parameter]) -> None:
    names = [each.name for each in parameters]
    if not isinstance(given, Sequence):
        raise Error(f"the {role} {names} come in a list, not in a {type(given).__name__}")
    if len(given) != len(names):
        raise Error(f"the graph has the {role} {names}, but {len(given)} are given")


def borrow_as(
    parameter: Parameter, array: Any, role: str, stream: Stream, *, writable: bool
) -> _native.Tensor:
    """Plain integers may stand in for a type that other libraries lack."""
    handle = borrow(array, f"{role} {parameter.name!r}", writable=writable, stream=stream._native)
    if handle.dtype is not parameter.dtype and handle.dtype is plain_type(parameter.dtype):
        return handle.view(parameter.dtype)
    return handle


def _number_as_array(parameter: Parameter, number: Any) -> Any:
    """A number is rounded to a float type, but must fit an integer type."""
    problem = f"input {parameter.name!r} is {parameter.dtype.name}, and cannot be {number!r}"
    dtype = parameter.dtype.numpy
    if dtype.names:
        raise Error(f"{problem}: give an array of rank 0", Status.invalid_data_type)
    try:
        array = np.array(number.item() if isinstance(number, np.generic) else number, dtype)
    except (OverflowError, TypeError, ValueError) as error:
        raise Error(problem, Status.invalid_data_type) from error
    if parameter.dtype.kind in ("bool", "signed", "unsigned") and array.item() != number:
        raise Error(problem, Status.invalid_data_type)
    return array


def _export(output: Tensor, inputs: Sequence[Any]) -> Any:
    arrays = [x for x in inputs if hasattr(x, "__dlpack__")]
    if output.device != "cpu":
        arrays = [x for x in arrays if is_on_gpu(x)]
    importer = importer_of(arrays)
    if importer is None:
        return output if output.device != "cpu" and arrays else np.asarray(output)
    plain = plain_type(output.dtype)
    return importer(output if plain is output.dtype else output._handle.view(plain).lend())
