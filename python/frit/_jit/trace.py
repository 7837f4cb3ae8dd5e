"""The record of one run of a function."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from frit import _native
from frit._dtypes import FRIT_DTYPES, NumPyType, elements_per_item
from frit._errors import RECORDED_ERRORS, Error
from frit._jit.errors import ReadOnlyError
from frit._jit.gpu import GpuArray
from frit._jit.tape import Tape
from frit._native import Dim, dtype

_LEAKED = "a traced value was used outside the call of frit.jit that made it"


def frit_dtype(numpy_type: NumPyType) -> dtype:
    if numpy_type not in FRIT_DTYPES:
        raise Error(f"frit.jit cannot trace the type {numpy_type}")
    return FRIT_DTYPES[numpy_type]


def dims(sizes: Sequence[int]) -> list[Dim]:
    return [Dim(size) for size in sizes]


# The scalar constants of earlier traces of one function. A constant is known by the function that
# used it, its type, and how many such came before it. None marks one that has had two values.
History: TypeAlias = dict[tuple[str, NumPyType, int], bytes | None]


class Check(NamedTuple):
    """An error that NumPy raises for certain elements, which only a run can see."""

    has_failed: _native.Value
    error: Callable[[], Exception]


class Trace:
    def __init__(self, leaves: Sequence[Any], history: History) -> None:
        self.graph = _native.Graph()
        self.tape = Tape(len(leaves))
        self.input_slots: list[int] = []
        self.checks: list[Check] = []
        self.leaves = leaves
        self.leaf_slots: dict[_native.Value, int] = {}  # Of the arrays, as the call gives them.
        # What has been computed, so that the same expression gives the same objects again.
        self.known: dict[object, list[_native.Value]] = {}
        self._errors: list[Error] = []
        self._history = history
        self._label = ""
        self._is_in_loop = False
        self._constant_counts: Counter[tuple[str, NumPyType]] = Counter()

    @contextmanager
    def activated(self) -> Iterator[None]:
        """Ends with Frit's first refusal, even if the traced code has caught it.

        NumPy would not have raised it, so whatever that code did next is wrong.
        """
        active, recorded = ACTIVE.set(self), RECORDED_ERRORS.set(self._errors)
        try:
            yield
        except Exception:
            self._raise_first_refusal()
            raise
        else:
            self._raise_first_refusal()
        finally:
            ACTIVE.reset(active)
            RECORDED_ERRORS.reset(recorded)

    def _raise_first_refusal(self) -> None:
        for error in self._errors:
            if not isinstance(error, ReadOnlyError):  # NumPy raises that too.
                raise error

    @contextmanager
    def in_loop(self) -> Iterator[None]:
        """For the body of a loop, whose values and checks nothing after it can use."""
        known, checks, self._is_in_loop = dict(self.known), list(self.checks), True
        try:
            yield
        finally:
            self.known, self.checks, self._is_in_loop = known, checks, False

    def set_label(self, label: str) -> None:
        self._label = label
        self.graph.set_label(label)

    def varies(self, scalar: NDArray[Any]) -> bool:
        """Whether this constant has had another value in an earlier trace.

        The caller then makes it an input, so that the traces for all further values record the
        same graph and share its compiled code. Either answer gives the right results.
        """
        if self._is_in_loop:  # No input can be added there.
            return False
        kind = self._label, scalar.dtype
        self._constant_counts[kind] += 1
        place, value = (*kind, self._constant_counts[kind]), scalar.tobytes()
        if self._history.setdefault(place, value) != value:
            self._history[place] = None
        return self._history[place] is None

    def add_constant(self, values: NDArray[Any]) -> _native.Value:
        """An input that is the same for every call that this trace serves."""
        return self.add_input("constant", self.tape.add_constant(values), values)

    def add_input(self, name: str, slot: int, example: NDArray[Any] | GpuArray) -> _native.Value:
        """An input that each call reads from `slot`, and that is laid out like `example`."""
        element = frit_dtype(example.dtype)
        shape = list(example.shape)
        strides = [stride // example.itemsize for stride in example.strides]
        if (count := elements_per_item(element)) > 1:
            if not shape or (shape[-1] > 1 and strides[-1] != 1):
                raise Error(f"an array of {element.name} needs a dense last axis")
            shape[-1] *= count
            strides = [*(stride * count for stride in strides[:-1]), 1]
        handle = self.graph.input(f"{name}{slot}", element, dims(shape), dims(strides))
        self.input_slots.append(slot)
        return handle

    def require_active(self) -> None:
        if ACTIVE.get() is not self:
            raise Error(_LEAKED)


ACTIVE: ContextVar[Trace | None] = ContextVar("frit.trace", default=None)


def active_trace() -> Trace:
    trace = ACTIVE.get()
    if trace is None:
        raise Error(_LEAKED)
    return trace
