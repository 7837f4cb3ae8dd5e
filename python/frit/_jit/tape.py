"""The work that Python does before each launch: arithmetic on the arguments that are numbers.

Values live in numbered slots, of which the first are the call's arrays and numbers.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

_ANY = object()


class _Step(NamedTuple):
    function: Callable[..., Any]
    operands: Sequence[int]
    slot: int
    required: object  # What the result must equal for the trace to hold.


class Tape:
    def __init__(self, leaf_count: int) -> None:
        self._leaf_count = leaf_count
        self._constants: list[Any] = []  # For the other slots. None where a step writes.
        self._steps: list[_Step] = []

    def add_constant(self, value: object) -> int:
        self._constants.append(value)
        return self._leaf_count + len(self._constants) - 1

    def add_step(
        self, function: Callable[..., Any], operands: Sequence[int], required: object = _ANY
    ) -> int:
        slot = self.add_constant(None)
        self._steps.append(_Step(function, operands, slot, required))
        return slot

    def replay(self, leaves: list[Any]) -> list[Any] | None:
        """The value of each slot, or None if these numbers need a trace of their own."""
        slots = leaves + self._constants
        for function, operands, slot, required in self._steps:
            try:
                slots[slot] = function(*[slots[operand] for operand in operands])
            except (ArithmeticError, ValueError):
                return None  # Tracing again raises it inside the function, which may handle it.
            if required is not _ANY and slots[slot] != required:
                return None
        return slots
