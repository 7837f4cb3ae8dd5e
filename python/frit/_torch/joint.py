"""Splits the joint graph of a training step into its forward and its backward graph.

PyTorch's partitioner chooses what is saved, and lets the backward graph compute the rest again. It
may choose to repeat what does not give the same values twice. This module corrects such choices.
"""

import operator
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
from torch import fx
from torch._functorch._aot_autograd.descriptors import SavedForBackwardsAOTOutput
from torch._functorch.partitioners import min_cut_rematerialization_partition, must_recompute
from torch.utils.checkpoint import CheckpointPolicy

from frit._torch import nodes
from frit._torch.inputs import mutated_inputs
from frit._torch.layouts import may_repeat_elements
from frit._torch.saved_layouts import SavedPairs, save_channels_last
from frit._torch.sizes import hint_of
from frit._torch.statistics import widen_statistics
from frit._torch.translate import tensors_in

aten = torch.ops.aten


def split_joint_graph(
    module: fx.GraphModule, inputs: Sequence[Any], *, num_fwd_outputs: int, **settings: Any
) -> tuple[fx.GraphModule, fx.GraphModule]:
    widen_statistics(module.graph)
    for node in filter(nodes.is_random, module.graph.nodes):
        for kept in (node, *nodes.picks(node)):
            kept.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    visible = _visible_tensors(module.graph, num_fwd_outputs)
    # Other code may write to these between the two passes, and eager's gradients would not change.
    unsaved = {node for node in visible.values() if not _is_saved_in_eager(node)}
    for node in unsaved:
        _ban_recomputation_from(node)
    unstable = unsaved.union(mutated_inputs(module.graph))
    places = [place for place, node in visible.items() if node in unstable]
    forward, backward = min_cut_rematerialization_partition(
        module, inputs, num_fwd_outputs=num_fwd_outputs, **settings
    )
    _save_random_numbers(forward.graph, backward.graph, num_fwd_outputs)
    visible = _visible_tensors(forward.graph, num_fwd_outputs)
    _save_copies(forward.graph, {visible[at] for at in places if at in visible}, num_fwd_outputs)
    save_channels_last(forward.graph, _saved_pairs(forward.graph, backward.graph, num_fwd_outputs))
    _match_names(_saved_pairs(forward.graph, backward.graph, num_fwd_outputs))
    forward.recompile()
    backward.recompile()
    return forward, backward


def _outputs(graph: fx.Graph) -> list[Any]:
    outputs: Any = graph.output_node().args[0]
    return list(outputs)


def _saved_pairs(forward: fx.Graph, backward: fx.Graph, result_count: int) -> SavedPairs:
    """The saved tensors follow the forward graph's results, and precede the backward graph's other
    tensors in the same order."""
    saved, received = (
        [node for node in ends if isinstance(nodes.example(node), torch.Tensor)]
        for ends in (_outputs(forward)[result_count:], backward.find_nodes(op="placeholder"))
    )
    return list(zip(saved, received, strict=False))


def _save_random_numbers(forward: fx.Graph, backward: fx.Graph, result_count: int) -> None:
    """With a memory budget of 0, the partitioner ignores the marks and saves only the inputs."""
    output = forward.output_node()
    drawn = {node.name: node for node in forward.nodes if nodes.is_random(node)}
    repeated = [node for node in backward.nodes if node.name in drawn and nodes.is_random(node)]
    for again in repeated:
        for used in nodes.picks(again) or [again]:
            saved = drawn[again.name]
            if used is not again:
                with forward.inserting_after(saved):
                    saved = forward.call_function(operator.getitem, (saved, used.args[1]))
                saved.meta = dict(used.meta)
            results = _outputs(forward)
            output.args = ((*results[:result_count], saved, *results[result_count:]),)
            notes = output.meta["desc"] = list(output.meta["desc"])
            notes.insert(result_count, SavedForBackwardsAOTOutput(0))
            first = next(node for node in backward.nodes if not nodes.is_number(node))
            with backward.inserting_before(first):
                received = backward.placeholder(f"saved_{used.name}")
            received.meta = dict(used.meta)
            used.replace_all_uses_with(received)
    if repeated:
        backward.eliminate_dead_code(lambda node: node not in repeated and node.is_impure())


