"""Ufuncs, and other functions of single elements. NumPy itself chooses the types."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from frit._errors import Error
from frit._jit.array import Array
from frit._jit.build import convert, fit, op, promote, weak_type
from frit._jit.number import compute, decide, is_number
from frit._jit.table import rule

_SAME_NAME = """
    abs acos acosh asin asinh atan atan2 atanh ceil conj copysign cos cosh exp exp2 expm1 floor fmax
    fmin isfinite isinf isnan log log10 log1p log2 logaddexp reciprocal signbit sin sinh sqrt tan
    tanh trunc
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
    ufunc: np.ufunc, build: Callable[..., Array], *inputs: Any, out: Any = None, dtype: Any = None
) -> Array:
    signature = (None,) * ufunc.nin + (None if dtype is None else np.dtype(dtype),)
    *types, _ = ufunc.resolve_dtypes((*map(weak_type, inputs), None), signature=signature)
    if ufunc is np.power and types[1].kind == "i" and is_number(inputs[1]):
        compute(np.power, 1, inputs[1])  # Raises for a negative exponent.
    if ufunc in _COMPARISONS and any(map(_is_out_of_range, inputs, types)):
        result = _compare_out_of_range(ufunc, inputs)
    else:
        result = build(*map(convert, inputs, types))
    result.is_scalar = result.ndim == 0
    return result if out is None else _store(ufunc, result, *out)


def _is_out_of_range(x: Any, dtype: np.dtype[Any]) -> bool:
    if weak_type(x) is not int or dtype.kind not in "iu":
        return False
    limits = range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
    return not decide(limits.__contains__, x)


def _compare_out_of_range(ufunc: np.ufunc, inputs: tuple[Any, ...]) -> Array:
    """Every element compares with such a Python integer as 0 does."""
    (array,) = (convert(x) for x in inputs if weak_type(x) is not int)
    zero = array.dtype.type(0)
    answer = compute(ufunc, *(x if weak_type(x) is int else zero for x in inputs))
    return fit(convert(answer), array.shape)


def _store(ufunc: np.ufunc, result: Array, target: Any) -> Array:
    if type(target) is not Array:
        raise Error(
            f"frit.jit cannot write the result of {ufunc.__name__} to an array that is not traced; "
            "pass that as an argument, or make it with np.zeros(shape, like=x)"
        )
    if target.is_scalar:
        return result  # As in `total += x`, which only binds the name anew.
    if not np.can_cast(result.dtype, target.dtype, "same_kind"):
        raise TypeError(f"cannot cast the {result.dtype} of {ufunc.__name__} to {target.dtype}")
    target.assign(op("broadcast", convert(result, target.dtype), shape=target.shape))
    return target


def _register(ufunc: np.ufunc, build: Callable[..., Array]) -> None:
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
def divmod_(a: Any, b: Any) -> tuple[Any, Any]:
    return np.floor_divide(a, b), np.remainder(a, b)


@rule(np.where)
def where(condition: Any, x: Any, y: Any) -> Array:
    return op("select", convert(condition, bool), *promote([x, y]))


@rule(np.clip)
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    given = [("max", a_min), ("max", min), ("min", a_max), ("min", max)]
    bounds = {name: bound for name, bound in given if bound is not None}
    result, *limits = promote([convert(a), *bounds.values()])
    for name, limit in zip(bounds, limits, strict=True):
        result = op(name, result, limit)
    return Array(result.handle)


@rule(np.round, np.around)
def round_(a: Array, decimals: Any = 0) -> Any:
    if a.dtype.kind in "iu" and decimals >= 0:
        return a.copy()
    if a.dtype.kind in "iu":
        return convert(round_(convert(a, float), decimals), a.dtype)
    scale = 10.0 ** abs(decimals)
    if decimals < 0:
        return np.rint(a / scale) * scale
    return np.rint(a * scale) / scale if decimals else np.rint(a)


@rule(np.nan_to_num)
def nan_to_num(x: Array, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if x.dtype.kind == "c":
        parts = (nan_to_num(z, nan=nan, posinf=posinf, neginf=neginf) for z in (x.real, x.imag))
        return op("complex", *parts)
    if not np.issubdtype(x.dtype, np.floating):
        return x.copy()
    limits = np.finfo(x.dtype)
    high = convert(limits.max if posinf is None else posinf, x.dtype)
    low = convert(limits.min if neginf is None else neginf, x.dtype)
    finite = where(x == math.inf, high, where(x == -math.inf, low, x))
    return where(op("isnan", x), convert(nan, x.dtype), finite)


@rule(np.real)
def real(val: Array) -> Array:
    return op("real", val).view_of(val)


@rule(np.imag)
def imag(val: Array) -> Array:
    return op("imag", val).view_of(val)


@rule(np.angle)
def angle(z: Array, deg: Any = False) -> Any:
    radians = np.atan2(z.imag, z.real)
    return np.degrees(radians) if deg else radians


@rule(np.outer)
def outer(a: Any, b: Any) -> Any:
    return convert(a).reshape(-1, 1) * convert(b).reshape(1, -1)


@rule(np.astype)
def astype(x: Array, dtype: Any, *, copy: bool = True) -> Array:
    result = convert(x, np.dtype(dtype))
    return x.__copy__() if copy and result is x else result
