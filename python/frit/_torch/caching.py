"""When a graph may go through AOTAutograd's cache, and what its key needs beyond PyTorch's own.

PyTorch's key has the text of Dynamo's graph, the types and layouts of its arguments, and PyTorch's
settings. With an entry go the guards on sizes that tracing and translating have added.
"""

import contextlib
import hashlib
import inspect
import os
import stat
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import fx
from torch._functorch import config as aot_config
from torch._functorch._aot_autograd.autograd_cache import (
    BypassAOTAutogradCache,
    check_node_safe,
    should_use_local_autograd_cache,
    should_use_remote_autograd_cache,
)
from torch._functorch.aot_autograd import aot_module_simplified
from torch._guards import TracingContext
from torch._inductor.runtime.cache_dir_utils import cache_dir
from torch._ops import OpOverload, OpOverloadPacket
from torch.fx.experimental.symbolic_shapes import ShapeEnv

from frit import _native
from frit._torch.aliasing import has_overlap
from frit._torch.calls import graph_modules
from frit._torch.inputs import dynamo_example
from frit._torch.layouts import dense_span, fills_its_storage, is_plain
from frit._torch.options import Options
from frit._torch.origins import origin_of
from frit._torch.padded_encoders import nested_chains
from frit._torch.sealing import BUILD

# Frit's stand-ins must come in after the key is made. Older versions of PyTorch have no such step.
HAS_LATE_PASSES = "pre_grad_passes" in inspect.signature(aot_module_simplified).parameters

# The key has only the name of an op. The tracing of these depends on nothing else.
_PYTORCHS_OWN = ("aten", "prims")


def is_ahead_of_time() -> bool:
    """Whether `aot_compile` is at work, which saves the function as an entry of the cache."""
    return (
        HAS_LATE_PASSES and aot_config.bypass_autograd_cache_key and aot_config.force_autograd_cache
    )


@contextlib.contextmanager
def cache_settings(
    module: fx.GraphModule, inputs: Sequence[Any], options: Options
) -> Iterator[None]:
    """Within the block, AOTAutograd looks for `module` in its cache and stores it, if it may."""
    if _is_cache_on() and _is_described_by_key(module, inputs):
        addition = _addition_to_key(module, options)
    elif is_ahead_of_time():
        addition = uuid.uuid4().hex  # The entry is wanted, but nobody may find it again.
    else:
        with aot_config.patch(force_autograd_cache=False):
            yield
        return
    # The bundle holds Frit's graphs themselves. It is only written once it has the backward graph.
    settings = (
        "force_autograd_cache",
        "bundled_autograd_cache",
        "force_non_lazy_backward_lowering",
    )
    tag = f"{torch.compiler.config.cache_key_tag} frit {addition}"
    with (
        aot_config.patch(dict.fromkeys(settings, True)),
        torch.compiler.config.patch(cache_key_tag=tag),  # type: ignore[attr-defined]
    ):
        yield


class Assumptions:
    """Watches the guards that tracing and translating one of Dynamo's graphs rely on."""

    def __init__(self, module: fx.GraphModule) -> None:
        self._sizes = {
            size.node.expr for size in _arguments(module) if isinstance(size, torch.SymInt)
        }
        self._guards = _shape_env().guards
        self._earlier_count = len(self._guards)

    def refusal(self) -> str | None:
        """An entry only keeps the guards on the integers among the arguments."""
        for number, guard in enumerate(self._guards):
            for symbol in guard.expr.free_symbols - self._sizes:
                if number >= self._earlier_count or not symbol.is_integer:
                    return f"it depends on the value of {symbol}"
        return None


def _is_cache_on() -> bool:
    limit = os.getenv("FRIT_CACHE_MEGABYTES", "")
    if not HAS_LATE_PASSES or not _native.build_id() or (limit.isdecimal() and int(limit) == 0):
        return False
    if not (should_use_local_autograd_cache() or should_use_remote_autograd_cache()):
        return False
    try:
        folder = os.stat(cache_dir())
    except OSError:
        return False
    # Loading an entry runs its code, and by default the folder is in /tmp.
    return folder.st_uid == os.geteuid() and not folder.st_mode & stat.S_IWOTH


def _is_described_by_key(module: fx.GraphModule, inputs: Sequence[Any]) -> bool:
    if getattr(module, "_backend_id", None) is not None:
        return False  # Dynamo would keep the entry by that name, whatever Frit's options are.
    examples = _arguments(module)
    if not all(isinstance(each, torch.SymInt) or is_plain(each) for each in examples):
        return False  # Tracing runs the code of a tensor subclass.
    storages = [each.untyped_storage() for each in examples if is_plain(each)]
    if len(set(storages)) < len(storages) or has_overlap(inputs):
        return False  # Tracing may merge such arguments.
    return all(
        _is_described(node, part) for part in graph_modules(module) for node in part.graph.nodes
    )


def _is_described(node: fx.Node, owner: fx.GraphModule) -> bool:
    if node.op in ("get_attr", "call_module"):  # The key lacks the elements of a constant.
        return isinstance(getattr(owner, str(node.target), None), fx.GraphModule)
    if isinstance(node.target, OpOverload | OpOverloadPacket):
        return str(node.target).partition(".")[0] in _PYTORCHS_OWN
    try:
        check_node_safe(node)  # PyTorch itself does not look into subgraphs.
    except BypassAOTAutogradCache:
        return False
    return True


def _addition_to_key(module: fx.GraphModule, options: Options) -> str:
    facts = [
        BUILD,
        options,
        torch.is_inference_mode_enabled(),
        # These choose the ops that attention, convolutions and recurrent layers are traced as.
        torch.nn.attention._cur_sdpa_kernel_backends(with_priority=True),
        (torch.backends.mkldnn.enabled, torch.backends.cudnn.enabled),
        list(map(_describe_argument, _arguments(module))),
        # Only the modules tell of these.
        [nested_chains(part.graph) for part in graph_modules(module)],
        # Errors, warnings and reports cite these.
        [
            (node.stack_trace, origin_of(node))
            for part in graph_modules(module)
            for node in part.graph.nodes
        ],
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _describe_argument(example: Any) -> Any:
    """What tracing, the stand-ins or the translation may ask, and PyTorch's key leaves out."""
    if isinstance(example, torch.SymInt):
        return example.node.expr, _shape_env().bound_sympy(example.node.expr)
    place = example.storage_offset(), bool(dense_span(example)), fills_its_storage(example)
    return place, example._is_view(), example.is_leaf


def _arguments(module: fx.GraphModule) -> list[Any]:
    return list(map(dynamo_example, module.graph.find_nodes(op="placeholder")))


def _shape_env() -> ShapeEnv:
    fake_mode = TracingContext.get().fake_mode
    assert fake_mode is not None and fake_mode.shape_env is not None
    return fake_mode.shape_env
