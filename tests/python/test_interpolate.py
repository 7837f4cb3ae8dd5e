"""`interpolate`, where eager's kernels depart from the formula that PyTorch traces."""

import pytest
import torch
import torch.nn.functional as F

from harness import apply, check, check_training, compiled, leaf

aten = torch.ops.aten

MODES = {
    1: ["nearest", "nearest-exact", "linear"],
    2: ["nearest", "nearest-exact", "bilinear", "bicubic"],
    3: ["nearest", "trilinear"],
}


@pytest.mark.parametrize(
    ("shape", "scales"),
    [
        ((1, 2, 4), [1.2]),
        ((1, 1, 4, 6), [1.2, 1.5]),
        ((1, 1, 4, 3), [2.2, 1.3]),
        ((1, 2, 4, 90), [1.2, 1.5]),  # Eager takes another kernel for a large image.
        ((1, 2, 3, 4, 5), [1.3, 0.5, 2.1]),
    ],
    ids=str,
)
def test_a_scale_with_which_a_size_stays_or_doubles(shape, scales):
    def resize(x):
        return [F.interpolate(x * 2, scale_factor=scales, mode=m) + 1 for m in MODES[len(scales)]]

    check_training(resize, (leaf(*shape),))


SPELLINGS = {
    "overload": lambda x: aten.upsample_bilinear2d.vec(x, None, False, [1.2, 1.5]),
    "packet": lambda x: aten.upsample_bicubic2d(x, None, False, [1.2, 1.5]),
    "binding": lambda x: torch._C._nn.upsample_bilinear2d(x, None, False, [1.2, 1.5]),
    "keywords": lambda x: torch._C._nn.upsample_nearest2d(
        input=x, output_size=None, scale_factors=[1.2, 2.1]
    ),
    "one axis": lambda x: aten._upsample_nearest_exact1d.vec(x[0], None, [1.15]),
    "three axes": lambda x: aten.upsample_trilinear3d.vec(x[None], None, False, [1.3, 1.2, 1.5]),
    "separate scales": lambda x: aten.upsample_bilinear2d.default(x, [4, 9], False, 1.2, 1.5),
    "one scale": lambda x: aten.upsample_bilinear2d.default(x, [4, 9], False, scales_h=1.2),
    "other sizes": lambda x: aten.upsample_bilinear2d.default(x, [4, 9], False, 3.0, 1.5),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_size_that_stays_in_any_spelling(name):
    check_training(SPELLINGS[name], (leaf(1, 2, 4, 6),))


def test_a_size_that_stays_in_an_exported_module():
    module, x = torch.nn.Upsample(scale_factor=(1.2, 1.5), mode="bilinear"), torch.randn(1, 1, 4, 6)
    exported = torch.export.export(module, (x,)).module()
    torch.testing.assert_close(compiled(exported)(x), module(x))


def test_a_size_that_stays_in_channels_last_and_with_antialiasing():
    def resize(x):
        settings = [{}, {"mode": "bilinear"}, {"mode": "bicubic", "antialias": True}]
        return [F.interpolate(x, scale_factor=(1.2, 0.7), **each) for each in settings]

    check(resize, (torch.randn(2, 4, 10, 5).permute(0, 3, 1, 2),), close=True)


def test_a_dynamic_size_that_stays_in_some_calls():
    module = torch.nn.Upsample(scale_factor=1.1, mode="linear")
    check_training(apply, *[(module, leaf(1, 2, n)) for n in (30, 7, 5, 12)], dynamic=True)


@pytest.mark.parametrize(
    "resize",
    [
        lambda x: F.interpolate(x * 2, scale_factor=(1, 1.5)) + 1,
        lambda x: aten.upsample_nearest2d.vec(x * 2, None, [1.0, 1.5]) + 1,
        lambda x: aten.upsample_nearest2d.default(x * 2, [4, 9]) + 1,
    ],
)
def test_other_scales_fuse(resize, kernels):
    check(resize, (torch.randn(1, 1, 4, 6),))
    assert kernels() == [1]


def test_a_small_scale_of_dynamic_sizes():
    def shrink(x):
        return F.interpolate(x, scale_factor=1 / 300, mode="linear")

    calls = [(torch.randn(1, 1, length),) for length in (396 * 300, 2100)]
    check(shrink, *calls, dynamic=True, rtol=1e-4, atol=1e-4)


def test_bytes_are_weighed_as_in_eager():
    def resize(x):
        return [F.interpolate(x, size=(11, 13), mode=mode) for mode in ("bilinear", "bicubic")]

    check(resize, (torch.randint(256, (1, 3, 8, 20), dtype=torch.uint8),))


def test_the_nearest_pixel_of_f64():
    def resize(x):
        return F.interpolate(x, scale_factor=(1 / 3, 2.3))

    check(resize, (torch.randn(1, 1, 58, 86, dtype=torch.float64),))
