"""Corrects the type of the statistics that a norm saves for its gradient.

With an f16 or bf16 input and f32 parameters, as under autocast, the CPU's kernels keep the mean and
the inverse deviation in f32. PyTorch's tracing gives them the type of the input instead.
"""

from collections.abc import Iterator

import torch
from torch import fx

from frit._torch import nodes
from frit._torch.translate import tensors_in

aten = torch.ops.aten

_NORMS = (
    aten.native_layer_norm,
    aten.native_group_norm,
    aten.native_batch_norm,
    aten._native_batch_norm_legit,
    aten._native_batch_norm_legit_functional,
    aten._native_batch_norm_legit_no_training,
    aten._batch_norm_with_update_functional,
    aten._batch_norm_no_update,
)
_STATISTICS = (1, 2)  # Their positions among the results of each.


def widen_statistics(graph: fx.Graph) -> None:
    for node in graph.nodes:
        if getattr(node.target, "overloadpacket", None) not in _NORMS:
            continue
        operands = tensors_in([nodes.example(used) for used in node.all_input_nodes])
        if len({operand.dtype for operand in operands}) == 1:
            continue
        results = enumerate(nodes.example(node))
        node.meta["val"] = tuple(_wide(x) if at in _STATISTICS else x for at, x in results)
        for pick in nodes.picks(node):
            if pick.args[1] in _STATISTICS:
                for each in _with_views(pick):
                    each.meta["val"] = _wide(nodes.example(each))


def _with_views(node: fx.Node) -> Iterator[fx.Node]:
    yield node
    for user in filter(nodes.is_view, node.users):
        yield from _with_views(user)


def _wide(example: torch.Tensor) -> torch.Tensor:
    return nodes.retyped(example, torch.float32)
