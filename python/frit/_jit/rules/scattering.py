"""Writes in which several values may go to one element: `ufunc.at`, and indices from a mask."""

import functools
import operator
from typing import Any

import numpy as np

from frit._jit.array import Array
from frit._jit.build import convert, dtype_of, fit, op, repeat
from frit._jit.masked import Masked
from frit._jit.rules import indexing
from frit._jit.rules.elementwise import UFUNCS
from frit._jit.rules.masks import flat_positions
from frit._jit.rules.writing import writable
from frit._jit.selection import Selection, as_key, is_traced_mask
from frit._jit.table import rule, unsized_rule

# What a scatter can do with the values that meet in an element, in its own words.
_COMBINE: dict[np.ufunc, str] = {np.add: "add", np.subtract: "add", np.multiply: "mul"}
_COMBINE |= {np.minimum: "min", np.maximum: "max"}


def _targets(x: Array, key: Any, *values: Any) -> list[Array]:
    """The row-major positions in `x` of `x[key]`, and the `values` for each, all as vectors.

    What a mask leaves out goes to the position `x.size`.
    """
    part: Any = flat_positions(x).as_array()[key]
    arrays: list[Any]
    if type(part) is Masked:
        arrays = [np.where(part.chosen, part.whole, x.size), *map(part.assignable, values)]
    else:
        arrays = [part, *(fit(convert(each), part.shape) for each in values)]
    return [op("reshape", each, shape=[each.size]) for each in arrays]


def _with_spare(x: Array) -> Array:
    """The elements as a vector, with one more."""
    return op("pad", op("reshape", x, shape=[x.size]), before=[0], after=[1])


def _assign_without_spare(x: Array, elements: Array) -> None:
    x.assign(op("reshape", elements[:-1], shape=x.shape))


@unsized_rule(operator.setitem)
def setitem(x: Any, key: Any, values: Any) -> None:
    entries = as_key(key)
    if type(x) is Masked:
        _write_to_masked(x, entries, values)
    elif any(type(entry) is Masked for entry in entries):
        given = values if type(values) is Masked else convert(values, x.dtype)
        targets, updates = _targets(x, key, given)
        _assign_without_spare(
            x, op("set_index", _with_spare(x), convert(updates, x.dtype), targets)
        )
    else:
        indexing.setitem(x, key, values)


def _write_to_masked(x: Masked, key: tuple[Any, ...], values: Any) -> None:
    part = x[key]
    if type(part) is not Masked or part.whole.owner is not x.whole.owner:
        x.refuse("as the target of a write along that axis")
    given = values if type(values) is Masked else convert(values, x.dtype)
    part.whole.assign(convert(part.assignable(given), x.dtype))


def _turns(targets: Array) -> Array:
    """For each of `targets`, how many equal ones come before it."""
    order = np.argsort(targets)
    ranks, in_order = op("arange", stop=targets.size), targets[order]
    firsts: Any = np.where(in_order != np.roll(in_order, 1), ranks, 0)
    starts = op("cummax", firsts, axis=0)
    return op("set_index", ranks, ranks - starts, convert(order))


def _apply_in_rounds(ufunc: np.ufunc, x: Array, targets: Array, *values: Array) -> None:
    """Each round gives every element the next of its values."""
    turns = np.where(targets < x.size, _turns(targets), -1)
    # Raises what NumPy raises for these types and values.
    ufunc(op("index", _with_spare(x), targets), *values, where=turns >= 0)
    spare = convert(x.size, np.intp)

    def apply(turn: Array, elements: Array) -> Array:
        results = convert(ufunc(op("index", elements, targets), *values), x.dtype)
        return op("set_index", elements, results, op("select", turns == turn, targets, spare))

    _assign_without_spare(x, repeat(turns.max(initial=-1) + 1, _with_spare(x), apply))


def _can_scatter(ufunc: np.ufunc, target: np.dtype[Any], values: np.dtype[Any]) -> bool:
    """Whether the values may be converted first, and a scatter rounds each step as NumPy does."""
    if ufunc not in _COMBINE or target.kind not in "iuf":
        return False
    common = np.result_type(target, values)
    if target.kind == "f":
        is_exact = common == target
        return (
            target.itemsize >= 4
            and values.kind in "biuf"
            and (is_exact or ufunc in (np.minimum, np.maximum))
        )
    return common == target or (common.kind in "iu" and _COMBINE[ufunc] in ("add", "mul"))


def _at(ufunc: np.ufunc, a: Any, indices: Any, b: Any = None, /) -> None:
    if (b is None) != (ufunc.nin == 1):
        raise ValueError(f"{ufunc.__name__} takes {ufunc.nin} operands")
    if type(a) is Masked:
        a.refuse("as the target of ufunc.at")
    a, key = writable(a), as_key(indices)
    if (
        type(b) in (int, float)
        and a.dtype == np.float32
        and abs(b) < 2**24
        and float(np.float32(b)) == b
    ):
        b = np.float32(b)  # Computing in f64 and rounding gives the same.
    # Here any other Python number does not adapt to the array.
    values = [] if b is None else [b if type(b) is Masked else convert(b, dtype_of(b))]
    if not values or not _can_scatter(ufunc, a.dtype, values[0].dtype):
        return _apply_in_rounds(ufunc, a, *_targets(a, key, *values))
    updates: Any = values[0].astype(a.dtype)
    updates = -updates if ufunc is np.subtract else updates
    if any(type(each) is Masked or is_traced_mask(each) for each in (*key, updates)):
        targets, updates = _targets(a, key, updates)
        combined = op("set_index", _with_spare(a), updates, targets, combine=_COMBINE[ufunc])
        return _assign_without_spare(a, combined)
    return Selection(a, key).combine(updates, _COMBINE[ufunc])


for _ufunc in UFUNCS:
    rule(_ufunc.at)(unsized_rule(_ufunc.at)(functools.partial(_at, _ufunc)))
