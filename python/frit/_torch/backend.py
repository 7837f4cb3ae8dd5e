"""The entry point of `torch.compile(backend="frit")`."""

import functools
import warnings
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.utils import get_static_address_type
from torch._guards import CompileContext

from frit import Engine, Error, OverlapError
from frit._report import report_graph
from frit._torch.freezing import find_weights
from frit._torch.joint import split_joint_graph
from frit._torch.options import Options
from frit._torch.partition import Fallback, Partition
from frit._torch.report import describe_graph

_Boxed = Callable[[list[Any]], Any]


def compile_graph(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, object] | None = None,
    mode: str | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """Compiles a graph that Dynamo captured."""
    if mode is not None:
        raise Error(f"mode {mode!r} belongs to Inductor; Frit has no modes")
    compiler = _AtenCompiler(Options.parse(options or {}))
    _align_weights(example_inputs)
    # No decompositions are given: an op stays whole unless Frit can run all of its parts.
    compiled = aot_autograd(
        fw_compiler=compiler.compile_forward,
        bw_compiler=compiler.compile_backward,
        inference_compiler=compiler.compile_inference,
        partition_fn=split_joint_graph,
        keep_inference_input_mutations=True,
    )(module, example_inputs)
    return _with_overlap_handled(compiled, module) if compiler.updates_inputs else compiled


def _align_weights(inputs: Sequence[Any]) -> None:
    """Moves weights that were mapped from an odd offset of a file, as safetensors can be."""
    for tensor in inputs:
        is_weight = isinstance(tensor, torch.nn.Parameter) or get_static_address_type(tensor)
        if not is_weight or type(tensor) not in (torch.Tensor, torch.nn.Parameter):
            continue
        if tensor.layout != torch.strided or tensor.data_ptr() % tensor.element_size() == 0:
            continue
        with torch.inference_mode(tensor.is_inference()):
            tensor.data = tensor.data.clone()


class _AtenCompiler:
    """Compiles the forward and backward graphs that AOTAutograd makes of one function."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._engine = Engine(options.engine) if options.engine else None
        options.to_native()  # Refuses unknown modes now, not at the first call.
        self.updates_inputs = False
        self._warned: set[str] = set()

    def compile_inference(self, module: fx.GraphModule, _: Sequence[Any]) -> _Boxed:
        return self._compile("Graph", module, find_weights(module) if self._options.freeze else ())

    def compile_forward(self, module: fx.GraphModule, _: Sequence[Any]) -> _Boxed:
        return self._compile("Forward graph", module)

    def compile_backward(self, module: fx.GraphModule, _: Sequence[Any]) -> _Boxed:
        return self._compile("Backward graph", module)

    def _compile(
        self, kind: str, module: fx.GraphModule, frozen: Container[fx.Node] = ()
    ) -> _Boxed:
        partition = Partition(module)
        title = f"{kind} {CompileContext.current_compile_id() or ''}".strip()
        report_graph(functools.partial(describe_graph, title, partition.steps))
        self._announce([step for step in partition.steps if isinstance(step, Fallback)])
        self.updates_inputs |= partition.updates_inputs
        return partition.compile(self._engine, self._options, frozen)

    def _announce(self, fallbacks: Sequence[Fallback]) -> None:
        """Names each op once, with its first use."""
        descriptions: dict[str, str] = {}
        for each in fallbacks:
            details = f"{each.origin}: {each.reason}" if each.reason else each.origin
            descriptions.setdefault(each.op, f"{each.op} ({details})")
        if descriptions and not self._options.fallback:
            ops = ", ".join(descriptions.values())
            raise Error(f"fallback is off, and Frit cannot compile {ops}")
        if ops := ", ".join(text for op, text in descriptions.items() if op not in self._warned):
            warnings.warn(f"frit: PyTorch runs what Frit cannot compile: {ops}", stacklevel=1)
        self._warned.update(descriptions)


def _with_overlap_handled(
    compiled: Callable[..., Any], original: Callable[..., Any]
) -> Callable[..., Any]:
    """AOTAutograd reorders reads and writes of arguments that were apart when it traced them.

    Dynamo does not check that they still are. If they are not, only the original order is right.
    """

    def run(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        except OverlapError:
            message = "frit: PyTorch runs a call in which a mutated argument overlaps another"
            warnings.warn(message, stacklevel=1)
        return original(*arguments)

    return run
