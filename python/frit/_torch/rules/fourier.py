"""The three ops that all of `torch.fft`, `stft` and `istft` are traced to."""

import math
from collections.abc import Sequence

from frit._torch.builder import Operand, Value
from frit._torch.rules.complex_numbers import part_by_part
from frit._torch.rules.table import Call, aten, rule
from frit._torch.sizes import Size


def _normalized(
    call: Call, x: Value, lengths: Sequence[Size], normalization: int, is_inverse: bool
) -> Value:
    """PyTorch divides by the count to the power `normalization / 2`, and Frit's inverses by it."""
    power = int(is_inverse) - normalization / 2
    if power == 0:
        return x
    count = call.cast(math.prod(lengths), call.dtype.to_real())
    factor = call("pow", count, call.cast(power, count.dtype))
    return part_by_part(call, lambda part: call("mul", part, factor), x)


@rule(aten._fft_c2c.default)
def complex_to_complex(
    call: Call, x: Operand, dims: Sequence[int], normalization: int, forward: bool
) -> Value:
    spectrum: Value = x
    for axis in dims:
        spectrum = call("fft" if forward else "ifft", spectrum, axis=axis)
    return _normalized(call, spectrum, [x.shape[d] for d in dims], normalization, not forward)


@rule(aten._fft_r2c.default)
def real_to_complex(
    call: Call, x: Operand, dims: Sequence[int], normalization: int, onesided: bool
) -> Value:
    spectrum = call("rfft" if onesided else "fft", x, axis=dims[-1])
    for axis in dims[:-1]:
        spectrum = call("fft", spectrum, axis=axis)
    return _normalized(call, spectrum, [x.shape[d] for d in dims], normalization, False)


@rule(aten._fft_c2r.default)
def complex_to_real(
    call: Call, x: Value, dims: Sequence[int], normalization: int, length: Size
) -> Value:
    for axis in dims[:-1]:
        x = call("ifft", x, axis=axis)
    signal = call("irfft", x, axis=dims[-1], length=length)
    return _normalized(call, signal, [call.result.shape[d] for d in dims], normalization, True)
