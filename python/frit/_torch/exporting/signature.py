"""The inputs and the outputs of an exported program, under the names that its author gave them."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.utils import _pytree as pytree

from frit import Error

# The keys and positions that lead to a tensor, as in ("past", 0, "key").
Path = tuple[str | int, ...]

_WEIGHTS = InputKind.PARAMETER, InputKind.BUFFER, InputKind.CONSTANT_TENSOR
_GRADIENTS = OutputKind.GRADIENT_TO_PARAMETER, OutputKind.GRADIENT_TO_USER_INPUT


@dataclass(frozen=True, eq=False)
class Input:
    """One placeholder of the program's graph."""

    name: str
    example: Any  # A fake tensor, a symbolic integer, or a constant that the export has built in.
    path: Path = ()  # Of an argument: its name, and the way through its containers.
    weight: torch.Tensor | None = None  # Of a parameter, a buffer or a constant: its elements.


class Signature:
    def __init__(self, program: ExportedProgram) -> None:
        self.inputs = list(_inputs(program))
        self.arguments = [each for each in self.inputs if each.path]
        # Both by positions among the graph's outputs. A mutation gives an input its new elements.
        self.results: dict[int, str] = {}
        self.mutations: dict[int, Input] = {}

        specs = program.graph_signature
        inputs = zip(specs.input_specs, self.inputs, strict=True)
        by_target = {(spec.kind in _WEIGHTS, spec.target or spec.arg.name): x for spec, x in inputs}
        paths = _paths(program.call_spec.out_spec)
        for position, spec in enumerate(specs.output_specs):
            if spec.kind in (OutputKind.USER_OUTPUT, OutputKind.LOSS_OUTPUT):
                self.results[position] = unique(_result_name(next(paths)), self.results.values())
            elif spec.target is not None:
                is_argument = spec.kind in (
                    OutputKind.USER_INPUT_MUTATION,
                    OutputKind.GRADIENT_TO_USER_INPUT,
                )
                target = by_target[not is_argument, spec.target]
                if spec.kind in _GRADIENTS:
                    self.results[position] = f"{target.name}.grad"
                else:
                    self.mutations[position] = target


def unique(name: str, taken: Container[str]) -> str:
    """`name`, or else the first of `name_2`, `name_3` and so on that is free."""
    candidate, count = name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name}_{count}"
    return candidate


def _inputs(program: ExportedProgram) -> Iterator[Input]:
    weights = program.state_dict | program.constants
    paths = _argument_paths(program)
    names: set[str] = set()
    placeholders = program.graph.find_nodes(op="placeholder")
    for spec, node in zip(program.graph_signature.input_specs, placeholders, strict=True):
        path = next(paths) if spec.kind == InputKind.USER_INPUT else ()
        name = unique(".".join(map(str, path)) or spec.target or node.name, names)
        names.add(name)
        if spec.kind == InputKind.CUSTOM_OBJ:
            raise Error(f"the program holds {name!r}, which is an object of a custom class")
        weight = weights[spec.target] if spec.kind in _WEIGHTS and spec.target else None
        yield Input(name, node.meta["val"], path, weight)


def _argument_paths(program: ExportedProgram) -> Iterator[Path]:
    call = program.module_call_graph[0].signature
    assert call is not None
    positional, named = call.in_spec.children()
    names = [*(call.forward_arg_names or [])[: positional.num_children]]
    names += [f"arg_{position}" for position in range(len(names), positional.num_children)]
    trees = [*positional.children(), *named.children()]
    for name, tree in zip([*names, *named.context], trees, strict=True):
        yield from ((name, *path) for path in _paths(tree))


def _result_name(path: Path) -> str:
    has_name = bool(path) and isinstance(path[0], str)
    return ".".join(map(str, path if has_name else ("output", *path)))


def _paths(tree: pytree.TreeSpec) -> Iterator[Path]:
    if tree.is_leaf():
        yield ()
    for key, child in zip(_keys(tree), tree.children(), strict=True):
        yield from ((key, *path) for path in _paths(child))


def _keys(tree: pytree.TreeSpec) -> Sequence[str | int]:
    """Those of a container's entries, or else their positions.

    The context of a dict is the list of its keys. That of a dataclass or a `defaultdict` holds such
    a list, and that of a named tuple is its class.
    """
    context = getattr(tree.context, "_fields", tree.context)
    for keys in (context, *context) if isinstance(context, list | tuple) else ():
        is_list = isinstance(keys, list | tuple) and len(keys) == tree.num_children
        if is_list and all(isinstance(key, str | int) for key in keys):
            return list(keys)
    return range(tree.num_children)
