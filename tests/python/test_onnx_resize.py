"""Resize against onnxruntime, whose sizes and pixels follow from arithmetic in f32.

With FRIT_TEST_SWEEP=1 each mode meets every scale at every size, which takes some minutes.
"""

import itertools
import os
import random

import numpy as np
import pytest
from onnx import helper, numpy_helper

import frit
from random_onnx import declared, session_of

SCALES = [0.1, 0.2, 0.25, 0.3, 1 / 3, 0.4, 0.5, 0.6, 2 / 3, 0.7, 0.75, 0.9, 1, 1.1, 1.2, 1.3, 4 / 3]
SCALES += [1.5, 1.7, 2, 2.3, 2.5, 3, 7]
LENGTHS = [1, 2, 3, 5, 6, 7, 9, 10, 12, 20, 30, 33, 50, 100]
ALIGNMENTS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn"]
ALIGNMENTS += ["align_corners", "asymmetric", "tf_crop_and_resize"]
FILTERS = {
    **{
        rounding: {"mode": "nearest", "nearest_mode": rounding}
        for rounding in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    },
    "linear": {"mode": "linear"},
    "cubic": {"mode": "cubic"},
    "cubic_inside": {"mode": "cubic", "exclude_outside": 1, "cubic_coeff_a": -0.5},
    "linear_antialias": {"mode": "linear", "antialias": 1},
    "cubic_antialias": {"mode": "cubic", "antialias": 1},
}
SWEEPS = os.getenv("FRIT_TEST_SWEEP") == "1"


def resizing_model(x, operands, attributes, opset=19):
    """Each entry of `operands` has the constants of one Resize of `x`, and None for each gap."""
    nodes, constants = [], []
    for number, arrays in enumerate(operands):
        names = ["" if each is None else f"c{number}_{at}" for at, each in enumerate(arrays)]
        constants += [
            numpy_helper.from_array(a, n) for a, n in zip(arrays, names, strict=True) if n
        ]
        nodes.append(helper.make_node("Resize", ["x", *names], [f"y{number}"], **attributes))
    outputs = [helper.make_empty_tensor_value_info(node.output[0]) for node in nodes]
    graph = helper.make_graph(nodes, "g", [declared("x", x.dtype, x.shape)], outputs, constants)
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])


def check_resizes(x, operands, attributes, opset=19, tolerance=0):
    model = resizing_model(x, operands, attributes, opset)
    expected = session_of(model).run(None, {"x": x})
    actual = frit.onnx.backend.run_model(model, x)
    for got, wanted, given in zip(actual, expected, operands, strict=True):
        message = f"{x.shape} with {given}"
        np.testing.assert_allclose(got, wanted, 0, tolerance, err_msg=message, strict=True)


def image(height, width):
    return np.random.default_rng(width).random((1, 1, height, width), np.float32)


def sweep(seed):
    """Images, each with pairs of scales that leave it some pixels."""
    chooser = random.Random(seed)
    shapes = list(zip(LENGTHS[::2], LENGTHS[::-2], strict=True))
    for height, width in shapes if SWEEPS else chooser.sample(shapes, 1):
        down, across = (
            [s for s in SCALES if s * size > 1.001 or s >= 1] for size in (height, width)
        )
        pairs = list(zip(itertools.cycle(down), chooser.sample(across, len(across)), strict=False))
        pairs += zip(down[len(pairs) :], itertools.cycle(across), strict=False)
        yield image(height, width), pairs if SWEEPS else chooser.sample(pairs, 2)


@pytest.mark.parametrize("alignment", ALIGNMENTS)
@pytest.mark.parametrize("name", FILTERS)
def test_sizes_and_pixels(name, alignment):
    attributes = FILTERS[name] | {"coordinate_transformation_mode": alignment}
    crops = alignment == "tf_crop_and_resize"
    region = np.float32([0, 0, 0.2, -0.1, 1, 1, 0.9, 1.2]) if crops else None
    for x, pairs in sweep(name + alignment):
        if crops:  # onnxruntime does not crop an axis that keeps its size.
            pairs = [[2 if 0.9 <= each < 2 else each for each in pair] for pair in pairs]
        by_scale = [[region, np.float32([1, 1, *pair])] for pair in pairs]
        sizes = [np.multiply(x.shape, [1, 1, *pair]).astype(np.int64) for pair in pairs]
        by_size = [[region, None, each] for each in sizes]
        tolerance = 0 if attributes["mode"] == "nearest" else 3e-5
        check_resizes(x, by_scale + by_size, attributes, tolerance=tolerance)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_opset_10(mode):
    for x, pairs in sweep(mode):
        scales = [[np.float32([1, 1, *pair])] for pair in [*pairs, (1, 0.6)]]
        check_resizes(x, scales, {"mode": mode}, opset=10, tolerance=1e-5)


@pytest.mark.parametrize("policy", ["not_larger", "not_smaller"])
def test_keeping_the_aspect(policy):
    sizes = [[None, None, np.int64(pair)] for pair in [(7, 7), (3, 20), (21, 9), (15, 5)]]
    check_resizes(image(10, 30), sizes, {"axes": [2, 3], "keep_aspect_ratio_policy": policy})


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int32])
def test_integers_are_interpolated_and_rounded(dtype):
    """onnxruntime truncates some and rounds others, so its floats are the reference."""
    x = (image(5, 6) * 255 + (0 if dtype is np.uint8 else -128)).astype(dtype)
    operands = [[None, np.float32([1, 1, 2, 1.5])]]
    for attributes in FILTERS["linear"], FILTERS["cubic"]:
        real = x.astype(np.float32)
        (exact,) = session_of(resizing_model(real, operands, attributes)).run(None, {"x": real})
        (actual,) = frit.onnx.backend.run_model(resizing_model(x, operands, attributes), x)
        assert actual.dtype == dtype
        limits = np.iinfo(dtype)
        np.testing.assert_allclose(actual, exact.clip(limits.min, limits.max), 0, 0.501)
