"""Random numbers. They follow PyTorch's seed, but are not the numbers that eager mode draws."""

from typing import Any

import torch

from frit._torch.builder import Number, Operand, UnsupportedError, Value
from frit._torch.rules.table import Argument, Call, aten, rule
from frit._torch.sizes import Size


def _draw(
    call: Call, dtype: torch.dtype, generator: Any = None, distribution: str = "uniform"
) -> Value:
    """New numbers, in the shape of the result."""
    if generator is not None:
        raise UnsupportedError("with a generator of its own")
    key = call.builder.new_random_key()
    return call("random", key, shape=call.result, dtype=dtype, distribution=distribution)


def _require(is_valid: Any, what: str) -> None:
    """PyTorch then runs the op, and raises its own error."""
    if not is_valid:
        raise UnsupportedError(f"with {what}")


@rule(aten.rand, aten.rand_like)
def rand(call: Call, like: Any, generator: Any = None, **_: Any) -> Value:
    return _draw(call, call.dtype, generator)


@rule(aten.randn, aten.randn_like)
def randn(call: Call, like: Any, generator: Any = None, **_: Any) -> Value:
    return _draw(call, call.dtype, generator, "normal")


@rule(aten.uniform)
def uniform(
    call: Call, like: Value, low: float = 0, high: float = 1, generator: Any = None
) -> Value:
    _require(low <= high, "its bounds in the wrong order")
    _require(max(-low, high, high - low) <= torch.finfo(call.dtype).max, "too wide a range")
    fraction = _draw(call, call.dtype, generator)
    x = call.cast(call.widened("mul_add", fraction, high - low, low))
    # Rounding can reach the upper bound, which is excluded.
    return call("select", call.promoted("lt", x, high), x, call.cast(low))


@rule(aten.normal)
def normal(
    call: Call, mean: Argument, std: Value | float = 1, *_: Any, generator: Any = None, **__: Any
) -> Value:
    _require(isinstance(std, Value) or std >= 0, "a negative deviation")
    return call.widened("mul_add", _draw(call, call.compute_dtype, generator, "normal"), std, mean)


@rule(aten.normal_functional)
def normal_like(
    call: Call, like: Value, mean: Number = 0, std: float = 1, generator: Any = None
) -> Value:
    return normal(call, mean, std, generator=generator)


@rule(aten.exponential)
def exponential(call: Call, like: Value, rate: float = 1, generator: Any = None) -> Value:
    _require(rate > 0, "a rate that is not positive")
    dtype = call.compute_dtype
    # Samplers divide by the result or take its logarithm, so it must not be zero.
    fraction = call.widened("max", _draw(call, dtype, generator), torch.finfo(dtype).eps / 4)
    return call.widened("div", call("log1p", call("neg", fraction)), -rate)


def _happens(call: Call, probability: Argument, generator: Any = None) -> Value:
    is_double = isinstance(probability, Value) and probability.dtype == torch.float64
    dtype = torch.float64 if is_double else torch.float32
    return call("lt", _draw(call, dtype, generator), call.cast(probability, dtype))


@rule(aten.bernoulli)
def bernoulli(call: Call, x: Value, p: Value | float | None = None, generator: Any = None) -> Value:
    _require(p is None or isinstance(p, Value) or 0 <= p <= 1, "a probability outside [0, 1]")
    return _happens(call, x if p is None else p, generator)


@rule(aten.native_dropout)
def dropout(call: Call, x: Value, p: float, train: bool | None) -> tuple[Value, Argument]:
    """The backward op reads the mask."""
    if train is False:
        return x, 1
    _require(0 <= p <= 1, "a probability outside [0, 1]")
    kept = _happens(call, 1 - p)
    return dropout_gradient(call, x, kept, 0 if p == 1 else 1 / (1 - p)), kept


@rule(aten.native_dropout_backward)
def dropout_gradient(call: Call, x: Value, kept: Value, scale: Number) -> Value:
    factor = call("select", call.cast(kept, torch.bool), *_numbers(call, scale, 0))
    return call.widened("mul", x, factor)


def _numbers(call: Call, *numbers: Number) -> list[Value]:
    return [call.cast(number, call.compute_dtype) for number in numbers]


@rule(aten.randint.low, aten.randint.low_generator)
def randint(call: Call, low: Size, high: Size, *_: Any, generator: Any = None, **__: Any) -> Value:
    _require(low < high, "an empty range")
    _require(call.dtype == torch.int64 or _holds(call.dtype, low, high - 1), "too wide a range")
    first, end = (call.cast(bound, torch.uint64) for bound in (low, high))
    offset = call("rem", _draw(call, torch.uint64, generator), call("sub", end, first))
    return call.cast(call("add", first, offset), torch.int64)


def _holds(dtype: torch.dtype, least: Size, greatest: Size) -> bool:
    """Whether `dtype` has every integer in that range."""
    if dtype.is_floating_point:
        return bool(max(-least, greatest) <= int(2 / torch.finfo(dtype).eps))
    if dtype == torch.bool:
        return bool(least >= 0 and greatest <= 1)
    return bool(least >= torch.iinfo(dtype).min and greatest <= torch.iinfo(dtype).max)


@rule(aten.randint.default, aten.randint.generator)
def randint_from_zero(call: Call, high: Size, shape: Any, **settings: Any) -> Value:
    return randint(call, 0, high, **settings)


@rule(aten.randint_like.default)
def randint_like_from_zero(call: Call, like: Operand, high: Size, **settings: Any) -> Value:
    return randint(call, 0, high, **settings)


@rule(aten.randint_like.low_dtype)
def randint_like(call: Call, like: Operand, low: Size, high: Size, **settings: Any) -> Value:
    return randint(call, low, high, **settings)


@rule(aten.randperm)
def randperm(call: Call, length: Size, generator: Any = None, **_: Any) -> Value:
    """Keys of 64 bits all but never tie."""
    _require(call.dtype == torch.int64 or _holds(call.dtype, 0, length - 1), "too wide a range")
    return call.builder.apply("sort", _draw(call, torch.int64, generator))[1]
