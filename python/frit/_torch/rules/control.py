"""PyTorch's branches and loops, as Frit's."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from frit import _native
from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.computed import check, margin
from frit._torch.rules.table import Argument, Call, Subgraph, rule

higher_order = torch.ops.higher_order

Results = list[Value | None]
Handles = list[_native.Value]


@rule(higher_order.cond)
def cond(
    call: Call, condition: Argument, if_true: Subgraph, if_false: Subgraph, operands: Sequence[Any]
) -> Results:
    _prepare(call, if_true, if_false)
    return _branch(call, condition, lambda: if_true(*operands), lambda: if_false(*operands))


def switch(
    call: Call, index: Argument, cases: Sequence[Subgraph], operands: Sequence[Any]
) -> Results:
    _prepare(call, *cases)
    chosen = call("reshape", call.cast(index, torch.int64), shape=[])

    def compare(op: str, bound: int) -> Value:
        return call(op, chosen, call.cast(bound, torch.int64))

    def among(first: int, end: int) -> Results:
        if end - first == 1:
            return cases[first](*operands)
        middle = (first + end) // 2
        halves = functools.partial(among, first, middle), functools.partial(among, middle, end)
        return _branch(call, compare("lt", middle), *halves)

    is_case = call("and", compare("ge", 0), compare("lt", len(cases)))
    check(call.builder, is_case, f"the index is out of range for {len(cases)} branches")
    return among(0, len(cases))


if hasattr(higher_order, "switch"):  # Older versions of PyTorch lack it.
    rule(higher_order.switch)(switch)


@rule(higher_order.invoke_subgraph)
def invoke(call: Call, body: Subgraph, name: str | None, *operands: Any) -> Results:
    _prepare(call, body)
    return body(*operands)


@rule(higher_order.while_loop)
def while_loop(
    call: Call,
    condition: Subgraph,
    body: Subgraph,
    initial: Sequence[Argument],
    others: Sequence[Any],
) -> Results:
    loop = Loop(call, initial, condition, body)
    return loop.run_while(lambda *x: condition(*x, *others), lambda *x: body(*x, *others))


@rule(higher_order.while_loop_stack_output)
def while_loop_with_history(
    call: Call,
    condition: Subgraph,
    body: Subgraph,
    initial: Sequence[Operand],
    others: Sequence[Any],
) -> list[Value]:
    """The values after each iteration, or the initial ones if there is none. Gradients use it."""
    loop = Loop(call, initial, condition, body)
    results = loop.run_while(lambda *x: condition(*x, *others), lambda *x: 2 * body(*x, *others))
    histories = []
    for first, stack in zip(initial, _given(results[len(initial) :]), strict=True):
        rows = call("concat", stack, call("unsqueeze", first, axes=[0]), axis=0)
        length = _native.Dim(f"max({stack.handle.sizes[0]}, 1)")
        histories.append(call("slice", rows, axis=0, stop=length))
    return histories


@rule(higher_order.scan)
def scan(
    call: Call,
    body: Subgraph,
    initial: Sequence[Value],
    sequences: Sequence[Value],
    others: Sequence[Any],
) -> Results:
    return Loop(call, initial, body).run_along(sequences, lambda *x: body(*x, *others))


@rule(higher_order.map_impl)
def map_entries(
    call: Call, body: Subgraph, sequences: Sequence[Value], others: Sequence[Any]
) -> Results:
    return scan(call, body, [], sequences, others)


def _prepare(call: Call, *subgraphs: Subgraph) -> None:
    if len({x.device for x in call.examples if isinstance(x, torch.Tensor)}) > 1:
        raise UnsupportedError("with results on several devices")
    if any(subgraph.is_random for subgraph in subgraphs):
        call.builder.seed()  # No input can be declared inside.


def _given(results: Iterable[Value | None]) -> list[Value]:
    return [result for result in results if result is not None]


def _handles(results: Iterable[Value | None]) -> Handles:
    return [result.handle for result in _given(results)]


def _in_places_of(pattern: Results, values: Iterable[Value]) -> Results:
    """Puts back the results that are None, which do not pass through Frit's graph."""
    remaining = iter(values)
    return [None if each is None else next(remaining) for each in pattern]


def _branch(
    call: Call, condition: Argument, if_true: Callable[[], Results], if_false: Callable[[], Results]
) -> Results:
    pattern: Results = []

    def arm(body: Callable[[], Results]) -> Handles:
        pattern[:] = body()
        return _handles(pattern)

    arms = functools.partial(arm, if_true), functools.partial(arm, if_false)
    size = _native.Dim(f"{margin(call.builder, condition)} + 1")
    handles = _native.branch_on_size(call.builder.graph, size, *arms)
    return _in_places_of(pattern, call.builder.values(handles))


class Loop:
    """One whose body draws random numbers also carries a key, from which each iteration draws."""

    def __init__(self, call: Call, initial: Sequence[Argument], *subgraphs: Subgraph) -> None:
        _prepare(call, *subgraphs)
        self._builder = call.builder
        is_random = any(subgraph.is_random for subgraph in subgraphs)
        keys = [call.builder.new_random_key()] if is_random else []
        self._key_count = len(keys)
        carried = [*keys, *map(call.builder.tensor, initial)]
        self._initial = [_native.Carried(value.handle, []) for value in carried]
        self._pattern: Results = []

    def run_while(self, condition: Callable[..., Results], body: Callable[..., Results]) -> Results:
        def holds(carried: Handles) -> _native.Value:
            (flag,) = self._apply(condition, carried)[self._key_count :]
            assert flag is not None
            return self._builder.convert(flag, torch.bool).handle

        iteration = functools.partial(self._iterate, body)
        return self._results(_native.while_loop(self._initial, holds, iteration))

    def run_along(self, sequences: Sequence[Value], body: Callable[..., Results]) -> Results:
        def iteration(carried: Handles, entries: Handles) -> Handles:
            return self._iterate(body, carried + entries)

        return self._results(_native.scan(_handles(sequences), self._initial, iteration, 0, False))

    def _iterate(self, body: Callable[..., Results], arguments: Handles) -> Handles:
        self._pattern = self._apply(body, arguments)
        return _handles(self._pattern)

    def _apply(self, function: Callable[..., Results], arguments: Handles) -> Results:
        """Gives the next key too, if there is one."""
        values = self._builder.values(arguments)
        if not self._key_count:
            return function(*values)
        (key,) = self._builder.apply("random", values[0], dtype=torch.int64)
        with self._builder.seeded_by(key):
            return [key, *function(*values[1:])]

    def _results(self, handles: Handles) -> Results:
        return _in_places_of(self._pattern, self._builder.values(handles))[self._key_count :]
