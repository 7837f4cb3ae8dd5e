"""What tracing took for granted about the sizes, as requirements that each run checks.

The graph is only right where these hold. Dynamo would compile again for other sizes, and an
executable refuses them.
"""

import ast
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
import torch
from torch import fx
from torch.export import ExportedProgram
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_and, sym_or

from frit import Error
from frit._torch import nodes
from frit._torch.calls import graph_modules
from frit._torch.computed import check
from frit._torch.exporting.building import StandaloneBuilder
from frit._torch.exporting.copies import observed_choices
from frit._torch.exporting.signature import Input
from frit._torch.exporting.symbols import Symbols
from frit._torch.layouts import is_row_major
from frit._torch.origins import origin_of
from frit._torch.sizes import Size
from frit._torch.translate import tensors_in

aten = torch.ops.aten

_SQUEEZES = aten.squeeze, aten.squeeze_copy


class Assumptions:
    def __init__(self, builder: StandaloneBuilder, symbols: Symbols) -> None:
        self._builder = builder
        self._symbols = symbols
        self._names = {
            each.traced: sympy.Symbol(each.name) for each in symbols if each.traced.is_Symbol
        }

    def require_of_export(self, program: ExportedProgram, examples: Mapping[Input, Any]) -> None:
        """What `program.module()` checks at each call. Symbols have their own ranges already."""
        for original, bounds in program.range_constraints.items():
            if original.is_Symbol or not self._symbols.covers(original):
                continue
            size = self._symbols.size(original)
            # The bounds that follow from those of its symbols would only rule out 0 and 1.
            if isinstance(size, torch.SymInt):
                implied = self._symbols.environment.bound_sympy(size.node.expr)
                if bounds.lower > implied.lower:
                    self.require(size.node.expr >= bounds.lower, "the export")
                if bounds.upper < implied.upper:
                    self.require(size.node.expr <= bounds.upper, "the export")
        for code in program._guards_code:
            if ".stride()" not in code and ".storage_offset()" not in code:  # Any layout will do.
                holds = _evaluate_guard(code, examples)
                if holds is False:
                    raise Error(f"the fixed sizes do not fit the export, which needs {code}")
                if holds is not True:
                    self.require(holds.node.expr, "the export")

    def require_same_copies(self, program: ExportedProgram, arguments: Sequence[Input]) -> None:
        """With a size of 1 or another layout, an op that copied in the example may give a view."""
        examples = tensors_in([each.example for each in arguments])
        for node in observed_choices(program.graph):
            if not all(map(is_row_major, examples)):
                raise Error(
                    f"the program writes a tensor that {origin_of(node)} may or may not copy, "
                    "which depends on the layout. Export it with contiguous inputs"
                )
            source = nodes.example(nodes.source(node))
            for size in () if is_row_major(source) else source.shape:
                if isinstance(size, torch.SymInt) and self._symbols.covers(size.node.expr):
                    self._require_not_one(self._symbols.size(size.node.expr), node)

    def require_of_trace(self, module: fx.GraphModule) -> None:
        """The guards that tracing and translating have added."""
        environment = self._symbols.environment
        for guard in list(environment.guards):
            self.require(guard.expr, "the trace")
        for part in graph_modules(module):
            for node in part.graph.nodes:
                if getattr(node.target, "overloadpacket", None) in _SQUEEZES:
                    self._require_kept_axes(node)

    def require(self, condition: sympy.Basic, whose: str) -> None:
        self._builder.set_label(whose)
        holds = self._symbols.environment.create_symboolnode(condition)
        check(self._builder, holds, f"it needs {condition.xreplace(self._names)}")

    def _require_kept_axes(self, node: fx.Node) -> None:
        """Tracing takes a dynamic size not to be 1, for which `squeeze` gives another rank."""
        shape = nodes.example(nodes.source(node)).shape
        axes = nodes.named_arguments(node).get("dim", range(len(shape)))
        for axis in ([axes] if isinstance(axes, int) else axes) if shape else ():
            if not statically_known_true(shape[axis] == 1):
                self._require_not_one(shape[axis], node)

    def _require_not_one(self, size: Size, node: fx.Node) -> None:
        if isinstance(size, torch.SymInt) and size.node.expr.free_symbols <= self._names.keys():
            self.require(sympy.Ne(size.node.expr, 1), str(origin_of(node)))


def _evaluate_guard(code: str, examples: Mapping[Input, Any]) -> Any:
    """An export keeps a guard as Python code, such as `L['x'].size()[0] % 2 == 0`."""
    arguments = [each for each in examples if each.path]
    sources = {_joined(each.path): examples[each] for each in arguments}
    sources |= {_joined(("flat_args", at)): examples[each] for at, each in enumerate(arguments)}
    rewriter = _GuardRewriter(code, sources)
    tree = ast.fix_missing_locations(rewriter.visit(ast.parse(code, mode="eval")))
    return eval(compile(tree, "<guard>", "eval"), rewriter.names)


def _joined(path: tuple[Any, ...]) -> str:
    """The entries of `*args` are both `args_0` and `args[0]`."""
    return "_".join(map(str, path))


class _GuardRewriter(ast.NodeTransformer):
    """Makes a guard give a symbolic bool, where Python would ask for its truth at the hints."""

    def __init__(self, code: str, sources: Mapping[str, Any]) -> None:
        self._code = code
        self._sources = sources
        self.names: dict[str, Any] = {
            "math": math,
            "torch": torch,
            "min": lambda *sizes: functools.reduce(torch.sym_min, sizes),
            "max": lambda *sizes: functools.reduce(torch.sym_max, sizes),
        }

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return self._call(sym_and if isinstance(node.op, ast.And) else sym_or, *node.values)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        is_not = isinstance(node.op, ast.Not)
        return self._call(torch.sym_not, node.operand) if is_not else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Attribute) and node.func.attr == "size":
            node.func.value = self.visit(node.func.value)
            return node
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript | ast.Attribute) -> ast.AST:
        path: list[Any] = []
        root: ast.expr = node
        while isinstance(root, ast.Subscript | ast.Attribute):
            key = root.attr if isinstance(root, ast.Attribute) else ast.literal_eval(root.slice)
            path.insert(0, key)
            root = root.value
        if not (isinstance(root, ast.Name) and root.id == "L"):
            return self.generic_visit(node)
        for name in _joined(tuple(path)), _joined(tuple(path[1:])):  # It may be in `**kwargs`.
            if name in self._sources:
                return self._name(self._sources[name])
        raise Error(f"the export needs {self._code}, but has no input {ast.unparse(node)}")

    visit_Attribute = visit_Subscript

    def _call(self, function: Any, *arguments: ast.expr) -> ast.expr:
        return ast.Call(self._name(function), [self.visit(each) for each in arguments], [])

    def _name(self, value: Any) -> ast.expr:
        name = f"value{len(self.names)}"
        self.names[name] = value
        return ast.Name(name, ast.Load())
