"""Where the nodes of an ATen graph come from in the user's code."""

import functools
import linecache
import os
import re
from dataclasses import dataclass

import torch
from torch import fx

from frit._torch import nodes

_FRAME = re.compile(r'File "(.*)", line (\d+)')
_TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep


@dataclass(frozen=True)
class Line:
    file: str
    number: int

    def __str__(self) -> str:
        return f"{os.path.basename(self.file)}:{self.number}"

    @property
    def code(self) -> str:
        return linecache.getline(self.file, self.number).strip()


@dataclass(frozen=True)
class Origin:
    name: str
    """That of the function that the user called, or in a backward graph that of the ATen op."""
    line: Line | None

    def __str__(self) -> str:
        return f"{self.name} at {self.line}" if self.line else self.name

    def is_named_in(self, message: str) -> bool:
        """Frit's errors quote an op's label, and those of PyTorch's tracing its stack."""
        quoted_line = f'{self.line.file}", line {self.line.number},' if self.line else None
        return str(self) in message or (quoted_line is not None and quoted_line in message)


def origin_of(node: fx.Node) -> Origin:
    stack = node.meta.get("source_fn_stack")
    called = stack[-1][1] if stack and not nodes.is_backward(node) else node.target
    called = getattr(called, "overloadpacket", called)
    return Origin(str(getattr(called, "__name__", called)), _users_line(node.stack_trace or ""))


def origins_in(graph: fx.Graph) -> list[Origin]:
    return [origin_of(node) for node in graph.nodes if node.op.startswith("call_")]


@functools.lru_cache(maxsize=1024)  # The layers of a model repeat a few stacks.
def _users_line(stack_trace: str) -> Line | None:
    """The innermost one outside PyTorch, if there is one."""
    lines = [Line(file, int(number)) for file, number in _FRAME.findall(stack_trace)]
    users = [line for line in lines if not line.file.startswith(_TORCH_FOLDER)]
    return next(reversed(users or lines), None)
