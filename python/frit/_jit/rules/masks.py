"""The functions that make or take an array whose size depends on a mask."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from frit._jit.array import Array, View
from frit._jit.build import as_axes, convert, dtype_of, fail_if, fit, op
from frit._jit.masked import Masked, read_through_mask
from frit._jit.number import is_number
from frit._jit.rules.elementwise import UFUNCS
from frit._jit.selection import as_key, axes_taken, is_index
from frit._jit.table import rule, unsized_rule
from frit._jit.trees import leaves_of

# Making them


def flat_positions(x: Array) -> Array:
    """The row-major position of each element."""
    return op("reshape", op("arange", stop=x.size), shape=x.shape)


def _coordinates(x: Array) -> list[Array]:
    """For each axis, the coordinate of each element."""
    lines = (op("arange", stop=size) for size in x.shape)
    spread = (line.reshape(-1, *[1] * (x.ndim - at - 1)) for at, line in enumerate(lines))
    return [fit(line, x.shape) for line in spread]


@rule(np.nonzero)
def nonzero(a: Any) -> tuple[Masked, ...]:
    mask = convert(a, bool)
    if mask.ndim == 0:
        raise ValueError("nonzero needs an array with at least one axis")
    return tuple(read_through_mask(each, (mask,)) for each in _coordinates(mask))


@rule(np.flatnonzero)
def flatnonzero(a: Any) -> Masked:
    return nonzero(convert(a).ravel())[0]


@rule(np.argwhere)
def argwhere(a: Any) -> Masked:
    mask = convert(a, bool)
    rows: Any = np.stack(_coordinates(mask), -1) if mask.ndim else op("arange", stop=0)
    return read_through_mask(convert(rows), (mask,))


# Elementwise functions


def _first_masked(tree: Any) -> Masked:
    return next(x for x in leaves_of(tree) if type(x) is Masked)


def _elementwise(function: Callable[..., Any], *args: Any, out: Any = None, **kwargs: Any) -> Any:
    first = _first_masked([args, kwargs, out])

    def whole(x: Any) -> Any:
        return x if x is None or is_number(x) else first.aligned(x)

    operands = list(map(whole, args))
    arrays = ("where", "a_min", "a_max", "min", "max")
    kwargs = {name: whole(x) if name in arrays else x for name, x in kwargs.items()}
    if function is np.power and not is_number(operands[1]):  # Only chosen exponents may raise.
        operands[1] = np.where(first.chosen, operands[1], operands[1].dtype.type(1))
    if out is None:
        return first.with_whole(function(*operands, **kwargs))
    (target,) = out if type(out) is tuple else (out,)
    if type(target) is not Masked:
        first.refuse("for a result of a fixed size")
    function(*operands, **kwargs, out=first.aligned(target))
    return target


_function: Any
for _function in (np.clip, *UFUNCS):
    unsized_rule(_function)(functools.partial(_elementwise, _function))


def _of_each_element(function: Callable[..., Any], x: Masked, *args: Any, **kwargs: Any) -> Masked:
    if type(x) is not Masked or any(type(y) is Masked for y in leaves_of([args, kwargs])):
        _first_masked([args, kwargs]).refuse(f"as an option of {function.__name__}")
    whole = function(x.whole, *args, **kwargs)
    return x if whole is x.whole else x.with_whole(whole)


for _function in (np.astype, np.copy, np.nan_to_num, np.real, np.imag):
    unsized_rule(_function)(functools.partial(_of_each_element, _function))


@unsized_rule(np.round, np.around)
def round_(a: Masked, decimals: Any = 0) -> Masked:
    return a.with_whole(convert(np.round(a.whole, decimals)))


@unsized_rule(np.where)
def where(condition: Any, x: Any, y: Any) -> Any:
    return _elementwise(np.where, condition, x, y)


@unsized_rule(np.ndim)
def ndim(a: Masked) -> int:
    return a.whole.ndim


def _product(function: Callable[..., Any], a: Any, b: Any, /) -> Masked:
    """The chosen rows of a product are the product of the chosen rows."""
    if type(a) is not Masked or type(b) is Masked or a.later == 0 or np.ndim(b) not in (1, 2):
        _first_masked([a, b]).refuse("in a product, except as the rows of its left factor")
    return Masked(function(a.whole, b), a.mask, a.axis)


for _function in (np.matmul, np.dot):
    unsized_rule(_function)(functools.partial(_product, _function))


# Reductions and sorting


def _extreme(dtype: np.dtype[Any], is_greatest: bool) -> Any:
    if dtype.kind in "iu":
        return dtype.type(np.iinfo(dtype).max if is_greatest else np.iinfo(dtype).min)
    return dtype.type(is_greatest if dtype.kind == "b" else math.inf * (2 * is_greatest - 1))


def _require_some(a: Masked, axis: Any, name: str) -> None:
    error = functools.partial(ValueError, f"{name} of no elements has no result")
    if any(a.whole.shape[at] == 0 for at in as_axes(axis, a.whole.ndim) if at != a.axis):
        raise error()
    fail_if(a.count() == 0, error)


def _reduction(
    over_mask: Callable[..., Any],
    function: Callable[..., Any],
    a: Masked,
    axis: Any = None,
    *,
    keepdims: Any = False,
    **options: Any,
) -> Any:
    """`over_mask` serves where the axis of the mask is among those reduced."""
    if type(a) is not Masked or {"out", "where"} & options.keys():
        _first_masked([a, options]).refuse(f"in {function.__name__} with out or where")
    axes = as_axes(axis, a.whole.ndim)
    if a.axis in axes:
        return over_mask(function, a, axis, keepdims=keepdims, **options)
    whole = function(a.whole, axis, keepdims=keepdims, **options)
    return Masked(whole, a.mask, a.axis - (0 if keepdims else sum(at < a.axis for at in axes)))


def _skipping(function: Callable[..., Any], a: Masked, axis: Any, **options: Any) -> Any:
    return function(a.whole, axis, where=a.chosen, **options)


def _counting(function: Callable[..., Any], a: Masked, axis: Any, **options: Any) -> Any:
    return function(a.chosen & convert(a.whole, bool), axis, **options)


def _extremum(function: Callable[..., Any], a: Masked, axis: Any, **options: Any) -> Any:
    if "initial" not in options:
        _require_some(a, axis, function.__name__)
        options["initial"] = _extreme(a.dtype, is_greatest="min" in function.__name__)
    return _skipping(function, a, axis, **options)


def _position(function: Callable[..., Any], a: Masked, axis: Any, **options: Any) -> Any:
    """The first of equal extremes wins, so the filling behind the chosen elements never does."""
    if axis is None and a.axis > 0:
        a.refuse(f"in {function.__name__} of all axes")
    _require_some(a, axis, function.__name__)
    packed = a.packed()
    filled = np.where(packed.chosen, packed.whole, _extreme(a.dtype, function is np.argmin))
    spare = [(0, int(at == a.axis and a.mask.size == 0)) for at in range(filled.ndim)]
    return function(np.pad(filled, spare), axis, **options)


def _median(function: Callable[..., Any], a: Masked, axis: Any, **options: Any) -> Any:
    numbers = convert(a.whole, np.mean(np.ones(1, a.dtype)).dtype)
    result = np.nanmedian(np.where(a.chosen, numbers, math.nan), axis, **options)
    if function is np.nanmedian:
        return result
    has_nan = np.isnan(numbers).any(axis, where=a.chosen, keepdims=options["keepdims"])
    return op("select", has_nan, convert(math.nan, numbers.dtype), result)


for _over_mask, _functions in {
    _skipping: (np.sum, np.prod, np.mean, np.var, np.std, np.any, np.all),
    _counting: (np.count_nonzero,),
    _extremum: (np.min, np.max, np.amin, np.amax),
    _position: (np.argmin, np.argmax),
    _median: (np.median, np.nanmedian),
}.items():
    for _function in _functions:
        unsized_rule(_function)(functools.partial(_reduction, _over_mask, _function))


def _along(a: Masked, axis: Any, name: str) -> int:
    if axis is None and a.whole.ndim > 1:
        a.refuse(f"in {name} without an axis")
    return normalize_axis_index(0 if axis is None else axis, a.whole.ndim)


@unsized_rule(np.cumsum)
def cumsum(a: Masked, axis: Any = None, dtype: Any = None) -> Masked:
    terms = np.where(a.chosen, a.whole, a.dtype.type(0))
    return a.with_whole(convert(np.cumsum(terms, _along(a, axis, "cumsum"), dtype)))


def _sort(function: Callable[..., Any], a: Masked, axis: Any = -1, **options: Any) -> Masked:
    """The sort is stable, so a filling of the greatest value stays behind the chosen elements."""
    along = _along(a, axis, function.__name__)
    if along != a.axis:
        return a.with_whole(function(a.whole, along, **options))
    packed = a.packed()
    last = _extreme(a.dtype, is_greatest=True) if a.dtype.kind in "biu" else a.dtype.type(math.nan)
    return packed.with_whole(
        function(np.where(packed.chosen, packed.whole, last), along, **options)
    )


for _function in (np.sort, np.argsort):
    unsized_rule(_function)(functools.partial(_sort, _function))


# Indexing


def _result_axis(rank: int, key: tuple[Any, ...], marked: int | None = None) -> int:
    """Where the axis of the mask goes, in an array of `rank` axes that is indexed by `key`.

    That is the axis `marked` of the array, or else that of the indices in the key. NumPy says so
    for a model in which no other axis has the size 2.
    """

    def model(entry: Any) -> Any:
        if type(entry) is Masked:
            return np.zeros([1 + (at == entry.axis) for at in range(entry.ndim)], np.intp)
        if is_index(entry):
            return np.zeros([1] * np.ndim(entry), np.intp)
        return slice(None) if type(entry) is slice else entry

    shape = [1 + (at == marked) for at in range(rank)]
    return int(np.empty(shape)[tuple(map(model, key))].shape.index(2))


def _at_masked_indices(x: Array, key: tuple[Any, ...]) -> Masked:
    first = _first_masked(key)
    indices = [entry for entry in key if is_index(entry)]
    if any(getattr(entry, "dtype", None) == np.bool_ for entry in indices):
        first.refuse("as a mask of an array of a fixed size, or beside one")

    def whole(entry: Any) -> Any:
        if not is_index(entry) or is_number(entry):
            return entry
        index = first.aligned(entry)
        return np.where(first.chosen, index, 0) if type(entry) is Masked else index

    return Masked(x[tuple(map(whole, key))], first.mask, _result_axis(x.ndim, key))


def _part_of_masked(x: Masked, key: tuple[Any, ...]) -> Any:
    if len(key) == 1 and type(key[0]) is Masked and key[0].dtype.kind == "b":
        (further,) = key
        if further.mask.handle is x.mask.handle and further.ndim == 1 and x.axis == 0:
            return Masked(x.whole.copy(), x.mask & further.whole, 0)
    if not all(map(_is_basic, key)):
        x.refuse("with an array as its index")
    place = _entry_for_axis(key, x.axis, x.whole.ndim)
    entry = slice(None) if place is None else key[place]
    if type(entry) is slice:
        if any(bound is not None for bound in (entry.start, entry.stop, entry.step)):
            x.refuse("with a slice of that axis")
        return Masked(x.whole[key], x.mask, _result_axis(x.whole.ndim, key, x.axis))
    assert place is not None
    entry = convert(entry, np.intp)
    position: Any = np.where(entry < 0, entry + x.count(), entry)
    is_outside = (position < 0) | (position >= x.count())
    fail_if(is_outside, functools.partial(IndexError, "an index is out of range for a selection"))
    inside = (*key[:place], position.clip(0, x.mask.size - 1), *key[place + 1 :])

    def pick(whole: Array) -> Any:
        return x.with_whole(whole).packed().whole[inside]

    picked = pick(x.whole)
    if picked.is_scalar:
        return picked
    # As in NumPy, it follows later writes to the selection. It cannot pass its own back.
    return Array(picked.handle).as_view(View(x.whole, pick, None), picked.layout)


def _is_basic(entry: Any) -> bool:
    if type(entry) is Masked:
        return False
    is_scalar = is_number(entry) or (type(entry) is Array and entry.is_scalar)
    return not is_index(entry) or (is_scalar and dtype_of(entry).kind in "iu")


def _entry_for_axis(key: tuple[Any, ...], axis: int, rank: int) -> int | None:
    """The position in a key without arrays of the entry that stands for `axis`, if one does."""
    spare = rank - sum(map(axes_taken, key))
    for place, entry in enumerate(key):
        axis -= spare if entry is Ellipsis else axes_taken(entry)
        if axis < 0:
            return None if entry is Ellipsis else place
    return None


@unsized_rule(operator.getitem)
def getitem(x: Any, key: Any) -> Any:
    if type(x) is Masked:
        return _part_of_masked(x, as_key(key))
    return _at_masked_indices(x, as_key(key))
