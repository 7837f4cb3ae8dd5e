"""`frit.jit` and `frit.apply`."""

import functools
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeAlias, TypeVar, Unpack, cast, overload

from frit._dtypes import NumPyType, type_for_scaling
from frit._engine import Engine, to_engine
from frit._errors import OverlapError
from frit._jit.arguments import Arguments
from frit._jit.array import Array
from frit._jit.build import common_type, convert, dtype_of, ops
from frit._jit.captures import Place
from frit._jit.fallback import Fallback, run_in_numpy
from frit._jit.layout import order_of
from frit._jit.number import is_number
from frit._jit.program import Compiler, Program
from frit._jit.trace import ACTIVE, History, active_trace
from frit._jit.tracing import prepare
from frit._native import dtype
from frit._options import Options, native_options

P = ParamSpec("P")
R = TypeVar("R")

MAX_PROGRAMS = 128
# Where Python needs the value of a changing captured number, each call adds a program. A later
# call looks at all of them in vain, so only the newest few are kept.
_MAX_VARIANTS = 8


# A program, and what its `run` takes.
_Found: TypeAlias = tuple[Program | Fallback, Arguments, list[Any]]


class _Cache:
    """The newest programs of one function. Only adding one takes the lock."""

    def __init__(
        self, function: Callable[..., Any], engine: Engine | None, options: Options
    ) -> None:
        self._function = function
        self._compiler = Compiler(engine, options)
        self._programs: dict[object, tuple[Program | Fallback, ...]] = {}  # The newest first.
        self._keys: dict[Program | Fallback, object] = {}  # The oldest first.
        self._histories: dict[object, History] = {}  # By the shapes of the arguments.
        self._changing: dict[Place, None] = {}  # Captured numbers that have changed.
        self._lock = threading.Lock()

    def call(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], merges_twins: bool = False
    ) -> Any:
        """With `merges_twins`, only a program serves that knows which arrays are the same."""
        arguments = Arguments(args, kwargs)
        key = tuple(arguments.key)
        found = self._find(key, arguments, merges_twins)
        if found is None:
            with self._lock:
                found = self._find(key, arguments, merges_twins)
                found = found or self._add(key, args, kwargs, arguments, merges_twins)
        program, extended, slots = found
        if isinstance(program, Fallback):
            return run_in_numpy(self._function, args, kwargs, arguments, program.reason)
        try:
            return program.run(extended, slots)
        except OverlapError as error:
            reason = str(error)
        if not merges_twins and not program.twins and extended.twins():
            return self.call(args, kwargs, merges_twins=True)
        return run_in_numpy(self._function, args, kwargs, arguments, reason)

    def _find(self, key: object, arguments: Arguments, merges_twins: bool) -> _Found | None:
        for program in self._programs.get(key, ()):
            if merges_twins and isinstance(program, Program) and not program.twins:
                continue
            if (match := program.match(arguments)) is not None:
                return program, *match
        return None

    def _add(
        self, key: object, args: Any, kwargs: Any, arguments: Arguments, merges_twins: bool
    ) -> _Found:
        shapes = tuple(getattr(leaf, "shape", None) for leaf in arguments.leaves)
        history = self._histories.setdefault(shapes, {})
        for age, other in enumerate(self._programs.get(key, ())):
            self._changing |= dict.fromkeys(other.guard.changed_numbers())
            # An outdated program would keep what was captured then alive.
            if other.guard.inputs() is None or (other.guard.has_numbers and age >= _MAX_VARIANTS):
                self._remove(other)
        program, extended, slots, is_reusable = prepare(
            self._function,
            args,
            kwargs,
            arguments,
            self._compiler,
            history,
            self._changing,
            merges_twins,
        )
        if is_reusable:
            self._programs[key] = (program, *self._programs.get(key, ()))
            self._keys[program] = key
        if len(self._keys) > MAX_PROGRAMS:
            self._remove(next(iter(self._keys)))
        _keep_newest(self._histories, self._changing, self._compiler.compiled)
        return program, extended, slots

    def _remove(self, program: Program | Fallback) -> None:
        key = self._keys.pop(program)
        if others := tuple(each for each in self._programs[key] if each is not program):
            self._programs[key] = others
        else:
            del self._programs[key]


def _keep_newest(*tables: dict[Any, Any]) -> None:
    for table in tables:
        while len(table) > MAX_PROGRAMS:
            del table[next(iter(table))]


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
    Each call sees what its globals, closures and attributes hold at that time. Side effects such
    as `print` happen only while tracing.

    Arguments may be NumPy arrays, other DLPack arrays, numbers, settings such as strings and
    flags, objects, and tuples, lists and dicts of those. Numbers that are only computed with change
    without a new compilation. What cannot be traced raises `frit.Error`.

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
    active_trace().set_label(op)
    results: list[Array] = ops(op, *arrays, **attributes)
    for result in results:  # It is laid out like the first operand of its shape.
        models = (x.layout.strides for x in arrays if x.shape == result.shape)
        result.in_order(next((order_of(strides) for strides in models if all(strides)), None))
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
