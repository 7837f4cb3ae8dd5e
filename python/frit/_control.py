"""The methods of `Graph` for branches, loops and computed sizes. See docs/control-flow.md.

The functions that they take are called while the graph is built, and never by a run. Each gives
a value, or a tuple or a list of them. If one raises, the graph stays as good as it was.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from frit import _native
from frit._dim import Dim, Size, all_to_native, to_native
from frit._errors import Error

if TYPE_CHECKING:
    from frit._graph import Graph, Value

Varying: TypeAlias = Mapping[int, Sequence[int]] | None


def measure(
    self: Graph,
    value: Value,
    name: str = "",
    *,
    min: int = 0,
    max: int = sys.maxsize,
    divisor: int = 1,
    hint: int = 1024,
) -> Dim:
    """An integer or a bool of one element as a size. A run fails if it breaks the bounds."""
    return Dim(_native.measure(self._handle_of(value), name, min, max, divisor, hint))


def branch(
    self: Graph, condition: Value | Size, if_true: Callable[[], Any], if_false: Callable[[], Any]
) -> Any:
    """The values of one of two functions, which may differ in sizes. A run computes only those.

    `condition` is a bool of one element, or a size, which holds if it is positive.
    """
    first, second = _on_handles(self, if_true), _on_handles(self, if_false)
    if isinstance(condition, int | str | Dim):
        handles = _native.branch_on_size(self._handle, to_native(condition), first, second)
    else:
        handles = _native.branch(self._handle_of(condition), first, second)
    return _results(self, handles)


def repeat(
    self: Graph,
    count: Value | Size,
    body: Callable[..., Any],
    *initial: Value | complex,
    varying: Varying = None,
) -> Any:
    """A loop of `count` iterations, which carries values from each to the next.

    `body(step, *carried)` gives their next values, and then any others, which are stacked along a
    new first axis. The results are the last carried values, and then the stacks. `varying` maps
    the position of a carried value to the axes along which its size may change.
    """
    if not isinstance(count, int | str | Dim):
        count = measure(self, count)

    def iteration(step: str, carried: list[_native.Value]) -> list[_native.Value]:
        return _handles(self, body(Dim(step), *_values(self, carried)))

    carried = _carried(self, initial, varying)
    return _results(self, _native.repeat(self._handle, to_native(count), carried, iteration))


def while_loop(
    self: Graph,
    condition: Callable[..., Value],
    body: Callable[..., Any],
    *initial: Value | complex,
    varying: Varying = None,
) -> Any:
    """Like `repeat`, with `body(*carried)`, for as long as `condition(*carried)` holds."""

    def holds(carried: list[_native.Value]) -> _native.Value:
        return self._handle_of(condition(*_values(self, carried)))

    carried = _carried(self, initial, varying)
    return _results(self, _native.while_loop(carried, holds, _on_handles(self, body)))


def scan(
    self: Graph,
    sequences: Value | Sequence[Value],
    body: Callable[..., Any],
    *initial: Value | complex,
    axis: int = 0,
    reverse: bool = False,
    varying: Varying = None,
) -> Any:
    """Like `repeat`, with `body(*carried, *entries)`, along an axis of one sequence or several.

    With `reverse` the last entry comes first, but the stacks keep the order of the sequences.
    """
    carried = _carried(self, initial, varying)
    iteration = _on_handles(self, body)
    return _results(
        self, _native.scan(_handles(self, sequences), carried, iteration, axis, reverse)
    )


def _values(graph: Graph, handles: Iterable[_native.Value]) -> list[Value]:
    return [graph._value_of(handle) for handle in handles]


def _handles(graph: Graph, given: Any) -> list[_native.Value]:
    return [graph._handle_of(x) for x in (given if isinstance(given, tuple | list) else [given])]


def _results(graph: Graph, handles: list[_native.Value]) -> Any:
    values = _values(graph, handles)
    return values[0] if len(values) == 1 else tuple(values)


def _on_handles(graph: Graph, function: Callable[..., Any]) -> Callable[..., list[_native.Value]]:
    """`function` for callers that have lists of handles."""
    return lambda *lists: _handles(
        graph, function(*(x for each in lists for x in _values(graph, each)))
    )


def _carried(graph: Graph, initial: Sequence[Any], varying: Varying) -> list[_native.Carried]:
    axes = dict(varying or {})
    carried = [
        _native.Carried(graph._handle_of(x), all_to_native(axes.pop(position, ())))
        for position, x in enumerate(initial)
    ]
    if axes:
        raise Error(f"'varying' names {list(axes)}, but the loop carries {len(carried)} values")
    return carried
