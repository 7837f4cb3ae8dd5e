"""Tells the user why the option `freeze` has frozen nothing."""

import traceback
import warnings
from collections.abc import Sequence

import torch
from torch import fx
from torch._dynamo.utils import orig_code_map

from frit._torch.inputs import dynamo_example
from frit._torch.memory import is_only_user
from frit._torch.translate import tensors_in


def warn_of_nothing_frozen(cause: str) -> None:
    warnings.warn(f"frit: freeze froze nothing, since {cause}", stacklevel=1)


def check_freezable(module: fx.GraphModule, has_weights: bool) -> None:
    """Warns if one of Dynamo's graphs has no weights, or will be compiled for training."""
    results = tensors_in([dynamo_example(x) for x in module.graph.output_node().all_input_nodes])
    if has_weights and any(result.requires_grad for result in results):
        warn_of_nothing_frozen("gradients are on: call the model under torch.no_grad()")
    elif not has_weights and _is_whole_function(module):
        warn_of_nothing_frozen(
            "the function reads no parameter or buffer: keep its weights in an nn.Module"
        )


def why_unwatched(weights: Sequence[torch.Tensor]) -> str:
    """For weights of which none can be watched for writes."""
    if any(weight.is_cpu and weight.is_shared() for weight in weights):
        return "the weights are in shared memory, where another process could write them"
    if not all(map(is_only_user, weights)):
        return "other tensors have the weights' memory too, as those of a state_dict that is held"
    return "the weights are in memory that PyTorch does not own, such as that of NumPy arrays"


def _is_whole_function(module: fx.GraphModule) -> bool:
    """Graph breaks may cut out a part with no weights, while the other parts have some.

    Such a part ends in a break, or is called by code that Dynamo has rewritten.
    """
    reason = getattr(module, "compile_subgraph_reason", None)
    is_called = any(frame.f_code in orig_code_map for frame, _ in traceback.walk_stack(None))
    return not (is_called or (reason is not None and reason.graph_break))
