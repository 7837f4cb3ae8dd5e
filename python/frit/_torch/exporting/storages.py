"""`as_strided` names elements by their places in a storage, which Frit's values do not have."""

from collections.abc import Container

import torch
from torch import fx

from frit._torch import nodes
from frit._torch.exporting.symbols import axes_in_memory
from frit._torch.layouts import fills_its_storage

aten = torch.ops.aten


def read_storages_in_order(graph: fx.Graph, parts_of_storages: Container[fx.Node]) -> None:
    """Makes each `as_strided` read a row-major tensor that holds its whole storage.

    The inputs among `parts_of_storages` were exported in another layout than they will be given
    in, or with other elements around their own. That is lost, so such a use stays as it is,
    and is refused.
    """
    for node in graph.find_nodes(op="call_function", target=aten.as_strided.default):
        base, result = nodes.base(node), nodes.example(node)
        whole = nodes.example(base)
        if base in parts_of_storages or whole.dtype != result.dtype or not fills_its_storage(whole):
            continue
        order = axes_in_memory(whole)
        with graph.inserting_before(node):
            ordered = graph.call_function(aten.permute.default, (base, order))
        ordered.meta = node.meta | {"val": whole.permute(order)}
        node.target = aten.as_strided_copy.default
        node.args, node.kwargs = (ordered, *node.args[1:3], result.storage_offset()), {}
