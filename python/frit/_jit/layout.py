"""Where NumPy would keep the elements of an array.

A graph has no memory, but NumPy's rules speak of it. `y.ravel()` is a view of `y` if the elements
of `y` lie in row-major order and a copy otherwise, and `y = x * 2` lies in the order of `x`. So
each traced array carries the layout that it would have in NumPy.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Pick(NamedTuple):
    """An integer index that is only known when the program runs, such as `i` in `x[i]`."""

    position: Any  # A traced scalar, which may count from the end.
    size: int
    stride: int


class Layout(NamedTuple):
    """Strides and the offset count bytes. The offset starts at the array that owns the memory."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0
    picks: tuple[Pick, ...] = ()  # Each adds to the offset.

    @classmethod
    def dense(cls, shape: Sequence[int], itemsize: int, order: Sequence[int] | None = None) -> Self:
        """`order` lists the axes, the outermost first. It is row-major by default."""
        strides, step = [0] * len(shape), itemsize
        for axis in reversed(range(len(shape)) if order is None else order):
            strides[axis] = step
            step *= max(shape[axis], 1)
        return cls(tuple(shape), tuple(strides))

    def with_axes(self, shape: Sequence[int], strides: Sequence[int], shift: int = 0) -> Self:
        return self._replace(shape=tuple(shape), strides=tuple(strides), offset=self.offset + shift)

    def permuted(self, axes: Sequence[int]) -> Self:
        return self.with_axes([self.shape[at] for at in axes], [self.strides[at] for at in axes])

    def reshaped(self, shape: Sequence[int], itemsize: int) -> Self | None:
        """The same elements in row-major order, or None if no strides reach them."""
        if 0 in shape:
            return self.with_axes(shape, Layout.dense(shape, itemsize).strides)
        # A run is a number of elements at one distance. A new axis must lie inside one run.
        runs = self._runs()
        strides, (count, step) = [], (1, itemsize)
        for size in reversed(shape):
            if count == 1 and runs:
                count, step = runs.pop()
            if count % size != 0:
                return None
            strides.append(step)
            count, step = count // size, step * size
        return self.with_axes(shape, strides[::-1])

    def is_contiguous(self, itemsize: int) -> bool:
        """Whether it is row-major, without gaps."""
        return 0 in self.shape or [step for _, step in self._runs()] in ([], [itemsize])

    def is_ordered(self) -> bool:
        """Whether no axis takes longer steps than one before it."""
        steps = [abs(stride) for _, stride in self._long_axes()]
        return all(outer >= inner for outer, inner in itertools.pairwise(steps))

    def may_overlap(self, other: Self, itemsize: int) -> bool:
        if self.picks or other.picks:
            return True
        (first, last), (other_first, other_last) = self._bounds(), other._bounds()
        return first < other_last + itemsize and other_first < last + itemsize

    def _long_axes(self) -> list[tuple[int, int]]:
        return [axis for axis in zip(self.shape, self.strides, strict=True) if axis[0] > 1]

    def _runs(self) -> list[tuple[int, int]]:
        runs: list[tuple[int, int]] = []
        for size, stride in self._long_axes():
            outer = runs.pop()[0] if runs and runs[-1][1] == size * stride else 1
            runs.append((outer * size, stride))
        return runs

    def _bounds(self) -> tuple[int, int]:
        reaches = [(size - 1) * stride for size, stride in self._long_axes()]
        below, above = (sum(map(limit, reaches, itertools.repeat(0))) for limit in (min, max))
        return self.offset + below, self.offset + above


def order_of(strides: Sequence[int]) -> list[int]:
    """The axes, the outermost first."""
    return sorted(range(len(strides)), key=lambda axis: -abs(strides[axis]))


def miniature(layout: Layout, dtype: Any = np.int8) -> NDArray[Any]:
    """Zeros with at most two elements along each axis, and with the axes in the same order.

    NumPy orders the axes of a result by comparing the strides of the operands. Calling a function
    on miniatures shows that order at no cost.
    """
    ranks = sorted({0, *map(abs, layout.strides)})
    steps = [ranks.index(abs(stride)) for stride in layout.strides]
    memory = np.zeros(sum(steps) + 1, dtype)
    shape = [2 if size > 1 else 1 for size in layout.shape]
    return np.ndarray(shape, dtype, memory, 0, [step * memory.itemsize for step in steps])


def elementwise_order(layouts: Sequence[Layout]) -> list[int] | None:
    """That of the result of a ufunc. None is row-major."""
    if all(layout.is_ordered() for layout in layouts):
        return None
    return order_of(np.nditer([*map(miniature, layouts), None]).operands[-1].strides)


def named_order(name: Any, layout: Layout, itemsize: int) -> list[int]:
    """What the `order` parameter of NumPy's functions means for an array of this layout."""
    row_major = list(range(len(layout.shape)))
    letter = name.upper() if isinstance(name, str) else name
    if letter == "A":
        is_column_major = layout.permuted(row_major[::-1]).is_contiguous(itemsize)
        letter = "F" if is_column_major and not layout.is_contiguous(itemsize) else "C"
    if letter not in ("C", "F", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A' and 'K', not {name!r}")
    return {"C": row_major, "F": row_major[::-1], "K": order_of(layout.strides)}[letter]


class _Memory:
    """Describes memory to NumPy, and keeps its owner alive."""

    def __init__(self, owner: NDArray[Any], interface: dict[str, Any]) -> None:
        self.owner = owner
        self.__array_interface__ = interface


def view_of(
    owner: NDArray[Any], layout: Layout, dtype: np.dtype[Any], is_writable: bool
) -> NDArray[Any]:
    """A real view of the real array `owner`. The offset must include the picks."""
    address, is_read_only = owner.__array_interface__["data"]
    offset = layout.offset if math.prod(layout.shape) else 0
    interface = {
        "version": 3,
        "data": (address + offset, is_read_only or not is_writable),
        "shape": layout.shape,
        "strides": layout.strides,
        "typestr": f"|V{dtype.itemsize}",
    }
    return np.asarray(_Memory(owner, interface)).view(dtype)
