"""PyTorch's own settings for precision and determinism, which Frit follows on a GPU."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import fx

Function = Callable[..., Any]


def allows_tf32_convolutions() -> bool:
    return bool(torch.backends.cudnn.conv.fp32_precision == "tf32")  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Switches:
    tf32_matmuls: bool
    tf32_convolutions: bool
    deterministic: bool

    @classmethod
    def now(cls) -> Self:
        return cls(
            torch.backends.cuda.matmul.fp32_precision == "tf32",
            allows_tf32_convolutions(),
            torch.are_deterministic_algorithms_enabled(),
        )

    def fpmath_on_gpu(self, chosen: str) -> str:
        """A mode covers convolutions too, so it needs both switches."""
        allows_tf32 = self.tf32_matmuls and self.tf32_convolutions
        return "tf32" if chosen == "strict" and allows_tf32 else chosen

    def guarding(self, compiled: Function, original: fx.GraphModule) -> Function:
        """Dynamo compiles again when a switch changes, except for that of convolutions."""
        if not self.tf32_convolutions or not _may_convolve_on_gpu(original):
            return compiled
        return lambda *arguments: (compiled if allows_tf32_convolutions() else original)(*arguments)


def _may_convolve_on_gpu(module: fx.GraphModule) -> bool:
    parts = (part for part in module.modules() if isinstance(part, fx.GraphModule))
    return any(
        "conv" in str(node.target) and getattr(node.meta.get("example_value"), "is_cuda", False)
        for part in parts
        for node in part.graph.nodes
        if node.op == "call_function"
    )
