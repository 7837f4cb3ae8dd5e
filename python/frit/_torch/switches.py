"""PyTorch's own settings for precision and determinism, which Frit follows on a GPU."""

import contextlib
import contextvars
import dataclasses
from collections.abc import Iterator
from typing import Self

import torch
from torch import fx

from frit._torch.calls import graph_modules

_translating_with_tf32 = contextvars.ContextVar("translating_with_tf32", default=False)


def _allows_tf32_matmuls() -> bool:
    return bool(torch.backends.cuda.matmul.fp32_precision == "tf32")


def allows_tf32_convolutions() -> bool:
    if not torch.backends.cudnn.enabled:
        return _allows_tf32_matmuls()  # Eager mode then convolves by matrix products.
    return bool(torch.backends.cudnn.conv.fp32_precision == "tf32")  # type: ignore[attr-defined]


def is_translating_with_tf32() -> bool:
    """Whether the convolutions of the graph that is being translated may use it."""
    return _translating_with_tf32.get()


@dataclasses.dataclass(frozen=True)
class Switches:
    tf32_matmuls: bool = False
    tf32_convolutions: bool = False
    deterministic: bool = False

    @classmethod
    def now(cls, follows_precision: bool) -> Self:
        return cls(
            follows_precision and _allows_tf32_matmuls(),
            follows_precision and allows_tf32_convolutions(),
            torch.are_deterministic_algorithms_enabled(),
        )

    def fpmath_on_gpu(self, default: str) -> str:
        """A mode covers convolutions too, so it needs both switches."""
        allows_tf32 = self.tf32_matmuls and self.tf32_convolutions
        return "tf32" if default == "strict" and allows_tf32 else default

    @contextlib.contextmanager
    def translating(self) -> Iterator[None]:
        token = _translating_with_tf32.set(self.tf32_convolutions)
        try:
            yield
        finally:
            _translating_with_tf32.reset(token)

    def needs_own_guard(self, module: fx.GraphModule) -> bool:
        """Dynamo compiles again when a switch changes, except for that of convolutions."""
        return self.tf32_convolutions and any(
            "conv" in str(node.target) and getattr(node.meta.get("example_value"), "is_cuda", False)
            for part in graph_modules(module)
            for node in part.graph.nodes
            if node.op == "call_function"
        )
