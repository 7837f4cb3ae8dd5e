"""Nested tuples, lists and dicts."""

from collections.abc import Callable
from typing import Any


def is_sequence(kind: type) -> bool:
    return kind is tuple or kind is list or (issubclass(kind, tuple) and hasattr(kind, "_make"))


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same containers, with `function` applied to everything else."""
    kind = type(tree)
    if kind is dict:
        return {name: map_leaves(function, item) for name, item in tree.items()}
    if is_sequence(kind):
        return getattr(kind, "_make", kind)([map_leaves(function, item) for item in tree])
    return function(tree)
