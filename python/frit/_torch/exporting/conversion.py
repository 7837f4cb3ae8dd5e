"""An exported program as one Frit graph, which holds its weights."""

import operator
from collections.abc import Collection, Mapping
from typing import Any

import sympy
import torch
from torch import fx
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import is_fake
from torch.export import ExportedProgram

from frit import Error, Status, _native
from frit._torch import nodes
from frit._torch.builder import Operand, UnsupportedError, Value
from frit._torch.exporting.assumptions import Assumptions
from frit._torch.exporting.building import StandaloneBuilder
from frit._torch.exporting.signature import Input, Signature, unique
from frit._torch.exporting.storages import read_storages_in_order
from frit._torch.exporting.symbols import Symbols
from frit._torch.exporting.tracing import trace
from frit._torch.fallbacks import Fallback, describe_error, describe_ops
from frit._torch.layouts import fills_its_storage, is_row_major
from frit._torch.origins import origin_of
from frit._torch.region import Region
from frit._torch.tensors import refusal
from frit._torch.translate import is_translatable, tensors_in

aten = torch.ops.aten

_NUMBER_DTYPES = {
    bool | torch.SymBool: torch.bool,
    int | torch.SymInt: torch.int64,
    float | torch.SymFloat: torch.float64,
}


def convert(
    program: ExportedProgram, dims: Mapping[str, int], tied_inputs: Collection[str]
) -> _native.Graph:
    """The graph is right for the sizes that `dims` fixes, but still has their symbols."""
    conversion = _Conversion(program, dims)
    conversion.require_zeros(tied_inputs)
    return conversion.graph()


class _Conversion:
    def __init__(self, program: ExportedProgram, dims: Mapping[str, int]) -> None:
        self._signature = Signature(program)
        inputs = self._signature.inputs
        for each in inputs:
            _require_plain(each)
        self._symbols = Symbols(program, self._signature, dims)
        examples = {each: self._symbols.renewed(each.example) for each in inputs}
        devices = [tensor.device for tensor in tensors_in(list(examples.values()))]
        device = next((each for each in devices if each.type != "cpu"), torch.device("cpu"))

        self._builder = StandaloneBuilder(device, self._symbols)
        self._region = Region(device, self._builder)
        self._assumptions = Assumptions(self._builder, self._symbols)
        self._assumptions.require_of_export(program, examples)
        self._assumptions.require_same_copies(program, self._signature.arguments)
        # The trace may find that two sizes are equal, but the inputs keep those of the export.
        self._given = {
            each: self._builder.add_argument(each.name, examples[each])
            for each in self._signature.arguments
            if isinstance(each.example, torch.Tensor)
        }
        self._trace = trace(program, self._signature, self._symbols, examples)

    def require_zeros(self, tied_inputs: Collection[str]) -> None:
        """A state starts as zeros, so it would lose any other contents of a buffer."""
        for each in self._trace.mutations:
            if each.name in tied_inputs and each.weight is not None and each.weight.any():
                raise Error(
                    f"{each.name!r} cannot be tied: a state starts as zeros, and it was exported "
                    "with other values. Pass it as an input, or zero it before the export"
                )

    def graph(self) -> _native.Graph:
        self._bind_inputs()
        refused = [
            Fallback(_name_of(node), origin_of(node), reason)
            for node in self._trace.module.graph.nodes
            if (reason := self._try_to_add(node)) is not None
        ]
        if refused:
            ops = "".join(f"\n  {text}" for text in describe_ops(refused).values())
            raise Error(f"Frit cannot compile these ops of the program:{ops}", Status.unimplemented)
        self._add_outputs()
        self._require_dynamic()
        self._assumptions.require_of_trace(self._trace.module)
        self._builder.set_label("")
        return self._builder.graph

    def _bind_inputs(self) -> None:
        """A weight that the program writes is an input too, and any other a constant."""
        placeholders, mutations = self._trace.placeholders, self._trace.mutations
        for each, node in placeholders.items():
            if each.weight is not None and each in mutations:
                _require_own_memory(each, self._signature.inputs, placeholders)
                self._given[each] = self._builder.add_argument(each.name, nodes.example(node))
            if each in self._given:
                self._bind(node, self._given[each])
            elif each.weight is not None and node.users:
                self._builder.set_label(each.name)
                self._bind(node, self._builder.constant(each.weight))
        parts = {node for each, node in placeholders.items() if not fills_its_storage(each.example)}
        parts |= {
            node for x, node in placeholders.items() if x.path and not is_row_major(x.example)
        }
        read_storages_in_order(self._trace.module.graph, parts)

    def _bind(self, node: fx.Node, value: Value) -> None:
        self._region.bind(node, self._builder.conform(value, nodes.example(node)))

    def _try_to_add(self, node: fx.Node) -> str | None:
        """Gives the reason if it cannot, which is empty if Frit lacks the op altogether."""
        try:
            if node.op == "get_attr":
                self._add_attribute(node)
            elif node.target is aten._assert_scalar.default:
                self._add_check(node)
            elif _needs_translation(node):
                if not is_translatable(node.target):
                    return ""
                self._region.add(node)
        except Exception as error:
            return describe_error(error)
        return None

    def _add_attribute(self, node: fx.Node) -> None:
        """Tracing keeps the tensors that a decomposition makes from lists."""
        found = nodes.attribute(node)
        if isinstance(found, torch.Tensor):
            self._bind(node, self._builder.constant(found))

    def _add_check(self, node: fx.Node) -> None:
        holds = fx.map_arg(node.args[0], nodes.example)
        condition = holds.node.expr if isinstance(holds, torch.SymBool) else sympy.sympify(holds)
        self._assumptions.require(condition, "the program")

    def _add_outputs(self) -> None:
        """The results, and then the updates. A result that is no tensor or number is left out."""
        graph = self._builder.graph
        for name, result in self._trace.results.items():
            self._builder.set_label(name)
            if (value := self._value_of(result)) is not None:
                graph.output(name, value.handle, [])
        for each, given in self._given.items():
            if each in self._trace.mutations:
                new = self._region.operand_of(self._trace.mutations[each])
                new = self._builder.conform(new, nodes.example(self._trace.placeholders[each]))
                graph.update(unique(f"{each.name}.new", graph.outputs), new.handle, given.handle)

    def _value_of(self, result: Any) -> Value | None:
        found = self._region.operand_of(result) if isinstance(result, fx.Node) else result
        if isinstance(found, Operand):
            return found
        dtypes = (dtype for kinds, dtype in _NUMBER_DTYPES.items() if isinstance(found, kinds))
        return next((self._builder.convert(found, dtype) for dtype in dtypes), None)

    def _require_dynamic(self) -> None:
        """An op that is written out for each entry along an axis fixes the size of that axis."""
        environment = self._symbols.environment
        for each in self._symbols:
            size = environment.replace(each.traced)
            if each.traced.is_Symbol and size.is_Integer:
                raise Error(
                    f"the program cannot be compiled for a dynamic size {each.name}, since tracing "
                    f"it needs {each.name} = {size}. Fix that size with the option dims",
                    Status.unimplemented,
                )


