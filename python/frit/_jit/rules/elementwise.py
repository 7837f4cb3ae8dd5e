"""Ufuncs, and other functions of single elements. NumPy itself chooses the types."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from frit._jit.array import Array
from frit._jit.build import (
    as_mask,
    common_type,
    convert,
    dtype_of,
    fail_if,
    fit,
    holds_for,
    like_ufunc,
    literal,
    op,
    promote,
    require_cast,
    store,
    weak_type,
)
from frit._jit.layout import named_order
from frit._jit.number import Number, compute, decide, is_number
from frit._jit.table import rule

_SAME_NAME = """
    abs acos acosh asin asinh atan atan2 atanh ceil conj copysign cos cosh exp exp2 expm1 floor fmax
    fmin hypot isfinite isinf isnan ldexp log log10 log1p log2 logaddexp nextafter reciprocal
    signbit sin sinh sqrt tan tanh trunc
"""
_COMPARISONS: dict[np.ufunc, str] = {
    np.equal: "eq",
    np.not_equal: "ne",
    np.less: "lt",
    np.less_equal: "le",
    np.greater: "gt",
    np.greater_equal: "ge",
}
_LOGIC = {
    np.logical_and: "and",
    np.logical_or: "or",
    np.logical_xor: "xor",
    np.logical_not: "not",
}
_RENAMED = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.divide: "div",
    np.negative: "neg",
    np.power: "pow",
    np.float_power: "pow",
    np.fabs: "abs",
    np.rint: "round",
    np.maximum: "max",
    np.minimum: "min",
    np.bitwise_and: "and",
    np.bitwise_or: "or",
    np.bitwise_xor: "xor",
    np.invert: "not",
    np.left_shift: "shl",
    np.right_shift: "shr",
}
_ON_BOOLS = {"add": "or", "mul": "and"}
_ONLY_CHANGE_FLOATS = ("ceil", "floor", "trunc", "round")
# The exponents for which NumPy multiplies, divides or takes a root, and so does a kernel.
_SPECIAL_EXPONENTS = (-1, 0.5, 2)


def _plain(name: str, x: Array, *others: Array) -> Array:
    kind = x.dtype.kind
    if (name in _ONLY_CHANGE_FLOATS and kind in "biu") or (name == "abs" and kind in "bu"):
        return Array(x.handle)
    return op(_ON_BOOLS.get(name, name) if kind == "b" else name, x, *others)


def _logic(name: str, *operands: Array) -> Array:
    return op(name, *(convert(x, bool) for x in operands))


def _comparison(ufunc: np.ufunc, a: Array, b: Array) -> Array:
    if a.dtype == b.dtype:
        return op(_COMPARISONS[ufunc], a, b)
    # One is int64 and the other uint64.
    signed, if_negative = (a, ufunc(-1, 0)) if a.dtype.kind == "i" else (b, ufunc(0, -1))
    as_unsigned = op(_COMPARISONS[ufunc], convert(a, np.uint64), convert(b, np.uint64))
    return where(signed < 0, if_negative, as_unsigned)


def _division(name: str, a: Array, b: Array) -> Array:
    result = op(name, a, b)
    if a.dtype.kind in "biu":
        return where(b == 0, 0, result)
    return op("copysign", result, b) if name == "mod" else result  # For the sign of a zero.


def _sign(x: Array) -> Array:
    return where(op("isnan", x), x, op("sign", x))


_COMPOSED: dict[np.ufunc, Callable[..., Array]] = {
    np.floor_divide: functools.partial(_division, "floor_div"),
    np.remainder: functools.partial(_division, "mod"),
    np.fmod: functools.partial(_division, "rem"),
    np.sign: _sign,
    np.positive: lambda x: Array(x.handle),
    np.square: lambda x: op("mul", x, x),
    np.deg2rad: lambda x: x * (math.pi / 180),
    np.radians: lambda x: x * (math.pi / 180),
    np.rad2deg: lambda x: x * (180 / math.pi),
    np.degrees: lambda x: x * (180 / math.pi),
}


def _ufunc(
    ufunc: np.ufunc,
    build: Callable[..., Array],
    *inputs: Any,
    out: Any = None,
    dtype: Any = None,
    casting: Any = "same_kind",
    where: Any = True,
) -> Array:
    if ufunc is np.power and where is not True and not is_number(inputs[1]):
        # Only the exponents that count may raise.
        exponent = convert(inputs[1])
        inputs = inputs[0], op("select", as_mask(where), exponent, convert(1, exponent.dtype))
    signature = (None,) * ufunc.nin + (None if dtype is None else np.dtype(dtype),)
    kinds = *map(weak_type, inputs), None
    *types, _ = ufunc.resolve_dtypes(kinds, signature=signature, casting=casting)
    if ufunc in _COMPARISONS and any(map(_is_out_of_range, inputs, types, inputs[::-1])):
        operands = [convert(x) for x in inputs if weak_type(x) is not int]
        result = _compare_out_of_range(ufunc, inputs, *operands)
    else:
        converters = (convert, _exponent if ufunc is np.power else convert)
        operands = [each(x, kind) for each, x, kind in zip(converters, inputs, types, strict=False)]
        result = build(*operands)
    return _store_broadcast(like_ufunc(Array(result.handle), operands), out, casting, where)


def _store_broadcast(
    result: Array, out: Any, casting: Any = "same_kind", where: Any = True
) -> Array:
    """The operands of a ufunc broadcast to the shape of `out`, which stays outside `where`."""
    (target,) = out if type(out) is tuple else (out,)
    if where is not True:
        mask, others = as_mask(where), result  # Without `out`, NumPy leaves those unset.
        np.broadcast_shapes(mask.shape, result.shape, np.shape(target))
        if type(target) is Array:
            require_cast(result.dtype, target.dtype, casting)
            result, others = convert(result, target.dtype), target
        result = like_ufunc(op("select", mask, result, others), [result, mask])
    if type(target) is Array and np.broadcast_shapes(result.shape, target.shape) == target.shape:
        result = op("broadcast", result, shape=target.shape)
    return store(result, target, casting)


def _exponent(x: Any, dtype: np.dtype[Any]) -> Array:
    if not is_number(x):
        exponent = convert(x, dtype)
        if dtype.kind == "i" and dtype_of(x).kind == "i":
            _require_no_negative_exponent(x if type(x) in (Array, np.ndarray) else exponent)
        return exponent
    if dtype.kind == "i":
        compute(np.power, 1, x)  # Raises for a negative exponent.
    if type(x) is Number:  # A root differs from a power at minus zero and minus infinity.
        is_root = decide(functools.partial(operator.eq, 0.5), x)
        return literal(np.array(0.5, dtype)) if is_root else convert(x, dtype)
    return literal(np.array(x, dtype)) if x in _SPECIAL_EXPONENTS else convert(x, dtype)


def _has_no_negatives(x: Any) -> bool:
    return bool(x.min(initial=0) >= 0)


def _require_no_negative_exponent(x: Any) -> None:
    error = functools.partial(ValueError, "integers to negative integer powers are not allowed")
    is_fine = holds_for(_has_no_negatives, x) if type(x) is Array else _has_no_negatives(x)
    if is_fine is None:
        fail_if(x < 0, error)
    elif not is_fine:
        raise error()


def _is_out_of_range(x: Any, dtype: np.dtype[Any], other: Any) -> bool:
    if weak_type(x) is not int or dtype_of(other).kind not in "iu" or dtype.kind not in "iu":
        return False
    limits = range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
    return not decide(limits.__contains__, x)


def _compare_out_of_range(ufunc: np.ufunc, inputs: tuple[Any, ...], array: Array) -> Array:
    """Every element compares with such a Python integer as 0 does."""
    zero = array.dtype.type(0)
    answer = compute(ufunc, *(x if weak_type(x) is int else zero for x in inputs))
    return fit(convert(answer), array.shape)


UFUNCS: list[np.ufunc] = []  # Those that give one element for each element of their operands.


def _register(ufunc: np.ufunc, build: Callable[..., Array]) -> None:
    UFUNCS.append(ufunc)
    rule(ufunc)(functools.partial(_ufunc, ufunc, build))


for _function, _name in ({getattr(np, n): n for n in _SAME_NAME.split()} | _RENAMED).items():
    _register(_function, functools.partial(_plain, _name))
for _function, _name in _LOGIC.items():
    _register(_function, functools.partial(_logic, _name))
for _function in _COMPARISONS:
    _register(_function, functools.partial(_comparison, _function))
for _function, _build in _COMPOSED.items():
    _register(_function, _build)


@rule(np.divmod)
def divmod_(a: Any, b: Any, *, out: Any = (None, None), where: Any = True) -> tuple[Any, ...]:
    results = np.floor_divide(a, b), np.remainder(a, b)
    return tuple(map(functools.partial(_store_broadcast, where=where), results, out))


@rule(np.select)
def select(condlist: Any, choicelist: Any, default: Any = 0) -> Array:
    if not 0 < len(condlist) == len(choicelist):
        raise ValueError(f"there are {len(condlist)} conditions for {len(choicelist)} choices")
    if any(dtype_of(condition) != np.bool_ for condition in condlist):
        raise TypeError("every condition must be an array of bools")
    conditions, (*choices, result) = list(map(convert, condlist)), promote([*choicelist, default])
    np.broadcast_shapes(*(x.shape for x in (*conditions, *choices, result)))
    for condition, choice in zip(reversed(conditions), reversed(choices), strict=True):
        result = op("select", condition, choice, result)
    return result.as_array()


@rule(np.where)
def _where_or_nonzero(condition: Any, /, *choices: Any) -> Any:
    if len(choices) not in (0, 2):
        raise ValueError("where takes both of x and y, or neither")
    return where(condition, *choices) if choices else np.nonzero(condition)


def where(condition: Any, x: Any, y: Any) -> Array:
    operands = [convert(condition, bool), *promote([x, y])]
    return like_ufunc(op("select", *operands), operands).as_array()


@rule(np.clip)
def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
    dtype: Any = None,
    casting: Any = "same_kind",
    where: Any = True,
) -> Array:
    a = convert(a)
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    if a.dtype.kind in "iu":  # A Python integer beyond the type's range is no bound.
        limits = np.iinfo(a.dtype)
        if weak_type(low) is int and decide(functools.partial(operator.gt, limits.min), low):
            low = None
        if weak_type(high) is int and decide(functools.partial(operator.lt, limits.max), high):
            high = None
    bounds = {name: x for name, x in (("max", low), ("min", high)) if x is not None}
    dtype = common_type([a, *bounds.values()]) if dtype is None else np.dtype(dtype)
    require_cast(a.dtype, dtype, casting)
    operands = [convert(x, dtype) for x in (a, *bounds.values())]
    result = operands[0]
    for name, bound in zip(bounds, operands[1:], strict=True):
        result = op(name, result, bound)
    return _store_broadcast(like_ufunc(Array(result.handle), operands), out, casting, where)


@rule(np.round, np.around)
def round_(a: Any, decimals: Any = 0, out: Any = None) -> Array:
    a = convert(a)
    if a.dtype.kind == "c":
        rounded = op("complex", round_(a.real, decimals), round_(a.imag, decimals))
    elif a.dtype.kind in "iu":
        rounded = a if decimals >= 0 else convert(round_(convert(a, float), decimals), a.dtype)
    elif not decimals:
        return _store_broadcast(np.rint(a), out)
    else:
        require_cast(np.result_type(a.dtype, 1.0), a.dtype, "same_kind")
        scale = 10.0 ** abs(decimals)
        rounded = np.rint(a / scale) * scale if decimals < 0 else np.rint(a * scale) / scale
    keeps_order = a.dtype.kind == "c" or (a.dtype.kind in "iu" and decimals >= 0)
    order = named_order("K" if keeps_order else "A", a.layout, a.itemsize)
    result = Array(rounded.handle).in_order(order)
    result.is_swapped = a.is_swapped and keeps_order and not result.is_scalar
    return _store_broadcast(result, out)


@rule(np.nan_to_num)
def nan_to_num(
    x: Array, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Array:
    result = x.copy("K") if copy or x.is_scalar else x
    if x.dtype.kind == "c" or np.issubdtype(x.dtype, np.floating):
        result.as_array().assign(_finite(x, nan, posinf, neginf))
    return result if result.ndim else Array(result.handle)


def _finite(x: Array, nan: Any, posinf: Any, neginf: Any) -> Array:
    if x.dtype.kind == "c":
        return op("complex", *(_finite(part, nan, posinf, neginf) for part in (x.real, x.imag)))
    limits = np.finfo(x.dtype)
    high = convert(limits.max if posinf is None else posinf, x.dtype)
    low = convert(limits.min if neginf is None else neginf, x.dtype)
    finite = where(x == math.inf, high, where(x == -math.inf, low, x))
    return where(op("isnan", x), convert(nan, x.dtype), finite)


@rule(np.angle)
def angle(z: Array, deg: Any = False) -> Any:
    radians = np.atan2(z.imag, z.real)
    return np.degrees(radians) if deg else radians


@rule(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Array:
    return _store_broadcast(convert(a).ravel()[:, None] * convert(b).ravel(), out)


@rule(np.astype)
def astype(
    x: Array,
    dtype: Any,
    order: str = "K",
    casting: Any = "unsafe",
    subok: bool = True,
    copy: bool = True,
    *,
    device: Any = None,
) -> Array:
    is_swapped, dtype = not np.dtype(dtype).isnative, np.dtype(dtype)
    dtype = dtype.newbyteorder() if is_swapped else dtype
    require_cast(x.dtype, dtype, casting)
    axes = named_order(order, x.layout, x.itemsize)
    is_in_order = order == "K" or x.layout.permuted(axes).is_contiguous(x.itemsize)
    if not copy and (x.dtype, x.is_swapped) == (dtype, is_swapped) and is_in_order:
        return x
    result = Array(convert(x, dtype).handle).in_order(axes)
    result.is_scalar, result.is_swapped = x.is_scalar, is_swapped and not x.is_scalar
    return result
