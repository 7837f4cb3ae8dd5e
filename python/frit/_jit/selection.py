"""What a key such as `[1:, None, rows]` selects from an array, and how to write there."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from frit._errors import Error, IndexOutOfRangeError
from frit._jit.array import Array, View
from frit._jit.build import convert, dtype_of, fail_if, fit, holds_for, op
from frit._jit.layout import Layout, Pick, miniature, order_of
from frit._jit.number import Number, decide, is_number, pinned
from frit._jit.trace import active_trace
from frit._jit.trees import is_sequence, leaves_of


class Selection:
    """A key, as ops: new axes, then slices and picks, then at most one `index`."""

    def __init__(self, x: Array, key: tuple[Any, ...]) -> None:
        self._x = x
        entries, is_separated = _one_for_each_axis(key, x.shape)
        self._new_axes = [axis for axis, entry in enumerate(entries) if entry is None]
        self._steps: list[tuple[str, dict[str, int]]] = []
        self._indices: dict[int, Array] = {}
        self._has_ellipsis = any(entry is Ellipsis for entry in key)
        shape, strides = list(x.shape), list(x.layout.strides)
        for axis in self._new_axes:
            shape.insert(axis, 1)
            strides.insert(axis, 0)
        self._layout = x.layout.with_axes(shape, strides)  # After the steps.
        has_arrays = any(type(entry) not in (slice, int, type(None)) for entry in entries)
        for axis, entry in reversed(list(enumerate(entries))):  # A pick renumbers later axes.
            if type(entry) is slice:
                self._add_slice(axis, entry)
            elif type(entry) is int and not has_arrays:
                self._add_pick(axis, entry)
            elif entry is not None:
                self._indices = {axis: entry, **self._indices}
        self._is_view = all(map(_is_integer, self._indices.values()))
        self._indices = _checked(self._indices, shape)
        # NumPy puts the axes of the indices first if anything stands between them. The op does
        # so only if an axis does, and an ellipsis may stand for none.
        axes = list(self._indices)
        is_adjacent = bool(axes) and axes[-1] - axes[0] < len(axes)
        self._moved_from = axes[0] if is_separated and is_adjacent else 0

    def _add_slice(self, axis: int, entry: slice) -> None:
        shape, strides = list(self._layout.shape), list(self._layout.strides)
        chosen = range(shape[axis])[entry] or range(0)
        bounds = {"start": chosen.start, "step": chosen.step}
        bounds |= {"stop": chosen.stop} if chosen.stop >= 0 else {}
        if chosen != range(shape[axis]):
            self._steps.append(("slice", {"axis": axis, **bounds}))
        shift = chosen.start * strides[axis]
        shape[axis], strides[axis] = len(chosen), strides[axis] * chosen.step
        self._layout = self._layout.with_axes(shape, strides, shift)

    def _add_pick(self, axis: int, index: int) -> None:
        shape, strides = list(self._layout.shape), list(self._layout.strides)
        size, stride = shape.pop(axis), strides.pop(axis)
        if not _is_within(size, index):
            raise _out_of_range(size, index)
        self._steps.append(("pick", {"axis": axis, "index": index}))
        self._layout = self._layout.with_axes(shape, strides, index % size * stride)

    def get(self) -> Array:
        """`x[key]`, which is a view if the key has no arrays and selects more than a scalar."""
        result = self._read(self._x)
        if not self._is_view:
            result.is_swapped = self._x.is_swapped and not result.is_scalar
            return result.in_order(self._order(result.ndim))
        if result.ndim == 0 and not self._has_ellipsis:
            return result
        layout = self._layout
        picks = [Pick(x, layout.shape[at], layout.strides[at]) for at, x in self._indices.items()]
        layout = layout.permuted([at for at in range(len(layout.shape)) if at not in self._indices])
        layout = layout._replace(picks=(*layout.picks, *picks))
        return result.as_view(View(self._x, self._read, self._write), layout).as_array()

    def set(self, values: Array) -> None:
        shape = self._read(self._x).shape
        if values.ndim > 0 and not shape and not self._has_ellipsis:
            raise ValueError("cannot set one element to a sequence")
        self._x.assign(self._write(fit(values, shape)))

    def combine(self, values: Array, name: str) -> None:
        """Combines each selected element with its values, one after another, by the op `name`."""
        selected = self._read(self._x)
        values = op("broadcast", values, shape=selected.shape)
        if not self._indices:
            values = op(name, selected, values)
        self._x.assign(self._write(values, name))

    def _read(self, x: Array) -> Array:
        x = self._stages(x)[-1]
        if not self._indices:
            return x
        result = op("index", x, *self._indices.values(), axes=list(self._indices))
        return op("permute", result, axes=self._moved_axes(result.ndim))

    def _write(self, values: Array, combine: str | None = None) -> Array:
        """The elements of `x`, with `values` in place of the selection."""
        *outer, inner = self._stages(self._x)
        if indices := self._indices:
            values = op("permute", values, axes=np.argsort(self._moved_axes(values.ndim)))
            values = op(
                "set_index", inner, values, *indices.values(), axes=list(indices), combine=combine
            )
        for base, (name, attributes) in reversed(list(zip(outer, self._steps, strict=True))):
            values = op(f"set_{name}", base, values, **attributes)
        return op("reshape", values, shape=self._x.shape)

    def _stages(self, x: Array) -> list[Array]:
        stages = [op("unsqueeze", x, axes=self._new_axes)]
        for name, attributes in self._steps:
            stages.append(op(name, stages[-1], **attributes))
        return stages

    def _moved_axes(self, rank: int) -> list[int]:
        first = self._moved_from
        end = first + max(index.ndim for index in self._indices.values())
        return [*range(first, end), *range(first), *range(end, rank)]

    def _order(self, rank: int) -> list[int] | None:
        """The order in which NumPy lays out the axes of the copy."""
        if rank < 2:
            return None
        key: list[Any] = [slice(None)] * len(self._layout.shape)
        for axis, index in self._indices.items():
            key[axis] = miniature(index.layout, np.intp)
        if self._moved_from:
            key.insert(self._moved_from + 1, Ellipsis)
        return order_of(miniature(Layout(*self._layout[:2]))[tuple(key)].strides)


def as_key(key: Any) -> tuple[Any, ...]:
    return tuple(key) if isinstance(key, tuple) else (key,)


def is_traced_mask(entry: Any) -> bool:
    """Whether it is a mask whose values only a run has."""
    return type(entry) is Array and entry.dtype.kind == "b"


def _one_for_each_axis(key: tuple[Any, ...], shape: tuple[int, ...]) -> tuple[list[Any], bool]:
    """Each entry is None for a new axis, a slice, or an index: an integer or an array of them.

    Also tells whether an ellipsis stands between two indices.
    """
    parts = [_as_index(entry) for entry in key]
    ellipses = [position for position, part in enumerate(parts) if part is Ellipsis]
    spare = len(shape) - sum(map(axes_taken, parts))
    if len(ellipses) > 1 or spare < 0:
        raise IndexError(f"too many indices for an array of shape {shape}")
    entries: list[Any] = []
    for part in parts if ellipses else [*parts, Ellipsis]:
        if part is Ellipsis:
            entries += [slice(None)] * spare
        elif _is_mask(part):
            require_fit(part, shape, sum(entry is not None for entry in entries))
            entries += part.nonzero()
        else:
            entries.append(part)
    indices = [at for at, part in enumerate(parts) if is_index(part)]
    return entries, bool(ellipses and indices) and indices[0] < ellipses[0] < indices[-1]


def _as_index(entry: Any) -> Any:
    if not is_index(entry):
        return entry
    if is_sequence(type(entry)) and not leaves_of(entry):
        return np.array(entry, np.intp)
    if type(entry) not in (Array, Number, np.ndarray, bool, np.bool_) and hasattr(
        entry, "__index__"
    ):
        position = entry.__index__()
        trace = active_trace()
        if abs(position) < 2**63 and trace.varies(np.array(position)):
            return Number(trace, trace.tape.add_constant(position), position)
        return position
    kind = dtype_of(entry).kind
    if kind == "b" and (type(entry) is Array or np.ndim(entry) == 0):
        raise mask_error(f"cannot index with the mask {entry!r} here")
    if kind not in "biu":
        raise IndexError(f"an index must be an integer or a mask, not {dtype_of(entry)}")
    if any(type(leaf) is Array for leaf in leaves_of(entry)):
        return convert(entry)
    return entry if type(entry) is Number else np.asarray(pinned(entry))


def mask_error(what: str) -> Error:
    return Error(f"frit.jit {what}, since a size would depend on a mask's values; use np.where")


def is_index(entry: Any) -> bool:
    return entry is not None and entry is not Ellipsis and type(entry) is not slice


def axes_taken(entry: Any) -> int:
    if entry is None or entry is Ellipsis:
        return 0
    return entry.ndim if _is_mask(entry) else 1


def require_fit(mask: Any, shape: tuple[int, ...], axis: int) -> None:
    if mask.shape != shape[axis : axis + mask.ndim]:
        raise IndexError(f"a mask of shape {mask.shape} does not fit the shape {shape}")


def _is_mask(entry: Any) -> bool:
    return type(entry) in (Array, np.ndarray) and entry.dtype.kind == "b"


def _is_integer(index: Any) -> bool:
    return is_number(index) or (type(index) is Array and index.is_scalar)


def _checked(indices: dict[int, Any], shape: list[int]) -> dict[int, Array]:
    """NumPy checks no array of indices if together they select nothing."""
    try:
        is_empty = 0 in np.broadcast_shapes(*(getattr(x, "shape", ()) for x in indices.values()))
    except ValueError as error:
        raise IndexError(f"the indices do not broadcast: {error}") from None
    return {
        axis: convert(x) if is_empty and not _is_integer(x) else checked_index(x, shape[axis])
        for axis, x in indices.items()
    }


def checked_index(index: Any, size: int) -> Array:
    """`index` as it is now. One out of range raises `IndexError`, even if nothing uses the element.

    A kernel reports only the indices that it evaluates. So the host checks those that it has, and
    the others get a check of their own in the graph.
    """
    is_within = functools.partial(_is_within, size)
    is_fine = holds_for(is_within, index) if type(index) is Array else decide(is_within, index)
    if is_fine is None:
        fail_if((index < -size) | (index >= size), functools.partial(_out_of_range, size))
    elif not is_fine:
        raise _out_of_range(size, index if is_number(index) else None)
    return convert(index).copy("K")


def _is_within(size: int, index: int | NDArray[Any]) -> bool:
    if isinstance(index, np.ndarray):
        return index.size == 0 or (-size <= int(index.min()) and int(index.max()) < size)
    return -size <= int(index) < size


def _out_of_range(size: int, index: Any = None) -> IndexError:
    which = "an index" if index is None else f"index {index}"
    return IndexOutOfRangeError(f"{which} is out of range for an axis of size {size}")
