"""Keeps a compiled function from calls whose arguments share memory in a way that it cannot serve.

AOTAutograd takes the arguments that a function mutates to be apart from all others, and reorders
reads and writes on that ground. If they overlap in the first call, it instead merges them into one
tensor and builds their offsets into the graph. Dynamo checks neither in later calls.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Collection, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import fx
from torch.utils._python_dispatch import is_traceable_wrapper_subclass

from frit._torch.inputs import TraceFacts, dynamo_example
from frit._torch.memory import address_of, plain_parts
from frit._torch.translate import tensors_in

# Tells whether the compiled function can serve a call with these arguments.
Check = Callable[[Sequence[Any]], bool]

OVERLAP = "a mutated argument overlaps another, or did when the function was compiled"

# The steps that NumPy may spend on proving that two interleaved tensors have no element in common.
_SEARCH_BUDGET: Any = 1 << 16  # NumPy's annotations allow only its two named budgets.


def overlap_check(
    original: fx.GraphModule, first_call: Sequence[Any], traced: TraceFacts
) -> Check | None:
    """`traced` tells of the forward graph that AOTAutograd made of `original`.

    None stands for a function that can serve any call.
    """
    if traced.has_merged_inputs:
        is_reliable = _is_merged_reliably(first_call, original)
        return functools.partial(_is_arranged, _arrangement(first_call) if is_reliable else None)
    return _Apart(first_call, traced.mutated) if traced.mutated else None


def has_overlap(arguments: Sequence[Any]) -> bool:
    """Whether any two have an element in common, or lie interleaved."""
    return bool(_neighbours([part for argument in arguments for part in plain_parts(argument)]))


class _Apart:
    """Tells whether each mutated argument shares no element with any other argument."""

    def __init__(self, first_call: Sequence[Any], mutated: Collection[int | None]) -> None:
        self._positions = [at for at, each in enumerate(first_call) if plain_parts(each)]
        self._has_wrappers = any(map(is_traceable_wrapper_subclass, first_call))
        self._is_mutated = [
            at in mutated for at in self._positions for _ in plain_parts(first_call[at])
        ]
        # With a gradient, the write follows the whole graph, and so outdates all that it has saved
        # from the same storage.
        self._needs_own_storage = torch.is_grad_enabled() and any(
            first_call[at].requires_grad for at in self._positions if at in mutated
        )

    def __call__(self, arguments: Sequence[Any]) -> bool:
        if len(self._is_mutated) < 2:
            return True
        tensors = [arguments[position] for position in self._positions]
        if self._has_wrappers:
            tensors = [part for tensor in tensors for part in plain_parts(tensor)]
        if self._needs_own_storage and self._shares_a_storage(tensors):
            return False
        for first, second in _neighbours(tensors):
            is_written = self._is_mutated[first] or self._is_mutated[second]
            if is_written and _share_elements(tensors[first], tensors[second]):
                return False
        return True

    def _shares_a_storage(self, tensors: Sequence[torch.Tensor]) -> bool:
        storages = [tensor.untyped_storage() for tensor in tensors]
        written = itertools.compress(storages, self._is_mutated)
        return any(storages.count(storage) > 1 for storage in written)


def _neighbours(tensors: Sequence[torch.Tensor]) -> list[tuple[int, int]]:
    """The positions of each two tensors of which one begins between the other's ends."""
    starts = list(map(address_of, tensors))
    lengths = [each.nbytes if each.is_contiguous() else _extent(each) for each in tensors]
    ends = list(map(operator.add, starts, lengths))
    if all(map(operator.le, sorted(ends), sorted(starts)[1:])):
        return []  # The usual case, found with no loop in Python.
    pairs: list[tuple[int, int]] = []
    unfinished: list[int] = []
    for position in sorted(range(len(starts)), key=starts.__getitem__):
        unfinished = [earlier for earlier in unfinished if ends[earlier] > starts[position]]
        pairs += [(earlier, position) for earlier in unfinished]
        unfinished.append(position)
    return pairs


def _extent(tensor: torch.Tensor) -> int:
    """The bytes from the first element to the end of the last."""
    strides = tensor.stride()
    return (sum(map(operator.mul, tensor.shape, strides)) - sum(strides) + 1) * tensor.itemsize


def _share_elements(a: torch.Tensor, b: torch.Tensor) -> bool:
    try:
        return a.device == b.device and np.shares_memory(_outline(a), _outline(b), _SEARCH_BUDGET)
    except np.exceptions.TooHardError:
        return True


def _outline(tensor: torch.Tensor) -> np.ndarray:
    """An array with the tensor's addresses, which may be a GPU's. It must not be read."""
    layout = {
        "data": (address_of(tensor), True),
        "shape": tuple(tensor.shape),
        "strides": tuple(stride * tensor.itemsize for stride in tensor.stride()),
        "typestr": f"|V{tensor.itemsize}",
        "version": 3,
    }
    return np.asarray(SimpleNamespace(__array_interface__=layout))


def _is_arranged(as_in_first_call: list[Any] | None, arguments: Sequence[Any]) -> bool:
    """For a graph with merged arguments, which only serves views just like the first ones."""
    return as_in_first_call is not None and _arrangement(arguments) == as_in_first_call


def _arrangement(arguments: Sequence[Any]) -> list[Any] | None:
    """Which tensors are views of which, and how. None if unrelated ones overlap."""
    tensors = [part for argument in arguments for part in plain_parts(argument)]
    bases = [tensor if tensor._base is None else tensor._base for tensor in tensors]
    if any(bases[first] is not bases[second] for first, second in _neighbours(tensors)):
        return None
    numbers: dict[int, int] = {}
    return [
        (numbers.setdefault(id(base), len(numbers)), _layout(base), _layout(tensor))
        for tensor, base in zip(tensors, bases, strict=True)
    ]


def _layout(tensor: torch.Tensor) -> tuple[Any, ...]:
    return tensor.dtype, tensor.shape, tensor.stride(), tensor.storage_offset()


def _is_merged_reliably(first_call: Sequence[Any], original: fx.GraphModule) -> bool:
    """AOTAutograd mistakes the offsets in unusual bases, and in results that view an argument."""
    tensors = tensors_in(first_call)
    bases = [tensor._base for tensor in tensors if tensor._base is not None]
    if not bases or any(not base.is_contiguous() or base.storage_offset() for base in bases):
        return False
    (output,) = original.graph.find_nodes(op="output")
    given = _storages(original.graph.find_nodes(op="placeholder"))
    return given.isdisjoint(_storages(output.all_input_nodes))


def _storages(nodes: Sequence[fx.Node]) -> set[torch.UntypedStorage]:
    return {part.untyped_storage() for node in nodes for part in plain_parts(dynamo_example(node))}
