"""Stand-ins for the functions whose traced form differs from what eager's kernels do."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, fx
from torch._prims_common import suggest_memory_format

from frit._torch.resizing import correct_interpolation
from frit._torch.sizes import Size

# It takes the traced result, and then the function's own arguments.
Correction = Callable[..., Tensor]


def _correct_batch_norm(traced: Tensor, input: Tensor, *_: Any, **__: Any) -> Tensor:
    """Tracing keeps the input's order of axes, but the CPU's kernel only keeps channels last."""
    is_row_major = input.is_cpu and suggest_memory_format(input) == torch.contiguous_format
    return traced.contiguous() if is_row_major else traced


def _correct_pad(
    traced: Tensor, input: Tensor, pad: Sequence[Size], mode: str = "constant", value: Any = None
) -> Tensor:
    """Where dynamic amounts turn out to be 0, eager keeps the input's order of axes."""
    if mode != "constant" or all(isinstance(amount, int) for amount in pad):
        return traced
    return traced if input.is_contiguous() or any(amount != 0 for amount in pad) else input.clone()


def _stand_in(function: Callable[..., Tensor], correction: Correction) -> Callable[..., Tensor]:
    def corrected(*args: Any, **kwargs: Any) -> Tensor:
        return correction(function(*args, **kwargs), *args, **kwargs)

    corrected.__name__ = function.__name__
    return corrected


_CORRECTIONS: dict[Callable[..., Tensor], Correction] = {
    F.batch_norm: _correct_batch_norm,
    F.interpolate: correct_interpolation,
    F.pad: _correct_pad,
    torch._C._nn.pad: _correct_pad,
    F.upsample: correct_interpolation,
    F.upsample_nearest: correct_interpolation,
}
_STAND_INS = {function: _stand_in(function, each) for function, each in _CORRECTIONS.items()}


def substitute_functions(module: fx.GraphModule) -> None:
    """Changes one of Dynamo's graphs, and the graphs within it."""
    for part in module.modules():
        if not isinstance(part, fx.GraphModule):
            continue
        for node in part.graph.nodes:
            if node.op == "call_function" and node.target in _STAND_INS:
                node.target = _STAND_INS[node.target]
        part.recompile()
