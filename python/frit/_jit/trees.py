"""Nested tuples, lists and dicts."""

from collections.abc import Callable, Iterator
from typing import Any


def is_sequence(kind: type) -> bool:
    return kind is tuple or kind is list or (issubclass(kind, tuple) and hasattr(kind, "_make"))


def map_leaves(
    function: Callable[[Any], Any], tree: Any, is_leaf: Callable[[Any], bool] | None = None
) -> Any:
    """The same containers, with `function` applied to everything else and to what `is_leaf`."""
    kind = type(tree)
    if (kind is not dict and not is_sequence(kind)) or (is_leaf is not None and is_leaf(tree)):
        return function(tree)
    if kind is dict:
        return {name: map_leaves(function, item, is_leaf) for name, item in tree.items()}
    return getattr(kind, "_make", kind)([map_leaves(function, item, is_leaf) for item in tree])


def leaves_of(tree: Any, is_leaf: Callable[[Any], bool] | None = None) -> list[Any]:
    leaves: list[Any] = []
    map_leaves(leaves.append, tree, is_leaf)
    return leaves


def containers_of(tree: Any) -> Iterator[Any]:
    """Those that `map_leaves` takes apart."""
    if type(tree) is dict or is_sequence(type(tree)):
        yield tree
        for item in tree.values() if type(tree) is dict else tree:
            yield from containers_of(item)
