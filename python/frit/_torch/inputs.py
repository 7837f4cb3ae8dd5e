"""What the notes that Dynamo and AOTAutograd leave on a graph say about its inputs."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import fx
from torch._functorch._aot_autograd import descriptors

from frit._torch import nodes


@dataclass(frozen=True)
class TraceFacts:
    """What the checks after tracing need of a forward graph. A cache keeps this, not the graph."""

    mutated: frozenset[int | None]  # The `argument_position` of each input that it writes.
    has_merged_inputs: bool
    folds_windows: bool  # Whether it has the gradient of `unfold`.

    @classmethod
    def of(cls, graph: fx.Graph) -> Self:
        folds = graph.find_nodes(op="call_function", target=torch.ops.aten.unfold_backward.default)
        return cls(
            mutated=frozenset(map(argument_position, mutated_inputs(graph))),
            has_merged_inputs=any(map(is_merged, graph.find_nodes(op="placeholder"))),
            folds_windows=bool(folds),
        )


def dynamo_example(node: object) -> Any:
    """The fake value of a node of Dynamo's graph. Such tensors share storages as eager's do."""
    return node.meta.get("example_value") if isinstance(node, fx.Node) else None


def mutated_inputs(graph: fx.Graph) -> list[fx.Node]:
    """Those that the graph writes, and those that AOTAutograd overwrites with a result."""
    written = {nodes.source(node) for node in graph.nodes if nodes.is_in_place(node)}
    notes = map(_without_wrappers, graph.output_node().meta.get("desc") or ())
    replaced = [n.mutated_input for n in notes if isinstance(n, descriptors.InputMutationAOTOutput)]
    return [
        node
        for node in graph.find_nodes(op="placeholder")
        if node in written or _note_on(node) in replaced
    ]


def argument_position(node: fx.Node) -> int | None:
    """That of the argument of Dynamo's graph which the input `node` is, or is a part of."""
    note = _note_on(node)
    return note.idx if isinstance(note, descriptors.PlainAOTInput) else None


def is_merged(node: fx.Node) -> bool:
    """Whether the input stands for several arguments that overlap."""
    merged = descriptors.ViewBaseAOTInput, descriptors.SyntheticBaseAOTInput
    return isinstance(_note_on(node), merged)


def _note_on(node: fx.Node) -> object:
    return _without_wrappers(node.meta.get("desc"))


def _without_wrappers(note: object) -> object:
    """The note on a tensor subclass, in place of that on a tensor within it."""
    parts = descriptors.SubclassGetAttrAOTInput, descriptors.SubclassGetAttrAOTOutput
    return _without_wrappers(note.base) if isinstance(note, parts) else note
