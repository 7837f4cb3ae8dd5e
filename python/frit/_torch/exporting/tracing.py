"""Traces an exported program again, into the kind of ATen graph that the backend translates.

An export may have composite ops, writes in place, and blocks under autocast or `no_grad`, or it may
have been decomposed already. After AOTAutograd's trace all of these look alike.
"""

import copy
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import fx
from torch._functorch.aot_autograd import aot_export_module
from torch.export import ExportedProgram
from torch.export._trace import _ignore_backend_decomps
from torch.fx.traceback import preserve_node_meta

from frit import Error
from frit._torch import nodes
from frit._torch.exporting.signature import Input, Signature
from frit._torch.exporting.symbols import Symbols
from frit._torch.fallbacks import describe_error
from frit._torch.statistics import widen_statistics
from frit._torch.substitutions import substitute_functions


@dataclass(frozen=True)
class Trace:
    """A graph that writes nothing in place."""

    module: fx.GraphModule
    placeholders: dict[Input, fx.Node]  # Those of the tensors.
    results: dict[str, Any]  # A node or a constant for each name.
    mutations: dict[Input, fx.Node]  # The new elements of each input that the program writes.


def trace(
    program: ExportedProgram, signature: Signature, symbols: Symbols, examples: dict[Input, Any]
) -> Trace:
    """`examples` has the fake value of each input, in `symbols`."""
    traced = [x for x, fake in examples.items() if isinstance(fake, torch.Tensor | torch.SymInt)]
    original = _copy_of(program.graph_module)
    substitute_functions(original)
    replay = _Replay(original, examples, traced)
    try:
        # The choice among PyTorch's libraries of kernels would put guards on the sizes.
        with _ignore_backend_decomps(), torch._C._DisableAutocast(), symbols.mode:
            module, notes = aot_export_module(
                replay, [examples[each] for each in traced], trace_joint=False
            )
    except Exception as error:
        raise Error(f"PyTorch cannot trace the program: {describe_error(error)}") from error
    assert isinstance(module, fx.GraphModule)
    if _unfolds_backward(module) and not _unfolds_backward(original):
        raise Error("PyTorch cannot trace the program: the result of unfold is written")
    widen_statistics(module.graph)

    by_name = {node.name: node for node in module.graph.nodes}
    placeholders = dict(zip(traced, (by_name[name] for name in notes.user_inputs), strict=True))
    inputs = {node.name: each for each, node in placeholders.items()}
    returned: Any = module.graph.output_node().args[0]
    outputs = returned[-len(program.graph_signature.output_specs) :]
    # A program that was decomposed returns its writes, and any other makes them in place.
    mutations = {target: outputs[at] for at, target in signature.mutations.items()}
    mutations |= {inputs[old]: by_name[new] for new, old in notes.user_inputs_to_mutate.items()}
    return Trace(
        module,
        {x: node for x, node in placeholders.items() if not nodes.is_number(node)},
        {name: outputs[at] for at, name in signature.results.items()},
        mutations,
    )


def _copy_of(module: fx.GraphModule) -> fx.GraphModule:
    """Of its graph and of those within it, but of no tensor."""
    names = [node.target for node in module.graph.find_nodes(op="get_attr")]
    parts = {name: operator.attrgetter(name)(module) for name in names}
    parts |= {name: _copy_of(x) for name, x in parts.items() if isinstance(x, fx.GraphModule)}
    return fx.GraphModule(parts, copy.deepcopy(module.graph))


def _unfolds_backward(module: fx.GraphModule) -> bool:
    """Tracing writes windows back by the gradient of `unfold`, which zeroes what lies between."""
    return any(node.target is torch.ops.aten.unfold_backward.default for node in module.graph.nodes)


class _Replay(torch.nn.Module):
    """Runs the program's graph on the `traced` inputs. The others keep their `examples`."""

    def __init__(
        self, module: fx.GraphModule, examples: dict[Input, Any], traced: Sequence[Input]
    ) -> None:
        super().__init__()
        self._interpreter = fx.Interpreter(module)
        self._examples = examples
        self._traced = traced

    def forward(self, *values: Any) -> Any:
        arguments = self._examples | dict(zip(self._traced, values, strict=True))
        with preserve_node_meta():  # Messages then name the user's lines.
            return tuple(self._interpreter.run(*arguments.values()))
