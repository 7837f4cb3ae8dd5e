"""Symbolic sizes and run-time numbers: a new value compiles nothing."""

import math

import torch
import torch.nn.functional as F

from harness import check, whole


def test_new_sizes_compile_nothing(kernels):
    def function(x, weight):
        return F.layer_norm(x, x.shape[-1:], weight).softmax(-1)

    shapes = [(3, 8), (5, 33), (2, 130), (17, 4)]
    check(
        function, *[(torch.randn(s), torch.randn(s[1])) for s in shapes], dynamic=True, close=True
    )
    assert kernels() == [1]


def test_strides_are_symbolic_too(kernels):
    calls = [(whole(rows, width)[:, :used],) for rows, width, used in ((3, 9, 5), (4, 40, 21))]
    check(lambda x: x * 2, *calls, dynamic=True)
    assert kernels() == [1]


def test_arithmetic_on_sizes(kernels):
    def function(x):
        rows, columns = x.shape
        values = x * rows, x + columns % 3, x / math.sqrt(columns), x * (rows / columns)
        shapes = x.new_ones(math.ceil(columns / 4) + 2), torch.cat([x, x[1:]]).view(-1)
        return values, shapes, x[:, : columns // 2] + 1, rows * columns + 1, rows / 2

    check(function, (whole(5, 9),), (whole(7, 22),), dynamic=True)
    assert len(kernels()) == 1


def test_integer_arguments(kernels):
    calls = [(whole(19), n) for n in (3, -4, 1 << 33)]
    check(lambda x, n: x.long() * n + n // 2, *calls, dynamic=True)
    assert kernels() == [1]


def test_float_arguments(kernels):
    calls = [(whole(19), scale) for scale in (0.3, -1.7, 1e9)]
    check(lambda x, scale: x * scale + (1 - scale), *calls, dynamic=True)
    assert kernels() == [1]


def test_a_derived_size_that_is_one_broadcasts():
    def function(x, y):
        return x[: x.shape[0] // 2, None] + y[: y.shape[0] // 4] * x[: x.shape[0] // 2]

    check(function, (whole(3), whole(16)), (whole(8), whole(17)), dynamic=True)


def test_a_growing_cache_compiles_twice(kernels):
    calls = [(whole(2, length, 4), whole(2, 1, 4)) for length in range(3, 9)]
    check(lambda cache, row: torch.cat([cache, row * 2], 1), *calls, dynamic=None)
    assert len(kernels()) == 2


def test_many_short_rows_get_kernels_for_their_length(kernels, compiles):
    def nearest(a, b):
        return (a[:, None] - b).square().sum(-1).amin(1)

    shapes = [(300, 40, 3), (70, 9, 3), (310, 41, 3), (300, 40, 5)]
    check(nearest, *[(whole(n, d), whole(m, d)) for n, m, d in shapes], dynamic=True)
    assert (kernels(), compiles()) == ([2], 3)


def test_slice_bounds_beyond_a_dynamic_size():
    def windows(x, n):
        return x[-1023:] * 2, x[:7] + 1, x[-n:] * 3, x[n::2] - 1

    sizes = [(19, 3), (5, 9), (2, -9), (1, 2), (0, 2)]
    check(windows, *[(whole(size), n) for size, n in sizes], dynamic=True)


def test_dynamic_padding_by_nothing_keeps_the_order_of_axes():
    check(
        lambda x: F.pad(x, (0, -x.shape[1] % 3)), (whole(6, 4).T,), (whole(7, 4).T,), dynamic=True
    )


@torch.no_grad()
def test_swin_pads_and_shifts_its_windows_at_any_image_size():
    embed, mix = torch.nn.Conv2d(3, 8, 4, 4), torch.nn.Linear(8, 8)

    def stage(image):
        x = embed(image).permute(0, 2, 3, 1)
        batch, height, width, channels = x.shape
        x = F.pad(x, (0, 0, 0, (7 - width % 7) % 7, 0, (7 - height % 7) % 7))
        rows, columns = x.shape[1] // 7, x.shape[2] // 7
        windows = x.roll((-3, -3), (1, 2)).view(batch, rows, 7, columns, 7, channels)
        tokens = mix(windows.transpose(2, 3).reshape(-1, 49, channels))
        tokens = (tokens @ tokens.mT).softmax(-1) @ tokens
        windows = tokens.view(batch, rows, columns, 7, 7, channels).transpose(2, 3)
        return mix(x), windows.reshape(x.shape).roll((3, 3), (1, 2))[
            :, :height, :width
        ].contiguous()

    calls = [(torch.randn(2, 3, *size),) for size in ((64, 64), (96, 72), (45, 130))]
    check(stage, *calls, dynamic=None, rtol=1e-4, atol=1e-4)
