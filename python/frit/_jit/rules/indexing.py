"""Reading and writing by index."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from frit._errors import Error
from frit._jit.array import Array
from frit._jit.build import convert, dtype_of, fit, op
from frit._jit.number import Number, is_number, pinned
from frit._jit.table import rule


class _Selection:
    """A key, as ops: new axes, then slices and picks, then at most one `index`."""

    def __init__(self, x: Array, key: Any) -> None:
        self.key = tuple(key) if isinstance(key, tuple) else (key,)
        entries = _one_for_each_axis(self.key, x.shape)
        new_axes = [axis for axis, entry in enumerate(entries) if entry is None]
        self._source = op("unsqueeze", x, axes=new_axes)
        self._steps: list[tuple[str, dict[str, int]]] = []
        self._indices: dict[int, Array] = {}
        has_arrays = any(type(entry) is Array for entry in entries)
        for axis, entry in enumerate(entries):
            if type(entry) is slice:
                self._add_slice(axis, entry)
            elif type(entry) is int:
                self._add_integer(axis, entry, has_arrays)
            elif entry is not None:
                self._indices[axis] = entry
        self._steps.reverse()  # A pick renumbers the later axes.

    def _add_slice(self, axis: int, entry: slice) -> None:
        chosen = range(self._source.shape[axis])[entry]
        start, stop = (chosen.start, chosen.stop) if chosen else (0, 0)
        bounds = {"start": start, "step": chosen.step} | ({"stop": stop} if stop >= 0 else {})
        self._steps.append(("slice", {"axis": axis, **bounds}))

    def _add_integer(self, axis: int, index: int, has_arrays: bool) -> None:
        size = self._source.shape[axis]
        if not -size <= index < size:
            raise IndexError(f"index {index} is out of range for an axis of size {size}")
        if has_arrays:
            self._indices[axis] = convert(index)
        else:
            self._steps.append(("pick", {"axis": axis, "index": index}))

    @property
    def is_view(self) -> bool:
        return all(index.is_scalar for index in self._indices.values())

    def read(self) -> Array:
        x = self._stages()[-1]
        if not self._indices:
            return x
        return op("index", x, *self._indices.values(), axes=list(self._indices))

    def write(self, values: Array) -> Array:
        """The source with `values` in place of the selection."""
        *outer, inner = self._stages()
        values = fit(values, self.read().shape)
        if self._indices:
            indices = self._indices
            values = op("set_index", inner, values, *indices.values(), axes=list(indices))
        for base, (name, attributes) in reversed(list(zip(outer, self._steps, strict=True))):
            values = op(f"set_{name}", base, values, **attributes)
        return values

    def _stages(self) -> list[Array]:
        stages = [self._source]
        for name, attributes in self._steps:
            stages.append(op(name, stages[-1], **attributes))
        return stages


def _one_for_each_axis(key: tuple[Any, ...], shape: tuple[int, ...]) -> list[Any]:
    """Each entry is None for a new axis, a slice, an `int` or an `Array` of integers."""
    parts = [_as_index(entry) for entry in key]
    ellipses = [position for position, part in enumerate(parts) if part is Ellipsis]
    spare = len(shape) - sum(map(_axes_taken, parts))
    if len(ellipses) > 1 or spare < 0:
        raise IndexError(f"too many indices for an array of shape {shape}")
    if ellipses and spare == 0:
        _require_no_separation(parts, ellipses[0])
    entries: list[Any] = []
    for part in parts if ellipses else [*parts, Ellipsis]:
        if part is Ellipsis:
            entries += [slice(None)] * spare
        elif type(part) is np.ndarray:
            axis = sum(entry is not None for entry in entries)
            if part.shape != shape[axis : axis + part.ndim]:
                raise IndexError(f"a mask of shape {part.shape} does not fit the shape {shape}")
            entries += map(convert, part.nonzero())
        else:
            entries.append(part)
    return entries


def _as_index(entry: Any) -> Any:
    """A mask that is known now stays a NumPy array."""
    if entry is None or entry is Ellipsis or type(entry) is slice:
        return entry
    if type(entry) is list and not entry:
        return convert(entry, int)
    kind = dtype_of(entry).kind
    if kind == "b":
        if type(entry) is Array or np.ndim(entry) == 0:
            raise Error(
                f"frit.jit cannot index with the mask {entry!r}, since the size of the result "
                "would depend on its values; use np.where"
            )
        return np.asarray(pinned(entry))
    if kind not in "iu":
        raise IndexError(f"an index must be an integer or a mask, not {dtype_of(entry)}")
    if is_number(entry) and type(entry) is not Number:
        return int(entry)
    index = convert(entry)
    if type(entry) is np.ndarray:
        index.is_scalar = False
    return index


def _axes_taken(part: Any) -> int:
    if part is None or part is Ellipsis:
        return 0
    return part.ndim if type(part) is np.ndarray else 1


def _require_no_separation(parts: list[Any], ellipsis: int) -> None:
    """NumPy lets even an ellipsis of no axes move the axes of index arrays to the front."""
    indices = [at for at, part in enumerate(parts) if type(part) in (int, Array, np.ndarray)]
    if any(np.ndim(parts[at]) for at in indices) and 0 < indices[0] < ellipsis < indices[-1]:
        raise Error("frit.jit cannot trace an ellipsis of no axes between index arrays")


@rule(operator.getitem)
def getitem(x: Array, key: Any) -> Array:
    selection = _Selection(x, key)
    result = selection.read()
    is_element = result.ndim == 0 and not any(entry is Ellipsis for entry in selection.key)
    return result.view_of(x, selection.key) if selection.is_view and not is_element else result


@rule(operator.setitem)
def setitem(x: Array, key: Any, values: Any) -> None:
    values = convert(values, x.dtype)
    if type(key) is Array and key.dtype.kind == "b" and values.size == 1:
        if key.shape != x.shape[: key.ndim]:
            raise IndexError(f"a mask of shape {key.shape} does not fit the shape {x.shape}")
        mask = op("unsqueeze", key, axes=range(key.ndim, x.ndim))
        x.assign(op("select", mask, fit(values, ()), x))
    else:
        x.assign(op("reshape", _Selection(x, key).write(values), shape=x.shape))


def _along(a: Array, axis: Any) -> tuple[Array, int]:
    """An axis of None stands for the flattened array."""
    return (a.ravel(), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))


@rule(np.take)
def take(a: Array, indices: Any, axis: Any = None) -> Array:
    a, axis = _along(a, axis)
    return op("index", a, convert(indices), axes=[axis])


@rule(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Array:
    x, axis = _along(convert(arr), axis)
    index = convert(indices)
    if index.ndim != x.ndim:
        raise ValueError(f"the indices have {index.ndim} axes, and the array has {x.ndim}")
    shape = list(
        np.broadcast_shapes(*((*y.shape[:axis], 1, *y.shape[axis + 1 :]) for y in (x, index)))
    )
    x, index = (fit(y, [*shape[:axis], y.shape[axis], *shape[axis + 1 :]]) for y in (x, index))
    return op("gather", x, index, axis=axis)


@rule(np.repeat)
def repeat(a: Array, repeats: Any, axis: Any = None) -> Array:
    a, axis = _along(a, axis)
    if not is_number(repeats):
        return take(a, np.repeat(np.arange(a.shape[axis]), np.asarray(repeats)), axis)
    before, size, after = a.shape[:axis], a.shape[axis], a.shape[axis + 1 :]
    count = operator.index(repeats)
    copies = fit(op("unsqueeze", a, axes=[axis + 1]), (*before, size, count, *after))
    return op("reshape", copies, shape=(*before, size * count, *after))
