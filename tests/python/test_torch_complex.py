"""Complex tensors and Fourier transforms under `torch.compile`."""

import pytest
import torch
import torch.nn.functional as F
from torch._dynamo.exc import BackendCompilerFailed

from harness import check, check_training, compiled, leaf, whole


def gaussian(*shape):
    """Complex numbers with whole parts: their sums and products are exact."""
    return torch.complex(whole(*shape), whole(*shape))


def complex_leaf(*shape):
    return torch.randn(shape, dtype=torch.complex64, requires_grad=True)


def test_rotary_embedding_is_one_kernel(kernels):
    def rotate(x, turns):
        pairs = torch.view_as_complex(x.reshape(*x.shape[:-1], -1, 2))
        return torch.view_as_real(pairs * turns).flatten(-2) + x

    check(rotate, (whole(2, 5, 3, 38), gaussian(5, 1, 19)))
    assert kernels() == [1]


def test_views_between_the_types_take_no_kernel(kernels):
    def function(z, pairs):
        return torch.view_as_real(z), torch.view_as_complex(pairs), z.imag, z.conj(), z.mH

    check(function, (gaussian(3, 4), whole(3, 2)))
    assert kernels() == []


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128])
def test_promotion(dtype):
    def function(z, x, n):
        return z * x, n - z, x * 2j, n + (1 - 1j), z + x.double(), z == n, z.bool(), z.abs() > 9

    check(function, (gaussian(3, 19).to(dtype), whole(19), torch.arange(19)))


def test_lazily_conjugated_and_negated_arguments():
    def function(z, x):
        return z * z, z.conj() + 1, z.imag * x, z.conj().imag - x, z.mH @ z, z.resolve_conj()

    z = gaussian(4, 4)
    check(function, (z, z.imag), (z.conj(), z.conj().imag))


def test_writes_through_lazy_signs_and_parts():
    def function(z, conjugate, negative):
        z.imag.add_(1)
        conjugate[2:].mul_(1 + 2j)
        negative.add_(3)

    check(function, (gaussian(19), gaussian(19).conj(), gaussian(19).conj().imag))


def test_gradients_may_arrive_with_lazy_signs():
    """Autograd gives them so, whatever the backward graph was traced with."""

    def inner(z, x):
        return z * z, x * x, (z + 1).conj()

    def gradients(function):
        square, real, conjugate = function(z, x)
        total = square.conj() + torch.complex(x, real).conj() + conjugate
        return torch.autograd.grad(total, [z, x], weights)

    z, x, weights = complex_leaf(19), leaf(19), gaussian(19)
    torch.testing.assert_close(gradients(compiled(inner)), gradients(inner))


def test_gradients():
    def function(z, w, x):
        turned = torch.polar(x.exp(), x) * (z @ w.mH).tanh()
        return turned / (z + 5), z.abs() + z.angle(), torch.view_as_real(z.sgn()), z.norm(), z.var()

    check_training(function, (complex_leaf(3, 3), complex_leaf(3, 3), leaf(3)))


def test_a_rule_for_real_numbers_is_not_used():
    with pytest.raises(BackendCompilerFailed, match=r"aten.cumprod.default .* for complex numbers"):
        compiled(lambda z: z.cumprod(0))(gaussian(3))


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_transforms(norm):
    def function(x, z):
        fft = torch.fft
        of_real = fft.rfft2(x, norm=norm), fft.fft(x, 9, 0, norm), fft.ihfft(x, norm=norm)
        return of_real, fft.ifftn(z, norm=norm), fft.irfft2(z, (5, 7), norm=norm)

    check(function, (torch.randn(3, 6, 10), torch.randn(4, 6, dtype=torch.cfloat)), close=True)


def test_a_transform_of_any_length(kernels):
    def convolve(x, response):
        length = 2 * x.shape[-1]
        spectrum = torch.fft.rfft(x, length) * torch.fft.rfft(response, length)
        return torch.fft.irfft(spectrum, length)

    calls = ((torch.randn(3, length), torch.randn(length)) for length in (20, 75))
    check(convolve, *calls, dynamic=True, rtol=1e-4, atol=1e-4)


def test_short_time_transforms_and_their_gradients():
    def function(wave, window):
        spectra = torch.stft(wave, 16, 4, window=window, return_complex=True)
        return spectra.abs(), torch.istft(spectra * 1j, 16, 4, window=window)

    check_training(function, (leaf(2, 60), torch.hann_window(16)))


def test_complex_convolution():
    check(F.conv1d, (gaussian(2, 3, 9), gaussian(4, 3, 2)))


def test_a_large_transform_goes_to_pytorch_with_no_warning_if_it_may(kernels):
    def power(x):
        return torch.fft.rfft(x * 2).abs().square()

    check(power, (torch.randn(64, 512),), fallback=True, rtol=1e-4, atol=1e-2)
    assert kernels() == [1, 1]
