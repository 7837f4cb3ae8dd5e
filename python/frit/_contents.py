"""The contents of a file, which stand in for its path."""

import mmap
from typing import TypeAlias

Contents: TypeAlias = bytes | bytearray | memoryview | mmap.mmap


def as_bytes(contents: Contents) -> memoryview:
    return memoryview(contents).cast("B")
