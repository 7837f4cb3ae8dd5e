"""The entry point of `torch.compile(backend="frit")`."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.exc import RestartAnalysis, SkipFrame
from torch._dynamo.utils import get_static_address_type
from torch._functorch import config as aot_config
from torch._guards import CompileContext, TracingContext
from torch._inductor import list_mode_options

from frit import Engine, Error
from frit._report import report_graph
from frit._torch.aliasing import OVERLAP, guard_against_overlap, has_overlap
from frit._torch.fallbacks import Announcer, Fallback
from frit._torch.freezing import find_weights
from frit._torch.host import Boxed, boxed
from frit._torch.inputs import dynamo_example
from frit._torch.joint import split_joint_graph
from frit._torch.layouts import is_plain, may_repeat_elements
from frit._torch.memory import address_of, move_out_of_files
from frit._torch.mistracing import MistracingError, eagerly, find_mistake
from frit._torch.options import Options
from frit._torch.origins import origins_in
from frit._torch.partition import Partition
from frit._torch.report import describe_graph
from frit._torch.returned_views import with_returned_views
from frit._torch.statistics import widen_statistics
from frit._torch.substitutions import substitute_functions


def compile_graph(
    module: fx.GraphModule,
    example_inputs: Sequence[Any],
    *,
    options: Mapping[str, object] | None = None,
    mode: str | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """Compiles a graph that Dynamo captured."""
    if mode is not None and mode not in (modes := list_mode_options()):
        raise Error(f"unknown mode {mode!r}; the modes are {', '.join(modes)}")
    compiler = _Compiler(Options.parse(options or {}))
    move_out_of_files(filter(_is_misaligned_weight, example_inputs))
    return compiler.compile(module, example_inputs)


def _is_weight(argument: Any) -> bool:
    """Whether it is a parameter or a buffer."""
    return isinstance(argument, torch.nn.Parameter) or bool(get_static_address_type(argument))


def _is_misaligned_weight(argument: Any) -> bool:
    """Such a weight would be copied at each call. A safetensors file can hold one."""
    is_plain = type(argument) in (torch.Tensor, torch.nn.Parameter)
    if not is_plain or argument.layout != torch.strided or not _is_weight(argument):
        return False
    return bool(address_of(argument) % argument.itemsize)


def _tracing_settings(graph: fx.Graph) -> dict[str, Any]:
    """Those of AOTAutograd's settings whose defaults depart from eager mode."""
    settings: dict[str, Any] = {}
    if aot_config.backward_pass_autocast == "same_as_forward":
        # `backward()` is called outside autocast, where each gradient has its forward op's type.
        settings["backward_pass_autocast"] = "off"
    results = filter(is_plain, map(dynamo_example, graph.output_node().all_input_nodes))
    if any(result.requires_grad and may_repeat_elements(result) for result in results):
        # A gradient that is copied into such a result's strides would overwrite parts of itself.
        settings["guess_tangent_strides_as_outputs"] = False
    return settings


class _Compiler:
    """Compiles one of Dynamo's graphs, through the ATen graphs that AOTAutograd makes of it."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._engine = Engine(options.engine) if options.engine else None
        options.to_native()  # Refuses unknown modes now, not at the first call.
        self._announcer = Announcer(options.fallback)
        self._forward = fx.Graph()

    def compile(self, module: fx.GraphModule, inputs: Sequence[Any]) -> Callable[..., Any]:
        # No decompositions are given: an op stays whole unless Frit can run all of its parts.
        trace_and_compile = aot_autograd(
            fw_compiler=self._compile_forward,
            bw_compiler=self._compile_backward,
            inference_compiler=self._compile_inference,
            partition_fn=split_joint_graph,
            keep_inference_input_mutations=True,
        )
        substitute_functions(module)
        try:
            with aot_config.patch(_tracing_settings(module.graph)):
                compiled = trace_and_compile(module, inputs)
        except (RestartAnalysis, SkipFrame):
            raise  # Dynamo steers itself with these.
        except MistracingError as error:
            return eagerly(module, str(error).splitlines()[0])  # FX appends the node's text.
        except Exception as error:
            if not self._forward.nodes and has_overlap(inputs):
                return eagerly(module, OVERLAP)  # AOTAutograd cannot merge every such pair.
            self._announcer.announce_failure(origins_in(module.graph), error)
            return module.forward
        if mistake := find_mistake(module, self._forward):
            return eagerly(module, mistake)
        compiled = with_returned_views(compiled, module, self._forward)
        return guard_against_overlap(compiled, module, inputs, self._forward)

    def _compile_inference(self, module: fx.GraphModule, _: Sequence[Any]) -> Boxed:
        self._forward = module.graph
        widen_statistics(module.graph)  # Under `torch.func`, such a graph holds gradients too.
        return self._compile("Graph", module, find_weights(module) if self._options.freeze else ())

    def _compile_forward(self, module: fx.GraphModule, _: Sequence[Any]) -> Boxed:
        self._forward = module.graph
        # Frit never overwrites a saved tensor, so `retain_graph` need not be refused.
        if (context := TracingContext.try_get()) and context.fw_metadata:
            context.fw_metadata.bw_donated_idxs = []
        return self._compile("Forward graph", module)

    def _compile_backward(self, module: fx.GraphModule, _: Sequence[Any]) -> Boxed:
        compiled = self._compile("Backward graph", module)

        @boxed
        def run(arguments: list[Any]) -> Any:
            # The types are settled, also those of the ops that fall back.
            with torch._C._DisableAutocast():
                return compiled(arguments)

        return run

    def _compile(
        self, kind: str, module: fx.GraphModule, frozen: Collection[fx.Node] = ()
    ) -> Boxed:
        def partition_and_compile() -> Boxed:
            partition = Partition(module)
            title = f"{kind} {CompileContext.current_compile_id() or ''}".strip()
            report_graph(functools.partial(describe_graph, title, partition.steps))
            self._announcer.announce_ops([s for s in partition.steps if isinstance(s, Fallback)])
            return partition.compile(self._engine, self._options, frozen)

        return self._announcer.compile_or_fall_back(module, partition_and_compile)
