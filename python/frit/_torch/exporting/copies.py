"""Ops such as `reshape` give a view or a copy, by their operand's layout. A write can tell which.

A graph fixes that choice as it was for the example. So a program that can tell is only right for
inputs that lead to the same choice.
"""

from collections import defaultdict
from collections.abc import Iterator

import torch
from torch import fx

from frit._torch import nodes

aten = torch.ops.aten

_MAY_COPY = aten.contiguous, aten.reshape, aten.reshape_as, aten.flatten, aten.ravel


def observed_choices(graph: fx.Graph) -> Iterator[fx.Node]:
    """Such ops of a program's graph, where a write reaches one side and the other is used later."""
    families: dict[fx.Node, list[fx.Node]] = defaultdict(list)
    for node in graph.nodes:
        families[_ancestry(node)[-1]].append(node)
    for root, family in families.items():
        writes = list(filter(nodes.is_in_place, family))
        for node in family if writes else ():
            if getattr(node.target, "overloadpacket", None) not in _MAY_COPY:
                continue
            results = {each for each in family if node in _ancestry(each)}
            for write in (each for each in writes if each > node):
                others = set(family) - results if write in results else results
                is_seen_by_caller = root.op == "placeholder" and root in others
                if is_seen_by_caller or any(user > write for x in others for user in x.users):
                    yield node
                    break


def _ancestry(node: fx.Node) -> list[fx.Node]:
    """The node, and those whose memory it may share, from the nearest on."""
    may_share = nodes.is_view(node) or nodes.is_in_place(node)
    return [node, *_ancestry(nodes.source(node))] if may_share else [node]