def _match_names(pairs: SavedPairs) -> None:
    """To inline saved-tensor hooks, AOTAutograd finds a saved tensor by one name in both graphs."""
    for number, (node, placeholder) in enumerate(pairs):
        if node.name != placeholder.name:
            node.name = placeholder.name = placeholder.target = f"frit_saved_{number}"


def _visible_tensors(graph: fx.Graph, result_count: int) -> dict[str | int, fx.Node]:
    """Those whose memory the caller can reach: the inputs by name, and the results by position.

    The joint graph and its forward graph agree on these keys.
    """
    inputs = {node.name: node for node in graph.find_nodes(op="placeholder")}
    results = enumerate(_outputs(graph)[:result_count])
    return {
        place: nodes.base(node)
        for place, node in (*inputs.items(), *results)
        if isinstance(node, fx.Node)
        and getattr(nodes.example(node), "layout", None) == torch.strided
    }


def _readers(node: fx.Node) -> Iterator[fx.Node]:
    """The ops that need the elements of `node`, directly or through views."""
    for user in node.users:
        if nodes.is_view(user):
            yield from _readers(user)
        elif user.op != "output" and not nodes.reads_only_layout(user):
            yield user


def _is_saved_in_eager(node: fx.Node) -> bool:
    return any(nodes.is_backward(reader) or must_recompute(reader) for reader in _readers(node))


def _ban_recomputation_from(node: fx.Node) -> None:
    """The partitioner then saves what is computed from `node`, or something later still.

    An op that outgrows its operands, as `a[:, None] - b` does, is spared. Copying those is cheaper.
    """
    for reader in _readers(node):
        operands = [nodes.base(used) for used in reader.all_input_nodes]
        if _element_count([reader]) <= _element_count(operands):
            reader.meta["recompute"] = CheckpointPolicy.MUST_SAVE


def _element_count(of: Sequence[fx.Node]) -> int:
    return sum(hint_of(tensor.numel()) for tensor in tensors_in(list(map(nodes.example, of))))


def _save_copies(forward: fx.Graph, unstable: Collection[fx.Node], result_count: int) -> None:
    """In place of the `unstable` tensors and their views, saves copies from before any update."""
    output = forward.output_node()
    first_update = next(node for node in forward.nodes if nodes.mutates(node) or node is output)
    copies: dict[fx.Node, fx.Node] = {}

    def copy_of(node: fx.Node) -> fx.Node:
        if node in copies:
            return copies[node]
        if nodes.is_view(node):
            viewed = {nodes.source(node): copy_of(nodes.source(node))}
            with forward.inserting_before(output):
                copies[node] = forward.node_copy(node, lambda used: viewed.get(used, used))
        else:
            with forward.inserting_before(max(first_update, node.next)):
                copies[node] = _add_copy(forward, node)
        return copies[node]

    results = _outputs(forward)
    saved = [
        copy_of(node) if nodes.base(node) in unstable else node for node in results[result_count:]
    ]
    output.args = ((*results[:result_count], *saved),)


def _add_copy(graph: fx.Graph, node: fx.Node) -> fx.Node:
    """Unlike `clone`, it has the same strides, which the backward graph counts on."""
    example = nodes.example(node)
    if may_repeat_elements(example):
        copy = graph.call_function(torch.ops.frit.copy_span.default, (node,))
    else:
        copy = graph.call_function(aten.copy.default, (node, node))
    copy.meta["val"] = nodes.retyped(example, example.dtype)
    return copy


@torch.library.custom_op("frit::copy_span", mutates_args=())
def _copy_span(x: torch.Tensor) -> torch.Tensor:
    """Copies all the memory from the first element to the last."""
    copy = x.new_empty_strided(x.shape, x.stride())
    span = [copy.untyped_storage().nbytes() // x.itemsize], [1]
    copy.as_strided(*span).copy_(x.as_strided(*span))
    return copy
