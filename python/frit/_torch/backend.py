"""The entry point of `torch.compile(backend="frit")`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.exc import RestartAnalysis, SkipFrame
from torch._dynamo.utils import get_static_address_type
from torch._functorch import config as aot_config
from torch._guards import TracingContext
from torch._inductor import list_mode_options

from frit import Engine, Error
from frit._torch.ahead_of_time import SavableFunction
from frit._torch.aliasing import OVERLAP, has_overlap
from frit._torch.aot_graph import AotGraph, AotGraphs, Kind
from frit._torch.caching import HAS_LATE_PASSES, Assumptions, cache_settings, is_ahead_of_time
from frit._torch.freezing import find_weights
from frit._torch.inputs import TraceFacts, dynamo_example
from frit._torch.joint import split_joint_graph
from frit._torch.layouts import is_plain, may_repeat_elements
from frit._torch.memory import address_of, move_out_of_files
from frit._torch.mistracing import MistracingError, eagerly
from frit._torch.options import Options
from frit._torch.origins import origins_in
from frit._torch.partition import Partition, untranslated
from frit._torch.safeguards import Safeguards
from frit._torch.statistics import widen_statistics
from frit._torch.substitutions import substitute_functions
from frit._torch.switches import allows_tf32_convolutions
from frit._torch.unfrozen import check_freezable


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
    of_mode = {} if mode is None else list_mode_options(mode)
    implied = {"replay": "triton.cudagraphs" in of_mode, "tune": "max_autotune" in of_mode}
    settings = Options.parse({**implied, **(options or {})}, not is_ahead_of_time())
    # These refuse an unknown engine or mode now, not at the first call.
    settings.to_native()
    Engine(settings.engine or "cpu")
    if settings.freeze:
        check_freezable(module, any(map(_is_weight, example_inputs)))
    move_out_of_files(filter(_is_misaligned_weight, example_inputs))
    return _Compiler(module, settings).compile(example_inputs)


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

    def __init__(self, module: fx.GraphModule, options: Options) -> None:
        self._module = module
        self._options = options
        self._graphs = AotGraphs(options)
        self._assumptions = Assumptions(module)

    def compile(self, inputs: Sequence[Any]) -> Callable[..., Any]:
        module, graphs = self._module, self._graphs
        try:
            compiled = self._trace_or_load(inputs)
            assert graphs.forward is not None
            safeguards = Safeguards.of(module, inputs, graphs.forward.facts)
        except (RestartAnalysis, SkipFrame):
            raise  # Dynamo steers itself with these.
        except MistracingError as error:
            return self._eagerly(str(error).splitlines()[0])  # FX appends the node's text.
        except Exception as error:
            if is_ahead_of_time():
                raise
            if graphs.forward is None and has_overlap(inputs):
                return self._eagerly(OVERLAP)  # AOTAutograd cannot merge every such pair.
            graphs.announcer.announce_failure(origins_in(module.graph), error)
            return module.forward
        graphs.link()
        if is_ahead_of_time():
            return SavableFunction(compiled, safeguards, self._options)
        safe = safeguards.around(compiled, eagerly(module, OVERLAP))
        if not self._options.switches.needs_own_guard(module):
            return safe
        exact = eagerly(
            module, "convolutions may no longer use tf32, as they could when it compiled"
        )
        return lambda *arguments: (safe if allows_tf32_convolutions() else exact)(*arguments)

    def _eagerly(self, reason: str) -> Callable[..., Any]:
        if is_ahead_of_time():
            raise Error(f"cannot compile ahead of time a function in which {reason}")
        return eagerly(self._module, reason)

    def _trace_or_load(self, inputs: Sequence[Any]) -> Callable[..., Any]:
        module = self._module
        # No decompositions are given: an op stays whole unless Frit can run all of its parts.
        steps: Any = {
            "fw_compiler": self._translate_forward,
            "bw_compiler": self._translate_backward,
            "inference_compiler": self._translate_inference,
            "partition_fn": split_joint_graph,
        }
        if HAS_LATE_PASSES:
            steps["pre_grad_passes"] = lambda traced, _: substitute_functions(traced)
        else:
            substitute_functions(module)
        with (
            aot_config.patch(_tracing_settings(module.graph)),
            cache_settings(module, inputs, self._options),
            self._graphs.loading(),
        ):
            return aot_autograd(**steps, keep_inference_input_mutations=True)(module, inputs)

    def _translate_inference(self, module: fx.GraphModule, _: Sequence[Any]) -> AotGraph:
        widen_statistics(module.graph)  # Under `torch.func`, such a graph holds gradients too.
        weights = find_weights(module) if self._options.freeze else ()
        return self._translate(Kind.INFERENCE, module, weights)

    def _translate_forward(self, module: fx.GraphModule, _: Sequence[Any]) -> AotGraph:
        # Frit never overwrites a saved tensor, so `retain_graph` need not be refused.
        if (context := TracingContext.try_get()) and context.fw_metadata:
            context.fw_metadata.bw_donated_idxs = []
        return self._translate(Kind.FORWARD, module)

    def _translate_backward(self, module: fx.GraphModule, _: Sequence[Any]) -> AotGraph:
        return self._translate(Kind.BACKWARD, module)

    def _translate(
        self, kind: Kind, module: fx.GraphModule, weights: Collection[fx.Node] = ()
    ) -> AotGraph:
        try:
            with self._options.switches.translating():
                translated = Partition(module, self._options.fallback).translated(weights)
            refusal = None if is_ahead_of_time() else self._assumptions.refusal()
        except Exception as error:
            self._graphs.announcer.announce_failure(origins_in(module.graph), error)
            translated, refusal = untranslated(module), "translating it failed"
        return self._graphs.add(AotGraph(kind, translated, TraceFacts.of(module.graph), refusal))