def _needs_translation(node: fx.Node) -> bool:
    """Not for a number that follows from the sizes, or for a pick among an op's results."""
    if node.op != "call_function" or node.target is operator.getitem:
        return False
    reads_tensors = bool(tensors_in([nodes.example(used) for used in node.all_input_nodes]))
    if tensors_in(nodes.example(node)):
        return True
    return reads_tensors and not (nodes.reads_only_layout(node) or node.target in _LAYOUT_CHECKS)


_LAYOUT_CHECKS = aten._assert_tensor_metadata.default, aten.sym_storage_offset.default


def _name_of(node: fx.Node) -> str:
    """A custom op that writes in place, or has other effects, is traced inside a wrapper."""
    return str(next((x for x in node.args[:2] if isinstance(x, OpOverload)), node.target))


def _require_plain(given: Input) -> None:
    weight = given.weight
    if weight is not None and (weight.is_meta or is_fake(weight)):
        raise Error(f"the weight {given.name!r} has no elements: it is a meta or a fake tensor")
    for tensor in tensors_in([given.example, weight]):
        kind = type(tensor)
        is_subclass = kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        if is_subclass and not isinstance(tensor, torch._subclasses.FakeTensor):
            raise UnsupportedError(f"{given.name!r} is a {kind.__name__}, and no plain tensor")
    if weight is not None and (reason := refusal(weight)):
        raise UnsupportedError(f"Frit cannot compute {reason}, as {given.name!r} needs")


def _require_own_memory(
    written: Input, inputs: Collection[Input], placeholders: Mapping[Input, fx.Node]
) -> None:
    """The trace takes every two weights for separate."""
    assert written.weight is not None
    storage = written.weight.untyped_storage()
    for other in inputs:
        shares = other.weight is not None and other.weight.untyped_storage() is storage
        if shares and other is not written and placeholders[other].users:
            raise UnsupportedError(
                f"the program writes {written.name!r}, which shares memory with {other.name!r}"
            )
