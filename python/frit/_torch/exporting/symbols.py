"""The dynamic sizes of an exported program, and fake inputs that have them.

Tracing adds guards to the `ShapeEnv` of its fake tensors. So the symbols are copied into a new one,
which leaves the user's program as it was, and is the same for a program that was read from a file.
"""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch._dynamo.source import ConstantSource
from torch._subclasses import FakeTensorMode
from torch.export import ExportedProgram
from torch.fx.experimental.symbolic_shapes import ShapeEnv
from torch.utils._sympy.value_ranges import ValueRanges

from frit._torch.exporting.signature import Input, Signature, unique
from frit._torch.sizes import Size, environment_of, hint_of

# PyTorch traces as if every dynamic size were at least this. It gives that bound to each size that
# has no `Dim` of its own, but never checks it, so an exported program takes sizes of 0 and 1 too.
_LEAST_TRACED = 2
_NAME = re.compile(r"(?!(min|max|i\d+|true|false|inf|nan)$)[A-Za-z_]\w*", re.ASCII)


@dataclass(frozen=True)
class Symbol:
    name: str
    least: int
    greatest: int
    hint: int
    traced: sympy.Expr  # What stands for it while tracing: a constant, if the user has fixed it.


class Symbols:
    def __init__(
        self, program: ExportedProgram, signature: Signature, dims: Mapping[str, int]
    ) -> None:
        """The sizes that `dims` fixes are constants, so the trace is right for 0 and 1 too."""
        self.environment = ShapeEnv()
        self.mode = FakeTensorMode(
            shape_env=self.environment, allow_non_fake_inputs=True, export=True
        )
        self._symbols: dict[sympy.Symbol, Symbol] = {}  # By the program's own.
        self._hints: dict[sympy.Symbol, sympy.Integer] = {}  # The values that the trace follows.
        sizes = [found for each in signature.inputs for found in _dynamic_sizes(each)]
        # A symbol takes its name from a size that is just that symbol, if there is one.
        for place, size, is_axis in sorted(sizes, key=lambda each: not each[1].node.expr.is_Symbol):
            for original in sorted(size.node.expr.free_symbols - self._symbols.keys(), key=str):
                given = _given_name(original, environment_of(size))
                name = unique(given or _name_after(place, size), [each.name for each in self])
                bounds = program.range_constraints.get(original, ValueRanges.unknown_int())
                if is_axis and bounds.lower == _LEAST_TRACED and not given:
                    bounds = ValueRanges(0, bounds.upper)
                hint = _hint(original, size)
                self._add(original, name, bounds, hint, is_axis, dims.get(name))

    def __iter__(self) -> Iterator[Symbol]:
        return iter(self._symbols.values())

    def renewed(self, example: Any) -> Any:
        """A fake tensor or a number of the program, in the new symbols.

        A tensor keeps the order of its axes in memory, on which the program's views may rely.
        """
        if isinstance(example, torch.SymInt):
            return self.size(example.node.expr)
        if not isinstance(example, torch.Tensor):
            return example
        shape = [self.renewed(size) for size in example.shape]
        with self.mode:
            layout = shape, axes_in_memory(example)
            return torch.empty_permuted(*layout, dtype=example.dtype, device=example.device)

    def size(self, original: sympy.Expr) -> Size:
        """An expression in the program's symbols, in the new ones."""
        expression = original.xreplace({old: new.traced for old, new in self._symbols.items()})
        if expression.is_Integer:
            return int(expression)
        hint = int(expression.xreplace(self._hints))
        return self.environment.create_symintnode(expression, hint=hint)

    def covers(self, original: sympy.Expr) -> bool:
        """Whether the inputs' sizes determine the expression."""
        return bool(original.free_symbols <= self._symbols.keys())

    def _add(
        self,
        original: sympy.Symbol,
        name: str,
        bounds: ValueRanges[Any],
        hint: int,
        is_axis: bool,
        fixed: int | None,
    ) -> None:
        lower, upper = bounds.lower, bounds.upper
        least, greatest = int(max(lower, -sys.maxsize)), int(min(upper, sys.maxsize))
        least = max(least, 0) if is_axis else least
        if fixed is not None and least <= fixed <= greatest:  # The compiler refuses any other.
            self._symbols[original] = Symbol(name, least, greatest, fixed, sympy.Integer(fixed))
            return
        traced = sympy.Symbol(f"s{len(self._symbols)}", **original.assumptions0)
        if is_axis and lower < _LEAST_TRACED < upper:
            lower = _LEAST_TRACED
        self._symbols[original] = Symbol(name, least, greatest, hint, traced)
        self._hints[traced] = sympy.Integer(max(hint, lower))
        self.environment.add_backed_var_to_val(traced, self._hints[traced])
        self.environment.var_to_range[traced] = ValueRanges(lower, upper)
        self.environment.var_to_sources[traced] = [ConstantSource(name)]


def axes_in_memory(tensor: torch.Tensor) -> list[int]:
    """Outermost first. A tensor that is expanded counts as row-major."""
    strides = [hint_of(stride) for stride in tensor.stride()]
    axes = list(range(tensor.dim()))
    return sorted(axes, key=lambda axis: -strides[axis]) if all(strides) else axes


def _dynamic_sizes(given: Input) -> Iterator[tuple[str, torch.SymInt, bool]]:
    """The place of each, as in `x_0` for the first axis of `x`, and whether it is an axis."""
    if isinstance(given.example, torch.SymInt):
        yield given.name, given.example, False
    elif isinstance(given.example, torch.Tensor):
        for axis, size in enumerate(given.example.shape):
            if isinstance(size, torch.SymInt):
                yield f"{given.name}_{axis}", size, True


def _given_name(symbol: sympy.Symbol, environment: ShapeEnv) -> str | None:
    """That of its `Dim`. A `.pt2` file does not keep it."""
    for source in environment.var_to_sources.get(symbol, ()):
        name = environment.source_name_to_debug_name.get(source.name, source.name)
        if _NAME.fullmatch(name):
            return name
    return None


def _name_after(place: str, size: torch.SymInt) -> str:
    """For a symbol of `size`, which may be a formula such as `2 * root`."""
    name = re.sub(r"\W", "_", place, flags=re.ASCII)
    name = name if size.node.expr.is_Symbol else f"{name}_root"
    return name if _NAME.fullmatch(name) else f"_{name}"


def _hint(symbol: sympy.Symbol, size: torch.SymInt) -> int:
    """Its value in the export's example. A file only keeps that of the whole `size`."""
    if size.node.hint is not None and size.node.expr.free_symbols == {symbol}:
        for solution in sympy.solve_linear(size.node.expr - size.node.hint, symbols=[symbol])[1:]:
            if solution.is_Integer:
                return int(solution)
    return hint_of(environment_of(size).create_symintnode(symbol, hint=None))
