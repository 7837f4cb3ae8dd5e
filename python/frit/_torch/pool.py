"""Memory for large outputs, which would otherwise cost more in page faults than in arithmetic.

The pool hands out ordinary PyTorch storages and keeps a reference to each. It uses one again when
that reference is the only one left.
"""

import os
import sys
import threading
import weakref
from collections.abc import Sequence

import torch
from torch._C._dynamo.guards import _empty_strided_cpu  # type: ignore[attr-defined]

from frit._native import advise_huge_pages


class _Block:
    def __init__(self, size: int) -> None:
        self.size = size
        self.storage = torch.UntypedStorage(size, device="cpu")
        self._address = self.storage.data_ptr()
        self._idle_references = self._references()
        advise_huge_pages(self._address, size)

    def is_idle(self) -> bool:
        """Whether nothing but the pool can reach the storage."""
        return self._references() == self._idle_references

    def is_intact(self) -> bool:
        """Whether its last user left the storage as the pool made it."""
        storage = self.storage
        return (
            storage.nbytes() == self.size
            and storage.resizable()
            and not storage.is_shared()
            and storage.data_ptr() == self._address
        )

    def _references(self) -> tuple[int, int, int]:
        """Those of tensors, and the strong and weak ones of Python code."""
        return (
            torch._C._storage_Use_Count(self.storage._cdata),
            sys.getrefcount(self.storage),
            weakref.getweakrefcount(self.storage),
        )


class StoragePool:
    """Keeps at most `capacity` bytes alive, and forgets the least recently used block first."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.clear()
        # A thread that holds the lock does not exist in the child.
        os.register_at_fork(after_in_child=self.clear)

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._blocks: list[_Block] = []

    def empty_strided(
        self, shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype
    ) -> torch.Tensor:
        last = sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        tensor: torch.Tensor = _empty_strided_cpu((0,), (1,), dtype)
        with self._lock:
            return tensor.set_(self._take((last + 1) * dtype.itemsize).storage, 0, shape, strides)

    def _take(self, size: int) -> _Block:
        blocks = self._blocks
        for position in reversed(range(len(blocks))):
            if blocks[position].size == size and blocks[position].is_idle():
                block = blocks.pop(position)
                if block.is_intact():
                    blocks.append(block)
                    return block
        return self._add(size)

    def _add(self, size: int) -> _Block:
        if size > self._capacity:
            return _Block(size)
        self._blocks[:] = [kept for kept in self._blocks if kept.storage.nbytes() == kept.size]
        held = size + sum(kept.size for kept in self._blocks)
        while held > self._capacity:
            held -= self._blocks.pop(0).size
        self._blocks.append(_Block(size))
        return self._blocks[-1]
