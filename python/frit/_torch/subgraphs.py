"""The graphs that an op such as `torch.cond` holds, translated where that op applies them."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch import fx

from frit._torch import nodes
from frit._torch.builder import Builder, UnsupportedError, Value
from frit._torch.calls import graph_modules
from frit._torch.origins import origin_of
from frit._torch.translate import fit, is_translatable, require_supported

# Translates a node, given what stands for each of its inputs.
NodeTranslator = Callable[[fx.Node, Callable[[fx.Node], Any]], Any]


class InlinedGraph:
    """The `Subgraph` that rules are given."""

    def __init__(self, module: fx.GraphModule, builder: Builder, translate: NodeTranslator) -> None:
        self.module = module
        self._builder = builder
        self._translate = translate

    @property
    def is_random(self) -> bool:
        parts = graph_modules(self.module)
        return any(nodes.is_random(node) for part in parts for node in part.graph.nodes)

    def __call__(self, *arguments: Any) -> list[Value | None]:
        graph, builder = self.module.graph, self._builder
        operands: dict[fx.Node, Any] = {}
        with builder.subgraph():
            for node, argument in zip(graph.find_nodes(op="placeholder"), arguments, strict=True):
                operands[node] = fit(builder, argument, nodes.example(node))
            for node in graph.nodes:
                if node.op == "get_attr":
                    operands[node] = self._attribute(node)
                elif node.op == "call_function":
                    operands[node] = self._apply(node, operands)
            results: Any = fx.map_arg(graph.output_node().args[0], operands.__getitem__)
            listed = results if isinstance(results, list | tuple) else [results]
            return [None if result is None else builder.tensor(result) for result in listed]

    def _attribute(self, node: fx.Node) -> Any:
        found = nodes.attribute(node)
        if isinstance(found, torch.Tensor):
            return self._builder.conform(self._builder.constant(found), nodes.example(node))
        return InlinedGraph(found, self._builder, self._translate)

    def _apply(self, node: fx.Node, operands: dict[fx.Node, Any]) -> Any:
        if nodes.is_arithmetic(node) or nodes.reads_only_layout(node):
            return nodes.example(node)
        needed = f"it needs {node.target} ({origin_of(node)}"
        if node.target is not operator.getitem and not is_translatable(node.target):
            raise UnsupportedError(f"{needed})")
        try:
            require_supported([nodes.example(used) for used in node.all_input_nodes])
            results = self._translate(node, operands.__getitem__)
            nodes.require_used_results(node, results)
        except Exception as error:
            raise UnsupportedError(f"{needed}: {error})" if str(error) else f"{needed})") from error
        return results
