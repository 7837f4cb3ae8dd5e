"""Tells whether what a function has captured is still as it was when a trace was made."""

from collections.abc import Sequence
from operator import call, is_
from typing import Any

from numpy.typing import NDArray

from frit._jit.captures import Captures, Place


class Guard:
    """A captured array or number is either an input or pinned.

    An input is treated like an argument: each call takes what is in its place then. A pinned value
    was used by the trace itself, so it must stay the same, and so must the elements of an array.
    """

    def __init__(self, captures: Captures, arrays: Sequence[int], numbers: Sequence[Place]) -> None:
        """The inputs are given by their keys in `captures`."""
        inputs = [captures.arrays[key] for key in arrays]
        inputs += [captures.numbers[place] for place in numbers]
        self._inputs = [(type(each.value), each.reads) for each in inputs]
        self.has_numbers = bool(numbers)
        pinned = [captures.arrays[key] for key in captures.arrays.keys() - arrays]
        self.pinned: list[NDArray[Any]] = [each.value for each in pinned]
        self._contents = list(map(_contents, self.pinned))
        self._numbers = {at: captures.numbers[at] for at in captures.numbers.keys() - numbers}
        self._reads = [read for read, _ in captures.identities]
        self._values = [value for _, value in captures.identities]
        for value, reads in (*pinned, *self._numbers.values()):
            self._reads += reads
            self._values += [value] * len(reads)
        # The cache knows some objects by their `id`, which must not pass to others.
        self._objects = [captures.objects[key] for key in captures.objects.keys() - arrays]

    def inputs(self) -> list[Any] | None:
        """The arrays and then the numbers that are inputs, or None if anything else has changed."""
        try:
            if not all(map(is_, map(call, self._reads), self._values)):
                return None
        except (LookupError, RuntimeError):  # Another thread is changing a container.
            return None
        if self._contents and list(map(_contents, self.pinned)) != self._contents:
            return None
        values = []
        for kind, reads in self._inputs:
            value = reads[0]()
            if type(value) is not kind or (reads[1:] and any(x() is not value for x in reads)):
                return None
            values.append(value)
        return values

    def changed_numbers(self) -> list[Place]:
        """The places of the pinned numbers that hold something else now."""
        return [place for place, (value, reads) in self._numbers.items() if reads[0]() is not value]


def _contents(array: NDArray[Any]) -> object:
    return array.dtype, array.shape, array.strides, array.tobytes()
