"""Engines. docs/gpus.md lists them."""

import enum
import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frit import _native
from frit._errors import Error


class Engine:
    """A device that runs kernels: `Engine("cuda:0")`, or `Engine(Engine.Kind.gpu, 0)`.

    The names are "cpu", "cuda:N", "hip:N" and, for the simulator of a GPU, "sim:TARGET".

    With an `allocator`, the outputs and workspaces of runs on the streams of "cpu" lie in
    `allocator(size)`, a writable buffer of at least `size` bytes. Frit drops the buffer when it is
    done with it. Without room, the allocator raises `MemoryError`. Any thread may call it.
    """

    class Kind(enum.IntEnum):
        """The numbers are oneDNN's."""

        any = 0
        cpu = 1
        gpu = 2

    def __init__(
        self,
        device: str | Kind = "cpu",
        index: int = 0,
        *,
        allocator: Callable[[int], Any] | None = None,
    ) -> None:
        if index < 0:
            raise Error(f"there is no engine {index}: the first is 0")
        if index and isinstance(device, str):
            raise Error(f"there is no engine {index} of {device!r}; an index goes with a kind")
        if isinstance(device, str):
            self._handle = _native.Engine(device)
        else:
            self._handle = _native.Engine(int(device), index)
        self._has_allocator = allocator is not None
        if allocator is not None:
            if self.name != "cpu":
                raise Error(f"an allocator serves only the engine cpu, not {self.name}")
            memory = _native.Allocator(functools.partial(_allocate_bytes, allocator))
            self._handle = _native.Engine(self._handle.kind, index, memory)

    @staticmethod
    def get_count(kind: Kind) -> int:
        """How many engines of this kind the machine has."""
        return _native.Engine.get_count(int(kind))

    @property
    def kind(self) -> Kind:
        """That of a simulator is `cpu`, whose memory it uses."""
        return Engine.Kind(self._handle.kind)

    @property
    def name(self) -> str:
        """As in "cpu". `str` gives it too."""
        return self._handle.name

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"frit.Engine({self.name!r})"


def to_engine(engine: Engine | str) -> Engine:
    return engine if isinstance(engine, Engine) else Engine(engine)


def is_gpu(engine: Engine) -> bool:
    """Whether it has memory of its own."""
    return engine.kind is Engine.Kind.gpu


def engine_name(device: object) -> str:
    """`device` may be a `torch.device`, which calls AMD's GPUs "cuda" too."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(device, torch.device) and torch.version.hip:
        return str(device).replace("cuda", "hip")
    return str(device)


def _allocate_bytes(allocator: Callable[[int], Any], size: int) -> NDArray[np.uint8]:
    memory = np.frombuffer(allocator(size), np.uint8, count=size)
    if not memory.flags.writeable:
        raise Error("the allocator gave a read-only buffer")
    return memory
