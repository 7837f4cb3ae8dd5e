"""The orthogonal polynomials of `torch.special`, in which each element has a degree of its own."""

import functools
import math
from collections.abc import Callable

import torch

from frit._torch.builder import Value
from frit._torch.rules.control import Loop, Results
from frit._torch.rules.table import Argument, Call, aten, rule

# Takes the degree k and the polynomials of the degrees k - 1 and k, and gives the next.
Recurrence = Callable[[Value, Value, Value], Value]

# Each kind of Chebyshev's starts with 1 and a x + b. With x = cos t, it is f((n + s) t) / f(s t).
_CHEBYSHEV = {
    "t": (1, 0, "cos", 0.0),
    "u": (2, 0, "sin", 1.0),
    "v": (2, -1, "cos", 0.5),
    "w": (2, 1, "sin", 0.5),
}
_LONGEST_CHEBYSHEV_RECURRENCE = 8
# Beyond these degrees, eager mode gives NaN.
_HIGHEST_HERMITE_DEGREE = {torch.float32: 128, torch.float64: 512}


def _operands(call: Call, x: Argument, n: Argument) -> tuple[Value, Value]:
    """Both in the result's shape and type. A degree that is no i64 counts as negative."""
    x, n = (call("broadcast", call.cast(each), shape=call.result) for each in (x, n))
    return x, _where(call, call.promoted("lt", n, 2.0**63), call("trunc", n), -1)


def _where(call: Call, condition: Value, if_true: Argument, if_false: Argument) -> Value:
    return call("select", condition, call.cast(if_true), call.cast(if_false))


def _recur(call: Call, degrees: Value, linear: Value, step: Recurrence) -> Value:
    """The polynomials that start with 1 and `linear`. Those of a negative degree are 0."""

    def is_unfinished(k: Value, current: Value) -> Value:
        is_lower = call("lt", k, call.cast(degrees, torch.int64))
        return call("and", is_lower, call("eq", current, current))

    def goes_on(k: Value, _: Value, current: Value) -> Results:
        return [call("any", is_unfinished(k, current))]

    def iterate(k: Value, previous: Value, current: Value) -> Results:
        following = step(call.cast(k), previous, current)
        next_k = call("add", k, call.cast(1, torch.int64))
        return [next_k, current, _where(call, is_unfinished(k, current), following, current)]

    ones = call("broadcast", call.cast(1), shape=call.result)
    *_, last = Loop(call, [call.cast(1, torch.int64), ones, linear]).run_while(goes_on, iterate)
    assert last is not None
    return _where(call, call.promoted("gt", degrees, 0), last, call.promoted("eq", degrees, 0))


def _chebyshev(kind: str, is_shifted: bool, call: Call, given: Argument, degree: Argument) -> Value:
    op = call.promoted
    slope, intercept, wave, shift = _CHEBYSHEV[kind]
    x, n = _operands(call, given, degree)
    if is_shifted:
        x = op("sub", op("add", x, x), 1)
    angle, frequency = op("acos", x), op("add", n, shift)
    inside = op("div", op(wave, op("mul", frequency, angle)), op(wave, op("mul", shift, angle)))

    # At an end where the divisor vanishes, the quotient is that of the derivatives.
    is_last = op("gt", x, 0)
    growth = op("div", frequency, shift) if shift else 1
    at_last = growth if wave == "sin" else 1
    at_first = growth if kind in "uv" else 1
    at_end = _where(call, is_last, at_last, op("mul", at_first, op("pow", -1, n)))
    closed = _where(call, op("lt", op("abs", x), 1), inside, at_end)

    def step(_: Value, previous: Value, current: Value) -> Value:
        return op("sub", op("mul", op("add", x, x), current), previous)

    is_closed = call("and", op("le", op("abs", x), 1), op("gt", n, _LONGEST_CHEBYSHEV_RECURRENCE))
    linear = op("add", op("mul", x, slope), intercept)
    return _where(
        call, is_closed, closed, _recur(call, _where(call, is_closed, 0, n), linear, step)
    )


def _hermite(scale: int, call: Call, given: Argument, degree: Argument) -> Value:
    op = call.promoted
    x, n = _operands(call, given, degree)
    linear = op("mul", x, scale)

    def step(k: Value, previous: Value, current: Value) -> Value:
        return op("sub", op("mul", linear, current), op("mul", op("mul", k, scale), previous))

    is_too_high = op("gt", n, _HIGHEST_HERMITE_DEGREE[call.compute_dtype])
    values = _recur(call, _where(call, is_too_high, 0, n), linear, step)
    return _where(call, is_too_high, math.nan, values)


def _three_terms(call: Call, factor: Callable[[Value], Value]) -> Recurrence:
    """Laguerre's and Legendre's differ only in the `factor` of the current polynomial."""
    op = call.promoted

    def step(k: Value, previous: Value, current: Value) -> Value:
        difference = op("sub", op("mul", factor(k), current), op("mul", k, previous))
        return op("div", difference, op("add", k, 1))

    return step


@rule(aten.special_laguerre_polynomial_l)
def laguerre(call: Call, given: Argument, degree: Argument) -> Value:
    op = call.promoted
    x, n = _operands(call, given, degree)
    linear = op("sub", 1, x)
    return _recur(call, n, linear, _three_terms(call, lambda k: op("add", op("add", k, k), linear)))


@rule(aten.special_legendre_polynomial_p)
def legendre(call: Call, given: Argument, degree: Argument) -> Value:
    op = call.promoted
    x, n = _operands(call, given, degree)
    step = _three_terms(call, lambda k: op("mul", op("add", op("add", k, k), 1), x))
    return _recur(call, n, x, step)


rule(aten.special_hermite_polynomial_h)(functools.partial(_hermite, 2))
rule(aten.special_hermite_polynomial_he)(functools.partial(_hermite, 1))
for _kind in _CHEBYSHEV:
    for _prefix in ("", "shifted_"):
        _op = getattr(aten, f"special_{_prefix}chebyshev_polynomial_{_kind}")
        rule(_op)(functools.partial(_chebyshev, _kind, bool(_prefix)))
