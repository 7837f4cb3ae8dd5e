"""One ATen op as Frit ops: by its rule, or else through PyTorch's decomposition of it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import detect_fake_mode
from torch._ops import HigherOrderOperator, OpOverload
from torch._subclasses import FakeTensor
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from frit import Error
from frit._torch.builder import Builder, Operand, UnsupportedError, Value
from frit._torch.computed import define, with_shape_of
from frit._torch.decompositions import find_decomposition, find_pytorchs_decomposition
from frit._torch.rules import Call, find_complex_rule, find_precondition, find_rule
from frit._torch.tensors import refusal


def is_translatable(op: object) -> bool:
    """Whether `translate` is worth trying."""
    return isinstance(op, OpOverload | HigherOrderOperator) and bool(
        find_rule(op) or find_decomposition(op)
    )


def tensors_in(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def require_supported(examples: Any) -> None:
    for tensor in tensors_in(examples):
        if reason := refusal(tensor):
            raise UnsupportedError(reason)


def translate(
    builder: Builder, op: Any, args: Sequence[Any], kwargs: Mapping[str, Any], example: Any
) -> Any:
    """Applies `op` to `Operand`s. The result is `example` with `Operand`s for its tensors.

    Among several results, one that Frit cannot make is None.
    """
    require_supported(tensors_in(example)[:1])
    is_complex = isinstance(op, OpOverload) and _has_complex_tensor((args, kwargs, example))
    if isinstance(op, OpOverload) and (precondition := find_precondition(op)):
        args = precondition(Call(builder, example), *args, **kwargs)
    if rule := (find_complex_rule if is_complex else find_rule)(op):
        result = rule(Call(builder, example), *args, **kwargs)
    elif decomposition := (find_pytorchs_decomposition if is_complex else find_decomposition)(op):
        result = _Decomposer(builder).run(decomposition, args, kwargs, example)
    else:
        raise UnsupportedError(f"it needs {op}" + " for complex numbers" * is_complex)
    return fit(builder, result, example, is_exact=_may_size_by_data(op))


def fit(builder: Builder, given: Any, example: Any, is_exact: bool = False) -> Any:
    """`example`, with an `Operand` of what is `given` for each tensor. It defines their symbols.

    With `is_exact`, no tensor is broadcast: a run fails if it has another shape.
    """
    if given is None or example is None:
        return None
    if isinstance(example, list | tuple):
        return [fit(builder, *pair, is_exact) for pair in zip(given, example, strict=True)]
    if not isinstance(example, torch.Tensor):
        if isinstance(given, Value):
            define(builder, example, given)
        return example
    require_supported(example)
    if isinstance(given, Value) and (is_exact or builder.sizes.has_undefined(example)):
        given = with_shape_of(builder, given, example)
    return builder.conform(given, example)


def _has_complex_tensor(tree: Any) -> bool:
    leaves = pytree.tree_leaves(tree)
    return any(isinstance(x, Operand | torch.Tensor) and x.dtype.is_complex for x in leaves)


def _may_size_by_data(op: OpOverload | HigherOrderOperator) -> bool:
    """After an assertion such as `len(y) == 5`, PyTorch may write 5 for such a size everywhere."""
    if isinstance(op, HigherOrderOperator) or op is torch.ops.aten.slice.Tensor:
        return True
    return torch.Tag.dynamic_output_shape in op.tags


class _Decomposer(TorchDispatchMode):
    """Runs a decomposition on fake tensors, and translates each op that it dispatches."""

    def __init__(self, builder: Builder) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._builder = builder
        self._operands: dict[int, Operand] = {}  # By the identity of their examples.

    def run(
        self,
        decomposition: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        example: Any,
    ) -> Any:
        fake_args, fake_kwargs = pytree.tree_map_only(Operand, self._example, (args, kwargs))
        # The lists of an FX node cannot be changed, and some decompositions change theirs.
        fake_args = [list(arg) if isinstance(arg, list) else arg for arg in fake_args]
        fake_mode = detect_fake_mode(tensors_in(example))
        assert fake_mode is not None
        # The symbols that its ops make stay inside Frit's graph, and are no concern of Dynamo's.
        environment = fake_mode.shape_env
        unseen = environment.ignore_fresh_unbacked_symbols if environment else nullcontext
        try:
            with fake_mode, enable_python_dispatcher(), torch.no_grad(), unseen(), self:
                result = decomposition(*fake_args, **fake_kwargs)
        except Error:
            raise
        except Exception as error:  # Decompositions cover less than the kernels that they imitate.
            raise UnsupportedError(f"its decomposition raised {type(error).__name__}") from error
        if result is NotImplemented:
            raise UnsupportedError
        return pytree.tree_map_only(torch.Tensor, self._operand, result)

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        example = func(*args, **(kwargs or {}))
        if tensors_in(example):
            args, kwargs = pytree.tree_map_only(torch.Tensor, self._operand, (args, kwargs or {}))
            result = translate(self._builder, func, args, kwargs, example)
            pytree.tree_map_only(Operand, self._example, result)
        elif torch.Tag.data_dependent_output in func.tags:
            raise UnsupportedError(f"it needs {func}")
        return example

    def _example(self, operand: Operand) -> torch.Tensor:
        self._operands[id(operand.example)] = operand
        return operand.example

    def _operand(self, example: torch.Tensor) -> Operand:
        if id(example) in self._operands:
            return self._operands[id(example)]
        elements = example.constant if isinstance(example, FakeTensor) else example
        if elements is None:
            raise UnsupportedError("it needs a constant tensor")
        return self._builder.conform(self._builder.constant(elements), example)
