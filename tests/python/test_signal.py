"""Fourier transforms, against NumPy, PyTorch and onnxruntime."""

import numpy as np
import pytest
import torch

import frit
from harness import engine
from numpy_harness import check, check_refusal
from onnx_harness import check_model, one_node


def noise(*shape, dtype=np.float32):
    parts = np.random.default_rng(shape).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def transform(op, dtype, shape, where=None, **attributes):
    graph = frit.Graph()
    sizes = [graph.symbol(size) if isinstance(size, str) else size for size in shape]
    graph.output("y", graph.apply(op, graph.input("x", dtype, sizes), **attributes))
    return frit.Executable(graph, where or engine())


def assert_accurate(program, op, x, length=None, axis=-1):
    """Within a few roundings of the greatest result, however long the signal is."""
    actual, function = np.asarray(program(x)), getattr(np.fft, op)
    exact = function(x.astype(np.result_type(x, np.float64)), length, axis)
    assert (actual.dtype, actual.shape) == (function(x, length, axis).dtype, exact.shape)
    assert abs(actual - exact).max() <= 8 * np.finfo(x.dtype).eps * abs(exact).max()


# One product, two passes, a prime, a prime and a factor, a chirp, and a chirp after a factor.
@pytest.mark.parametrize(
    ("length", "kernels"), [(1, 2), (30, 2), (400, 3), (127, 2), (134, 4), (509, 7), (1018, 8)]
)
def test_any_length(length, kernels):
    program = transform("fft", np.complex64, ["rows", length])
    for rows in 1, 5:
        assert_accurate(program, "fft", noise(rows, length, dtype=np.complex64))
    assert program.kernel_count == kernels


@pytest.mark.parametrize(
    ("op", "dtype", "samples", "length"),
    [
        ("ifft", np.complex128, 100, None),
        ("fft", np.float32, 70, 256),
        ("rfft", np.float64, 263, None),
        ("rfft", np.float32, 100, 75),
        ("irfft", np.complex64, 129, None),
        ("irfft", np.complex64, 40, 105),
        ("irfft", np.complex128, 200, 263),
        ("irfft", np.float32, 9, 6),
    ],
)
def test_each_form_along_an_inner_axis(op, dtype, samples, length):
    x = noise(2, samples, 3, dtype=dtype)
    program = transform(op, dtype, x.shape, axis=1, **({"length": length} if length else {}))
    assert_accurate(program, op, x, length, 1)


def test_a_long_signal_takes_a_few_passes():
    x = noise(1 << 18)
    program = transform("rfft", x.dtype, x.shape)
    assert_accurate(program, "rfft", x)
    assert program.kernel_count == 8


@pytest.mark.parametrize(("op", "dtype"), [("rfft", np.float32), ("irfft", np.complex64)])
def test_one_compile_serves_every_length(op, dtype):
    program = transform(op, dtype, [2, "n"])
    for samples in 2, 7, 513, 10007:
        assert_accurate(program, op, noise(2, samples, dtype=dtype))
    with pytest.raises(frit.Error, match="length"):
        program(noise(2, 0, dtype=dtype))


def test_on_a_simulated_gpu():
    x = noise(3, 120)
    assert_accurate(transform("rfft", x.dtype, x.shape, "sim:sm_90"), "rfft", x)


def test_numpy_functions():
    def function(x, counts):
        spectrum = np.fft.rfft(x, norm="ortho")
        there_and_back = np.fft.irfft(spectrum, 9, norm="forward")
        return spectrum, there_and_back, np.fft.ifft(x, 4, 0), np.fft.fft(counts, norm="forward")

    check(function, noise(3, 10), np.arange(6), close=True)
    check_refusal(lambda x: np.fft.fft(x, 0), noise(4))
    check_refusal(lambda x: np.fft.rfft(x), noise(4, dtype=np.complex64))


def test_short_time_transform_matches_pytorch():
    x, window = noise(2, 500), np.hanning(80).astype(np.float32)
    expected = torch.stft(
        torch.tensor(x), 80, 33, window=torch.tensor(window), center=False, return_complex=True
    )
    actual = frit.apply("stft", x, window, size=80, step=33, one_sided=True)
    np.testing.assert_allclose(actual, expected.mT.numpy(), 1e-5, 1e-5, strict=True)


@pytest.mark.parametrize("parts", [1, 2])
def test_onnx_stft_of_any_length(parts):
    signal = ["f", "batch", "samples", parts]
    model = one_node("STFT", [signal, np.int64(48), noise(128)], onesided=2 - parts)
    calls = [[noise(*shape, parts)] for shape in [(1, 128), (1, 1000), (3, 333)]]
    assert check_model(model, *calls, tolerance=1e-4) == 3


def test_onnx_stft_of_a_signal_without_parts():
    model = one_node("STFT", [["f", 2, "samples"], np.int64(5), None, np.int64(16)])
    assert check_model(model, [noise(2, 16)], [noise(2, 99)]) == 2


def test_onnx_dft_cuts_and_pads():
    model = one_node("DFT", [["f", 2, "samples", 3, 2], np.int64(16), np.int64(1)], inverse=1)
    assert check_model(model, [noise(2, 9, 3, 2)], [noise(2, 40, 3, 2)]) == 2


@pytest.mark.parametrize("sizes", [(80, 400, 16000, 0, 8000), (23, 255, 22050, 125, 7600)])
def test_onnx_mel_filters(sizes):
    inputs = [*map(np.int64, sizes[:3]), *map(np.float32, sizes[3:])]
    check_model(one_node("MelWeightMatrix", inputs), [], tolerance=1e-7)


@pytest.mark.parametrize(
    ("op", "dtype", "attributes", "message"),
    [
        ("fft", np.int32, {}, "not defined for i32"),
        ("fft", np.float32, {"length": -3}, "the length -3"),
        ("ifft", np.float32, {"length": 1 << 40}, "the length 1099511627776"),
        ("irfft", np.float32, {"length": 0}, "the length 0"),
        ("rfft", np.complex64, {}, "needs a real signal"),
        ("stft", np.float32, {"size": 9, "step": 1}, "a window of 9 does not fit"),
        ("stft", np.float32, {"size": 4, "step": 0}, "step 0"),
    ],
)
def test_bad_input(op, dtype, attributes, message):
    with pytest.raises(frit.Error, match=message):
        transform(op, dtype, [8], **attributes)
