"""`frit.jit` and `frit.apply`."""

import functools
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, Unpack, cast, overload

from frit._dtypes import NumPyType, type_for_scaling
from frit._engine import Engine, to_engine
from frit._jit.arguments import Arguments
from frit._jit.array import Array
from frit._jit.build import common_type, convert, dtype_of, ops
from frit._jit.number import is_number
from frit._jit.program import Program
from frit._jit.trace import ACTIVE, active_trace
from frit._native import dtype
from frit._options import Options, native_options

P = ParamSpec("P")
R = TypeVar("R")

MAX_PROGRAMS = 128


class _Cache:
    """The newest programs of one function. Only adding one takes the lock."""

    def __init__(
        self, function: Callable[..., Any], engine: Engine | None, options: Options
    ) -> None:
        self._function = function
        self._engine = engine
        self._options = options
        self._programs: dict[object, tuple[Program, ...]] = {}  # The newest first.
        self._keys: deque[object] = deque()  # One for each program, the oldest first.
        self._lock = threading.Lock()

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arguments = Arguments(args, kwargs)
        key = tuple(arguments.key)
        found = self._find(key, arguments)
        if found is None:
            with self._lock:
                found = self._find(key, arguments) or self._add(key, args, kwargs, arguments)
        program, slots = found
        return program.run(slots, arguments)

    def _find(self, key: object, arguments: Arguments) -> tuple[Program, list[Any]] | None:
        for program in self._programs.get(key, ()):
            slots = program.tape.replay(arguments.leaves)
            if slots is not None:
                return program, slots
        return None

    def _add(
        self, key: object, args: Any, kwargs: Any, arguments: Arguments
    ) -> tuple[Program, list[Any]]:
        options = native_options(**self._options)
        program = Program(self._function, args, kwargs, arguments, self._engine, options)
        self._programs[key] = (program, *self._programs.get(key, ()))
        self._keys.append(key)
        if len(self._keys) > MAX_PROGRAMS:
            oldest = self._keys.popleft()
            if others := self._programs.pop(oldest)[:-1]:
                self._programs[oldest] = others
        slots = program.tape.replay(arguments.leaves)
        assert slots is not None
        return program, slots


@overload
def jit(
    function: Callable[P, R], /, *, engine: Engine | str | None = None, **options: Unpack[Options]
) -> Callable[P, R]: ...
@overload
def jit(
    *, engine: Engine | str | None = None, **options: Unpack[Options]
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def jit(
    function: Any = ..., /, *, engine: Engine | str | None = None, **options: Unpack[Options]
) -> Any:
    """Compiles a function that is written with NumPy into a few fused kernels.

    The function is traced once for each combination of its arrays' types, shapes and strides.
    What it reads besides its arguments is fixed then, and its side effects only happen then.

    Arguments may be NumPy arrays, other DLPack arrays, numbers, settings such as strings and
    flags, and tuples, lists and dicts of those. Numbers that are only computed with change without
    a new compilation. What cannot be traced raises `frit.Error`.

    `engine` is by default the device of the arrays. A GPU works on copies of the host's arrays.

    `@frit.jit(fpmath="bf16", accumulation="any")` sets the math modes.
    """
    if options:
        native_options(**options)  # Refuses a bad one now.
    chosen = None if engine is None else to_engine(engine)
    if function is ...:
        return functools.partial(_jit, engine=chosen, options=options)
    return _jit(function, chosen, options)


def _jit(function: Callable[P, R], engine: Engine | None, options: Options) -> Callable[P, R]:
    if not callable(function):
        raise TypeError(f"frit.jit takes a function, not a {type(function).__name__}")
    cache = _Cache(function, engine, options)

    @functools.wraps(function)
    def compiled(*args: P.args, **kwargs: P.kwargs) -> R:
        if ACTIVE.get() is not None:
            return function(*args, **kwargs)  # It becomes part of its caller.
        return cast(R, cache.call(args, kwargs))

    return compiled


def _takes_numbers(numpy_type: NumPyType) -> bool:
    """NumPy does not promote a number to a record, which stands for a type that it lacks."""
    return numpy_type.kind != "b" and not numpy_type.names


@jit
def _apply(op: str, operands: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
    typed = [x for x in operands if not is_number(x) and _takes_numbers(dtype_of(x))]
    scaling = type_for_scaling(op, *map(dtype_of, typed), attributes.get("dtype"))
    beside = typed[:1] if scaling is None else [scaling.numpy.type()]
    arrays = [convert(x, common_type([*beside, x]) if is_number(x) else None) for x in operands]
    active_trace().graph.set_label(op)
    results: list[Array] = ops(op, *arrays, **attributes)
    return results[0] if len(results) == 1 else tuple(results)


def apply(op: str, /, *operands: Any, **attributes: Any) -> Any:
    """Applies one of Frit's ops, as in `frit.apply("softmax", x, axis=-1)`.

    It fuses with the code around it under `frit.jit`, and runs by itself elsewhere. Arrays are not
    promoted; a Python number adapts to the first array that is not bool, but a scale is f32 or f64.
    An op with several results gives a tuple. docs/operators.md lists the ops and their attributes.
    """
    if attributes.get("dtype") is not None:
        attributes["dtype"] = dtype(attributes["dtype"])
    return _apply(op, operands, attributes)
