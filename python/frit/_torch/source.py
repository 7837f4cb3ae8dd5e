"""An FX graph as Python text. Unlike the graph, the text is quick to store and to load."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import MethodType, SimpleNamespace
from typing import Any, Self

import sympy
from torch import fx
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP
from torch.fx.graph_module import _forward_from_src
from torch.utils._sympy.printers import PythonPrinter


@dataclass(frozen=True)
class Source:
    text: str  # It defines `forward`, whose first parameter is `self`.
    names: dict[str, Any]  # Its globals.
    attributes: dict[str, Any]  # Those of `self`: constants and subgraphs.
    formulas: dict[str, str] = field(default_factory=dict)  # More of them, as `formula` gives.

    @classmethod
    def of(cls, graph: fx.Graph, owner: fx.GraphModule, formulas: Mapping[str, str]) -> Self:
        """`owner` has the attributes that `graph` reads."""
        code = graph.python_code("self")
        read = {node.target.partition(".")[0] for node in graph.find_nodes(op="get_attr")}
        attributes = {name: getattr(owner, name) for name in sorted(read)}
        return cls(code.src, code.globals, attributes, dict(formulas))

    def function(self, methods: Mapping[str, Callable[..., Any]]) -> Callable[..., Any]:
        """`methods` are further attributes of `self`."""
        formulas = {name: evaluate(text) for name, text in self.formulas.items()}
        owner = SimpleNamespace(**self.attributes, **formulas, **methods)
        return MethodType(_forward_from_src(self.text, self.names), owner)


def formula(expression: sympy.Basic, symbols: list[sympy.Symbol]) -> str:
    """The text of a function that computes a size, made as Dynamo makes that of its guards."""
    return f"lambda {', '.join(map(str, symbols))}: {PythonPrinter().doprint(expression)}"


def evaluate(text: str) -> Any:
    """The function of a `formula`."""
    return eval(text, dict(SYMPY_INTERP))
