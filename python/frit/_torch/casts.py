"""The casts in which the installed PyTorch gives other values than Frit's `cast` does."""

import math
from typing import TYPE_CHECKING

import torch

if TYPE_CHECKING:
    from frit._torch.builder import Builder, Value


def _eager_cast(number: float, dtype: torch.dtype) -> float:
    return torch.tensor(number, dtype=torch.float64, device="cpu").to(dtype).item()


# Where the type overflows, eager gives NaN in some versions and the greatest value in others.
_E4M3_SATURATES = not math.isnan(_eager_cast(1e4, torch.float8_e4m3fn))
# Older versions round f64 to f32 first, which turns this number into a tie that rounds down.
_ROUNDS_TWICE = _eager_cast(1 + 2**-11 + 2**-40, torch.float16) == 1


def prepare_cast(builder: "Builder", x: "Value", dtype: torch.dtype) -> "Value":
    """A value that Frit's `cast` to `dtype` turns into what eager makes of `x`."""
    if (
        x.dtype == torch.float64
        and dtype.is_floating_point
        and dtype.itemsize < 4
        and _ROUNDS_TWICE
    ):
        x = builder.convert(x, torch.float32)
    if dtype == torch.float8_e4m3fn and _E4M3_SATURATES:
        limit = torch.finfo(dtype).max
        exact = torch.float64 if x.dtype == torch.float64 else torch.float32
        low, high, wide = (builder.convert(each, exact) for each in (-limit, limit, x))
        return builder.apply("clamp", wide, low, high)[0]
    if x.dtype == torch.float64 and dtype == torch.uint8:
        return builder.convert(x, torch.int64)  # Eager keeps the low bits beyond i32's range too.
    if x.dtype.is_floating_point and dtype == torch.uint64:
        wide, end, zero = (builder.convert(each, torch.float64) for each in (x, 2.0**64, 0))
        return builder.apply("select", *builder.apply("ge", wide, end), zero, wide)[0]
    return x
