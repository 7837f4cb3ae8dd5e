"""Facts about the nodes of an ATen graph."""

import operator
from typing import Any

import sympy
import torch
from torch import fx
from torch._guards import detect_fake_mode
from torch._ops import HigherOrderOperator, OperatorBase, OpOverload

from frit._torch.builder import UnsupportedError
from frit._torch.rules import find_rule
from frit._torch.sizes import Symbolic, unbacked_symbols
from frit._torch.tensors import refusal
from frit._torch.translate import tensors_in

aten = torch.ops.aten

_SIZE_QUERIES = (aten.sym_size, aten.sym_stride, aten.sym_numel)
_SIZE_CHECKS = (aten._assert_scalar, aten.sym_constrain_range, aten.sym_constrain_range_for_size)
_UNDECLARED_VIEWS = (aten._unsafe_view, aten.unsafe_split, aten.unsafe_split_with_sizes)
_COPIES = (aten._to_copy.default, aten.copy.default, aten.copy_.default)
# Those of `torch.distributed`, and that of the ops by which Frit calls eager's kernels.
_LEFT_TO_PYTORCH = ("c10d", "c10d_functional", "_c10d_functional", "_dtensor", "frit")


def example(node: fx.Node) -> Any:
    """A fake tensor, a symbolic number, or a sequence of those."""
    return node.meta.get("val")


def retyped(like: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """A new fake tensor, with the sizes and the strides of another."""
    fake_mode = detect_fake_mode([like])
    assert fake_mode is not None
    with fake_mode:
        return like.new_empty_strided(like.shape, like.stride(), dtype=dtype)


def source(node: fx.Node) -> fx.Node:
    first = node.args[0]
    assert isinstance(first, fx.Node)
    return first


def device(node: fx.Node) -> torch.device:
    """That of the first tensor among its results, or else among its arguments."""
    tensors = tensors_in(example(node)) or tensors_in(list(map(example, node.all_input_nodes)))
    return tensors[0].device if tensors else torch.device("cpu")


def attribute(node: fx.Node) -> Any:
    """The constant tensor or the subgraph that a `get_attr` node names."""
    assert isinstance(node.target, str)
    return operator.attrgetter(node.target)(node.graph.owning_module)


def is_subgraph(node: fx.Node) -> bool:
    return node.op == "get_attr" and isinstance(attribute(node), fx.GraphModule)


def has_subgraphs(node: fx.Node) -> bool:
    return isinstance(node.target, HigherOrderOperator)


def defined_symbols(node: fx.Node) -> set[sympy.Symbol]:
    """Those of its results that depend on data, and that no node before it has."""
    fresh = set(unbacked_symbols(example(node)))
    if fresh:
        fresh.difference_update(unbacked_symbols(list(map(example, node.all_input_nodes))))
    earlier = node.prev
    while fresh and earlier.op != "root":
        fresh.difference_update(unbacked_symbols(example(earlier)))
        earlier = earlier.prev
    return fresh


def base(node: fx.Node) -> fx.Node:
    """The node whose memory this one names."""
    return base(source(node)) if is_view(node) else node


def named_arguments(node: Any) -> dict[str, Any]:
    """Those of an ATen op, with the defaults of the ones that are left out."""
    parameters = node.target._schema.arguments
    defaults = {each.name: each.default_value for each in parameters}
    return defaults | dict(zip(defaults, node.args, strict=False)) | dict(node.kwargs)


def picks(node: fx.Node) -> list[Any]:
    """The nodes that each take one of its several results."""
    return [user for user in node.users if user.target is operator.getitem]


def require_used_results(node: fx.Node, results: Any) -> None:
    """Refuses an op if one of its `results` is used, which Frit could not make."""
    for pick in picks(node):
        if pick.users and results[pick.args[1]] is None and example(pick) is not None:
            raise UnsupportedError(f"its result {pick.args[1]} is used")


def is_random(node: fx.Node) -> bool:
    """Attention is tagged as random even where it has no dropout."""
    if torch.Tag.nondeterministic_seeded not in getattr(node.target, "tags", ()):
        return False
    return named_arguments(node).get("dropout_p") != 0


def is_backward(node: fx.Node) -> bool:
    """Whether autograd has added it, to compute a gradient."""
    return node.meta.get("partitioner_tag") == "is_backward"


def is_gradient_input(node: fx.Node) -> bool:
    """Whether it is the gradient of a result, which a backward graph takes."""
    return node.op == "placeholder" and node.name.startswith("tangents")


def is_number(node: fx.Node) -> bool:
    return isinstance(example(node), Symbolic | int | float)


def is_arithmetic(node: fx.Node) -> bool:
    """Whether it is one of Python's own operations on numbers."""
    is_python = node.op == "call_function" and not isinstance(node.target, OperatorBase)
    return is_python and node.target is not operator.getitem and is_number(node)


def checks_sizes(node: fx.Node) -> bool:
    return getattr(node.target, "overloadpacket", None) in _SIZE_CHECKS


def reads_only_layout(node: fx.Node) -> bool:
    return getattr(node.target, "overloadpacket", node.target) in _SIZE_QUERIES


def is_size_query(node: fx.Node) -> bool:
    """Whether the node reads a tensor's layout, and the symbols alone give the answer."""
    return reads_only_layout(node) and source(node).op != "placeholder"


def is_view(node: fx.Node) -> bool:
    """Whether the result shares the memory of the first argument."""
    if node.target is operator.getitem:
        return is_view(source(node))
    if not isinstance(node.target, OpOverload):
        return False
    is_viewing = node.target.is_view or node.target.overloadpacket in _UNDECLARED_VIEWS
    return is_viewing and isinstance(node.args[0], fx.Node)  # Gradients conjugate numbers too.


def is_portable_view(node: fx.Node) -> bool:
    """Whether Frit and PyTorch can each make this view for themselves, wherever they need it."""
    if node.target is operator.getitem:
        return is_portable_view(source(node))
    if not is_view(node) or find_rule(node.target) is None:
        return False
    tensors = tensors_in([example(source(node)), example(node)])
    is_regrouping = node.target is aten.view.dtype and len({t.itemsize for t in tensors}) > 1
    return not (is_regrouping or any(map(refusal, tensors)))


def mutates(node: fx.Node) -> bool:
    return isinstance(node.target, OpOverload) and node.target._schema.is_mutable


def is_in_place(node: fx.Node) -> bool:
    """Whether it mutates its first argument, which is a single tensor."""
    return mutates(node) and isinstance(node.args[0], fx.Node)


def is_update(node: fx.Node) -> bool:
    """Whether this is the copy by which a functional graph mutates one of its inputs."""
    return node.target is aten.copy_.default and source(node).op == "placeholder"


def is_transfer(node: fx.Node) -> bool:
    """Whether it copies between devices, unless it only takes a CPU's scalar to a GPU."""
    if node.target not in _COPIES:
        return False
    read = tensors_in([example(used) for used in node.all_input_nodes])
    foreign = [tensor for tensor in read if tensor.device != device(node)]
    return any(tensor.device.type != "cpu" or tensor.dim() > 0 for tensor in foreign)


def is_left_to_pytorch(node: fx.Node) -> bool:
    """Whether it is one of the ops that PyTorch runs by design, and that are thus no fallbacks."""
    is_listed = isinstance(node.target, OpOverload) and node.target.namespace in _LEFT_TO_PYTORCH
    return is_listed and find_rule(node.target) is None
